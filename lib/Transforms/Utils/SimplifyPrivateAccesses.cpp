//===- SimplifyPrivateAccesses.cpp - Enables promotion to SSA -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Two rewrites that precede the promotion of a private variable. Aggregate
// accesses are split into scalar ones, so that a uniform field stays separate
// from a divergent one. A load from a select or phi of addresses is speculated,
// so that the addresses stop escaping:
//
//   %p = llvm.select %c, %a, %b         %x = llvm.load %a
//   %v = llvm.load %p            ==>    %y = llvm.load %b
//                                       %v = llvm.select %c, %x, %y

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "PromotePrivateMemory.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct ScalarField {
  int64_t offset;
  Type type;
  SmallVector<int64_t, 2> path;
};
} // namespace

static bool isLLVMAggregate(Type type) {
  return isa<LLVM::LLVMArrayType, LLVM::LLVMStructType>(type);
}

/// Returns the scalar fields of `type` in order, or std::nullopt if there are
/// too many.
static std::optional<SmallVector<ScalarField>>
getScalarFields(Type type, const DataLayout &layout) {
  constexpr unsigned maxFields = 128;
  SmallVector<ScalarField> fields, worklist = {{0, type, {}}};
  while (!worklist.empty()) {
    ScalarField field = worklist.pop_back_val();
    auto array = dyn_cast<LLVM::LLVMArrayType>(field.type);
    auto record = dyn_cast<LLVM::LLVMStructType>(field.type);
    uint64_t count = array    ? array.getNumElements()
                     : record ? record.getBody().size()
                              : 0;
    if (count + fields.size() > maxFields)
      return std::nullopt;
    if (!array && !record)
      fields.push_back(field);
    for (int64_t index = count; index-- > 0;) {
      auto [offset, inner] = getMemberOffsetAndType(field.type, index, layout);
      worklist.push_back({field.offset + offset, inner, field.path});
      worklist.back().path.push_back(index);
    }
  }
  return fields;
}

static Value getByteAddress(OpBuilder &builder, Location loc, Value base,
                            int64_t offset) {
  if (!offset)
    return base;
  return LLVM::GEPOp::create(builder, loc, base.getType(), builder.getI8Type(),
                             base, LLVM::GEPArg(offset));
}

static bool splitLoadOrStore(Operation *op, const DataLayout &layout) {
  auto load = dyn_cast<LLVM::LoadOp>(op);
  Value aggregate = load ? load.getResult() : op->getOperand(0),
        address = op->getOperands().back();
  auto fields = isa<LLVM::LLVMDialect>(op->getDialect()) &&
                        isLLVMAggregate(aggregate.getType())
                    ? getScalarFields(aggregate.getType(), layout)
                    : std::nullopt;
  if (!fields)
    return false;
  OpBuilder builder(op);
  Location loc = op->getLoc();
  if (load)
    aggregate = LLVM::UndefOp::create(builder, loc, aggregate.getType());
  for (const ScalarField &field : *fields) {
    Value fieldAddress = getByteAddress(builder, loc, address, field.offset);
    if (load)
      aggregate = LLVM::InsertValueOp::create(
          builder, loc, aggregate,
          LLVM::LoadOp::create(builder, loc, field.type, fieldAddress),
          field.path);
    else
      LLVM::StoreOp::create(builder, loc,
                            builder.createOrFold<LLVM::ExtractValueOp>(
                                loc, aggregate, field.path),
                            fieldAddress);
  }
  if (load)
    load.replaceAllUsesWith(aggregate);
  op->erase();
  return true;
}

/// Replaces the memory copy `copy` by a load and a store for each of `fields`.
/// Bytes that no field covers are copied as vectors of i8.
static void splitMemoryCopy(const VariableAccess &copy,
                            ArrayRef<ScalarField> fields,
                            const DataLayout &layout) {
  OpBuilder builder(copy.op);
  Location loc = copy.op->getLoc();
  int64_t size = getIntConstant(copy.op->getOperand(2))->getZExtValue(),
          copiedBytes = 0;
  SmallVector<std::pair<int64_t, Value>> loads;
  auto loadUpTo = [&](int64_t end, Type type) {
    if (end <= copiedBytes)
      return;
    if (!type)
      type = VectorType::get(end - copiedBytes, builder.getI8Type());
    Value from =
        getByteAddress(builder, loc, copy.op->getOperand(1), copiedBytes);
    loads.emplace_back(copiedBytes,
                       LLVM::LoadOp::create(builder, loc, type, from));
    copiedBytes = end;
  };
  for (const ScalarField &field :
       copy.indices.empty() ? fields : ArrayRef<ScalarField>()) {
    int64_t start = field.offset - copy.start,
            end = start + layout.getTypeSize(field.type).getKnownMinValue();
    if (start >= copiedBytes && end <= size) {
      loadUpTo(start, nullptr);
      loadUpTo(end, field.type);
    }
  }
  loadUpTo(size, nullptr);
  for (auto [offset, value] : loads)
    LLVM::StoreOp::create(
        builder, loc, value,
        getByteAddress(builder, loc, copy.op->getOperand(0), offset));
  copy.op->erase();
}

