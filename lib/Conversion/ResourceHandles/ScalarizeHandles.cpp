//===- ScalarizeHandles.cpp - Makes handles subgroup-uniform --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decomposes the handle of each access into its components. A subgroup-uniform
// component is read from the first lane if the back end would not otherwise
// treat it as uniform. Accesses with the same divergent components share one
// waterfall loop:
//
//   %a = buffer.load %divergent, %i         for each distinct %uniform:
//   %twice = llvm.fadd %a, %a         ==>     %a = buffer.load %uniform, %i
//   %b = buffer.load %divergent, %j           %b = buffer.load %uniform, %j
//                                           %twice = llvm.fadd %a, %a

#include "../GpuSafeToLLVM/GpuSafeLowering.h"
#include "GpuSafe/Analysis/Uniformity/SubgroupUniformity.h"
#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Conversion/ResourceHandles/ResourceHandles.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Support/Debug.h"
#include "LaneReads.h"
#include "Waterfall.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_SCALARIZEHANDLES
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numWaterfallLoops, "resources",
                  "Number of shared waterfall loops");
GPUSAFE_STATISTIC(numWaterfallAccesses, "resources",
                  "Number of accesses in shared waterfall loops");
GPUSAFE_STATISTIC(
    numScalarizedComponents, "resources",
    "Number of uniform handle components read from the first lane");

namespace {
/// The divergent accesses in some code, and the components to read from one
/// lane.
struct ScalarizationPlan {
  ScalarizationPlan(Operation *root, const Target &target);
  void print(raw_ostream &os) const;
  void addAccess(const HandleAccess &access);
  bool needsLaneRead(Value component, SubgroupUniformityAnalysis::Result level);

