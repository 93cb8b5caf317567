//===- ShaderMarkers.cpp - The nonuniformindex intrinsics -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Moves nonuniform annotations to directly before the bindings that they reach.
// LLVM's SPIR-V back end aborts if a phi lies between the two, and hangs if a
// loop does. Its DirectX back end loses an annotation across a call or memory.
//
//   %m = gpusafe.nonuniform %t            %i = llvm.add %t, %one
//   %i = llvm.add %m, %one         ==>    %m = nonuniformindex(%i)
//   %h = handlefrombinding(%i)            %h = handlefrombinding(%m)

#include "GpuSafe/Analysis/Uniformity/NonUniformTaint.h"
#include "GpuSafe/Conversion/ResourceHandles/ResourceHandles.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Resources/UnmergeHandles.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numShaderMarkers, "resources",
                  "Number of nonuniformindex intrinsics inserted");

bool gpusafe::hasShaderBinding(Operation *root) {
  auto findBinding = [](Operation *op) {
    return isShaderBinding(op) ? WalkResult::interrupt()
                               : WalkResult::advance();
  };
  return root->walk(findBinding).wasInterrupted();
}

Value gpusafe::createShaderMarker(OpBuilder &builder, OpOperand &index) {
  Operation *binding = index.getOwner();
  builder.setInsertionPoint(binding);
  return LLVM::CallIntrinsicOp::create(
             builder, binding->getLoc(), index.get().getType(),
             builder.getStringAttr(getNonUniformIntrinsicName(binding)),
             index.get())
      .getResult(0);
}

/// Replaces each annotation of a handle or a pointer by annotations of the
/// indices from which it is computed.
static void moveAnnotationsToIndices(Operation *root) {
  root->walk([](Operation *op) {
    if (!isNonUniformAnnotation(op) ||
        op->getResult(0).getType().isIntOrIndex())
      return;
    for (Operation *definingOp = op; definingOp;
         definingOp = definingOp->getOperand(0).getDefiningOp()) {
      for (OpOperand &index : getLookupIndices(definingOp)) {
        OpBuilder builder(definingOp);
        index.set(NonUniformOp::create(builder, op->getLoc(), index.get()));
      }
      if (definingOp != op && !isShaderView(definingOp) &&
          !isa<LLVM::GEPOp>(definingOp))
        break;
    }
  });

  root->walk([](Operation *op) {
    if (isNonUniformAnnotation(op) &&
        isa<LLVM::LLVMTargetExtType, LLVM::LLVMPointerType>(
            op->getResult(0).getType())) {
      op->replaceAllUsesWith(op->getOperands());
      op->erase();
    }
  });
}

void gpusafe::insertShaderMarkers(Operation *root) {
  if (!hasShaderBinding(root))
    return;
  moveAnnotationsToIndices(root);
  unmergeHandles(root);
  SmallVector<OpOperand *> indices;
  SmallVector<Operation *> annotations;
  {
    DeviceCallGraph callGraph(root);
    NonUniformTaintAnalysis taint(callGraph, root);
    root->walk([&](Operation *op) {
      if (isNonUniformAnnotation(op))
        annotations.push_back(op);
      if (isShaderBinding(op))
        for (OpOperand &index : getLookupIndices(op))
          if (taint.isTainted(index.get()))
            indices.push_back(&index);
    });
  }
  for (Operation *annotation : annotations) {
    annotation->replaceAllUsesWith(annotation->getOperands());
    annotation->erase();
  }
  OpBuilder builder(root->getContext());
  for (OpOperand *index : indices) {
    if (matchPattern(index->get(), m_Constant()))
      continue;
    GPUSAFE_DEBUG("resources")
        << "inserting nonuniformindex before the binding at "
        << index->getOwner()->getLoc();
    ++numShaderMarkers;
    index->set(createShaderMarker(builder, *index));
  }
}
