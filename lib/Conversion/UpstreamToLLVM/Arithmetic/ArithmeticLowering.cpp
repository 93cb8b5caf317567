//===- ArithmeticLowering.cpp - Expands scalar ops ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// One walk offers each op of arith, math, index and complex to the expansions,
// and so the ops that they create. No folder runs, so an op is expanded as it
// was written. For example, `complex.abs` on f8E5M2 becomes ops on f32 between
// an `arith.extf` and an `arith.truncf`, and these two become integer ops.

#include "ArithmeticLowering.h"
#include "Expansions.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::gpusafe::arithmetic {

GPUSAFE_STATISTIC(numExpandedArithmeticOps, "convert-upstream",
                  "Number of arithmetic ops expanded");

Type Expansion::getResultElementType() const {
  return getElementTypeOrSelf(op->getResult(0));
}

bool Expansion::hasFlags(arith::FastMathFlags flags) const {
  return (toArithFlags(getFastMath(op)) & flags) == flags;
}

Operation *Expansion::cloneWith(ValueRange operands, TypeRange resultTypes) {
  return OpBuilder::create(getLoc(), op->getName().getIdentifier(), operands,
                           resultTypes, op->getAttrDictionary().getValue());
}

InFlightDiagnostic Expansion::emitUnsupportedError() {
  hasError = true;
  return op->emitOpError("cannot be lowered for ") << target.chip << ": ";
}

using ExpansionFunction = Replacement (*)(Expansion &);

/// Returns the expansions that may handle `op`, in the order to try them.
static ArrayRef<ExpansionFunction> getExpansionsFor(Operation *op) {
  static constexpr ExpansionFunction elementwise[] = {
      expandConversion, legalizeElementwiseOp, expandIntegerOp,
      expandFloatFunction};
  static constexpr ExpansionFunction llvmOps[] = {expandConversion,
                                                  expandLibmIntrinsic};
  static constexpr ExpansionFunction complexOps[] = {expandComplexOp};
  Dialect *dialect = op->getDialect();
  if (!dialect || op->getNumResults() == 0 ||
      isa<TensorType>(op->getResult(0).getType()))
    return {};
  if (isa<complex::ComplexDialect>(dialect))
    return complexOps;
  if (op->getNumOperands() == 0)
    return {};
  if (isa<arith::ArithDialect, math::MathDialect, index::IndexDialect>(dialect))
    return elementwise;
  if (isa<LLVM::LLVMDialect>(dialect))
    return llvmOps;
  return {};
}

namespace {
struct CreatedOpCollector : OpBuilder::Listener {
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    ops.push_back(op);
  }
  SmallVector<Operation *> ops;
};
} // namespace

static LogicalResult expandRecursively(Operation *op, const Target &target) {
  for (ExpansionFunction expand : getExpansionsFor(op)) {
    CreatedOpCollector created;
    Expansion expansion(op, target, &created);
    Replacement replacement = expand(expansion);
    if (expansion.hasError)
      return failure();
    if (replacement.empty())
      continue;
    GPUSAFE_DEBUG("convert-upstream")
        << op->getLoc() << ": " << op->getName() << " is expanded to "
        << created.ops.size() << " ops";
    ++numExpandedArithmeticOps;
    op->replaceAllUsesWith(replacement);
    op->erase();
    return success(llvm::all_of(created.ops, [&](Operation *part) {
      return succeeded(expandRecursively(part, target));
    }));
  }
  return success();
}

/// Reports an f64 op whose libm function has the name of a public function of
/// `module` with another type. The op may come from an expansion of an f32 op.
static LogicalResult checkLibmNameConflicts(Operation *module) {
  auto isF64 = [](Type type) { return type.isF64(); };
  llvm::StringMap<func::FuncOp> functions;
  for (auto function : module->getRegion(0).getOps<func::FuncOp>())
    if (function.isPublic() &&
        !(llvm::all_of(function.getArgumentTypes(), isF64) &&
          llvm::all_of(function.getResultTypes(), isF64)))
      functions[function.getName()] = function;
  if (functions.empty())
    return success();
  auto checkOp = [&](Operation *op) -> WalkResult {
    if (!isa<math::Atan2Op, math::CosOp, math::ExpM1Op, math::ExpOp,
             math::Log1pOp, math::LogOp, math::SinOp>(op) ||
        op->use_empty() || !isF64(getElementTypeOrSelf(op->getResult(0))))
      return WalkResult::advance();
    StringRef name = op->getName().stripDialect();
    func::FuncOp function = functions.lookup(name);
    if (!function)
      return WalkResult::advance();
    return emitError(op->getLoc(), "the lowering of this op calls libm's '")
           << name << "', but the module defines it with the type "
           << function.getFunctionType()
           << "; rename that function, or make it private";
  };
  return failure(module->walk(checkOp).wasInterrupted());
}

} // namespace mlir::gpusafe::arithmetic

mlir::LogicalResult mlir::gpusafe::prepareArithmeticOps(Operation *module,
                                                        const Target &target) {
  WalkResult result = module->walk([&](Operation *op) {
    return WalkResult(arithmetic::expandRecursively(op, target));
  });
  if (result.wasInterrupted())
    return failure();
  renameLibmNameConflicts(module, target);
  if (!target.isCPU())
    return success();
  return arithmetic::checkLibmNameConflicts(module);
}
