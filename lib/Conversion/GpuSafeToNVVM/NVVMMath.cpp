//===- NVVMMath.cpp - Float instructions of NVIDIA ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `cvt` has directed rounding modes, which no LLVM intrinsic reaches for every
// type:
//
//   %r = arith.truncf %x toward_zero : f32 to f16
//
// becomes
//
//   %r = llvm.inline_asm "cvt.rz.f16.f32 $0, $1;", "=h,f" %x : (f32) -> f16

#include "NVVMLoweringInfo.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns the modifier of `cvt` for `mode`, or "" unless it is directed.
static StringRef getRoundingModifier(arith::RoundingMode mode) {
  switch (mode) {
  case arith::RoundingMode::toward_zero:
    return "rz";
  case arith::RoundingMode::downward:
    return "rm";
  case arith::RoundingMode::upward:
    return "rp";
  default:
    return "";
  }
}

bool NVVMLoweringInfo::hasRoundingTruncation(const Target &target,
                                             Type sourceType, Type resultType,
                                             arith::RoundingMode mode) const {
  if (getRoundingModifier(mode).empty() ||
      !isa<Float32Type, Float64Type>(sourceType) ||
      resultType.getIntOrFloatBitWidth() <= 8)
    return false;
  if (!resultType.isBF16())
    return true;
  bool isInSm80 =
      sourceType.isF32() && mode == arith::RoundingMode::toward_zero;
  return getNVIDIAComputeCapability(target.chip) >= (isInSm80 ? 80U : 90U);
}

/// Returns the constraint of inline PTX for a register of the float `type`.
static char getRegisterConstraint(Type type) {
  return type.isF64() ? 'd' : type.isF32() ? 'f' : 'h';
}

Value NVVMLoweringInfo::emitRoundingTruncation(ImplicitLocOpBuilder &builder,
                                               Value value, Type resultType,
                                               arith::RoundingMode mode) const {
  Type sourceType = value.getType();
  std::string text =
      llvm::formatv("cvt.{0}.{1}.{2} $0, $1;", getRoundingModifier(mode),
                    resultType, sourceType);
  std::string constraints = {'=', getRegisterConstraint(resultType), ',',
                             getRegisterConstraint(sourceType)};
  return LLVM::InlineAsmOp::create(
             builder, resultType, ValueRange(value), text, constraints,
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

bool NVVMLoweringInfo::hasNativeLibmLowering(StringRef name, Type elementType,
                                             bool mayApproximate) const {
  if (elementType.getIntOrFloatBitWidth() > 32)
    return false;
  // `ex2.approx` is libdevice's `exp2f`, but flushes subnormals for bf16.
  return (name == "exp2" && (!elementType.isBF16() || mayApproximate)) ||
         (mayApproximate && llvm::is_contained({"sin", "cos", "tanh"}, name));
}
