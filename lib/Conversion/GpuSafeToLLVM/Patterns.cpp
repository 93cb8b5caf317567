//===- Patterns.cpp - The lowering as rewrite patterns --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// These patterns serve other projects' conversions, so they know no target and
// cannot use the uniformity analysis. A shift has no guard that a back end
// could drop:
//
//   %r = gpusafe.shli %x, %n : i32, i32
//
// becomes `trunc(zext(%x) << zext(umin(%n, 32)))`, in 64 bits.

#include "GpuSafe/Conversion/Patterns.h"
#include "../Common/TargetLoweringInfo.h"
#include "GpuSafe/Conversion/ResourceHandles/ResourceHandles.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafeLowering.h"

#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Emits a clamped shift with no guard, because the target may be NVPTX, which
/// miscompiles guards (see WideShiftAmounts.cpp). `amount` is clamped to the
/// width, and `value` is shifted in a wider type or in two steps.
static Value emitUnguardedShift(LLVMEmitter &emitter, ShiftKind kind,
                                Value value, Value amount) {
  if (kind == ShiftKind::ArithmeticRight)
    return semantics::shift(emitter, kind, value, amount);
  unsigned width = emitter.width(value);
  amount = semantics::widenShiftAmount(emitter, value, amount);
  amount = emitter.umin(amount, emitter.integer(amount, width));
  value = emitter.freeze(value);
  if (width <= 32) {
    value = emitter.resize(value, 2 * width);
    return emitter.resize(
        emitter.shift(kind, value, emitter.resize(amount, 2 * width)), width);
  }
  amount = emitter.resize(amount, width);
  Value halfAmount = emitter.shift(ShiftKind::LogicalRight, amount,
                                   emitter.integer(amount, 1));
  value = emitter.shift(kind, value, halfAmount);
  return emitter.shift(kind, value,
                       emitter.create<LLVM::SubOp>(amount, halfAmount));
}

/// Marks a thread op whose convergent markers have been inserted.
static constexpr StringLiteral hasMarkersAttrName = "anchored";
/// Marks a thread op in a shader, where `gpusafe.nonuniform` cannot be dropped.
static constexpr StringLiteral inShaderAttrName = "in_shader";

static bool isInShader(Operation *function) {
  return TargetInfo::get(getDeclaredTriple(function)).isShader() ||
         hasShaderBinding(function);
}

/// Inserts the shader's marker at each binding that `nonUniformOp` indexes
/// directly. Any other use is an error: following it needs the analysis, which
/// cannot run on a partly converted module.
static LogicalResult markNonUniformBindings(NonUniformOp nonUniformOp,
                                            PatternRewriter &rewriter) {
  if (matchPattern(nonUniformOp->getOperand(0), m_Constant()))
    return success();
  auto uses =
      llvm::to_vector(llvm::make_pointer_range(nonUniformOp->getUses()));
  if (!llvm::all_of(nonUniformOp->getUsers(), isShaderBinding))
    return nonUniformOp.emitOpError(
        "does not directly index a binding of this shader; "
        "run convert-gpusafe-to-llvm first");
  for (OpOperand *use : uses) {
    Operation *binding = use->getOwner();
    if (!llvm::is_contained(llvm::make_pointer_range(getLookupIndices(binding)),
                            use))
      continue;
    Value marked = createShaderMarker(rewriter, *use);
    rewriter.modifyOpInPlace(binding, [&] { use->set(marked); });
  }
  return success();
}

/// Inserts the convergent markers of all thread ops in `function`, unless each
/// has them. It adds only legal ops, so the pattern driver needs no
/// notification.
static LogicalResult insertMissingMarkers(Operation *function) {
  SmallVector<Operation *> originalOps = findThreadOps(function);
  if (llvm::all_of(originalOps, [](Operation *op) {
        return op->hasAttr(hasMarkersAttrName);
      }))
    return success();
  DenseSet<Operation *> originalOpSet(llvm::from_range, originalOps);
  // The portable separator is a reconvergence marker, which any target takes.
  separateNestedLoops(function, TargetLoweringInfo::get(Target()));
  SmallVector<Operation *> threadOps = findThreadOps(function);
  if (failed(insertConvergentMarkers(function, threadOps)))
    return failure();
  auto unit = UnitAttr::get(function->getContext());
  bool inShader = isInShader(function);
  for (Operation *op : threadOps) {
    // The driver does not know the loop separators, so they are erased here.
    if (!originalOpSet.contains(op)) {
      op->erase();
      continue;
    }
    op->setDiscardableAttr(hasMarkersAttrName, unit);
    if (inShader)
      op->setDiscardableAttr(inShaderAttrName, unit);
  }
  return success();
}

