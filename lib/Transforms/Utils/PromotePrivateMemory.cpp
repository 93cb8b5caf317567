//===- PromotePrivateMemory.cpp - Private memory as SSA values ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Scalar replacement and SSA construction for analysis clones. A variable is
// partitioned into *cells* at every offset where an access starts or ends. Each
// access becomes placeholder casts that read or write its cells, and SSA
// construction then connects each read to its reaching writes.
//
//   %v = llvm.alloca %one x i64
//   llvm.store %x, %v : i64                ==>  %high = bytes 4 to 8 of %x
//   %p = llvm.getelementptr %v[4] : i8
//   %high = llvm.load %p : i32
//
// An access with a run-time index depends on the index and on all cells that it
// may touch.

#include "PromotePrivateMemory.h"
#include "ByteRangeBuilder.h"
#include "GpuSafe/Analysis/ControlFlow/Cfg.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/SSAConstruction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numPromotedVariables, "analysis-clone",
                  "Number of private variables promoted to SSA values");

namespace {
/// A range of a variable that no access boundary divides.
struct MemoryCell {
  struct CellAccess {
    Operation *cast;
    bool isWrite;
  };
  Type type;
  Value address;
  SmallVector<CellAccess, 4> accesses;
};

class PrivateMemoryPromoter {
public:
  PrivateMemoryPromoter(Region &region, const DataLayout &layout)
      : region(region), layout(layout), cfg(region),
        builder(region.getContext()) {}
  /// Promotes the variables in `pending` that do not escape, and removes them
  /// from it. Returns whether the IR changed.
  bool runRound(SmallVectorImpl<Value> &pending);
  void finish() { byteRanges.lowerIntegerCasts(); }

private:
  void rewriteAccess(const VariableAccess &access,
                     MutableArrayRef<MemoryCell> accessedCells,
                     ArrayRef<int64_t> bounds);
  void promote(const VariableUses &variable, Value address);
  void constructSSA(MemoryCell &cell);

  Region &region;
  const DataLayout &layout;
  Cfg cfg;
  OpBuilder builder;
  ByteRangeBuilder byteRanges{builder};
  std::vector<MemoryCell> cells;
};
} // namespace

/// Returns the type of the LLVM alloca or `byval` argument `address`, or null
/// if it is neither or has no size.
static Type getStoredType(Value address) {
  if (auto alloca = address.getDefiningOp<LLVM::AllocaOp>())
    return isSized(alloca.getElemType()) ? alloca.getElemType() : nullptr;
  auto argument = dyn_cast<BlockArgument>(address);
  auto function =
      argument ? dyn_cast<LLVM::LLVMFuncOp>(argument.getOwner()->getParentOp())
               : nullptr;
  auto byValue = function ? function.getArgAttrOfType<TypeAttr>(
                                argument.getArgNumber(),
                                LLVM::LLVMDialect::getByValAttrName())
                          : nullptr;
  return byValue && isSized(byValue.getValue()) ? byValue.getValue() : nullptr;
}

/// Returns the size of the variable at `address`, in elements for a memref and
/// in bytes otherwise, or INT64_MAX if it is unknown.
static int64_t getVariableSize(Value address, const DataLayout &layout) {
  if (auto memref = dyn_cast<MemRefType>(address.getType()))
    return memref.hasStaticShape() && memref.getLayout().isIdentity()
               ? memref.getNumElements()
               : INT64_MAX;
  auto alloca = address.getDefiningOp<LLVM::AllocaOp>();
  Type type = getStoredType(address);
  return type && (!alloca || matchPattern(alloca.getArraySize(), m_One()))
             ? layout.getTypeSize(type).getKnownMinValue()
             : INT64_MAX;
}

/// Returns the value that `access` reads or writes.
static Value getTransferredValue(const VariableAccess &access) {
  return access.kind == VariableAccess::Read
             ? access.op->getResult(0)
             : access.op->getOperand(access.kind == VariableAccess::Fill);
}

