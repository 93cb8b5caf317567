//===- ProtectNarrowing.cpp - Keeps a narrowed zero's sign on AMD ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Separates each rounding from f32 to 16 bits from its operand, which LLVM's
// optimiser may later turn into a product. The copy emits no instruction.
//
//   %copy = llvm.call_intrinsic "llvm.amdgcn.softwqm"(%x) : (f32) -> f32
//   %half = llvm.fptrunc %copy : f32 to f16
//
// WORKAROUND(amdgpu-narrowed-product, unreported): An f32 product that is
// rounded to 16 bits becomes v_fma_mixlo_f16 with an addend of +0.0.

#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_PROTECTNARROWING
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;

GPUSAFE_STATISTIC(numProtectedNarrowings, "lowering",
                  "Number of roundings separated from a product");

namespace {
struct ProtectNarrowingPass
    : gpusafe::impl::ProtectNarrowingBase<ProtectNarrowingPass> {
  void runOnOperation() override;
};
} // namespace

/// Whether `value` may become a product for which the sign of a zero matters.
static bool mayBecomeSignedProduct(Value value) {
  Operation *definition = value.getDefiningOp();
  if (isa_and_present<LLVM::FPExtOp, LLVM::SIToFPOp, LLVM::UIToFPOp>(
          definition) ||
      matchPattern(value, m_Constant()))
    return false;
  auto flags = dyn_cast_if_present<LLVM::FastmathFlagsInterface>(definition);
  return !flags || !bitEnumContainsAll(flags.getFastmathAttr().getValue(),
                                       LLVM::FastmathFlags::nsz);
}

/// Whether `op` is in a module whose triple is AMDGPU's, and not in host code.
static bool isInAMDModule(Operation *op) {
  StringRef name = LLVM::LLVMDialect::getTargetTripleAttrName();
  for (Operation *parent = op->getParentOp(); parent;
       parent = parent->getParentOp())
    if (auto triple = parent->getAttrOfType<StringAttr>(name))
      return triple.getValue().starts_with("amdgcn");
  return false;
}

static Value createOpaqueFloat(OpBuilder &builder, Location loc, Value value) {
  StringAttr name = builder.getStringAttr("llvm.amdgcn.softwqm");
  return LLVM::CallIntrinsicOp::create(builder, loc, value.getType(), name,
                                       ValueRange(value))
      .getResult(0);
}

static void protectNarrowing(LLVM::FPTruncOp narrowing) {
  GPUSAFE_DEBUG("lowering")
      << narrowing.getLoc() << ": llvm.fptrunc is separated from its operand";
  ++numProtectedNarrowings;
  OpBuilder builder(narrowing);
  Location loc = narrowing.getLoc();
  Value source = narrowing.getArg();
  auto vectorType = dyn_cast<VectorType>(source.getType());
  if (!vectorType) {
    narrowing.setOperand(createOpaqueFloat(builder, loc, source));
    return;
  }
  // Not every vector type can be copied whole.
  Value copy = source;
  for (int64_t elementIndex : llvm::seq(vectorType.getNumElements())) {
    Value index = LLVM::ConstantOp::create(builder, loc, builder.getI64Type(),
                                           elementIndex);
    Value element = LLVM::ExtractElementOp::create(builder, loc, source, index);
    element = createOpaqueFloat(builder, loc, element);
    copy = LLVM::InsertElementOp::create(builder, loc, copy, element, index);
  }
  narrowing.setOperand(copy);
}

void ProtectNarrowingPass::runOnOperation() {
  getOperation()->walk([](LLVM::FPTruncOp narrowing) {
    Value source = narrowing.getArg();
    if (getElementTypeOrSelf(source).isF32() &&
        mayBecomeSignedProduct(source) && isInAMDModule(narrowing))
      protectNarrowing(narrowing);
  });
}
