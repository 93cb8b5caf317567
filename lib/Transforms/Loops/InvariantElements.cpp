//===- InvariantElements.cpp - Legality of promotion to a register --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Groups the loop-invariant accesses of a loop by element, and compares each
// group with the other accesses:
//
//   scf.for %k ... {
//     %x = memref.load %a[%k]          // needs a test: %a and %out are
//     disjoint %s = memref.load %out[%i, %c0]   // element 0 memref.store %x,
//     %out[%i, %c1]   // element 1, distinct from element 0 memref.store %y,
//     %out[%i, %c0]   // element 0
//   }

#include "InvariantElements.h"
#include "../Utils/Describe.h"
#include "../Utils/ElementAccess.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "LoopUtils.h"
#include "ValueNumbering.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

/// Each element takes a register for the whole loop.
static constexpr size_t maxInvariantElements = 32;

bool InvariantElement::hasLoad() const {
  return llvm::any_of(accesses, llvm::IsaPred<memref::LoadOp>);
}

bool InvariantElement::hasStore() const {
  return llvm::any_of(accesses, llvm::IsaPred<memref::StoreOp>);
}

namespace {
class InvariantElementFinder {
public:
  InvariantElementFinder(const KernelContext &context, Operation *loop)
      : context(context), loop(loop), invariants(loop),
        speculatableInvariants(loop, nullptr, /*mustBeSpeculatable=*/true) {}
  SmallVector<InvariantElement, 0> run(LaunchConditions &conditions);

private:
  bool isCandidate(Operation *op);
  SmallVector<InvariantElement, 0> groupAccesses();
  bool isDecidedBeforeLoop(Block *block);
  bool selectAnchor(InvariantElement &element);
  bool areDistinctElements(Operation *lhs, Operation *rhs);
  Operation *findConflict(const InvariantElement &element,
                          LaunchConditions &conditions);
  void reportMissed(const InvariantElement &element, const Twine &reason);

  const KernelContext &context;
  Operation *loop;
  AccessSummary summary;
  SliceAnalysis invariants, speculatableInvariants;
  ValueNumbering numbering;
};
} // namespace

bool InvariantElementFinder::isCandidate(Operation *op) {
  // The promise of an alignment holds only where its access executes.
  if (!isa<memref::LoadOp, memref::StoreOp>(op) || op->hasAttr("alignment"))
    return false;
  for (Operation *parent = op->getParentOp(); parent != loop;
       parent = parent->getParentOp())
    if (!isa<scf::ForOp, scf::IfOp, scf::WhileOp>(parent))
      return false;
  // LLVM promotes private memory, but only after the passes of a variant.
  ValueRange address = getAddressOperands(op);
  Value object = getUnderlyingMemRef(address.front());
  bool isPrivate =
      object.getDefiningOp<memref::AllocaOp>() ||
      MemoryLocation::getSpace(object.getType()) == MemoryLocation::Private;
  return (context.isVariant() || !isPrivate) &&
         invariants.isComputable(address);
}

SmallVector<InvariantElement, 0> InvariantElementFinder::groupAccesses() {
  SmallVector<InvariantElement, 0> elements;
  for (const AccessSummary::Access &access : summary.accesses) {
    if (!isCandidate(access.op))
      continue;
    auto *element = llvm::find_if(elements, [&](const InvariantElement &other) {
      return numbering.areEquivalent(getAddressOperands(other.accesses.front()),
                                     getAddressOperands(access.op));
    });
    if (element != elements.end())
      element->accesses.push_back(access.op);
    else if (elements.size() < maxInvariantElements)
      elements.push_back({{access.op}});
  }
  return elements;
}

/// Returns whether code before the loop can tell if `block` will execute.
bool InvariantElementFinder::isDecidedBeforeLoop(Block *block) {
  for (; block != loop->getBlock(); block = block->getParentOp()->getBlock()) {
    Operation *parent = block->getParentOp();
    if (auto whileOp = dyn_cast<scf::WhileOp>(parent)) {
      if (block != whileOp.getBeforeBody())
        return false;
      continue;
    }
    auto forOp = dyn_cast<scf::ForOp>(parent);
    // The bounds of an scf.for, or the condition of an scf.if.
    ValueRange control = parent->getOperands().take_front(forOp ? 2 : 1);
    if (!speculatableInvariants.isComputable(control))
      return false;
  }
  return true;
}

/// Sets the anchor block of `element`. Returns false if it has none and is
/// better left in memory, or to an inner loop.
bool InvariantElementFinder::selectAnchor(InvariantElement &element) {
  Block *block = element.accesses.front()->getBlock();
  for (Operation *access : element.accesses)
    while (!block->findAncestorOpInBlock(*access))
      block = block->getParentOp()->getBlock();
  // The accesses may be in both regions of an scf.while.
  if (block == loop->getBlock())
    return element.hasStore();
  bool hasDirectAccess = llvm::any_of(element.accesses, [&](Operation *access) {
    return access->getBlock() == block;
  });
  if (hasDirectAccess && isDecidedBeforeLoop(block)) {
    element.anchorBlock = block;
    return true;
  }
  return element.hasStore() &&
         block->front().getParentOfType<LoopLikeOpInterface>() == loop;
}

