//===- ConstantFolding.h - Elementwise constant folding -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_IR_CONSTANTFOLDING_H
#define GPUSAFE_LIB_IR_CONSTANTFOLDING_H

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/BuiltinAttributes.h"

#include <optional>

namespace mlir::gpusafe {

inline bool isPoison(Attribute operand) {
  return isa_and_present<ub::PoisonAttr>(operand);
}

/// Returns whether each of `constants` has the type of its operand of `op`. The
/// attribute of an LLVM constant may have another type.
inline bool hasExactTypes(Operation *op, ArrayRef<Attribute> constants) {
  return llvm::all_of_zip(
      op->getOperandTypes(), constants, [](Type type, Attribute constant) {
        auto typed = dyn_cast_if_present<TypedAttr>(constant);
        return !typed || typed.getType() == type;
      });
}

/// Folds constant `operands` to an attribute of `type` by applying `compute` to
/// each element. Returns null if `compute` fails for one. Unlike upstream's
/// helpers, this accepts operands of different element types.
template <typename ScalarAttr, typename Compute>
Attribute foldElementwise(ArrayRef<Attribute> operands, Type type,
                          Compute compute) {
  using T = typename ScalarAttr::ValueType;
  auto shaped = dyn_cast<ShapedType>(type);
  if (shaped && !shaped.hasStaticShape())
    return {};
  int64_t elementCount = 1;
  for (Attribute operand : operands) {
    auto dense = dyn_cast_if_present<DenseElementsAttr>(operand);
    if (shaped ? !dense || dense.empty()
               : !isa_and_present<ScalarAttr>(operand))
      return {};
    if (dense && !dense.isSplat())
      elementCount = dense.getNumElements();
  }

  SmallVector<T> results, inputs;
  for (int64_t index = 0; index < elementCount; ++index) {
    inputs.clear();
    for (Attribute operand : operands)
      inputs.push_back(
          shaped ? cast<DenseElementsAttr>(operand).getValues<T>()[index]
                 : cast<ScalarAttr>(operand).getValue());
    std::optional<T> result = compute(inputs);
    if (!result)
      return {};
    results.push_back(*result);
  }
  if (shaped)
    return DenseElementsAttr::get(shaped, results);
  return ScalarAttr::get(type, results.front());
}

/// Returns the zero of `type`, or null if no attribute can have that type.
inline Attribute getZeroAttr(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (shaped && !shaped.hasStaticShape())
    return {};
  return Builder(type.getContext()).getZeroAttr(type);
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_IR_CONSTANTFOLDING_H
