//===- ByteRangeBuilder.cpp - Placeholder casts for byte ranges -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ByteRangeBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

Value ByteRangeBuilder::createOpaqueValue(Location loc, Type type,
                                          ValueRange inputs) {
  return UnrealizedConversionCastOp::create(builder, loc, type, inputs)
      .getResult(0);
}

Value ByteRangeBuilder::createConcat(Location loc, Type type, ValueRange parts,
                                     ArrayRef<int64_t> bounds) {
  assert(bounds.size() == parts.size() + 1 &&
         "expected one more bound than parts");
  if (parts.size() == 1 && parts[0].getType() == type)
    return parts[0];
  Value concat = createOpaqueValue(loc, type, parts);
  concats[concat.getDefiningOp()] = llvm::map_to_vector<2>(
      bounds, [&](int64_t bound) { return bound - bounds.front(); });
  return concat;
}

Value ByteRangeBuilder::createExtract(Location loc, Type type, Value source,
                                      int64_t start, int64_t end) {
  // A cast with one operand would be taken to preserve its value.
  Value extract = createOpaqueValue(loc, type, {source, source});
  extracts[extract.getDefiningOp()] = {start, end};
  return extract;
}

/// Returns a simpler replacement for `cast`, which is the bytes `range` of
/// `source`, or null. Looks through the extracts and concatenations that define
/// `source`.
Value ByteRangeBuilder::foldExtract(Operation *cast, Value source,
                                    ByteRange range) {
  Type type = cast->getResult(0).getType();
  Value original = source;
  bool coversSource = !extracts.contains(cast);
  builder.setInsertionPoint(cast);
  while (true) {
    Operation *op = source.getDefiningOp();
    if (auto *inner = extracts.find(op); inner != extracts.end()) {
      if (coversSource && source.getType() == type)
        return source;
      range = {range.start + inner->second.start,
               range.end + inner->second.start};
      source = op->getOperand(0);
      coversSource = false;
      continue;
    }
    auto *inner = concats.find(op);
    if (inner == concats.end() || (coversSource && source.getType() == type))
      break;
    SmallVector<int64_t> bounds(inner->second.begin(), inner->second.end());
    size_t low = llvm::upper_bound(bounds, range.start) - bounds.begin() - 1;
    size_t high = llvm::lower_bound(bounds, range.end) - bounds.begin();
    if (high >= bounds.size())
      return nullptr;
    coversSource = bounds[low] == range.start && bounds[high] == range.end;
    if (high > low + 1)
      return coversSource
                 ? createConcat(cast->getLoc(), type,
                                op->getOperands().slice(low, high - low),
                                ArrayRef(bounds).slice(low, high - low + 1))
                 : nullptr;
    range = {range.start - bounds[low], range.end - bounds[low]};
    source = op->getOperand(low);
  }
  if (coversSource && (source != original || source.getType() == type))
    return createConcat(cast->getLoc(), type, source, {range.start, range.end});
  return source == original ? nullptr
                            : createExtract(cast->getLoc(), type, source,
                                            range.start, range.end);
}

/// Returns the value whose extracts `cast` concatenates at their original
/// offsets, or null.
Value ByteRangeBuilder::foldConcatOfExtracts(Operation *cast,
                                             ArrayRef<int64_t> bounds) {
  Value source;
  for (auto [part, start] : llvm::zip(cast->getOperands(), bounds)) {
    auto *extract = extracts.find(part.getDefiningOp());
    if (extract == extracts.end() || extract->second.start != start ||
        (source && source != extract->first->getOperand(0)))
      return nullptr;
    source = extract->first->getOperand(0);
  }
  return source && source.getType() == cast->getResult(0).getType() ? source
                                                                    : nullptr;
}

