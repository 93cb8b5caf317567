//===- Init.cpp - Registration --------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Driver/Init.h"
#include "CompilePasses.h"
#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Conversion/Patterns.h"
#include "GpuSafe/Driver/Pipelines.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Repair/Repair.h"
#include "GpuSafe/Target/LLVMIR/RoundTripMetadata.h"
#include "GpuSafe/Transforms/KernelPasses.h"
#include "GpuSafe/Transforms/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"

#include <mutex>

using namespace mlir;

void gpusafe::registerAllDialects(DialectRegistry &registry) {
  mlir::registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllToLLVMIRTranslations(registry);
  registerAllFromLLVMIRTranslations(registry);
  registry.insert<GpuSafeDialect>();
  registerConvertToLLVMInterface(registry);
  RoundTripMetadata::registerInterfaces(registry);
}

static void registerPassesAndPipelines() {
  using namespace gpusafe;
  registerGpuSafeTransformsPasses();
  registerGpuSafeKernelPasses();
  registerGpuSafeCheckPasses();
  registerGpuSafeRepairPasses();
  registerGpuSafeConversionPasses();
  registerCompileStepPasses();
  registerPipelines();
}

void gpusafe::registerAllPasses() {
  static std::once_flag once;
  std::call_once(once, registerPassesAndPipelines);
}

void gpusafe::registerEverything(DialectRegistry &registry) {
  gpusafe::registerAllDialects(registry);
  gpusafe::registerAllPasses();
}