/// Replaces `access` by reads and writes of `accessedCells`, whose offsets are
/// `bounds`. `bounds` is empty if `access` may touch any subset of the cells.
void PrivateMemoryPromoter::rewriteAccess(
    const VariableAccess &access, MutableArrayRef<MemoryCell> accessedCells,
    ArrayRef<int64_t> bounds) {
  Location loc = access.op->getLoc();
  builder.setInsertionPoint(access.op);
  auto addAccess = [&](MemoryCell &cell, ValueRange written) {
    Value value = byteRanges.createOpaqueValue(loc, cell.type, written);
    cell.accesses.push_back({value.getDefiningOp(), !written.empty()});
    return value;
  };
  Value transferred = getTransferredValue(access);
  if (access.kind == VariableAccess::Read) {
    SmallVector<Value> inputs(access.indices.begin(), access.indices.end());
    for (MemoryCell &cell : accessedCells)
      inputs.push_back(addAccess(cell, {}));
    return transferred.replaceAllUsesWith(
        bounds.empty()
            ? byteRanges.createOpaqueValue(loc, transferred.getType(), inputs)
            : byteRanges.createConcat(loc, transferred.getType(), inputs,
                                      bounds));
  }
  for (auto [index, cell] : llvm::enumerate(accessedCells)) {
    if (bounds.empty()) {
      SmallVector<Value> inputs = {transferred, addAccess(cell, {})};
      llvm::append_range(inputs, access.indices);
      addAccess(cell, byteRanges.createOpaqueValue(loc, cell.type, inputs));
    } else if (access.kind == VariableAccess::Fill) {
      addAccess(cell,
                matchPattern(transferred, m_Zero()) && cell.type.isInteger()
                    ? LLVM::ConstantOp::create(builder, loc, cell.type, 0)
                    : byteRanges.createOpaqueValue(loc, cell.type,
                                                   {transferred, transferred}));
    } else {
      addAccess(
          cell,
          accessedCells.size() == 1
              ? byteRanges.createConcat(loc, cell.type, transferred, bounds)
              : byteRanges.createExtract(loc, cell.type, transferred,
                                         bounds[index] - bounds[0],
                                         bounds[index + 1] - bounds[0]));
    }
  }
}

/// Partitions the variable at `address` into cells, and rewrites its accesses.
void PrivateMemoryPromoter::promote(const VariableUses &variable,
                                    Value address) {
  constexpr unsigned maxCells = 256;
  SmallVector<int64_t> bounds;
  bool hasIndices = false;
  for (const VariableAccess &access : variable.accesses) {
    bounds.append({access.start, access.end});
    hasIndices |= !access.indices.empty();
  }
  llvm::sort(bounds);
  bounds.erase(llvm::unique(bounds), bounds.end());
  // An indexed access touches every cell, so a large array becomes one cell to
  // keep the work linear.
  bool isOneCell = hasIndices && bounds.size() > maxCells;
  if (isOneCell)
    bounds = {bounds.front(), bounds.back()};
  size_t first = cells.size();
  for (auto [start, end] :
       llvm::zip(bounds, llvm::drop_begin(bounds, !bounds.empty())))
    cells.push_back({uint64_t(end) - start <= 8
                         ? Type(builder.getIntegerType(8 * (end - start)))
                         : builder.getNoneType(),
                     address,
                     {}});

  auto getRange = [&](const VariableAccess &access) {
    if (isOneCell)
      return std::pair<size_t, size_t>(0, 1);
    const int64_t *start = llvm::lower_bound(bounds, access.start);
    return std::pair<size_t, size_t>(
        start - bounds.begin(), llvm::lower_bound(bounds, access.end) - start);
  };
  auto isExact = [&](const VariableAccess &access) {
    return access.indices.empty() && !isOneCell;
  };
  for (const VariableAccess &access : variable.accesses)
    if (auto [start, count] = getRange(access);
        count == 1 && isExact(access) && access.kind != VariableAccess::Fill &&
        !isa<VectorType>(getTransferredValue(access).getType()))
      cells[first + start].type = getTransferredValue(access).getType();
  for (const VariableAccess &access : variable.accesses) {
    auto [start, count] = getRange(access);
    rewriteAccess(access, MutableArrayRef(cells).slice(first + start, count),
                  isExact(access) ? ArrayRef(bounds).slice(start, count + 1)
                                  : ArrayRef<int64_t>());
  }
}

