//===- VectorizationPlan.cpp - Legality facts of one loop -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "VectorizationPlan.h"
#include "../Utils/Describe.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LoopLegality.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

VectorizationPlan::VectorizationPlan(Operation *originalLoop,
                                     unsigned indexWidth,
                                     std::string &failureReason)
    : originalLoop(originalLoop), indexWidth(indexWidth),
      failureReason(failureReason) {
  OpBuilder builder(originalLoop);
  scratchOp = scf::ExecuteRegionOp::create(builder, originalLoop->getLoc(),
                                           TypeRange());
  builder.createBlock(&scratchOp.getRegion());
  builder.clone(*originalLoop);
}

VectorizationPlan::~VectorizationPlan() {
  // `scalarLoop` may use bounds that `scratchOp` defines.
  scalarLoop = nullptr;
  scratchOp.erase();
}

LogicalResult VectorizationPlan::reject(const Twine &reason) const {
  failureReason = reason.str();
  return failure();
}

void VectorizationPlan::filterAccesses(
    function_ref<bool(const MemoryAccess &)> predicate) {
  assert(strategy == LaneStrategy::Replicate && "every access must be widened");
  llvm::erase_if(accesses, std::not_fn(predicate));
  accessIndices.clear();
  for (auto [index, access] : llvm::enumerate(accesses))
    accessIndices[access.op] = index;
  wrapCheckedExtensions.clear();
  collectWrapCheckedExtensions(*this);
}

void VectorizationPlan::hoistBounds() {
  assert(loop && "the plan has not been built");
  for (Operation &op : llvm::make_early_inc_range(*loop->getBlock()))
    if (&op != loop)
      op.moveBefore(scratchOp);
}

unsigned VectorizationPlan::getBitWidth(Type type) const {
  return getIntWidth(type, indexWidth);
}

bool VectorizationPlan::isClosedForm(Value value) const {
  if (isInvariant(value))
    return true;
  auto entry = addRecurrences.find(value);
  return entry != addRecurrences.end() && !entry->second.needsWrapCheck;
}

const MemoryAccess *VectorizationPlan::getAccess(Operation *op) const {
  auto entry = accessIndices.find(op);
  return entry == accessIndices.end() ? nullptr : &accesses[entry->second];
}

unsigned VectorizationPlan::getGPUVectorizationFactor() const {
  constexpr unsigned vectorBits = 128;
  // With more lanes, an access of the widest elements would take several
  // instructions, each of which touches only a part of its sectors.
  unsigned elementBits = 8;
  for (const MemoryAccess &access : accesses)
    if (!access.hasInvariantAddress)
      elementBits = std::max(elementBits, getElementBitWidth(access));
  return vectorBits / elementBits;
}

unsigned VectorizationPlan::countLaneOps() const {
  if (strategy == LaneStrategy::Widen)
    return widenedOps.size();
  unsigned opCount = 0;
  getLoop().getBody()->walk(
      [&](Operation *op) { opCount += !isa<scf::YieldOp>(op); });
  return opCount - hoistedOps.size();
}

const MemoryAccess *VectorizationPlan::getNarrowestAccess() const {
  const MemoryAccess *narrowest = nullptr;
  for (const MemoryAccess &access : accesses)
    if (!access.hasInvariantAddress &&
        (!narrowest ||
         getElementBitWidth(access) < getElementBitWidth(*narrowest)))
      narrowest = &access;
  return narrowest;
}

bool VectorizationPlan::needsValueVector(
    const RecurrenceDescriptor &recurrence) const {
  return recurrence.kind == RecurrenceDescriptor::Reduction ||
         (recurrence.kind == RecurrenceDescriptor::Selection &&
          !recurrence.closedFormValue);
}

bool VectorizationPlan::needsAnyOfMask(
    const RecurrenceDescriptor &recurrence) const {
  return recurrence.closedFormValue && recurrence.updateCondition &&
         !recurrence.leaderIndex && isInvariant(recurrence.closedFormValue);
}

bool VectorizationPlan::needsIterationVector(
    const RecurrenceDescriptor &recurrence) const {
  if (recurrence.kind != RecurrenceDescriptor::Selection ||
      recurrence.leaderIndex)
    return false;
  return !recurrence.closedFormValue ||
         (recurrence.updateCondition && !needsAnyOfMask(recurrence));
}

bool VectorizationPlan::needsIterationVectors() const {
  return llvm::any_of(recurrences, [&](const RecurrenceDescriptor &recurrence) {
    return needsIterationVector(recurrence);
  });
}

static void printRecurrence(llvm::raw_ostream &os,
                            const RecurrenceDescriptor &recurrence) {
  switch (recurrence.kind) {
  case RecurrenceDescriptor::Induction:
    os << "induction";
    break;
  case RecurrenceDescriptor::Reduction:
    os << (recurrence.isUnconditional ? "" : "conditional ")
       << stringifyCombiningKind(recurrence.combiner.kind) << " reduction";
    break;
  case RecurrenceDescriptor::Selection:
    os << "selection";
    if (recurrence.keyPredicate)
      os << " by " << llvm::CmpInst::getPredicateName(*recurrence.keyPredicate);
    break;
  case RecurrenceDescriptor::Copy:
    os << "copy";
    break;
  }
  os << " of " << recurrence.backedgeValue.getType();
  if (recurrence.leaderIndex)
    os << ", follows recurrence " << *recurrence.leaderIndex;
  if (recurrence.storeIndex)
    os << ", stored by access " << *recurrence.storeIndex;
}

void VectorizationPlan::print(llvm::raw_ostream &os) const {
  os << "plan for " << describeOp(originalLoop) << ": " << hoistedOps.size()
     << " hoisted ops, " << widenedOps.size() << " widened ops, "
     << widestStoredBits << "-bit elements";
  for (auto [index, access] : llvm::enumerate(accesses))
    os << "\n  access " << index << ": " << describeOp(access.op)
       << (access.hasInvariantAddress ? ", invariant address" : ", unit stride")
       << (isPredicated(access.op) ? ", predicated" : "");
  for (auto [index, recurrence] : llvm::enumerate(recurrences)) {
    os << "\n  recurrence " << index << ": ";
    printRecurrence(os, recurrence);
  }
  for (auto [earlier, later] : runtimeAliasChecks)
    os << "\n  alias check: accesses " << earlier << " and " << later;
  for (Operation *extension : wrapCheckedExtensions)
    os << "\n  wrap check: " << describeOp(extension);
}
