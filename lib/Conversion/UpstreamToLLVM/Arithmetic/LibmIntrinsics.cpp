//===- LibmIntrinsics.cpp - LLVM's libm intrinsics on a GPU ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM defines `llvm.sin` and others by libm, which a GPU lacks. They become
// ops of the math dialect, and from there calls of the device library:
//
//   %r = llvm.intr.sin(%x) : (f32) -> f32   ->   %r = math.sin %x : f32

#include "Expansions.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::gpusafe::arithmetic {

/// Returns the function that `op` computes, such as "sin", if it is one of
/// LLVM's libm intrinsics that some GPU lacks or approximates. Otherwise
/// returns "".
static StringRef getLibmIntrinsicName(Operation *op) {
  static constexpr StringLiteral names[] = {
      "acos", "asin",   "atan",    "atan2", "cos",    "cosh", "exp",   "exp10",
      "exp2", "llrint", "llround", "log",   "log10",  "log2", "lrint", "lround",
      "modf", "pow",    "powi",    "sin",   "sincos", "sinh", "tan",   "tanh"};
  StringRef name = getInstructionName(op);
  if (!name.consume_front("llvm.intr.") &&
      !(isa<LLVM::CallIntrinsicOp>(op) && name.consume_front("llvm.")))
    return "";
  name = name.split('.').first;
  unsigned operandCount = name == "atan2" || name.starts_with("pow") ? 2 : 1;
  return llvm::is_contained(names, name) && op->getNumOperands() == operandCount
             ? name
             : "";
}

static bool isRoundingToInteger(StringRef name) {
  return name.ends_with("lrint") || name.ends_with("lround");
}

/// Returns whether the back end has a lowering of the function `name` that is
/// as accurate as the flags of `expansion.op` require.
static bool hasNativeLowering(Expansion &expansion, StringRef name) {
  Type element = expansion.getOperand(0).getElementType();
  // Instruction selection multiplies out a constant power.
  if (name == "powi" && getIntConstant(expansion.op->getOperand(1)))
    return true;
  return GPULoweringInfo::get(expansion.target)
      .hasNativeLibmLowering(name, element,
                             expansion.hasFlags(arith::FastMathFlags::afn));
}

/// A library that is linked already spells its native functions as intrinsics.
static bool isInDeviceLibrary(Operation *op) {
  auto function = op->getParentOfType<LLVM::LLVMFuncOp>();
  return function && (function.getName().starts_with("__ocml_") ||
                      function.getName().starts_with("__nv_"));
}

/// Returns a struct of the result type of `expansion.op` that holds `members`.
static Value createResultStruct(Expansion &expansion, ValueRange members) {
  Value result =
      LLVM::PoisonOp::create(expansion, expansion.op->getResult(0).getType());
  for (auto [index, member] : llvm::enumerate(members))
    result =
        LLVM::InsertValueOp::create(expansion, result, member, int64_t(index));
  return result;
}

// WORKAROUND(gpu-libm-intrinsics, unreported): the GPU back ends abort on most
// of these, and AMDGPU approximates sin, cos and pow without fast-math flags.
Replacement expandLibmIntrinsic(Expansion &expansion) {
  Operation *op = expansion.op;
  Term value = expansion.getOperand(0);
  if (!expansion.target.isGPU() || !isa<FloatType>(value.getElementType()) ||
      value.getBitWidth() > 64)
    return {};
  StringRef name = getLibmIntrinsicName(op);
  if (name.empty() || hasNativeLowering(expansion, name) ||
      isInDeviceLibrary(op))
    return {};
  Type type = value.getValue().getType();
  arith::FastMathFlags flags = toArithFlags(getFastMath(op));
  if (name == "sincos") {
    auto both = math::SincosOp::create(expansion, value.getValue(), flags);
    return {createResultStruct(expansion, both->getResults())};
  }
  if (name == "modf") {
    Term whole = value.apply<math::TruncOp>();
    Term fraction =
        copySign(select(isInfinite(value), 0, value - whole), value);
    return {
        createResultStruct(expansion, {fraction.getValue(), whole.getValue()})};
  }
  if (isRoundingToInteger(name)) {
    Term whole = name.ends_with("rint") ? value.apply<math::RoundEvenOp>()
                                        : value.apply<math::RoundOp>();
    // A result that is out of range is unspecified, and not poison.
    return {whole.castTo<arith::FPToSIOp>(expansion.getResultElementType())
                .apply<LLVM::FreezeOp>()
                .getValue()};
  }
  SmallVector<Value, 2> operands(op->getOperands());
  if (name == "pow") {
    // The optimiser would make this a product, but not a library call.
    if (std::optional<APFloat> exponent = getFloatConstant(operands[1]);
        exponent && exponent->isExactlyValue(2.0))
      return {(value * value).getValue()};
    name = "powf";
  } else if (name == "exp10") {
    operands.insert(operands.begin(), value.materialize(10).getValue());
    name = "powf";
  } else if (name == "powi") {
    if (isa<VectorType>(type) && !isa<VectorType>(operands[1].getType()))
      operands[1] = vector::BroadcastOp::create(
          expansion, value.getTypeWith(operands[1].getType()), operands[1]);
    name = "fpowi";
  }
  NamedAttribute attribute(
      "fastmath", arith::FastMathFlagsAttr::get(op->getContext(), flags));
  return {expansion
              .OpBuilder::create(op->getLoc(),
                                 expansion.getStringAttr("math." + name),
                                 operands, type, attribute)
              ->getResult(0)};
}

} // namespace mlir::gpusafe::arithmetic
