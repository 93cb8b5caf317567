//===- MatrixOps.cpp - gpu.subgroup_mma_elementwise on NVIDIA -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A matrix is a struct of the elements that one thread holds, and an
// elementwise op is applied to each field:
//
//   gpu.subgroup_mma_elementwise subf %a, %b
//
// becomes one `llvm.fsub` for each.
//
// WORKAROUND(gpu-mma-elementwise-kinds, unreported): upstream lowers only addf,
// mulf, divf, minf and maxf, and has undefined behavior for the other kinds.

#include "../UpstreamToLLVM/Structured/StructuredOps.h"
#include "NVVMLoweringInfo.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

static bool isLoweredUpstream(gpu::MMAElementwiseOp kind) {
  using enum gpu::MMAElementwiseOp;
  return llvm::is_contained({ADDF, MULF, DIVF, MINF, MAXF}, kind);
}

LogicalResult NVVMLoweringInfo::checkMatrixOp(Operation *op) const {
  using enum gpu::MMAElementwiseOp;
  auto elementwise = dyn_cast<gpu::SubgroupMmaElementwiseOp>(op);
  if (!elementwise)
    return success();
  gpu::MMAElementwiseOp kind = elementwise.getOpType();
  auto type = cast<gpu::MMAMatrixType>(elementwise.getType());
  Type element = type.getElementType();
  bool isFloatKind = isLoweredUpstream(kind) || kind == SUBF || kind == NEGATEF;
  // The fields of the other matrices are i32 values that pack i8 or tf32.
  bool hasOwnFields = element.isF16() || element.isF64() ||
                      (type.getOperand() == "COp" && !element.isInteger(8));
  unsigned operandCount = kind == NEGATEF || kind == NEGATES ? 1 : 2;
  if (kind != EXTF && hasOwnFields && isFloatKind == isa<FloatType>(element) &&
      op->getNumOperands() == operandCount &&
      op->getOperand(0).getType() == type)
    return success();
  return op->emitOpError("of kind '")
         << stringifyEnum(kind) << "' cannot be lowered for the operand types "
         << op->getOperandTypes() << " and the result type " << type;
}

static Value createMatrixElement(OpBuilder &builder, Location loc,
                                 gpu::MMAElementwiseOp kind,
                                 ArrayRef<Value> operands) {
  using enum gpu::MMAElementwiseOp;
  Value lhs = operands.front();
  Value rhs = operands.back();
  switch (kind) {
  case SUBF:
    return LLVM::FSubOp::create(builder, loc, lhs, rhs);
  case NEGATEF:
    return LLVM::FNegOp::create(builder, loc, lhs);
  case ADDI:
    return LLVM::AddOp::create(builder, loc, lhs, rhs);
  case SUBI:
    return LLVM::SubOp::create(builder, loc, lhs, rhs);
  case MULI:
    return LLVM::MulOp::create(builder, loc, lhs, rhs);
  case DIVS:
    return LLVM::SDivOp::create(builder, loc, lhs, rhs);
  case DIVU:
    return LLVM::UDivOp::create(builder, loc, lhs, rhs);
  case NEGATES:
    return LLVM::SubOp::create(
        builder, loc, LLVM::ZeroOp::create(builder, loc, lhs.getType()), lhs);
  default:
    llvm_unreachable("this kind is lowered upstream, or was reported");
  }
}

namespace {
struct MatrixElementwiseLowering
    : ConvertOpToLLVMPattern<gpu::SubgroupMmaElementwiseOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(gpu::SubgroupMmaElementwiseOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    gpu::MMAElementwiseOp kind = op.getOpType();
    if (isLoweredUpstream(kind))
      return failure();
    Location loc = op.getLoc();
    SmallVector<Value> matrices = adaptor.getArgs();
    auto type = dyn_cast<LLVM::LLVMStructType>(matrices.front().getType());
    if (!type) {
      rewriter.replaceOp(op,
                         createMatrixElement(rewriter, loc, kind, matrices));
      return success();
    }
    Value result = LLVM::PoisonOp::create(rewriter, loc, type);
    for (int64_t field = 0; field < std::ssize(type.getBody()); ++field) {
      auto operands = llvm::map_to_vector(matrices, [&](Value matrix) -> Value {
        return LLVM::ExtractValueOp::create(rewriter, loc, matrix, field);
      });
      result = LLVM::InsertValueOp::create(
          rewriter, loc, result,
          createMatrixElement(rewriter, loc, kind, operands), field);
    }
    rewriter.replaceOp(op, result);
    return success();
  }
};
} // namespace

void NVVMLoweringInfo::populateMatrixConversions(LLVMTypeConverter &converter,
                                                 RewritePatternSet &patterns) {
  patterns.add<MatrixElementwiseLowering>(converter, overridingBenefit);
}