/// Sets the operand of each read of `cell` to the reaching definition.
void PrivateMemoryPromoter::constructSSA(MemoryCell &cell) {
  auto getNode = [&](Operation *op) { return cfg.getNode(op->getBlock()); };
  llvm::sort(cell.accesses,
             [&](MemoryCell::CellAccess a, MemoryCell::CellAccess b) {
               return a.cast->getBlock() == b.cast->getBlock()
                          ? a.cast->isBeforeInBlock(b.cast)
                          : getNode(a.cast) < getNode(b.cast);
             });
  DenseMap<Block *, Value> valueAtEnd;
  SmallVector<Operation *> reads;
  for (auto [cast, isWrite] : cell.accesses) {
    if (isWrite)
      valueAtEnd[cast->getBlock()] = cast->getResult(0);
    else if (Value written = valueAtEnd.lookup(cast->getBlock()))
      cast->setOperands(written);
    else
      reads.push_back(cast);
  }
  // Fast path: most variables have one write, which dominates all reads.
  if (valueAtEnd.size() == 1) {
    auto [definingBlock, written] = *valueAtEnd.begin();
    llvm::erase_if(reads, [&](Operation *read) {
      bool isDominated = read->getBlock() != definingBlock &&
                         cfg.getDominators().dominates(
                             cfg.getNode(definingBlock), getNode(read));
      if (isDominated)
        read->setOperands(written);
      return isDominated;
    });
  }
  if (reads.empty())
    return;
  // The initial value of a `byval` argument is uniform. A variable that is
  // never written is as opaque as its address. Any other integer starts as
  // zero, which keeps the bit fields that are inserted into it visible.
  builder.setInsertionPointToStart(&region.front());
  Location loc = reads.front()->getLoc();
  bool isArgument =
      isa<BlockArgument>(cell.address) && getStoredType(cell.address);
  Value initial =
      !isArgument && valueAtEnd.empty()
          ? byteRanges.createOpaqueValue(loc, cell.type, cell.address)
      : !isArgument && cell.type.isSignlessInteger()
          ? arith::ConstantIntOp::create(builder, loc, cell.type, 0)
          : byteRanges.createOpaqueValue(loc, cell.type, {});
  findReachingValues(
      valueAtEnd, initial,
      llvm::map_to_vector(reads,
                          [](Operation *read) { return read->getBlock(); }),
      [&](size_t index, Value value) { reads[index]->setOperands(value); });
}

bool PrivateMemoryPromoter::runRound(SmallVectorImpl<Value> &pending) {
  bool hasProgress = false;
  llvm::erase_if(pending, [&](Value address) {
    std::optional<VariableUses> variable = collectVariableUses(address, layout);
    if (!variable) {
      GPUSAFE_DEBUG("analysis-clone")
          << "the variable at " << address.getLoc() << " escapes";
      hasProgress |= speculateLoads(address);
      return false;
    }
    if (Type type = getStoredType(address);
        type && splitAggregates(*variable, type, layout))
      variable = collectVariableUses(address, layout);
    if (!variable)
      return false;
    // An in-bounds index stays within the variable.
    for (VariableAccess &access : variable->accesses)
      if (!access.indices.empty())
        access.end =
            std::max(access.start + 1,
                     std::min(access.end, getVariableSize(address, layout)));
    promote(*variable, address);
    for (const VariableAccess &access : variable->accesses)
      access.op->erase();
    for (Operation *addressOp : llvm::reverse(variable->auxiliaryOps))
      addressOp->erase();
    ++numPromotedVariables;
    hasProgress = true;
    return true;
  });
  for (MemoryCell &cell : cells)
    constructSSA(cell);
  for (MemoryCell &cell : std::exchange(cells, {})) {
    for (auto [cast, isWrite] : cell.accesses) {
      assert(cast->getNumOperands() == 1 && "expected a reaching definition");
      cast->replaceAllUsesWith(cast->getOperands());
      cast->erase();
    }
  }
  hasProgress |= byteRanges.simplify(region);
  return hasProgress;
}

bool gpusafe::promotePrivateMemory(Operation *function,
                                   const DataLayout &layout) {
  Region &region = function->getRegion(0);
  SmallVector<Value> pending;
  if (auto gpuFunction = dyn_cast<gpu::GPUFuncOp>(function))
    llvm::append_range(pending, gpuFunction.getPrivateAttributions());
  else if (auto launch = dyn_cast<gpu::LaunchOp>(function))
    llvm::append_range(pending, launch.getPrivateAttributions());
  else if (isKernel(function))
    llvm::copy_if(region.getArguments(), std::back_inserter(pending),
                  getStoredType);
  for (Operation &op : region.getOps()) {
    if (isa<LLVM::AllocaOp, memref::AllocaOp>(op))
      pending.push_back(op.getResult(0));
    else if (op.getNumSuccessors() && !isa<BranchOpInterface>(op))
      return false;
  }

  // A variable whose address is stored in another variable stops escaping once
  // that one is promoted.
  constexpr unsigned maxRounds = 32;
  PrivateMemoryPromoter promoter(region, layout);
  unsigned round = 0;
  while (round < maxRounds && promoter.runRound(pending))
    ++round;
  promoter.finish();
  return round > 0;
}