  const Target &target;
  DeviceCallGraph callGraph;
  std::optional<SubgroupUniformityAnalysis> uniformity;
  SmallVector<DivergentAccess> accesses;
  /// The subgroup-uniform components that the back end may treat as divergent.
  llvm::SetVector<Value> uniformComponents;
  /// Whether an access was skipped because its handle depends on the caller or
  /// cannot be read from a lane. Inlining may change that.
  bool hasUnknownHandles = false;
};

raw_ostream &operator<<(raw_ostream &os, const ScalarizationPlan &plan) {
  plan.print(os);
  return os;
}

struct ScalarizeHandlesPass
    : gpusafe::impl::ScalarizeHandlesBase<ScalarizeHandlesPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

ScalarizationPlan::ScalarizationPlan(Operation *root, const Target &target)
    : target(target), callGraph(root) {
  uniformity.emplace(callGraph, target.subgroupSize);
  root->walk([&](Operation *op) {
    if (std::optional<HandleAccess> access = getTargetHandleAccess(op, target);
        access && !isa<BaseMemRefType>(access->handle->get().getType()))
      addAccess(*access);
  });
  uniformity.reset();
}

void ScalarizationPlan::print(raw_ostream &os) const {
  os << "divergent-accesses=" << accesses.size()
     << " uniform-components=" << uniformComponents.size();
  if (hasUnknownHandles)
    os << " unknown-handles";
}

/// Returns whether the back end needs `component`, whose uniformity is `level`,
/// to be read from one lane. With scalar registers, it emits a loop even for a
/// uniform descriptor if a vector load produces it.
bool ScalarizationPlan::needsLaneRead(
    Value component, SubgroupUniformityAnalysis::Result level) {
  constexpr unsigned maxValues = 16, constantSpace = 4;
  bool isRead = false;
  llvm::SmallSetVector<Value, maxValues> sources;
  sources.insert(component);
  for (size_t i = 0; i < sources.size() && i < maxValues; ++i) {
    Operation *op = sources[i].getDefiningOp();
    std::optional<LaneOpInfo> laneOp =
        op ? callGraph.getLaneOpInfo(op) : std::nullopt;
    auto load = dyn_cast_if_present<LLVM::LoadOp>(op);
    if (target.getInfo().hasScalarRegisters() &&
        (load ? !isPointerTo(load.getAddr(), constantSpace)
              : laneOp && laneOp->kind == LaneOpKind::Load))
      return true;
    if (isLaneRead(op, callGraph))
      isRead = true;
    else if (op)
      sources.insert_range(op->getOperands());
  }
  return level == SubgroupUniformityAnalysis::Subgroup && !isRead &&
         !backendInfersUniformity(component.getParentRegion(), target);
}

void ScalarizationPlan::addAccess(const HandleAccess &handle) {
  constexpr unsigned maxDefiningOps = 32;
  DivergentAccess access = {handle, {}, {}};
  Block *block = access.getOp()->getBlock();
  for (SmallVector<OpOperand *> worklist = {handle.handle};
       !worklist.empty();) {
    OpOperand *use = worklist.pop_back_val();
    use->set(lookThroughAggregates(use->get()));
    Value component = use->get();
    if (auto components = getHandleComponents(component.getDefiningOp());
        !components.empty() && access.definingOps.size() < maxDefiningOps) {
      access.definingOps.push_back(component.getDefiningOp());
      llvm::append_range(worklist, llvm::make_pointer_range(components));
      continue;
    }
    SubgroupUniformityAnalysis::Result level =
        uniformity->getUniformity(component, block);
    bool isUniform = level <= SubgroupUniformityAnalysis::Subgroup;
    if (level == SubgroupUniformityAnalysis::DependsOnCaller ||
        (!isUniform && !supportsLaneRead(component, target))) {
      GPUSAFE_DEBUG("resources")
          << "skipping '" << access.getOp()->getName() << "' at "
          << access.getOp()->getLoc() << ": its " << component.getType()
          << " component depends on the caller or cannot be read from a lane";
      hasUnknownHandles = true;
      return;
    }
    if (!isUniform && llvm::none_of(access.keys, [&](OpOperand *key) {
          return key->get() == component;
        }))
      access.keys.push_back(use);
    if (isUniform && supportsLaneRead(component, target) &&
        needsLaneRead(component, level))
      uniformComponents.insert(component);
  }
  std::reverse(access.definingOps.begin(), access.definingOps.end());
  if (!access.keys.empty())
    accesses.push_back(std::move(access));
}

bool gpusafe::hasScalarizableHandles(Operation *root, const Target &target) {
  if (!hasHandleAccess(root))
    return false;
  ScalarizationPlan plan(root, target);
  return plan.hasUnknownHandles || !plan.accesses.empty() ||
         !plan.uniformComponents.empty();
}

/// Returns `target` with the subgroup size of the function that contains `op`.
static Target getFunctionTarget(Operation *op, Target target) {
  if (auto function = op->getParentOfType<FunctionOpInterface>();
      function && requestsWave64(function))
    target.subgroupSize = 64;
  return target;
}

FailureOr<bool> gpusafe::scalarizeHandles(Operation *root,
                                          const Target &target) {
  if (!hasHandleAccess(root))
    return false;
  ScalarizationPlan plan(root, target);
  GPUSAFE_DEBUG("resources") << "scalarization plan: " << plan;
  SmallVector<AccessGroup> groups =
      groupAccesses(plan.accesses, target.getInfo().getMinWaterfallGroupSize(),
                    plan.callGraph);
  if (groups.empty() && plan.uniformComponents.empty())
    return false;
  // Groups are visited last to first, so that splitting a block moves few ops.
  for (const AccessGroup &group : llvm::reverse(groups)) {
    emitWaterfall(group, getFunctionTarget(group.front()->getOp(), target));
    ++numWaterfallLoops;
    numWaterfallAccesses += group.size();
  }
  numScalarizedComponents += plan.uniformComponents.size();

  for (Value component : plan.uniformComponents) {
    auto uses = llvm::filter_to_vector(
        llvm::make_pointer_range(component.getUses()), [](OpOperand *use) {
          std::optional<HandleAccess> access = getHandleAccess(use->getOwner());
          return access ? access->handle == use
                        : !getHandleComponents(use->getOwner()).empty();
        });
    Operation *op = component.getDefiningOp();
    LLVMEmitter emitter(op ? op->getNextNode()
                           : &component.getParentBlock()->front(),
                        /*indexWidth=*/0);
    Value read = createReadFirstLane(emitter, target, component);
    for (OpOperand *use : uses)
      use->set(read);
  }
  if (failed(lowerThreadOps(root, /*mayLoseTriple=*/false)))
    return failure();
  return true;
}

void ScalarizeHandlesPass::runOnOperation() {
  Operation *root = getOperation();
  if (TargetInfo::get(vendor).getResourceHandleKind() ==
      ResourceHandleKind::None) {
    emitError(root->getLoc(), "'")
        << getArgument()
        << "' requires vendor=amd or vendor=nvidia, but the vendor is "
        << TargetInfo::get(vendor).getVendorName();
    return signalPassFailure();
  }
  for (Operation *container : containsHostCode(root)
                                  ? findDeviceContainers(root)
                                  : SmallVector<Operation *>{root}) {
    FailureOr<Target> target = resolveTarget(container, vendor, chip, features);
    if (failed(target) || failed(scalarizeHandles(container, *target)))
      return signalPassFailure();
  }
}
