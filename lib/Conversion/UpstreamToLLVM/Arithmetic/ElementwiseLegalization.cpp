//===- ElementwiseLegalization.cpp - Unsupported shapes and types ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Some conversions take only scalars, or vectors of rank 1, and none takes a
// float of 8 bits or fewer. Such an op is unrolled, flattened or promoted:
//
//   %r = arith.addf %a, %b : f8E5M2
//
// becomes
//
//   %x = arith.extf %a : f8E5M2 to f32
//   %y = arith.extf %b : f8E5M2 to f32
//   %s = arith.addf %x, %y : f32
//   %r = arith.truncf %s : f32 to f8E5M2
//
// f32 has more than twice the precision of such a type, so a sum, a product, a
// quotient and a root are still correctly rounded.

#include "Expansions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::gpusafe::arithmetic {

bool isSmallFloat(Type type) {
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return real && real.getWidth() <= 8;
}

/// Computes `expansion.op` on other types. `getType` maps each operand and
/// result type, and `convert` converts a value to a type.
static Replacement computeOnTypes(Expansion &expansion,
                                  function_ref<Type(Type)> getType,
                                  function_ref<Value(Value, Type)> convert) {
  Operation *op = expansion.op;
  auto convertIfNeeded = [&](Value value, Type type) {
    return value.getType() == type ? value : convert(value, type);
  };
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(convertIfNeeded(operand, getType(operand.getType())));
  Operation *clone = expansion.cloneWith(
      operands, llvm::map_to_vector(op->getResultTypes(), getType));
  Replacement results;
  for (auto [result, type] :
       llvm::zip_equal(clone->getResults(), op->getResultTypes()))
    results.push_back(convertIfNeeded(result, type));
  return results;
}

static Type replaceElementType(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

Replacement promoteFloats(Expansion &expansion, Type element) {
  return computeOnTypes(
      expansion,
      [&](Type type) {
        return isa<FloatType>(getElementTypeOrSelf(type))
                   ? replaceElementType(type, element)
                   : type;
      },
      [&](Value value, Type type) {
        return expansion.wrap(value)
            .convertTo(getElementTypeOrSelf(type))
            .getValue();
      });
}

static Replacement flattenVectors(Expansion &expansion) {
  return computeOnTypes(
      expansion,
      [](Type type) -> Type {
        auto vector = cast<VectorType>(type);
        return VectorType::get(vector.getNumElements(),
                               vector.getElementType());
      },
      [&](Value value, Type type) -> Value {
        return vector::ShapeCastOp::create(expansion, cast<VectorType>(type),
                                           value);
      });
}

Replacement scalarizeVectors(Expansion &expansion) {
  auto type = cast<VectorType>(expansion.op->getResult(0).getType());
  assert(expansion.op->getNumResults() == 1 && !type.isScalable());
  if (type.getRank() != 1)
    return flattenVectors(expansion);
  SmallVector<Value> elements;
  for (int64_t index : llvm::seq(type.getNumElements())) {
    SmallVector<Value> operands;
    for (Value operand : expansion.op->getOperands())
      operands.push_back(vector::ExtractOp::create(expansion, operand, index));
    elements.push_back(
        expansion.cloneWith(operands, type.getElementType())->getResult(0));
  }
  return {vector::FromElementsOp::create(expansion, type, elements)};
}

Replacement legalizeElementwiseOp(Expansion &expansion) {
  Operation *op = expansion.op;
  Type resultType = op->getResult(0).getType();
  if (auto vector = dyn_cast<VectorType>(resultType);
      vector && !vector.isScalable()) {
    if (isa<math::IPowIOp, math::FPowIOp>(op))
      return scalarizeVectors(expansion);
    if (vector.getRank() != 1 &&
        isa<arith::AddUIExtendedOp, arith::MulSIExtendedOp,
            arith::MulUIExtendedOp, math::AbsIOp, math::CountLeadingZerosOp,
            math::CountTrailingZerosOp, math::IsFiniteOp, math::IsNaNOp>(op))
      return flattenVectors(expansion);
  }
  // The smallest normal value depends on the type.
  if (isa<arith::BitcastOp, arith::SelectOp, math::IsNormalOp>(op))
    return {};
  if (!isSmallFloat(resultType) && !isSmallFloat(op->getOperand(0).getType()))
    return {};
  // In f32, the sum of an fma could be rounded to a tie.
  return promoteFloats(expansion, isa<math::FmaOp>(op)
                                      ? Type(expansion.getF64Type())
                                      : expansion.getF32Type());
}

} // namespace mlir::gpusafe::arithmetic
