//===- GroupAccesses.cpp - Forms waterfall groups -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the accesses through one divergent handle that can share a waterfall
// loop, and makes them adjacent. Each op between them is hoisted above the
// group or deferred until after it:
//
//   %a = load %handle, %i          %j = add %i, %one       // hoisted
//   %twice = fadd %a, %a    ==>    %a = load %handle, %i
//   %j = add %i, %one              %b = load %handle, %j
//   %b = load %handle, %j          %twice = fadd %a, %a    // deferred
//
// A loop contains only its accesses. A use of a loaded value inside it would
// make every iteration wait for memory, which a separate loop for each access
// does not.

#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Support/Debug.h"
#include "Waterfall.h"

#include "mlir/IR/OperationSupport.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// The maximum number of ops between two accesses, and of 32-bit registers for
/// the results of one loop.
constexpr unsigned maxAccessGap = 128, maxResultWords = 64;

namespace {
class AccessGrouper {
public:
  AccessGrouper(ArrayRef<DivergentAccess> accesses, DeviceCallGraph &callGraph)
      : callGraph(callGraph) {
    for (const DivergentAccess &access : accesses)
      accessByOp[access.getOp()] = &access;
  }
  /// Returns the group that starts at `first`. If it would have fewer than
  /// `minSize` accesses, returns an empty group and moves nothing.
  AccessGroup formGroup(const DivergentAccess &first, unsigned minSize);

private:
  /// The memory effect of an op. `Disjoint` is a non-atomic, non-volatile
  /// access to memory that no handle can address.
  enum Effect { None, Disjoint, Read, Write, Unknown };
  Effect getEffect(Operation *op);
  bool isDisjointFromResources(Value address);

  DeviceCallGraph &callGraph;
  DenseMap<Operation *, const DivergentAccess *> accessByOp;
  DenseSet<Operation *> grouped;
  DenseMap<Value, bool> disjointPointers;
};
} // namespace

/// Returns whether `lhs` and `rhs` are structurally equal. Lowering recomputes
/// the components of a handle for each access.
static bool areEquivalentKeys(Value lhs, Value rhs, unsigned depth = 0) {
  constexpr unsigned maxDepth = 6;
  Operation *lhsOp = lhs.getDefiningOp();
  Operation *rhsOp = rhs.getDefiningOp();
  if (lhs == rhs || !lhsOp || !rhsOp)
    return lhs == rhs;
  auto compare = [&](Value lhsOperand, Value rhsOperand) {
    return success(areEquivalentKeys(lhsOperand, rhsOperand, depth + 1));
  };
  return depth < maxDepth && lhsOp->getNumResults() == 1 &&
         !lhsOp->getNumRegions() &&
         isa<LLVM::LLVMDialect>(lhsOp->getDialect()) && isPure(lhsOp) &&
         !isa<LLVM::FreezeOp, LLVM::UndefOp>(lhsOp) &&
         OperationEquivalence::isEquivalentTo(
             lhsOp, rhsOp, compare, nullptr,
             OperationEquivalence::IgnoreLocations |
                 OperationEquivalence::IgnoreDiscardableAttrs);
}

static unsigned countWords(Type type) {
  if (auto structType = dyn_cast<LLVM::LLVMStructType>(type))
    return structType.getBody().size();
  auto vector = dyn_cast<VectorType>(type);
  Type element = vector ? vector.getElementType() : type;
  return llvm::divideCeil(
      (element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64) *
          (vector ? vector.getNumElements() : 1),
      32);
}

/// Returns whether `address` is in workgroup, constant or private memory, or
/// derives from a `noalias` argument that does not escape.
bool AccessGrouper::isDisjointFromResources(Value address) {
  constexpr unsigned maxSteps = 16;
  constexpr unsigned workgroupSpace = 3, constantSpace = 4, privateSpace = 5;
  SmallVector<Value> views =
      getViewChain(address, ViewKind::PointerArithmetic, maxSteps);
  for (Value view : views)
    for (unsigned space : {workgroupSpace, constantSpace, privateSpace})
      if (isPointerTo(view, space))
        return true;

  Value base = views.back();
  auto [entry, isNew] = disjointPointers.try_emplace(base, false);
  if (!isNew || !isa<LLVM::LLVMFuncOp>(base.getParentRegion()->getParentOp()) ||
      !hasArgumentAttribute(base, LLVM::LLVMDialect::getNoAliasAttrName()))
    return entry->second;
  entry->second =
      allTransitiveUses(base, ViewKind::PointerArithmetic, [](OpOperand &use) {
        auto store = dyn_cast<LLVM::StoreOp>(use.getOwner());
        return store ? &use == &store.getAddrMutable()
                     : isa<LLVM::LoadOp>(use.getOwner());
      });
  return entry->second;
}

