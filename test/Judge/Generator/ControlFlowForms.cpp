//===- ControlFlowForms.cpp - Converts between scf and CFGs ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ControlFlowForms.h"
#include "BodyGenerator.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/Mem2Reg.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

static void resolveJumps(Region &body) {
  SmallVector<Operation *> placeholders;
  body.walk([&](Operation *op) {
    if (!op->isRegistered())
      placeholders.push_back(op);
  });
  auto is = [](Operation *op, StringRef name) {
    return op->getName().getStringRef() == name;
  };
  // Each placeholder becomes a terminator, so split the block after it.
  DenseMap<Attribute, Block *> labels;
  for (Operation *op : placeholders) {
    Block *rest = op->getBlock()->splitBlock(op->getNextNode());
    if (is(op, judge::labelOp))
      labels[op->getAttr("label")] = rest;
  }
  IRRewriter rewriter(body.getContext());
  for (Operation *op : placeholders) {
    rewriter.setInsertionPoint(op);
    if (!is(op, judge::returnOp))
      rewriter.replaceOpWithNewOp<cf::BranchOp>(op,
                                                labels[op->getAttr("label")]);
    else if (op->hasAttr("traps"))
      rewriter.replaceOpWithNewOp<LLVM::UnreachableOp>(op);
    else if (op->getNumOperands())
      rewriter.replaceOpWithNewOp<func::ReturnOp>(op, op->getOperands());
    else
      rewriter.replaceOpWithNewOp<gpu::ReturnOp>(op);
  }
  (void)eraseUnreachableBlocks(rewriter, body);
}

void judge::lowerToBranches(gpu::GPUModuleOp module) {
  module.getContext()
      ->loadDialect<cf::ControlFlowDialect, scf::SCFDialect, ub::UBDialect>();
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.addIllegalDialect<scf::SCFDialect>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  if (failed(
          applyPartialConversion(module, target, std::move(patterns), config)))
    llvm::report_fatal_error("cannot lower a random kernel to branches");
  for (auto function : module.getOps<FunctionOpInterface>())
    resolveJumps(function.getFunctionBody());
}

void judge::promoteVariables(gpu::GPUModuleOp module) {
  for (auto function : module.getOps<FunctionOpInterface>()) {
    auto builder = OpBuilder::atBlockBegin(&function.front());
    DominanceInfo dominance;
    (void)tryToPromoteMemorySlots(
        llvm::to_vector(
            function.front().getOps<PromotableAllocationOpInterface>()),
        builder, DataLayout(), dominance);
  }
}

void judge::liftToRegions(gpu::GPUModuleOp module) {
  ControlFlowToSCFTransformation transformation;
  for (auto function : module.getOps<FunctionOpInterface>()) {
    DominanceInfo dominance;
    if (failed(transformCFGToSCF(function.getFunctionBody(), transformation,
                                 dominance)))
      llvm::report_fatal_error("cannot lift a random kernel to regions");
  }
}
