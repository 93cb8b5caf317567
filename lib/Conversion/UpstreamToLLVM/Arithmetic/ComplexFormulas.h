//===- ComplexFormulas.h - Complex functions on pairs of floats -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each function takes parts of f32 or a wider type, and has no intermediate
// result that overflows or underflows unless its result does. Infinities, NaNs
// and the signs of zeros follow Annex G of C23, except in `multiply`.

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_COMPLEXFORMULAS_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_COMPLEXFORMULAS_H

#include "Term.h"

namespace mlir::gpusafe::arithmetic {

struct ComplexTerm {
  ComplexTerm convertTo(Type element) const {
    return {real.convertTo(element), imaginary.convertTo(element)};
  }

  Term real, imaginary;
};

/// `(ac - bd, ad + bc)`, in which a product may overflow.
ComplexTerm multiplyUnscaled(ComplexTerm left, ComplexTerm right);
/// `multiplyUnscaled`, repeated on scaled operands if it is not finite.
ComplexTerm multiply(ComplexTerm left, ComplexTerm right);
ComplexTerm divide(ComplexTerm dividend, ComplexTerm divisor);

Term createAbs(ComplexTerm z);
Term createAngle(ComplexTerm z);
ComplexTerm createSign(ComplexTerm z);
ComplexTerm createSqrt(ComplexTerm z);
ComplexTerm createRsqrt(ComplexTerm z);
ComplexTerm createExp(ComplexTerm z);
ComplexTerm createExpm1(ComplexTerm z);
ComplexTerm createLog(ComplexTerm z);
ComplexTerm createLog1p(ComplexTerm z);
ComplexTerm createSin(ComplexTerm z);
ComplexTerm createCos(ComplexTerm z);
ComplexTerm createTan(ComplexTerm z);
ComplexTerm createTanh(ComplexTerm z);
ComplexTerm createPow(ComplexTerm base, ComplexTerm exponent);
ComplexTerm createPowi(ComplexTerm base, Term exponent);
ComplexTerm createAtan2(ComplexTerm y, ComplexTerm x);

} // namespace mlir::gpusafe::arithmetic

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_COMPLEXFORMULAS_H
