//===- Expansions.h - Scalar ops in terms of simpler ones -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_EXPANSIONS_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_EXPANSIONS_H

#include "../../Common/TargetLoweringInfo.h"
#include "GpuSafe/Models/Target.h"
#include "Term.h"

namespace mlir::gpusafe::arithmetic {

/// The state of the expansion of one op. The ops that it creates are expanded
/// in turn.
class Expansion : public TermBuilder {
public:
  Expansion(Operation *op, const Target &target, Listener *listener)
      : TermBuilder(op->getLoc(), op, listener), op(op), target(target) {}

  Term getOperand(unsigned index) { return wrap(op->getOperand(index)); }
  Type getResultElementType() const;
  const TargetLoweringInfo &getLoweringInfo() const {
    return TargetLoweringInfo::get(target);
  }
  /// Returns whether `op` has all the fast-math flags in `flags`.
  bool hasFlags(arith::FastMathFlags flags) const;
  /// Creates an op with the name and the attributes of `op`.
  Operation *cloneWith(ValueRange operands, TypeRange resultTypes);

  /// Starts the error that `op` cannot be lowered. The caller adds the reason.
  InFlightDiagnostic emitUnsupportedError();

  Operation *const op;
  const Target &target;
  bool hasError = false;
};

/// The values that replace the results of an op. It is empty if the op stays.
using Replacement = SmallVector<Value, 2>;

/// Returns whether `type` is a float of at most 8 bits, which LLVM lacks.
bool isSmallFloat(Type type);

// Each of these returns no values unless it handles `expansion.op`.

/// All of the complex dialect but `create`, `re` and `im`.
Replacement expandComplexOp(Expansion &expansion);
/// Conversions between floats.
Replacement expandConversion(Expansion &expansion);
/// Rounding divisions, `remsi` and `ipowi`.
Replacement expandIntegerOp(Expansion &expansion);
/// Float functions that upstream lowers inaccurately or not at all.
Replacement expandFloatFunction(Expansion &expansion);
/// LLVM's libm intrinsics, for a GPU.
Replacement expandLibmIntrinsic(Expansion &expansion);
/// Ops on vector shapes and float types that their conversions cannot take.
Replacement legalizeElementwiseOp(Expansion &expansion);

/// Computes `expansion.op`, whose one result is a vector of a fixed size, on
/// each element.
Replacement scalarizeVectors(Expansion &expansion);

/// Computes `expansion.op` with its float operands extended to `element`, and
/// rounds its float results.
Replacement promoteFloats(Expansion &expansion, Type element);

} // namespace mlir::gpusafe::arithmetic

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_EXPANSIONS_H
