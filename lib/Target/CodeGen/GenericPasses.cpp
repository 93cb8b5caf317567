//===- GenericPasses.cpp - The order of the shared passes -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GenericPasses.h"
#include "BackEnd.h"

#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::hasSubtargetFeature(const llvm::TargetMachine &machine,
                                  const llvm::Function &function,
                                  StringRef feature) {
  return machine.getSubtargetImpl(function)->checkFeatures(feature);
}

void SetTargetAttributesPass::rewrite(llvm::Function &function) const {
  function.addFnAttr("target-cpu", target.chip);
  std::string features = target.getFeatureString();
  if (features.empty())
    return;
  StringRef functionFeatures =
      function.getFnAttribute("target-features").getValueAsString();
  if (keepsFunctionFeatures && !functionFeatures.empty())
    features += "," + functionFeatures.str();
  function.addFnAttr("target-features", features);
}

void gpusafe::addGenericPreparationPasses(PassList &passes) {
  passes.addFunctionPasses(NormalizeLdexpPass());
  passes.addFunctionPasses(ExpandPointerMasksPass());
  passes.addFunctionPasses(ExpandPackedMaskedAccessesPass());
  passes.addFunctionPasses(ExpandIrregularBitCastsPass());
}

void gpusafe::addGenericLegalizationPasses(
    PassList &passes, const CodeGenContext &context,
    const FloatCapabilities &capabilities) {
  const llvm::TargetMachine &machine = *context.machine;
  bool isGPU = context.target.isGPU();
  bool isX86 = context.target.triple.isX86();
  if (isGPU)
    passes.addFunctionPasses(
        CheckRuntimeCallsPass(capabilities.hasX87SignOperations));
  passes.addFunctionPasses(MaskVectorPaddingPass());
  if (isGPU)
    passes.addFunctionPasses(ScalarizePackedVectorsPass(),
                             ExpandFunnelShiftsPass(),
                             AlignNarrowAtomicsPass());
  passes.addFunctionPasses(
      ExpandIntegerConversionsPass(machine, capabilities.hasIntegerToBFloat));
  passes.addFunctionPasses(
      RoundPromotedFloatsPass(machine, capabilities.hasBFloatFma));
  if (isX86)
    passes.addFunctionPasses(PreserveBFloatSubnormalsPass(machine));
  passes.addFunctionPasses(BreakFaultyCombinesPass(isX86));
  if (isGPU && context.options.optLevel > 0)
    passes.addFunctionPasses(HideIndexExtensionsPass());
}
