//===- ScalarOp.h - A common view of arith and LLVM ops -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Folds and lowerings read ops through this view, so that each is written once
// for arith, math, index and the LLVM dialect. A vector op is viewed as the
// scalar op that it performs on each element. These have the same view:
//
//   arith.cmpi ult, %a, %b : i32
//   llvm.icmp "ult" %a, %b : vector<4xi32>

#ifndef GPUSAFE_MODELS_SCALAROP_H
#define GPUSAFE_MODELS_SCALAROP_H

#include "GpuSafe/IR/Semantics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "llvm/IR/FMF.h"
#include "llvm/IR/InstrTypes.h"

#include <optional>

namespace mlir::gpusafe {

/// Every opcode but `Unknown` is cheap, free of effects and cannot trap.
enum class Opcode {
  Unknown,
  Constant,
  /// Broadcasts a scalar to every element.
  Splat,
  Select,
  Bitcast,
  Freeze,

  ICmp,
  Add,
  Sub,
  Mul,
  And,
  Or,
  Xor,
  UMin,
  UMax,
  SMin,
  SMax,
  /// Truncates, or extends with zeros or with the sign.
  CastUnsigned,
  CastSigned,
  /// A shift whose result is poison if the amount is at least the width.
  Shift,
  /// The gpusafe shifts.
  ClampedShift,

  FCmp,
  IsFPClass,
  FAdd,
  FSub,
  FMul,
  Fma,
  MulLegacy,
  FmaLegacy,
  FNeg,
  FAbs,
  CopySign,
  FExt,
  FloatToInt,
  IntToFloat,
  /// Ignores a quiet NaN; a signalling one may be ignored or give NaN.
  MinNum,
  /// Ignores every NaN.
  MinimumNum,
  /// Propagates every NaN.
  Minimum,
};

struct ScalarOp {
  /// Returns the view of the op that defines `value`.
  static ScalarOp match(Value value);
  /// Returns the `constant` of this op, or of the scalar that it broadcasts.
  Attribute getLaneConstant() const;

  Opcode opcode = Opcode::Unknown;
  SmallVector<Value, 3> operands;
  /// For `Constant`, the `IntegerAttr` or `FloatAttr` of every element. It is
  /// null if the elements differ.
  Attribute constant;
  ShiftKind shiftKind = ShiftKind::Left;
  llvm::CmpInst::Predicate predicate = llvm::CmpInst::BAD_ICMP_PREDICATE;
  llvm::FPClassTest classes = llvm::fcNone;
  llvm::FastMathFlags fastMath;
  /// This is set only for `Sub`.
  bool noUnsignedWrap = false;
};

/// Returns the constant in every element of `value`, if there is one.
std::optional<APInt> getIntConstant(Value value);
std::optional<APFloat> getFloatConstant(Value value);

/// Returns the width of the integer `type` or of its elements.
unsigned getIntWidth(Type type, unsigned indexWidth);

llvm::FastMathFlags getFastMath(Operation *op);

arith::FastMathFlags toArithFlags(llvm::FastMathFlags flags);
LLVM::FastmathFlags toLLVMFlags(llvm::FastMathFlags flags);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_SCALAROP_H