bool gpusafe::splitAggregates(const VariableUses &variable, Type type,
                              const DataLayout &layout) {
  // A copy within the variable appears twice among its accesses.
  llvm::SmallPtrSet<Operation *, 4> splitOps;
  std::optional<SmallVector<ScalarField>> fields;
  for (const VariableAccess &access : variable.accesses) {
    if (access.kind == VariableAccess::Fill || splitOps.contains(access.op))
      continue;
    if (access.kind == VariableAccess::CopyFrom ||
        access.kind == VariableAccess::CopyTo) {
      if (!fields)
        fields =
            getScalarFields(type, layout).value_or(SmallVector<ScalarField>());
      splitMemoryCopy(access, *fields, layout);
    } else if (!splitLoadOrStore(access.op, layout)) {
      continue;
    }
    splitOps.insert(access.op);
  }
  return !splitOps.empty();
}

/// Returns whether straight-line code without a write leads from `start` to
/// `load`.
static bool followsWithoutWrite(Operation *load, Operation *start) {
  constexpr unsigned maxSteps = 64;
  Operation *op = start;
  for (unsigned step = 0; step < maxSteps && op != load; ++step) {
    if (op->getNextNode() &&
        (isMemoryEffectFree(op) ||
         isa<ReconvergeOp, LLVM::LoadOp, LLVM::AllocaOp, LLVM::LifetimeEndOp>(
             op)))
      op = op->getNextNode();
    else if (op->getNumSuccessors() == 1 && op->getSuccessor(0)->hasOneUse())
      op = &op->getSuccessor(0)->front();
    else
      return false;
  }
  return op == load;
}

/// Returns the value of `load`, computed by one load from each input of the
/// select or phi `merged`.
static Value speculateLoad(Value merged, LLVM::LoadOp load) {
  auto loadAt = [&](Operation *before, Value address) -> Value {
    OpBuilder builder(before);
    return LLVM::LoadOp::create(builder, load.getLoc(), load.getType(),
                                address);
  };
  if (auto select = merged.getDefiningOp<LLVM::SelectOp>()) {
    OpBuilder builder(load);
    return LLVM::SelectOp::create(builder, select.getLoc(),
                                  select.getCondition(),
                                  loadAt(load, select.getTrueValue()),
                                  loadAt(load, select.getFalseValue()));
  }
  auto argument = cast<BlockArgument>(merged);
  for (BlockOperand &edge : argument.getOwner()->getUses())
    cast<BranchOpInterface>(edge.getOwner())
        .getSuccessorOperands(edge.getOperandNumber())
        .append(loadAt(edge.getOwner(), getIncomingValue(argument, edge)));
  return argument.getOwner()->addArgument(load.getType(), load.getLoc());
}

static void eraseMergedAddress(Value merged) {
  auto argument = dyn_cast<BlockArgument>(merged);
  if (!argument)
    return merged.getDefiningOp()->erase();
  for (BlockOperand &edge : argument.getOwner()->getUses())
    cast<BranchOpInterface>(edge.getOwner())
        .getSuccessorOperands(edge.getOperandNumber())
        .erase(argument.getArgNumber());
  argument.getOwner()->eraseArgument(argument.getArgNumber());
}

bool gpusafe::speculateLoads(Value address) {
  llvm::SmallSetVector<Value, 4> mergedAddresses;
  SmallVector<Value> worklist = {address};
  while (!worklist.empty()) {
    for (OpOperand &use : worklist.pop_back_val().getUses()) {
      Operation *op = use.getOwner();
      auto branch = dyn_cast<BranchOpInterface>(op);
      Value merged =
          branch ? branch.getSuccessorBlockArgument(use.getOperandNumber())
                       .value_or(nullptr)
          : isa<LLVM::SelectOp>(op) ? Value(op->getResult(0))
                                    : Value();
      if (isa<LLVM::GEPOp, LLVM::AddrSpaceCastOp>(op))
        worklist.push_back(op->getResult(0));
      else if (merged && mergedAddresses.insert(merged))
        worklist.push_back(merged);
    }
  }
  bool hasChanged = false;
  for (Value merged : llvm::reverse(mergedAddresses)) {
    auto argument = dyn_cast<BlockArgument>(merged);
    if (!llvm::all_of(merged.getUsers(), [&](Operation *user) {
          return isa<LLVM::LoadOp>(user) &&
                 (!argument ||
                  followsWithoutWrite(user, &argument.getOwner()->front()));
        }))
      continue;
    for (Operation *user : llvm::make_early_inc_range(merged.getUsers())) {
      user->getResult(0).replaceAllUsesWith(
          speculateLoad(merged, cast<LLVM::LoadOp>(user)));
      user->erase();
    }
    eraseMergedAddress(merged);
    hasChanged = true;
  }
  return hasChanged;
}
