//===- MarkCudaAtomics.cpp - Finds CUDA's relaxed atomics -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// CUDA's `atomicAdd` and related functions are relaxed and have device scope,
// but clang 22 and earlier emit them as
//
//   atomicrmw add ptr %p, i32 1 seq_cst
//
// and rely on the back end to drop the ordering and the scope. This pass marks
// them, so that LowerAtomicsPass adds no fence. The optimiser still sees the
// stated ordering, as it does in stock.

#include "GpuSafe/Models/Atomics.h"
#include "NVPTXPasses.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

bool nvptx::MarkCudaAtomicsPass::rewrite(Module &module) {
  bool isChanged = false;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (!mlir::gpusafe::isCudaAtomicFunction(instruction))
        continue;
      instruction.setMetadata(cudaBuiltinMetadata,
                              MDNode::get(module.getContext(), {}));
      isChanged = true;
    }
  }
  return isChanged;
}
