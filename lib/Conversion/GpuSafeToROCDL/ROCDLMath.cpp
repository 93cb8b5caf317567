//===- ROCDLMath.cpp - Float instructions of AMD --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// What AMD's chips and its math library, ocml, compute, where the lowering of
// upstream's ops depends on it.

#include "ROCDLLoweringInfo.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool ROCDLLoweringInfo::hasMedianInstruction(Type type) const {
  return isa<Float16Type, Float32Type>(type);
}

// WORKAROUND(ocml-negative-zero, unreported): these functions of ocml give +0.0
// for -0.0.
bool ROCDLLoweringInfo::losesSignOfZero(Operation *mathOp) const {
  if (isa<math::Log1pOp>(mathOp))
    return getElementTypeOrSelf(mathOp->getResult(0)).isF64();
  if (isa<math::SinhOp, math::TanhOp>(mathOp))
    return getElementTypeOrSelf(mathOp->getResult(0)).isF16();
  return isa<math::ExpM1Op>(mathOp);
}

bool ROCDLLoweringInfo::hasNativeLibmLowering(StringRef name, Type elementType,
                                              bool mayApproximate) const {
  if (llvm::is_contained({"llrint", "llround", "lrint", "lround"}, name))
    return true;
  if (elementType.getIntOrFloatBitWidth() > 32)
    return false;
  return name.starts_with("exp") || name.starts_with("log") ||
         (mayApproximate &&
          llvm::is_contained({"sin", "cos", "sincos", "pow", "powi"}, name));
}

/// gfx942 converts the FNUZ formats of 8-bit floats, and later chips the
/// others.
LogicalResult ROCDLLoweringInfo::checkChipSupport(Operation *op,
                                                  const Target &target) const {
  Type elementType;
  if (auto extension = dyn_cast<amdgpu::ExtPackedFp8Op>(op))
    elementType = getElementTypeOrSelf(extension.getSource());
  else if (isa<amdgpu::PackedStochRoundFp8Op, amdgpu::PackedTrunc2xFp8Op>(op))
    elementType = getElementTypeOrSelf(op->getResult(0));
  else
    return success();
  bool isFNUZ = isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(elementType);
  if (isFNUZ == StringRef(target.chip).starts_with("gfx942"))
    return success();
  return op->emitOpError("cannot be lowered for ")
         << target.chip << ", which has no conversion for " << elementType;
}
