//===- Plugin.cpp - GpuSafe in stock mlir-opt -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Driver/Init.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "GpuSafe", GPUSAFE_VERSION,
          [](DialectRegistry *registry) {
            gpusafe::registerEverything(*registry);
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "GpuSafe", GPUSAFE_VERSION,
          gpusafe::registerAllPasses};
}
