//===- LoweringUnits.cpp - The code that has one target -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LoweringUnits.h"
#include "../UpstreamToLLVM/IntroducedSymbols.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

BranchCounts BranchCounts::count(Operation *module) {
  BranchCounts counts;
  module->walk([&](Operation *op) {
    counts.unstructured += op->getNumSuccessors() != 0;
    counts.structured +=
        op->getNumRegions() && isa<RegionBranchOpInterface>(op);
  });
  return counts;
}

void BranchCounts::print(llvm::raw_ostream &stream) const {
  stream << unstructured << " unstructured and " << structured
         << " structured branches";
}

std::string LoweringUnit::getDataLayout() const {
  return target.triple.computeDataLayout(
      getLoweringInfo().getDataLayoutABI(module));
}

void LoweringUnit::recordInput() {
  if (!isDevice())
    return;
  inputSymbols = collectSymbolNames(module);
  inputBranchCounts = BranchCounts::count(module);
  GPUSAFE_DEBUG("convert-upstream")
      << "the unit for " << target.chip << " has " << inputBranchCounts;
  mayHaveNewJoins = false;
  // Protection finds a join before the exit of a loop only if both are blocks.
  if (inputBranchCounts.unstructured && inputBranchCounts.structured)
    noteNewJoins("it has both kinds of branch");
}

void LoweringUnit::noteNewJoins(const Twine &reason) {
  if (!isDevice() || mayHaveNewJoins)
    return;
  GPUSAFE_DEBUG("convert-upstream") << "the unit for " << target.chip
                                    << " may have new joins: " << reason.str();
  mayHaveNewJoins = true;
}

bool LoweringUnitAnalysis::mayHaveNewJoins() const {
  return llvm::any_of(units, [](const LoweringUnit &unit) {
    return unit.isDevice() && unit.mayHaveNewJoins;
  });
}

/// Reports `container`, a gpu.module or a gpu.launch, unless it can be a unit.
static LogicalResult checkDeviceContainer(Operation *container,
                                          const TargetSelection &selection) {
  // A GPU vendor with the chip of a shader is reported as a shader too.
  if (TargetInfo::get(Vendor::CPU, selection.chip).isShader())
    return container->emitOpError("cannot be lowered for ")
           << selection.chip
           << ", which takes a shader as functions of the LLVM dialect";
  if (!TargetInfo::get(selection.vendor).isGPU())
    return container->emitOpError("holds GPU code, but the target is a CPU; "
                                  "use an sm_* or gfx* target");
  if (!isa<gpu::GPUModuleOp>(container))
    return container->emitOpError("must be outlined first");
  return success();
}

LogicalResult
LoweringUnitAnalysis::findUnits(const TargetSelection &selection) {
  gpuModules.clear();
  units.clear();
  auto addUnit = [&](Operation *module, const TargetSelection &unitSelection) {
    FailureOr<Target> target =
        resolveTarget(module, unitSelection.vendor, unitSelection.chip,
                      unitSelection.features);
    if (failed(target))
      return failure();
    units.emplace_back().target = std::move(*target);
    return success();
  };

  bool isGPU = TargetInfo::get(selection.vendor).isGPU();
  if (isGPU && !containsHostCode(root))
    return addUnit(root, selection);
  for (Operation *container : findDeviceContainers(root)) {
    if (failed(checkDeviceContainer(container, selection)) ||
        failed(addUnit(container, selection)))
      return failure();
    gpuModules.push_back(cast<gpu::GPUModuleOp>(container));
  }
  return addUnit(root, isGPU ? TargetSelection() : selection);
}

/// Moves all the ops of `source` to the end of `destination`.
static void moveAllOps(Block &source, Block &destination) {
  destination.getOperations().splice(destination.end(), source.getOperations());
}

