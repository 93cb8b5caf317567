//===- DivergenceCandidate.cpp - Sites and their conditions ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "DivergenceCandidate.h"
#include "GpuSafe/IR/GpuSafeOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

InvariantIdMask gpusafe::getRequiredInvariantMask(Scope scope,
                                                  const LaunchConfig &launch) {
  constexpr unsigned warpgroupSize = 128;
  InvariantIdMask requiredMask =
      scope == Scope::Warpgroup
          ? warpgroupSize - 1
          : getInvariantMask(getGuaranteedUniformity(scope),
                             launch.subgroupSize);
  // A small block has no threads that differ in the higher bits.
  if (launch.block)
    requiredMask &=
        ~workgroupInvariantMask | (llvm::bit_ceil(launch.getThreadCount()) - 1);
  if (scope == Scope::Cluster && launch.cluster == Dimensions{1, 1, 1})
    requiredMask &= workgroupInvariantMask;
  return requiredMask;
}

Operation *gpusafe::getWrapperOrSelf(Operation *op) {
  auto wrapper = dyn_cast_if_present<ConvergentOp>(op->getParentOp());
  return wrapper && wrapper.getOnlyOp() == op ? wrapper : op;
}

UniformityLatticeValue
gpusafe::getConditionState(const DivergenceCandidate &candidate,
                           UniformityAnalysis &analysis) {
  return candidate.value
             ? analysis.getState(candidate.value,
                                 candidate.site.getOpInFunction()->getBlock())
             : analysis.getSuccessorIndexState(candidate.edge.branch);
}

void CollectiveSite::print(raw_ostream &os) const {
  constexpr StringLiteral kindNames[] = {
      "full-scope", "masked",       "counted", "counted-unique",
      "active",     "grid-arrival", "indirect"};
  static_assert(std::size(kindNames) == Indirect + 1);
  os << kindNames[kind] << ' ' << stringifyScope(scope) << " collective '"
     << op->getName() << "' at " << op->getLoc();
  for (const CallChain *link = calls; link; link = link->inner)
    os << " through the call at " << link->call->getLoc();
}

void DivergenceCandidate::print(raw_ostream &os) const {
  os << site << ", controlled by ";
  if (value)
    os << "the value at " << value.getLoc();
  else
    os << "edge " << edge.index << " of '" << edge.branch->getName() << "' at "
       << edge.branch->getLoc();
}
