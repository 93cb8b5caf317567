//===- FlatModule.cpp - Makes merged device code valid IR -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Support/FlatModule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

Operation *gpusafe::wrapFlatModule(Operation *op) {
  auto module = dyn_cast<ModuleOp>(op);
  if (!module || module.getOps<gpu::GPUFuncOp>().empty())
    return nullptr;
  OpBuilder builder(module.getContext());
  auto wrapper = gpu::GPUModuleOp::create(builder, module.getLoc(), "merged");
  Block *body = wrapper.getBody();
  body->getOperations().splice(body->end(), module.getBody()->getOperations());
  module.push_back(wrapper);
  return wrapper;
}

void gpusafe::unwrapFlatModule(Operation *wrapper) {
  if (!wrapper)
    return;
  Block *body = cast<gpu::GPUModuleOp>(wrapper).getBody();
  wrapper->getBlock()->getOperations().splice(wrapper->getIterator(),
                                              body->getOperations());
  wrapper->erase();
}
