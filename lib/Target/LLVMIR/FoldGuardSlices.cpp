//===- FoldGuardSlices.cpp - Folds guards after LLVM's optimiser ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Only optimised code shows which guards survive inlining and unrolling, and
// which of their operands have other users. So the target's sequences are
// selected here, where they can only replace what stock LLVM would emit:
//
//   %inRange = icmp ult i32 %n, 32
//   %shifted = shl i32 %x, %n
//   %r = select i1 %inRange, i32 %shifted, i32 0
//     ->  %r = call i32 asm "shl.b32 $0, $1, $2;", "=r,r,r"(i32 %x, i32 %n)
//
// The folds and the sequences are implemented once, in MLIR. A `GuardSlice` of
// each function is imported and folded, and a `SliceRewriter` applies the
// changes to that function.

#include "../CodeGen/BackEnd.h"
#include "GpuSafe/Conversion/GpuSafeToLLVM/LowerArithmetic.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Transforms/Fold.h"
#include "MLIRRoundTrip.h"
#include "SliceRewriter.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/Import.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numImportedSlices, "codegen",
                  "Number of guard slices imported into MLIR");

/// Folds `slices`, whose copies are in `sliceModule`, and updates the functions
/// that they come from. Returns whether any function changed.
static FailureOr<bool> foldSlices(ArrayRef<GuardSlice> slices,
                                  std::unique_ptr<llvm::Module> sliceModule,
                                  const Target &target, MLIRContext *context) {
  llvm::LLVMContext &llvmContext = sliceModule->getContext();
  context->loadDialect<DLTIDialect, GpuSafeDialect, LLVM::LLVMDialect>();
  OwningOpRef<ModuleOp> module = translateLLVMIRToModule(
      std::move(sliceModule), context, /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/false, /*loadAllDialects=*/false);
  if (!module)
    return failure();
  auto sliceFunctions = llvm::filter_to_vector(
      module->getOps<LLVM::LLVMFuncOp>(),
      [](LLVM::LLVMFuncOp function) { return !function.isExternal(); });

  std::vector<SliceRewriter> rewriters;
  for (auto [slice, sliceFunction] : llvm::zip_equal(slices, sliceFunctions)) {
    SliceRewriter rewriter(slice, sliceFunction);
    if (!foldGuards(sliceFunction, {&target, /*afterOptimizer=*/true})) {
      sliceFunction.erase();
      continue;
    }
    if (failed(lowerArithmetic(sliceFunction, target,
                               LoweringPhase::AfterOptimizer,
                               /*indexWidth=*/64)))
      return failure();
    rewriter.eraseUnchangedOps();
    rewriters.push_back(std::move(rewriter));
  }
  GPUSAFE_DEBUG("codegen") << "folded guards in " << rewriters.size() << " of "
                           << slices.size() << " slices";
  if (rewriters.empty())
    return false;
  SliceRewriter::declareSink(*module);
  std::unique_ptr<llvm::Module> foldedModule = translateModuleToLLVMIR(
      *module, llvmContext, "slices", /*disableVerification=*/true);
  if (!foldedModule)
    return failure();
  for (SliceRewriter &rewriter : rewriters)
    rewriter.applyChanges(*foldedModule);
  return true;
}

bool FoldGuardSlicesPass::rewrite(llvm::Module &llvmModule) const {
  auto sliceModule =
      std::make_unique<llvm::Module>("slices", llvmModule.getContext());
  std::vector<GuardSlice> slices;
  for (llvm::Function &function : llvmModule) {
    if (function.isDeclaration() || function.hasOptNone())
      continue;
    GuardSlice slice(function, *sliceModule);
    if (!slice.sliceFunction)
      continue;
    GPUSAFE_DEBUG("codegen") << function.getName() << ": " << slice;
    slices.push_back(std::move(slice));
  }
  if (slices.empty())
    return false;
  numImportedSlices += slices.size();
  FailureOr<bool> changed =
      foldSlices(slices, std::move(sliceModule), context.guaranteedTarget,
                 context.source->getContext());
  if (failed(changed))
    context.hasFailed = true;
  return changed.value_or(false);
}