AccessGrouper::Effect AccessGrouper::getEffect(Operation *op) {
  if (grouped.contains(op) || op->getNumRegions() ||
      op->hasTrait<OpTrait::IsTerminator>())
    return Unknown;
  if (std::optional<HandleAccess> access = getHandleAccess(op)) {
    if (access->effect == HandleAccess::Other)
      return Unknown;
    return access->effect == HandleAccess::Load ? Read : Write;
  }
  if (auto store = dyn_cast<LLVM::StoreOp>(op)) {
    if (store.getVolatile_() ||
        store.getOrdering() != LLVM::AtomicOrdering::not_atomic)
      return Unknown;
    return isDisjointFromResources(store.getAddr()) ? Disjoint : Write;
  }
  if (auto load = dyn_cast<LLVM::LoadOp>(op)) {
    if (LaneModel::isVolatileOrAtomicLoad(op))
      return Unknown;
    return isDisjointFromResources(load.getAddr()) ? Disjoint : Read;
  }
  std::optional<LaneOpInfo> laneOp = callGraph.getLaneOpInfo(op);
  if (!laneOp || laneOp->collective)
    return Unknown;
  bool isIdOrSize = laneOp->kind >= LaneOpKind::ThreadId &&
                    laneOp->kind <= LaneOpKind::SubgroupCount;
  bool isPureArithmetic = laneOp->kind == LaneOpKind::None &&
                          laneOp->uniformity == Uniformity::Uniform;
  return isIdOrSize || isPureArithmetic || isa<LLVM::DbgValueOp>(op) ? None
                                                                     : Unknown;
}

AccessGroup AccessGrouper::formGroup(const DivergentAccess &first,
                                     unsigned minSize) {
  Operation *start = first.getOp();
  bool isStore = first.access.effect == HandleAccess::Store;
  if (grouped.contains(start) || first.access.effect == HandleAccess::Other ||
      start->getParentOp()->hasTrait<OpTrait::SingleBlock>())
    return {};
  AccessGroup group;
  // `lateOps` has the accesses and the ops in `deferred`: all that a
  // hoisted op must not use.
  SmallVector<Operation *> hoisted, deferred;
  llvm::SmallPtrSet<Operation *, 16> lateOps;
  size_t numHoisted = 0, numDeferred = 0;
  bool defersRead = false, defersWrite = false, defersDisjoint = false;
  unsigned resultWords = 0, gap = 0;
  StringRef endReason = "the limit on the gap";
  for (Operation *op = start; gap < maxAccessGap; op = op->getNextNode()) {
    ++gap;
    Effect effect = getEffect(op);
    if (effect == Unknown) {
      endReason = op->getName().getStringRef();
      break;
    }
    bool isReady = llvm::none_of(op->getOperands(), [&](Value operand) {
      return lateOps.contains(operand.getDefiningOp());
    });
    const DivergentAccess *access = accessByOp.lookup(op);
    if (access && access->access.effect == first.access.effect &&
        llvm::equal(access->keys, first.keys,
                    [](OpOperand *lhs, OpOperand *rhs) {
                      return areEquivalentKeys(lhs->get(), rhs->get());
                    })) {
      resultWords +=
          llvm::sum_of(llvm::map_range(op->getResultTypes(), countWords), 0u);
      if (!isReady || defersWrite || (isStore && defersRead) ||
          resultWords > maxResultWords) {
        endReason = resultWords > maxResultWords
                        ? "the limit on result registers"
                        : "a data or memory dependence";
        break;
      }
      group.push_back(access);
      lateOps.insert(op);
      numHoisted = hoisted.size();
      numDeferred = deferred.size();
      gap = 0;
      continue;
    }
    // A generic pointer may alias `Disjoint` memory, so the two keep their
    // order.
    bool canHoist =
        effect == None ||
        (effect == Disjoint && !defersDisjoint && !defersRead) ||
        (effect == Read && !isStore && !defersWrite && !defersDisjoint);
    if (isReady && canHoist) {
      hoisted.push_back(op);
      continue;
    }
    deferred.push_back(op);
    lateOps.insert(op);
    defersRead |= effect == Read;
    defersWrite |= effect == Write;
    defersDisjoint |= effect == Disjoint;
  }
  GPUSAFE_DEBUG("resources")
      << first << ": group of " << group.size() << " (minimum " << minSize
      << "), ended by " << endReason;
  if (group.size() < minSize)
    return {};
  for (Operation *op : ArrayRef(hoisted).take_front(numHoisted))
    op->moveBefore(start);
  for (Operation *op :
       llvm::reverse(ArrayRef(deferred).take_front(numDeferred)))
    op->moveAfter(group.back()->getOp());
  for (const DivergentAccess *access : group)
    grouped.insert(access->getOp());
  return group;
}

SmallVector<AccessGroup>
gpusafe::groupAccesses(ArrayRef<DivergentAccess> accesses, unsigned minSize,
                       DeviceCallGraph &callGraph) {
  AccessGrouper grouper(accesses, callGraph);
  SmallVector<AccessGroup> groups;
  for (const DivergentAccess &access : accesses)
    if (AccessGroup group = grouper.formGroup(access, minSize); !group.empty())
      groups.push_back(std::move(group));
  return groups;
}
