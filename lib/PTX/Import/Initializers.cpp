//===- Initializers.cpp - Imports the initial values of variables ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A variable is an array of bytes. If it is only partly initialized or holds
// addresses, it is a packed struct instead, so that
//
//   .global .u64 table[1000] = {7, generic(other)+4};
//
// has the type `struct<packed (array<8 x i8>, ptr, array<7984 x i8>)>`, and the
// IR grows with the text and not with the variable.

#include "Importer.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

namespace {
/// Consecutive literal bytes, or one address.
struct InitializedRange {
  uint64_t getEnd() const { return offset + (address ? 8 : bytes.size()); }

  uint64_t offset;
  std::string bytes;
  const Operand *address = nullptr;
};

class InitializerFlattener {
public:
  InitializerFlattener(ModuleImporter &module, const Variable &variable,
                       DataType type)
      : module(module), variable(variable), type(type) {}

  /// Adds `operand`, which initializes the `size` bytes at `offset`. `extents`
  /// are the dimensions of that part of the variable.
  LogicalResult add(const Operand &operand, uint64_t offset, uint64_t size,
                    ArrayRef<uint64_t> extents);

  SmallVector<InitializedRange> ranges;

private:
  LogicalResult addScalar(const Operand &operand, uint64_t offset);

  ModuleImporter &module;
  const Variable &variable;
  DataType type;
};
} // namespace

LogicalResult InitializerFlattener::addScalar(const Operand &operand,
                                              uint64_t offset) {
  auto reportError = [&] {
    return emitError(module.getLocation(operand.position))
           << "the initializer of '" << variable.name << "' has ";
  };
  unsigned size = type.getWidth() / 8;
  if (offset + size > variable.getSizeInBytes())
    return reportError() << "too many elements";
  if (operand.kind == Operand::Name) {
    if (!module.symbols.contains(operand.name))
      return reportError() << "the undeclared name '" << operand.name << "'";
    // An unaligned address is spelled as its eight bytes, in order.
    if (operand.byteIndex.value_or(0) == 0 &&
        size == (operand.byteIndex ? 1 : 8) &&
        offset + 8 <= variable.getSizeInBytes() &&
        (ranges.empty() || ranges.back().getEnd() <= offset)) {
      ranges.push_back({offset, {}, &operand});
      return success();
    }
    if (!ranges.empty() && ranges.back().address &&
        ranges.back().address->name == operand.name &&
        operand.byteIndex == offset - ranges.back().offset)
      return success();
  } else if (ranges.empty() || ranges.back().getEnd() <= offset) {
    if (ranges.empty() || ranges.back().address ||
        ranges.back().getEnd() != offset)
      ranges.push_back({offset, {}});
    uint64_t bits = getLiteralBits(operand, type);
    for (unsigned i = 0; i < size; ++i)
      ranges.back().bytes += char(i < 8 ? bits >> 8 * i : 0);
    return success();
  }
  return reportError() << "a part of an address, which is unsupported";
}

LogicalResult InitializerFlattener::add(const Operand &operand, uint64_t offset,
                                        uint64_t size,
                                        ArrayRef<uint64_t> extents) {
  if (operand.kind != Operand::Vector)
    return addScalar(operand, offset);
  uint64_t rowSize = extents.empty() || !extents.front()
                         ? size
                         : size / extents.consume_front();
  for (const Operand &element : operand.elements) {
    if (failed(add(element, offset, rowSize, extents)))
      return failure();
    offset += element.kind == Operand::Vector ? rowSize : type.getWidth() / 8;
  }
  return success();
}

LogicalResult ModuleImporter::initializeGlobal(LLVM::GlobalOp global,
                                               const Variable &variable) {
  if (variable.linkage == Linkage::Extern ||
      variable.space == StateSpace::Shared)
    return success();
  // The initializer of a texture or a sampler sets fields that only texture
  // instructions read.
  std::optional<DataType> type = DataType::parse(variable.type);
  if (!variable.initializer || !type) {
    global.setValueAttr(LLVM::ZeroAttr::get(builder.getContext()));
    return success();
  }
  SmallVector<uint64_t> extents(variable.dimensions);
  extents.push_back(variable.vectorLength);
  uint64_t size = variable.getSizeInBytes();
  InitializerFlattener flattener(*this, variable, *type);
  if (failed(flattener.add(*variable.initializer, 0, size, extents)))
    return failure();
  ArrayRef<InitializedRange> ranges = flattener.ranges;
  if (ranges.size() == 1 && ranges.front().bytes.size() == size) {
    global.setValueAttr(builder.getStringAttr(ranges.front().bytes));
    return success();
  }

  OpBuilder body(builder.getContext());
  Location loc = global.getLoc();
  body.createBlock(&global.getInitializerRegion());
  auto getBytesType = [&](uint64_t count) {
    return LLVM::LLVMArrayType::get(body.getI8Type(), count);
  };
  SmallVector<Type> fieldTypes;
  SmallVector<std::pair<int64_t, Value>> fields;
  uint64_t end = 0;
  for (const InitializedRange &range : ranges) {
    if (range.offset > end)
      fieldTypes.push_back(getBytesType(range.offset - end));
    end = range.getEnd();
    Value field;
    if (!range.address) {
      field =
          LLVM::ConstantOp::create(body, loc, getBytesType(range.bytes.size()),
                                   body.getStringAttr(range.bytes));
    } else {
      field =
          createAddressOf(body, loc, symbols.at(range.address->name).symbol);
      if (range.address->value) {
        Value offset = LLVM::ConstantOp::create(body, loc, body.getI64Type(),
                                                range.address->value);
        field = LLVM::GEPOp::create(body, loc, field.getType(),
                                    body.getI8Type(), field, offset);
      }
    }
    fields.emplace_back(fieldTypes.size(), field);
    fieldTypes.push_back(field.getType());
  }
  if (size > end)
    fieldTypes.push_back(getBytesType(size - end));
  global.setGlobalType(LLVM::LLVMStructType::getLiteral(
      body.getContext(), fieldTypes, /*isPacked=*/true));
  Value value = LLVM::ZeroOp::create(body, loc, global.getGlobalType());
  for (auto [index, field] : fields)
    value = LLVM::InsertValueOp::create(body, loc, value, field, index);
  LLVM::ReturnOp::create(body, loc, value);
  return success();
}