/// Calls `callback` while `module` is without its SPIR-V code, which is for a
/// target of its own. That code and that target are kept.
static LogicalResult
runWithSPIRVDetached(gpu::GPUModuleOp module,
                     function_ref<LogicalResult()> callback) {
  Block detached;
  for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
    if (isNestedSPIRV(&op))
      op.moveBefore(&detached, detached.end());
  if (detached.empty())
    return callback();

  ArrayAttr oldTargets = module.getTargetsAttr();
  LogicalResult result = callback();
  moveAllOps(detached, *module.getBody());
  if (failed(result) || !oldTargets || module.getTargetsAttr() == oldTargets)
    return result;
  auto targets = llvm::to_vector(module.getTargetsAttr());
  for (Attribute target : oldTargets)
    if (target.getDialect().getNamespace() == "spirv")
      targets.push_back(target);
  module.setTargetsAttr(ArrayAttr::get(module.getContext(), targets));
  return success();
}

/// Upstream's device patterns expect a gpu.module, so the device functions of
/// `root` are in a temporary one during the visit.
LogicalResult LoweringUnitAnalysis::visitWithWrapperModule(LoweringUnit &unit,
                                                           Visitor visit) {
  Block &body = *root.getBody();
  auto builder = OpBuilder::atBlockBegin(&body);
  auto wrapper = gpu::GPUModuleOp::create(builder, root.getLoc(), "device");
  wrapper.getBody()->getOperations().splice(
      wrapper.getBody()->end(), body.getOperations(), std::next(body.begin()),
      body.end());
  unit.module = wrapper;
  LogicalResult result = visit(unit);

  for (NamedAttribute attribute : wrapper->getDiscardableAttrs())
    root->setDiscardableAttr(attribute.getName(), attribute.getValue());
  moveAllOps(*wrapper.getBody(), body);
  wrapper.erase();
  return result;
}

/// The bodies of `gpuModules` are detached during the visit, so that the host's
/// rewrites do not reach them.
LogicalResult LoweringUnitAnalysis::visitHost(LoweringUnit &unit,
                                              Visitor visit) {
  std::vector<Block> detachedBodies(gpuModules.size());
  for (auto [module, body] : llvm::zip_equal(gpuModules, detachedBodies))
    moveAllOps(*module.getBody(), body);
  unit.module = root;
  LogicalResult result = visit(unit);
  for (auto [module, body] : llvm::zip_equal(gpuModules, detachedBodies))
    moveAllOps(body, *module.getBody());
  return result;
}

static void setTripleAndDataLayout(const LoweringUnit &unit) {
  Builder builder(unit.module);
  unit.module->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                       builder.getStringAttr(unit.target.triple.str()));
  unit.module->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                       builder.getStringAttr(unit.getDataLayout()));
}

LogicalResult LoweringUnitAnalysis::visitUnits(const TargetSelection &selection,
                                               bool setsTriple, Visitor visit) {
  if (cachedSelection != selection) {
    if (failed(findUnits(selection)))
      return failure();
    cachedSelection = selection;
  }
  assert(units.size() == gpuModules.size() + 1 &&
         "expected a unit for each gpu.module, and one for the root");

  bool isGPU = TargetInfo::get(selection.vendor).isGPU();
  auto visitUnit = [&](LoweringUnit &unit) {
    bool isHostOfGPU = isGPU && !unit.isDevice();
    if (setsTriple && !isHostOfGPU)
      setTripleAndDataLayout(unit);
    LogicalResult result = visit(unit);
    unit.module = nullptr;
    return result;
  };
  for (auto [module, unit] : llvm::zip_first(gpuModules, units)) {
    unit.module = module;
    if (failed(runWithSPIRVDetached(module, [&] { return visitUnit(unit); })))
      return failure();
  }
  LoweringUnit &rootUnit = units.back();
  return rootUnit.isDevice() ? visitWithWrapperModule(rootUnit, visitUnit)
                             : visitHost(rootUnit, visitUnit);
}

void gpusafe::insertLoweringDialects(DialectRegistry &registry, Vendor vendor) {
  registry.insert<affine::AffineDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
                  LLVM::LLVMDialect, math::MathDialect, memref::MemRefDialect,
                  scf::SCFDialect, tensor::TensorDialect, ub::UBDialect,
                  vector::VectorDialect>();
  TargetLoweringInfo::get(TargetInfo::get(vendor))
      .getDependentDialects(registry);
}
