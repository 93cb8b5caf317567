//===- PromoteWorkgroupMemory.cpp - Trees and scans to shuffles -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// If no value leaves its subgroup, all workgroup memory becomes shuffles.
// Otherwise the pass looks for sections that start at a barrier and only
// compute on workgroup memory, and lets the first subgroup execute each in
// registers. If the block size is unknown, the kernel tests it:
//
//   if (block size == 256)      { code for 256 threads }
//   else if (block size == 128) { code for 128 threads }
//   else                        { the section }

#include "../Utils/KernelPassDialects.h"
#include "ForwardStores.h"
#include "LikelyBlockSizes.h"
#include "SectionFinder.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_PROMOTEWORKGROUPMEMORY
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

namespace mlir::gpusafe::workgroup {
namespace {
class SectionPromoter {
public:
  /// No section starts at one of `visitedBarriers`, to which it adds.
  SectionPromoter(KernelContext &context,
                  DenseSet<Operation *> &visitedBarriers)
      : context(context), analysis(context), visitedBarriers(visitedBarriers) {}

  /// Returns whether it has replaced a section, which invalidates this object.
  bool promoteNextSection();

private:
  std::unique_ptr<SectionPlanner> simulate(Dimensions blockSize,
                                           ArrayRef<SectionStep> steps);
  bool promote(const SectionCandidate &candidate, unsigned retryCount = 0);
  void replace(Section &section, MutableArrayRef<SectionPlan> plans);

