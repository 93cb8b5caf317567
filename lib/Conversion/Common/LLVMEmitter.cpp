//===- LLVMEmitter.cpp - Scalar operations as LLVM ops --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LLVMEmitter.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

Type gpusafe::cloneWithElementType(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

bool gpusafe::isScalable(Value value) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector && vector.isScalable();
}

Value LLVMEmitter::mapOnLLVMTypes(Values operands, Type type,
                                  function_ref<Value(Values)> body) {
  auto vector = dyn_cast<VectorType>(type);
  assert(!operands.empty() && "expected at least one operand");
  SmallVector<Value> parts;
  if (vector && vector.getRank() != 1) {
    // Each row is processed alone, as in upstream's conversions. A 0-D vector
    // has one scalar.
    bool isRankZero = vector.getRank() == 0;
    Type rowType = isRankZero
                       ? vector.getElementType()
                       : VectorType(VectorType::Builder(vector).dropDim(0));
    Value result = operands.front();
    for (int64_t row = 0; row < (isRankZero ? 1 : vector.getDimSize(0));
         ++row) {
      ArrayRef<int64_t> position(&row, isRankZero ? 0 : 1);
      parts.clear();
      for (Value operand : operands)
        parts.push_back(create<vector::ExtractOp>(operand, position));
      Value part = mapOnLLVMTypes(parts, rowType, body);
      result = create<vector::InsertOp>(part, result, position);
    }
    return result;
  }

  for (Value operand : operands) {
    if (!getElementTypeOrSelf(operand).isIndex()) {
      parts.push_back(operand);
      continue;
    }
    assert(indexWidth && "an index operand needs the index width");
    Type integerType = cloneWithElementType(operand.getType(),
                                            builder.getIntegerType(indexWidth));
    parts.push_back(create<arith::IndexCastUIOp>(integerType, operand));
  }
  Value result = body(parts);
  return result.getType() == type ? result
                                  : create<arith::IndexCastUIOp>(type, result);
}

Value LLVMEmitter::mapElements(Values operands,
                               function_ref<Value(Values)> body) {
  auto vector = dyn_cast<VectorType>(operands.front().getType());
  if (!vector)
    return body(operands);
  assert(vector.getRank() == 1 && !vector.isScalable() &&
         "expected a 1-D vector of a fixed size");
  Value result = create<LLVM::PoisonOp>(vector);
  for (int32_t elementIndex = 0; elementIndex < vector.getNumElements();
       ++elementIndex) {
    Value index =
        create<LLVM::ConstantOp>(builder.getI32IntegerAttr(elementIndex));
    SmallVector<Value> elements;
    for (Value operand : operands)
      elements.push_back(create<LLVM::ExtractElementOp>(operand, index));
    result = create<LLVM::InsertElementOp>(result, body(elements), index);
  }
  return result;
}

bool LLVMEmitter::isWordDecomposable(Value value) {
  if (!getElementTypeOrSelf(value).isIntOrFloat())
    return false;
  auto vector = dyn_cast<VectorType>(value.getType());
  uint64_t bitCount = width(value) * (vector ? vector.getNumElements() : 1);
  return LLVM::isCompatibleType(value.getType()) && bitCount &&
         !isScalable(value) && (bitCount < 32 || bitCount % 32 == 0);
}

Value LLVMEmitter::mapWords(Value value, function_ref<Value(Value)> body) {
  SmallVector<Value> words =
      LLVM::decomposeValue(builder, loc, value, builder.getI32Type());
  for (Value &word : words)
    word = body(word);
  return LLVM::composeValue(builder, loc, words, value.getType());
}

Value LLVMEmitter::select(Value condition, Value ifTrue, Value ifFalse) {
  return create<LLVM::SelectOp>(condition, ifTrue, ifFalse);
}

Value LLVMEmitter::freeze(Value value) {
  Opcode opcode = ScalarOp::match(value).opcode;
  if (opcode == Opcode::Constant || opcode == Opcode::Freeze)
    return value;
  return create<LLVM::FreezeOp>(value);
}

Value LLVMEmitter::bitcast(Value value, Type type) {
  return create<LLVM::BitcastOp>(type, value);
}

Value LLVMEmitter::createIntrinsicCall(StringRef name, Values operands,
                                       llvm::FastMathFlags flags) {
  return create<LLVM::CallIntrinsicOp>(
      TypeRange(operands.front().getType()), builder.getStringAttr(name),
      ValueRange(operands),
      LLVM::FastmathFlagsAttr::get(builder.getContext(), toLLVMFlags(flags)));
}

Value LLVMEmitter::createInlineAsm(StringRef text, StringRef constraints,
                                   Values operands) {
  return create<LLVM::InlineAsmOp>(
      operands.front().getType(), ValueRange(operands), text, constraints,
      /*has_side_effects=*/false, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
}

Value LLVMEmitter::createSplatConstant(Type type, TypedAttr element) {
  if (auto vector = dyn_cast<VectorType>(type))
    element = SplatElementsAttr::get(vector, Attribute(element));
  return create<LLVM::ConstantOp>(type, element);
}

unsigned LLVMEmitter::width(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

Value LLVMEmitter::integer(Value like, int64_t value) {
  APInt bits = APInt(64, value, /*isSigned=*/true).sextOrTrunc(width(like));
  return createSplatConstant(
      like.getType(), builder.getIntegerAttr(getElementTypeOrSelf(like), bits));
}

Value LLVMEmitter::resize(Value value, unsigned bitWidth, bool isSigned) {
  Type type =
      cloneWithElementType(value.getType(), builder.getIntegerType(bitWidth));
  if (bitWidth <= width(value))
    return bitWidth == width(value) ? value
                                    : create<LLVM::TruncOp>(type, value);
  return isSigned ? create<LLVM::SExtOp>(type, value)
                  : create<LLVM::ZExtOp>(type, value);
}

Value LLVMEmitter::ult(Value lhs, Value rhs) {
  return create<LLVM::ICmpOp>(LLVM::ICmpPredicate::ult, lhs, rhs);
}

Value LLVMEmitter::shift(ShiftKind kind, Value value, Value amount) {
  if (kind == ShiftKind::Left)
    return create<LLVM::ShlOp>(value, amount);
  return kind == ShiftKind::LogicalRight ? create<LLVM::LShrOp>(value, amount)
                                         : create<LLVM::AShrOp>(value, amount);
}

Value LLVMEmitter::floatZero(Value like, bool isNegative) {
  Type element = getElementTypeOrSelf(like);
  return createSplatConstant(
      like.getType(), builder.getFloatAttr(element, isNegative ? -0.0 : 0.0));
}

Value LLVMEmitter::isNonZero(Value value) {
  return create<LLVM::FCmpOp>(LLVM::FCmpPredicate::une, value,
                              floatZero(value));
}

Value LLVMEmitter::fmul(Value lhs, Value rhs) {
  return create<LLVM::FMulOp>(lhs, rhs, toLLVMFlags(fastMath));
}

Value LLVMEmitter::fadd(Value lhs, Value rhs) {
  return create<LLVM::FAddOp>(lhs, rhs, toLLVMFlags(fastMath));
}

Value LLVMEmitter::fma(Value lhs, Value rhs, Value addend) {
  return create<LLVM::FMAOp>(lhs, rhs, addend, toLLVMFlags(fastMath));
}
