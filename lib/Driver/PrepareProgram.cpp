//===- PrepareProgram.cpp - Applies the script that a program depends on --===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Most transform ops preserve the results of a program, so the interpreter can
// ignore them. Two do not. Each thread of a launch executes all of this op,
//
//   linalg.matmul ins(%a, %b) outs(%c)
//
// but after `transform.nvgpu.rewrite_matmul_as_mma_sync` the warp executes it
// once. `transform.nvgpu.rewrite_copy_as_tma` does the same to a copy.

#include "PrepareProgram.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

static bool containsOp(Operation *root, ArrayRef<StringRef> names) {
  return root
      ->walk([&](Operation *op) {
        return llvm::is_contained(names, op->getName().getStringRef())
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

LogicalResult gpusafe::applyRequiredTransforms(ModuleOp module) {
  // Without a linalg op, the file is the output of its script.
  if (!containsOp(module, {"transform.nvgpu.rewrite_matmul_as_mma_sync",
                           "transform.nvgpu.rewrite_copy_as_tma"}) ||
      !containsOp(module, {"linalg.matmul", "linalg.copy"}))
    return success();
  GPUSAFE_DEBUG("driver") << "applying the transform script";
  transform::TransformOpInterface script =
      transform::detail::findTransformEntryPoint(module, /*module=*/nullptr);
  if (!script || failed(transform::applyTransformNamedSequence(
                     module, script, /*transformModule=*/nullptr, {})))
    return failure();
  Operation *parent = script->getParentOp();
  if (parent != module && isTransformModule(parent))
    parent->erase();
  else
    script->erase();
  return verify(module);
}
