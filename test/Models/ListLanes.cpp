//===- ListLanes.cpp - Lists the lane behavior of ops and intrinsics ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Prints a line for each op of the GPU dialects and each GPU intrinsic.

#include "GpuSafe/Driver/Init.h"
#include "GpuSafe/Models/Lanes.h"

#include "llvm/IR/Intrinsics.h"

using namespace mlir;

static void printBehavior(StringRef name) {
  std::optional<gpusafe::LaneBehavior> behavior =
      gpusafe::getLaneBehaviorByName(name);
  llvm::outs() << name << ": ";
  if (!behavior)
    llvm::outs() << "unclassified\n";
  else if (!behavior->collective)
    llvm::outs() << "per-thread, " << behavior->uniformity << '\n';
  else
    llvm::outs() << behavior->collective->scope << " collective, "
                 << behavior->uniformity << '\n';
}

int main() {
  DialectRegistry registry;
  gpusafe::registerAllDialects(registry);
  MLIRContext context(registry);
  for (StringRef dialect : {"amdgpu", "gpu", "nvgpu", "nvvm", "rocdl", "spirv"})
    context.getOrLoadDialect(dialect);
  for (OperationName op : context.getRegisteredOperations()) {
    StringRef name = op.getStringRef(), dialect = op.getDialectNamespace();
    if (dialect == "spirv"
            ? name.contains("Group") || name.contains("Subgroup") ||
                  name.contains("ControlBarrier")
            : llvm::is_contained({"amdgpu", "gpu", "nvgpu", "nvvm", "rocdl"},
                                 dialect))
      printBehavior(name);
  }
  for (unsigned id = 1; id < llvm::Intrinsic::num_intrinsics; ++id)
    if (StringRef name = llvm::Intrinsic::getBaseName(id);
        name.starts_with("llvm.nvvm.") || name.starts_with("llvm.amdgcn."))
      printBehavior(name);
}
