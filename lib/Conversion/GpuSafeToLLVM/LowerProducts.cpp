//===- LowerProducts.cpp - Lowers legacy products -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A legacy product is +0.0 if either factor is zero, even if the other is
// infinite or a NaN. The portable code is
//
//   gpusafe.mul_legacy %a, %b   ->   %a != 0 && %b != 0 ? %a * %b : +0.0
//
// The guard is omitted where the flags or a constant factor make it redundant.

#include "GpuSafe/IR/Denormals.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafeLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
class ProductLowering {
public:
  ProductLowering(Operation *op, const ArithmeticSequences &sequences,
                  OpBuilder::Listener *listener)
      : emitter(op, /*indexWidth=*/0), op(op), sequences(sequences),
        flags(ScalarOp::match(op->getResult(0)).fastMath) {
    emitter.builder.setListener(listener);
    // The guarded product of zero and infinity is a NaN, which must not be
    // poison.
    emitter.fastMath = flags;
    emitter.fastMath.setNoNaNs(false);
    emitter.fastMath.setNoInfs(false);
  }
  Value emitResult();

private:
  Value emitProduct(Value lhs, Value rhs, Value addend);
  Value emitUnguarded(Value lhs, Value rhs, Value addend);
  Value emitPortable(const LegacyProduct &product);

  LLVMEmitter emitter;
  Operation *op;
  const ArithmeticSequences &sequences;
  llvm::FastMathFlags flags;
};
} // namespace

/// Whether `value` is a constant that is finite, and nonzero in every denormal
/// mode.
static bool isNormalConstant(Value value) {
  std::optional<APFloat> constant = getFloatConstant(value);
  return constant && constant->isNormal();
}

/// Emits a product that needs no test for zero, or returns null.
Value ProductLowering::emitUnguarded(Value lhs, Value rhs, Value addend) {
  bool hasNormalConstant = isNormalConstant(lhs) || isNormalConstant(rhs);
  bool zeroTimesFinite =
      hasNormalConstant || (flags.noNaNs() && flags.noInfs());
  if (lhs == rhs || (zeroTimesFinite && flags.noSignedZeros())) {
    llvm::SaveAndRestore allFlags(emitter.fastMath, flags);
    return addend ? emitter.fma(lhs, rhs, addend) : emitter.fmul(lhs, rhs);
  }
  // Adding +0.0 before rounding turns an exact -0.0 into +0.0, and leaves the
  // sign of an underflow alone. It must not be split or reassociated.
  Type element = getElementTypeOrSelf(lhs);
  if (!zeroTimesFinite || addend || !sequences.target.hasFma ||
      !(element.isF32() || element.isF64()))
    return {};
  llvm::SaveAndRestore noFlags(emitter.fastMath, llvm::FastMathFlags());
  return emitter.fma(lhs, rhs, emitter.floatZero(lhs));
}

Value ProductLowering::emitPortable(const LegacyProduct &product) {
  auto [lhs, rhs, addend, noSignedZeros, keepsDenormals] = product;
  if (!addend)
    return semantics::mulLegacy(emitter, lhs, rhs);
  if (!noSignedZeros)
    return semantics::fmaLegacy(emitter, lhs, rhs, addend);
  // Zeroing each factor by the other's test saves the `and` of the two tests.
  Value zero = emitter.floatZero(lhs);
  Value left = emitter.select(emitter.isNonZero(rhs), lhs, zero);
  return emitter.fma(left, emitter.select(emitter.isNonZero(lhs), rhs, zero),
                     addend);
}

Value ProductLowering::emitProduct(Value lhs, Value rhs, Value addend) {
  if (Value unguarded = emitUnguarded(lhs, rhs, addend))
    return unguarded;

  const Target &target = sequences.target;
  Type element = getElementTypeOrSelf(lhs);
  bool isSplitShorter =
      !target.hasFma ||
      (target.getInfo().hasLegacyMul(element) && !target.hasLegacyFma);
  if (addend && flags.allowContract() && isSplitShorter)
    return emitter.fadd(emitProduct(lhs, rhs, {}), addend);

  // A zero factor gives +0.0 even if the other factor is poison.
  Value left = emitter.freeze(lhs);
  LegacyProduct product = {left, emitter.freeze(rhs), addend,
                           flags.noSignedZeros(),
                           preservesDenormals(op, element)};
  Value targetResult =
      isScalable(lhs) ? Value() : sequences.emitLegacyProduct(emitter, product);
  return sequences.selectSequence(
      emitter, targetResult,
      [&] {
        return semantics::areBothNonZero(emitter, product.lhs, product.rhs);
      },
      [&] { return emitPortable(product); });
}

Value ProductLowering::emitResult() {
  SmallVector<Value> operands = op->getOperands();
  Type type = op->getResult(0).getType();
  Type computeType = type;
  // LLVM has no arithmetic on floats of 8 bits or fewer. f32 holds their
  // products exactly, and f64 has enough bits of a sum that rounding twice
  // gives the correct result.
  if (!LLVM::isCompatibleFloatingPointType(getElementTypeOrSelf(type))) {
    Builder &builder = emitter.builder;
    computeType =
        cloneWithElementType(type, operands.size() == 2 ? builder.getF32Type()
                                                        : builder.getF64Type());
    for (Value &operand : operands)
      operand = emitter.create<arith::ExtFOp>(computeType, operand);
  }
  Value result = emitter.mapOnLLVMTypes(
      operands, computeType, [&](ArrayRef<Value> llvmOperands) {
        return emitProduct(llvmOperands[0], llvmOperands[1],
                           llvmOperands.size() == 3 ? llvmOperands[2]
                                                    : Value());
      });
  return computeType == type ? result
                             : emitter.create<arith::TruncFOp>(type, result);
}

Value gpusafe::emitProduct(Operation *op, const ArithmeticSequences &sequences,
                           OpBuilder::Listener *listener) {
  return ProductLowering(op, sequences, listener).emitResult();
}

void gpusafe::lowerProduct(Operation *op,
                           const ArithmeticSequences &sequences) {
  op->getResult(0).replaceAllUsesWith(emitProduct(op, sequences, nullptr));
  op->erase();
}
