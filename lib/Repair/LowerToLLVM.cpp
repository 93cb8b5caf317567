//===- LowerToLLVM.cpp - Restores a repaired llvm.func --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An input in the LLVM dialect must stay translatable to LLVM IR, so the scf,
// arith and ub ops of the repair are lowered again. Other ops do not change.

#include "GpuSafe/Transforms/Utils/ConversionConfig.h"
#include "RepairContext.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

/// Converts the ops of `Dialects` within `root`, and no others.
template <typename... Dialects>
static LogicalResult convertDialects(Operation *root,
                                     RewritePatternSet &&patterns) {
  ConversionTarget target(*root->getContext());
  target.addIllegalDialect<Dialects...>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  ConversionConfig config = getNoFoldConversionConfig();
  config.allowPatternRollback = false;
  return applyPartialConversion(root, target, std::move(patterns), config);
}

LogicalResult repairing::lowerToLLVM(FunctionContext &function) {
  MLIRContext *context = function.op->getContext();
  RewritePatternSet scfPatterns(context);
  populateSCFToControlFlowConversionPatterns(scfPatterns);
  if (failed(convertDialects<scf::SCFDialect>(function.op,
                                              std::move(scfPatterns))))
    return function.reportFailure(
        function.op, "cannot lower the scf ops of the predicated function");

  LLVMTypeConverter typeConverter(context);
  RewritePatternSet llvmPatterns(context);
  arith::populateArithToLLVMConversionPatterns(typeConverter, llvmPatterns);
  cf::populateControlFlowToLLVMConversionPatterns(typeConverter, llvmPatterns);
  ub::populateUBToLLVMConversionPatterns(typeConverter, llvmPatterns);
  if (failed(
          convertDialects<arith::ArithDialect, cf::ControlFlowDialect,
                          ub::UBDialect>(function.op, std::move(llvmPatterns))))
    return function.reportFailure(
        function.op,
        "cannot lower the predicated function to the LLVM dialect");
  return success();
}
