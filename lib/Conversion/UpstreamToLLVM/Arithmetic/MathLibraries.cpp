//===- MathLibraries.cpp - Chooses intrinsics or library calls ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A math op becomes an LLVM intrinsic, or a call of libdevice, ocml or libm:
//
//   math.sqrt %x : f32   ->  llvm.intr.sqrt(%x)            on every target
//   math.sin %x : f32    ->  llvm.call @__nv_sinf(%x)      on NVIDIA
//   math.expm1 %x : f32  ->  llvm.call @expm1f(%x)         on a CPU

#include "ArithmeticLowering.h"

#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::gpusafe;

template <typename... Ops>
static void erasePatternsFor(RewritePatternSet &patterns) {
  llvm::erase_if(patterns.getNativePatterns(), [](const auto &pattern) {
    std::optional<OperationName> root = pattern->getRootKind();
    return root && ((root->getTypeID() == TypeID::get<Ops>()) || ...);
  });
}

void gpusafe::populateMathConversions(const Target &target,
                                      LLVMTypeConverter &converter,
                                      RewritePatternSet &patterns) {
  using namespace math;
  // Every GPU back end lowers these exactly, with no library.
  // WORKAROUND(nvvm-approximate-sqrt, unreported): math.sqrt becomes
  // libdevice's __nv_sqrtf, which LLVM configures to be `sqrt.approx.f32`.
  if (target.isGPU())
    erasePatternsFor<AbsFOp, AbsIOp, CeilOp, CopySignOp, FloorOp, FmaOp,
                     IsFiniteOp, IsInfOp, IsNaNOp, RoundEvenOp, SqrtOp, TruncOp,
                     arith::MaxNumFOp, arith::MinNumFOp>(patterns);
  // A device library comes before an intrinsic, and an intrinsic before libm.
  populateMathToLLVMConversionPatterns(converter, patterns,
                                       /*approximateLog1p=*/false,
                                       /*benefit=*/target.isGPU() ? 0 : 1);
  if (target.isGPU())
    return;
  // WORKAROUND(math-expm1-cancellation, unreported): math.expm1 becomes
  // `exp(x) - 1`, which is 0 for a small x.
  erasePatternsFor<ExpM1Op>(patterns);
  populateMathToLibmConversionPatterns(patterns, /*benefit=*/0);
}

/// Returns the name of libm's f64 function for `op`, or "" if there is none.
static StringRef getLibmFunctionName(Operation *op) {
  if (isa<arith::RemFOp>(op))
    return "fmod";
  if (isa<math::PowFOp>(op))
    return "pow";
  return isa_and_present<math::MathDialect>(op->getDialect())
             ? op->getName().stripDialect()
             : "";
}

// WORKAROUND(math-libm-name-capture, unreported): a math op calls whatever
// function of the module has the name of its libm function.
void gpusafe::renameLibmNameConflicts(Operation *module, const Target &target) {
  if (!target.isCPU())
    return;
  auto isCandidate = [](func::FuncOp function) {
    return function.isPrivate() && !function.isExternal();
  };
  auto functions = module->getRegion(0).getOps<func::FuncOp>();
  if (llvm::none_of(functions, isCandidate))
    return;
  llvm::StringSet<> libmNames;
  module->walk([&](Operation *op) {
    if (StringRef name = getLibmFunctionName(op); !name.empty()) {
      libmNames.insert(name);
      libmNames.insert((name + "f").str());
    }
  });
  std::optional<SymbolTable> symbols;
  for (func::FuncOp function : functions) {
    if (!isCandidate(function) || !libmNames.contains(function.getName()))
      continue;
    if (!symbols)
      symbols.emplace(module);
    // This fails only for an op of an unknown dialect, which is an error later.
    (void)symbols->renameToUnique(function, {});
  }
}
