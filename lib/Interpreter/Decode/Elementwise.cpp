//===- Elementwise.cpp - Operations on vector elements --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Elementwise.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

Reg interpreter::emitBitFieldExtract(Decoder &decoder, Reg value, Reg start,
                                     Reg count, bool isSigned) {
  StringRef right = isSigned ? "ashr.clamp" : "lshr.clamp";
  Reg numUnusedBits = decoder.emitPrimitive(
      "usub.sat", {decoder.getIndexConstant(value.type.bits), count});
  Reg high = decoder.emitPrimitive(
      "shl.clamp",
      {decoder.emitPrimitive(right, {value, start}), numUnusedBits});
  return decoder.emitPrimitive(right, {high, numUnusedBits});
}

Regs interpreter::emitElementwise(Decoder &decoder, StringRef primitive,
                                  ArrayRef<Regs> operands,
                                  ArrayRef<ScalarType> results,
                                  Modifiers modifiers) {
  Regs regs;
  for (auto [i, type] : llvm::enumerate(results)) {
    Regs elements;
    for (const Regs &operand : operands)
      if (!operand.empty())
        elements.push_back(operand[i % operand.size()]);
    if (llvm::is_contained({"powi", "ldexp"}, primitive) && elements.size() > 1)
      elements[1] = decoder.emitResize(elements[1], i64, /*isSigned=*/true);
    regs.push_back(decoder.emitPrimitive(primitive, elements, modifiers, type));
  }
  return regs;
}

bool interpreter::isWideInteger(Type type) {
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
  return integer && integer.getWidth() > 64;
}

Regs interpreter::emitPrimitivePair(Decoder &decoder, const IntrinsicCall &call,
                                    StringRef first, StringRef second) {
  ArrayRef<ScalarType> types = call.resultTypes;
  Regs regs = emitElementwise(decoder, first, call.arguments,
                              types.take_front(types.size() / 2));
  regs.append(emitElementwise(decoder, second, call.arguments,
                              types.drop_front(types.size() / 2)));
  return regs;
}

Regs interpreter::emitExtractElement(Decoder &decoder, ArrayRef<Reg> regs,
                                     size_t width, Reg index) {
  Regs results;
  for (size_t i = 0; i < width; ++i)
    results.push_back(decoder.getPoison(regs.empty() ? i64 : regs[i].type));
  for (size_t first = 0; first < regs.size(); first += width) {
    Reg isSelected = decoder.emitPrimitive("eq", index.as(i64), first / width);
    for (auto [i, result] : llvm::enumerate(results))
      result = decoder.emitSelect(isSelected, regs[first + i], result);
  }
  return results;
}

Regs interpreter::emitInsertElement(Decoder &decoder, ArrayRef<Reg> regs,
                                    ArrayRef<Reg> element, Reg index) {
  size_t width = element.size();
  Reg isInBounds =
      decoder.emitPrimitive("ult", index.as(i64), regs.size() / width);
  Regs results;
  for (auto [i, old] : llvm::enumerate(regs)) {
    Reg isSelected = decoder.emitPrimitive("eq", index.as(i64), i / width);
    results.push_back(decoder.emitSelect(
        isInBounds, decoder.emitSelect(isSelected, element[i % width], old),
        decoder.getPoison(old.type)));
  }
  return results;
}

bool interpreter::decodeVectorShuffle(Decoder &decoder,
                                      ArrayRef<int64_t> mask) {
  Regs regs = decoder.getRegisters(decoder.op->getOperands()), results;
  size_t width =
      decoder.getLayout(decoder.op->getResult(0).getType()).scalars.size() /
      mask.size();
  for (int64_t index : mask)
    for (size_t i = 0; i < width; ++i)
      results.push_back(index < 0 ? decoder.getPoison(i64)
                                  : regs[index * width + i]);
  return decoder.bindResults(results);
}

Reg interpreter::emitHorizontalReduction(Decoder &decoder, StringRef primitive,
                                         ArrayRef<Reg> regs) {
  Reg result = regs.front();
  for (Reg reg : regs.drop_front())
    result = decoder.emitPrimitive(primitive, {result, reg});
  return result;
}

ArrayRef<int64_t> interpreter::getShape(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.getShape() : ArrayRef<int64_t>();
}

Regs interpreter::generateElements(
    ArrayRef<int64_t> shape, function_ref<Reg(Coordinates, int64_t)> element) {
  Regs regs;
  Coordinates strides = computeStrides(shape);
  for (int64_t i = 0, count = computeProduct(shape); i < count; ++i)
    regs.push_back(element(delinearize(i, strides), i));
  return regs;
}