  KernelContext &context;
  KernelAnalysis analysis;
  DenseSet<Operation *> &visitedBarriers;
  SectionFinder finder{analysis, visitedBarriers};
};
} // namespace

void SectionPromoter::replace(Section &section,
                              MutableArrayRef<SectionPlan> plans) {
  constexpr unsigned sizeBits = 11;
  IntegerBuilder builder(section.getFirstOp());
  Value packedSize;
  if (!context.getBlockSize()) {
    for (unsigned axis : {2, 1, 0}) {
      Value size = builder.createIntCast(
          gpu::BlockDimOp::create(builder, gpu::Dimension(axis)),
          builder.getI32Type());
      packedSize = packedSize
                       ? builder.createAdd(
                             builder.createMul(packedSize, 1 << sizeBits), size)
                       : size;
    }
  }
  std::string description;
  llvm::raw_string_ostream os(description);
  os << "the first subgroup runs these steps in registers, with ";
  SmallVector<Section::Replacement> replacements;
  llvm::ListSeparator separator(", ");
  for (SectionPlan &plan : plans) {
    auto [x, y, z] = plan.blockSize;
    os << separator << plan.newBarrierCount << " of " << plan.oldBarrierCount
       << " barriers";
    Value condition;
    if (packedSize) {
      os << " if the block is " << x << 'x' << y << 'x' << z;
      condition = builder.createCmp(arith::CmpIPredicate::eq, packedSize,
                                    (z << sizeBits | y) << sizeBits | x);
    }
    replacements.push_back({condition, plan.code.get(), plan.liveOuts});
    visitedBarriers.insert_range(llvm::map_range(
        plan.code->getOps<gpu::BarrierOp>(),
        [](gpu::BarrierOp barrier) { return barrier.getOperation(); }));
  }
  context.reportSuccess(section.getFirstOp(), description);
  section.replace(replacements);
}

std::unique_ptr<SectionPlanner>
SectionPromoter::simulate(Dimensions blockSize, ArrayRef<SectionStep> steps) {
  auto planner = std::make_unique<SectionPlanner>(analysis, blockSize, steps,
                                                  /*splitsWideAccesses=*/false);
  if (!planner->hasPartialOverlap())
    return planner;
  return std::make_unique<SectionPlanner>(analysis, blockSize, steps,
                                          /*splitsWideAccesses=*/true);
}

bool SectionPromoter::promote(const SectionCandidate &candidate,
                              unsigned retryCount) {
  ArrayRef<SectionStep> steps = candidate.steps;
  auto reportFailure = [&](Operation *op, const Twine &reason) {
    (void)context.reportFailure(
        op, "workgroup memory is not replaced with shuffles: " + reason);
    return false;
  };
  if (Operation *op = analysis.findPartialSynchronization()) {
    finder.markVisited(steps);
    return reportFailure(op, "because of this op, threads may exit early or "
                             "wait at different barriers");
  }
  if (!analysis.isReachedByAll(steps.front().op->getBlock()))
    return false;

  // The first size whose simulation gets far enough decides where the section
  // ends. A smaller block may succeed where a larger one exceeds a buffer.
  SmallVector<Dimensions> sizes = getLikelyBlockSizes(analysis, steps);
  std::unique_ptr<SectionPlanner> planner;
  while (!sizes.empty()) {
    unsigned threadCount = getThreadCount(sizes.front());
    planner = simulate(sizes.front(), steps);
    sizes.erase(sizes.begin());
    if (planner->getSimulatedStepCount() >= candidate.stepCounts.front())
      break;
    llvm::erase_if(sizes, [&](Dimensions size) {
      return !planner->isOutOfBounds() || getThreadCount(size) > threadCount;
    });
  }
  if (!planner) {
    finder.markVisited(steps);
    return false;
  }

  // A longer section saves more, unless other subgroups need its last loads.
  // Finding that out is cheap, unlike emitting the code.
  constexpr unsigned maxAttempts = 64, maxEmissions = 8;
  unsigned attemptCount = 0;
  for (size_t stepCount : llvm::reverse(candidate.stepCounts)) {
    if (stepCount > planner->getSimulatedStepCount() ||
        ++attemptCount > maxAttempts || planner->emissionCount == maxEmissions)
      continue;
    steps = steps.take_front(stepCount);
    Section section(steps);
    std::optional<SectionPlan> firstPlan =
        planner->planSection(section, stepCount);
    if (!firstPlan)
      continue;
    SmallVector<SectionPlan> plans;
    plans.push_back(std::move(*firstPlan));
    for (Dimensions size : sizes)
      if (auto plan = simulate(size, steps)->planSection(section, stepCount))
        plans.push_back(std::move(*plan));
    removeUnlikelyPlans(plans);
    finder.markVisited(steps);
    replace(section, plans);
    return true;
  }

  // The code up to the next barrier may need the registers of all threads.
  constexpr unsigned maxRetries = 2;
  steps =
      ArrayRef(candidate.steps).take_front(planner->getSimulatedStepCount());
  for (size_t index = 1; index < steps.size() && retryCount < maxRetries;
       ++index) {
    if (!isBlockBarrier(steps[index].op))
      continue;
    finder.markVisited(steps.take_front(index));
    if (auto later = finder.findCandidate(steps[index].op))
      return promote(*later, retryCount + 1);
    break;
  }
  finder.markVisited(steps);
  return planner->failedOp &&
         reportFailure(planner->failedOp, planner->failureReason);
}

bool SectionPromoter::promoteNextSection() {
  return llvm::any_of(finder.findFirstOps(), [&](Operation *op) {
    std::optional<SectionCandidate> candidate = finder.findCandidate(op);
    return candidate && promote(*candidate);
  });
}

namespace {
struct PromoteWorkgroupMemoryPass
    : gpusafe::impl::PromoteWorkgroupMemoryBase<PromoteWorkgroupMemoryPass> {
  void optimizeKernel(KernelContext &context) override {
    bool hasBarrier = false, usesWorkgroupMemory = false;
    context.getKernel()->walk([&](Operation *op) {
      hasBarrier = hasBarrier || isBlockBarrier(op);
      usesWorkgroupMemory =
          usesWorkgroupMemory ||
          llvm::any_of(op->getOperandTypes(), isInWorkgroupMemory);
    });
    if (!hasBarrier || !usesWorkgroupMemory ||
        succeeded(replaceWorkgroupMemoryWithShuffles(context)))
      return;
    SmallVector<Block *> preheaders = insertPreheaders(context);
    DenseSet<Operation *> visitedBarriers;
    while (SectionPromoter(context, visitedBarriers).promoteNextSection())
      preheaders.clear();
    llvm::for_each(preheaders, erasePreheader);
  }
};
} // namespace
} // namespace mlir::gpusafe::workgroup