namespace {
template <typename OpT>
struct ArithmeticOpPattern : OpRewritePattern<OpT> {
  ArithmeticOpPattern(MLIRContext *context, unsigned indexWidth)
      : OpRewritePattern<OpT>(context), indexWidth(indexWidth) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    if (StringRef reason = getUnsupportedTypeReason(op); !reason.empty())
      return rewriter.notifyMatchFailure(op, reason);
    ScalarOp scalar = ScalarOp::match(op.getResult());
    if (scalar.opcode != Opcode::ClampedShift) {
      ArithmeticSequences portable(Target(), LoweringPhase::BeforeOptimizer);
      rewriter.replaceOp(op, emitProduct(op, portable, rewriter.getListener()));
      return success();
    }
    LLVMEmitter emitter(op, indexWidth);
    emitter.builder.setListener(rewriter.getListener());
    auto body = [&](ArrayRef<Value> llvmOperands) {
      return emitUnguardedShift(emitter, scalar.shiftKind, llvmOperands[0],
                                llvmOperands[1]);
    };
    rewriter.replaceOp(
        op, emitter.mapOnLLVMTypes(scalar.operands, op.getType(), body));
    return success();
  }

  unsigned indexWidth;
};

/// The positions of the markers depend on the control flow, which cannot be
/// read once its conversion has begun. A conversion visits a function before
/// its body, so this pattern inserts them then. It returns failure, so that the
/// function's own pattern still applies.
struct ConvergentMarkerPattern
    : OpInterfaceRewritePattern<FunctionOpInterface> {
  explicit ConvergentMarkerPattern(MLIRContext *context)
      : OpInterfaceRewritePattern(context, /*benefit=*/1000) {}

  LogicalResult matchAndRewrite(FunctionOpInterface function,
                                PatternRewriter &) const override {
    std::ignore = insertMissingMarkers(function);
    return failure();
  }
};

template <typename OpT>
struct ThreadOpPattern : OpRewritePattern<OpT> {
  using OpRewritePattern<OpT>::OpRewritePattern;

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    // No pattern sees a function that is legal already.
    if (!op->hasAttr(hasMarkersAttrName)) {
      auto function = op->template getParentOfType<FunctionOpInterface>();
      if (failed(insertMissingMarkers(function ? function : op->getParentOp())))
        return failure();
    }
    if constexpr (std::is_same_v<OpT, NonUniformOp>)
      if (op->hasAttr(inShaderAttrName) &&
          failed(markNonUniformBindings(op, rewriter)))
        return failure();
    removeThreadOp(op, rewriter);
    return success();
  }
};

struct GpuSafeToLLVMInterface : ConvertToLLVMPatternInterface {
  using ConvertToLLVMPatternInterface::ConvertToLLVMPatternInterface;

  void loadDependentDialects(MLIRContext *context) const final {
    context->loadDialect<cf::ControlFlowDialect, LLVM::LLVMDialect,
                         scf::SCFDialect, vector::VectorDialect>();
  }
  void populateConvertToLLVMConversionPatterns(
      ConversionTarget &target, LLVMTypeConverter &converter,
      RewritePatternSet &patterns) const final {
    target.addIllegalDialect<GpuSafeDialect>();
    populateArithmeticLoweringPatterns(patterns,
                                       converter.getIndexTypeBitwidth());
    populateThreadOpLoweringPatterns(patterns);
  }
};
} // namespace

void gpusafe::populateArithmeticLoweringPatterns(RewritePatternSet &patterns,
                                                 unsigned indexWidth) {
  patterns.add<ArithmeticOpPattern<ShLIOp>, ArithmeticOpPattern<ShRUIOp>,
               ArithmeticOpPattern<ShRSIOp>, ArithmeticOpPattern<MulLegacyOp>,
               ArithmeticOpPattern<FmaLegacyOp>>(patterns.getContext(),
                                                 indexWidth);
}

void gpusafe::populateThreadOpLoweringPatterns(RewritePatternSet &patterns) {
  patterns.add<ConvergentMarkerPattern, ThreadOpPattern<AssumeUniformOp>,
               ThreadOpPattern<ConvergentOp>, ThreadOpPattern<NonUniformOp>,
               ThreadOpPattern<ReconvergeOp>>(patterns.getContext());
}

void gpusafe::registerConvertToLLVMInterface(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, GpuSafeDialect *dialect) {
    dialect->addInterfaces<GpuSafeToLLVMInterface>();
  });
}