/// Returns whether the indices of two accesses of one memref always differ, in
/// a way that gives them different addresses.
bool InvariantElementFinder::areDistinctElements(Operation *lhs,
                                                 Operation *rhs) {
  if (!isCandidate(rhs))
    return false;
  ValueRange left = getAddressOperands(lhs), right = getAddressOperands(rhs);
  auto type = cast<MemRefType>(left.front().getType());
  if (!numbering.areEquivalent(left.front(), right.front()) ||
      !type.isStrided())
    return false;
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  unsigned differingCount = 0;
  bool hasNonzeroStride = false, hasConstantDistance = false;
  for (auto [leftIndex, rightIndex, stride] :
       llvm::zip_equal(left.drop_front(), right.drop_front(), strides)) {
    if (numbering.areEquivalent(leftIndex, rightIndex))
      continue;
    ++differingCount;
    LinearExpr<Value, uint64_t> from = decomposeIndex(leftIndex);
    LinearExpr<Value, uint64_t> to = decomposeIndex(rightIndex);
    bool haveSameTerms = llvm::equal(from.terms, to.terms, [&](auto x, auto y) {
      return numbering.areEquivalent(x.variable, y.variable);
    });
    // `index` may have only 32 bits.
    hasConstantDistance |=
        haveSameTerms && uint32_t(from.constant) != uint32_t(to.constant);
    hasNonzeroStride = ShapedType::isStatic(stride) && stride != 0;
  }
  return hasConstantDistance && (type.getLayout().isIdentity() ||
                                 (differingCount == 1 && hasNonzeroStride));
}

/// Returns an access that may overlap `element` under any condition, or null.
Operation *InvariantElementFinder::findConflict(const InvariantElement &element,
                                                LaunchConditions &conditions) {
  Operation *first = element.accesses.front();
  SmallPtrSet<Operation *, 4> members(llvm::from_range, element.accesses);
  bool hasStore = element.hasStore();
  for (const AccessSummary::Access &other : summary.accesses) {
    if (members.contains(other.op) || (!hasStore && !other.isWrite))
      continue;
    if (failed(conditions.addDisjoint(getAddressOperands(first).front(),
                                      other.address)) &&
        !areDistinctElements(first, other.op))
      return other.op;
  }
  return nullptr;
}

/// Emits a remark if `element` is an accumulator that no inner loop contains.
void InvariantElementFinder::reportMissed(const InvariantElement &element,
                                          const Twine &reason) {
  Operation *first = element.accesses.front();
  if (element.hasLoad() && element.hasStore() &&
      first->getParentOfType<LoopLikeOpInterface>() == loop)
    (void)context.reportFailure(first,
                                "the accumulator stays in memory: " + reason);
}

SmallVector<InvariantElement, 0>
InvariantElementFinder::run(LaunchConditions &conditions) {
  summary.addRegions(loop);
  // LLVM hoists the loads of a loop that writes nothing.
  if (!summary.hasWrite())
    return {};
  SmallVector<InvariantElement, 0> elements = groupAccesses();
  for (Operation *op : {summary.unknownOp, summary.barrier, summary.atomic}) {
    if (!op)
      continue;
    for (const InvariantElement &element : elements)
      reportMissed(element,
                   "another thread may observe it through " + describeOp(op));
    return {};
  }

  // A hoisted load justifies a second copy only of a loop that is likely long.
  auto forOp = dyn_cast<scf::ForOp>(loop);
  bool mayVersionForLoads =
      context.isVariant() || (forOp && isOneInteger(forOp.getStep()));
  llvm::stable_sort(elements, [](const auto &lhs, const auto &rhs) {
    return lhs.hasStore() && !rhs.hasStore();
  });
  SmallVector<InvariantElement, 0> promotable;
  for (InvariantElement &element : elements) {
    if (!selectAnchor(element))
      continue;
    LaunchConditions extended = conditions;
    if (Operation *conflict = findConflict(element, extended)) {
      reportMissed(element, describeOp(conflict) + " may access it too");
      continue;
    }
    if (!element.hasStore() && !mayVersionForLoads &&
        conditions.getPendingCount() == 0 && extended.getPendingCount() != 0)
      continue;
    conditions = std::move(extended);
    promotable.push_back(std::move(element));
  }
  return promotable;
}

SmallVector<InvariantElement, 0>
loops::findPromotableElements(const KernelContext &context, Operation *loop,
                              LaunchConditions &conditions) {
  if (auto forOp = dyn_cast<scf::ForOp>(loop)) {
    std::optional<int64_t> lower = getConstantIntValue(forOp.getLowerBound());
    std::optional<int64_t> upper = getConstantIntValue(forOp.getUpperBound());
    std::optional<int64_t> step = getConstantIntValue(forOp.getStep());
    if (lower && upper && step &&
        uint64_t(*upper) - uint64_t(*lower) <= uint64_t(*step))
      return {};
  }
  return InvariantElementFinder(context, loop).run(conditions);
}