/// Erases dead casts and aggregate ops, which would otherwise make an address
/// among their operands escape.
void ByteRangeBuilder::eraseUnused(Region &region) {
  auto isUnused = [](Operation *op) {
    return isa_and_present<LLVM::ExtractValueOp, LLVM::InsertValueOp,
                           UnrealizedConversionCastOp>(op) &&
           op->use_empty();
  };
  llvm::SetVector<Operation *> unused;
  for (Operation &op : region.getOps())
    if (isUnused(&op))
      unused.insert(&op);
  for (size_t i = 0; i < unused.size(); ++i) {
    SmallVector<Value> operands = unused[i]->getOperands();
    unused[i]->dropAllReferences();
    for (Value operand : operands)
      if (isUnused(operand.getDefiningOp()) &&
          operand.getParentRegion() == &region)
        unused.insert(operand.getDefiningOp());
  }
  auto isErased = [&](const auto &entry) {
    return unused.contains(entry.first);
  };
  concats.remove_if(isErased);
  extracts.remove_if(isErased);
  for (Operation *op : unused)
    op->erase();
}

bool ByteRangeBuilder::simplify(Region &region) {
  bool hasChanged = false;
  for (auto field : region.getOps<LLVM::ExtractValueOp>()) {
    SmallVector<OpFoldResult, 1> folded;
    if (failed(field->fold(folded)) || folded.empty() || !isa<Value>(folded[0]))
      continue;
    field.replaceAllUsesWith(cast<Value>(folded[0]));
    hasChanged = true;
  }
  auto foldRange = [&](Operation *cast, ByteRange range) {
    if (Value replacement =
            cast->use_empty() ? nullptr
                              : foldExtract(cast, cast->getOperand(0), range)) {
      cast->getResult(0).replaceAllUsesWith(replacement);
      hasChanged = true;
    }
  };
  // The casts that folding appends are already folded, so the loops skip them.
  for (size_t i = 0, count = extracts.size(); i < count; ++i)
    foldRange(extracts.begin()[i].first, extracts.begin()[i].second);
  for (size_t i = 0, count = concats.size(); i < count; ++i) {
    auto [cast, bounds] = concats.begin()[i];
    if (bounds.size() == 2) {
      foldRange(cast, {0, bounds.back()});
    } else if (Value source = cast->use_empty()
                                  ? nullptr
                                  : foldConcatOfExtracts(cast, bounds)) {
      cast->getResult(0).replaceAllUsesWith(source);
      hasChanged = true;
    }
  }
  eraseUnused(region);
  return hasChanged;
}

void ByteRangeBuilder::lowerIntegerCasts() {
  auto isByteSizedInteger = [](Type type) {
    return type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64 &&
           type.getIntOrFloatBitWidth() % 8 == 0;
  };
  auto canLower = [&](Operation *cast) {
    return !cast->use_empty() &&
           isByteSizedInteger(cast->getResult(0).getType()) &&
           llvm::all_of(cast->getOperandTypes(), isByteSizedInteger);
  };
  auto createShiftAmount = [&](Value prototype, int64_t bytes) {
    return LLVM::ConstantOp::create(builder, prototype.getLoc(),
                                    prototype.getType(), bytes * 8);
  };
  // GPUs are little-endian.
  for (auto [cast, range] : extracts) {
    if (!canLower(cast))
      continue;
    builder.setInsertionPoint(cast);
    Value source = cast->getOperand(0);
    source = LLVM::LShrOp::create(builder, cast->getLoc(), source,
                                  createShiftAmount(source, range.start));
    cast->getResult(0).replaceAllUsesWith(LLVM::TruncOp::create(
        builder, cast->getLoc(), cast->getResult(0).getType(), source));
  }
  for (auto &[cast, bounds] : concats) {
    if (!canLower(cast))
      continue;
    builder.setInsertionPoint(cast);
    Value result = createShiftAmount(cast->getResult(0), 0);
    for (auto [part, offset] : llvm::zip(cast->getOperands(), bounds)) {
      Value wide =
          LLVM::ZExtOp::create(builder, cast->getLoc(), result.getType(), part);
      result = LLVM::OrOp::create(
          builder, cast->getLoc(), result,
          LLVM::ShlOp::create(builder, cast->getLoc(), wide,
                              createShiftAmount(wide, offset)));
    }
    cast->getResult(0).replaceAllUsesWith(result);
  }
}
