//===- TargetLoweringInfo.h - Target hooks of the conversions -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The conversions are the same for every target, apart from the hooks in this
// file. `TargetInfo` has the facts about a target that need no builder.

#ifndef GPUSAFE_LIB_CONVERSION_COMMON_TARGETLOWERINGINFO_H
#define GPUSAFE_LIB_CONVERSION_COMMON_TARGETLOWERINGINFO_H

#include "ArithmeticSequences.h"
#include "GpuSafe/Conversion/Pipelines.h"
#include "GpuSafe/Models/TargetInfo.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir {
class LLVMTypeConverter;
} // namespace mlir

namespace mlir::gpusafe {

/// The ordering and the scope of the LLVM op for a memref atomic.
struct AtomicSemantics {
  LLVM::AtomicOrdering ordering;
  StringRef scope;
};

/// The defaults are the portable lowering, which CPUs and shaders use. Each
/// implementation is stateless.
class TargetLoweringInfo {
public:
  virtual ~TargetLoweringInfo() = default;

  static const TargetLoweringInfo &get(const TargetInfo &targetInfo);
  static const TargetLoweringInfo &get(const Target &target) {
    return get(target.getInfo());
  }

  //===--------------------------------------------------------------------===//
  // Pipelines. See the functions of the same names in Pipelines.h.
  //===--------------------------------------------------------------------===//

  virtual void addPreOutliningPasses(OpPassManager &pm) const {}
  virtual std::unique_ptr<Pass>
  createGpuSafeConversionPass(const GpuSafeConversionOptions &options) const;
  virtual void addStockCodeGenWorkarounds(OpPassManager &pm) const {}
  /// Adds the dialects of the ops that these hooks create.
  virtual void getDependentDialects(DialectRegistry &registry) const {}

  //===--------------------------------------------------------------------===//
  // The gpusafe dialect
  //===--------------------------------------------------------------------===//

  virtual std::unique_ptr<ArithmeticSequences>
  createArithmeticSequences(const Target &target, LoweringPhase phase) const;
  /// Keeps a stock back end from dropping the guard of a shift in `root`.
  virtual void protectShiftGuards(Operation *root, unsigned indexWidth) const {}

  /// Whether a collective in `root` may observe that nested loops were merged.
  virtual bool mayObserveMergedLoops(Operation *root) const { return true; }
  /// Keeps a stock back end from removing a join at a latch of `function`.
  virtual void preserveLatchJoins(FunctionOpInterface function) const {}
  /// Emits an op that keeps the loop after it apart from an enclosing loop.
  virtual void emitLoopSeparator(LLVMEmitter &emitter) const;

  //===--------------------------------------------------------------------===//
  // Upstream's arithmetic
  //===--------------------------------------------------------------------===//

  /// Whether one instruction rounds `sourceType` to `resultType` by `mode`.
  virtual bool hasRoundingTruncation(const Target &target, Type sourceType,
                                     Type resultType,
                                     arith::RoundingMode mode) const {
    return false;
  }
  /// Emits that instruction for the scalar `value`.
  virtual Value emitRoundingTruncation(ImplicitLocOpBuilder &builder,
                                       Value value, Type resultType,
                                       arith::RoundingMode mode) const {
    llvm_unreachable("hasRoundingTruncation is false for this target");
  }
  /// Whether the math library has an accurate power for an i32 exponent.
  virtual bool hasAccuratePowi() const { return false; }
  /// Whether the math library has an accurate `sincos` for scalars.
  virtual bool hasAccurateSincos() const { return false; }
  /// Whether a math.clampf of `type` is one instruction, which drops a NaN.
  virtual bool hasMedianInstruction(Type type) const { return false; }
  /// Whether the library function for `mathOp` returns +0.0 for -0.0.
  virtual bool losesSignOfZero(Operation *mathOp) const { return false; }

  //===--------------------------------------------------------------------===//
  // Upstream's other ops
  //===--------------------------------------------------------------------===//

  /// Reports `op` if upstream would convert it to an instruction that `target`
  /// lacks.
  virtual LogicalResult checkChipSupport(Operation *op,
                                         const Target &target) const {
    return success();
  }
  virtual AtomicSemantics getMemRefAtomicSemantics() const {
    return {LLVM::AtomicOrdering::acq_rel, ""};
  }
  /// Adds the patterns that resolve the strided metadata of the target's views.
  virtual void populateViewPatterns(RewritePatternSet &patterns) const {}
  /// Returns the ABI name that selects the LLVM data layout of `module`.
  virtual StringRef getDataLayoutABI(Operation *module) const { return ""; }
};

/// The hooks for device code, which every GPU implements.
class GPULoweringInfo : public TargetLoweringInfo {
public:
  /// `target` must be a GPU.
  static const GPULoweringInfo &get(const Target &target);

  //===--------------------------------------------------------------------===//
  // Subgroup primitives. See the functions of these names in SubgroupUtils.h.
  //===--------------------------------------------------------------------===//

  virtual Value emitActiveMask(LLVMEmitter &emitter, Type maskType) const = 0;
  virtual Value emitBallot(LLVMEmitter &emitter, Value activeMask,
                           Value predicate) const = 0;
  virtual Value emitReadLane(LLVMEmitter &emitter, Value activeMask,
                             Value value, Value lane) const = 0;
  virtual Value emitReadFirstLane(LLVMEmitter &emitter, const Target &target,
                                  Value value) const = 0;

  //===--------------------------------------------------------------------===//
  // Collectives of the gpu dialect
  //===--------------------------------------------------------------------===//

  /// Whether upstream lowers a gpu.shuffle of `value`, apart from one of a
  /// scalar of 32 or 64 bits, which it lowers for every GPU.
  virtual bool hasShuffleLowering(Value value) const { return false; }
  /// Corrects or replaces `op` where upstream would lower it incorrectly.
  virtual void legalizeShuffle(gpu::ShuffleOp op,
                               const Target &target) const = 0;
  /// Replaces each gpu.shuffle in `module` whose source lane may be out of
  /// reach of the shuffle instruction of `target`.
  virtual void expandOutOfReachShuffles(Operation *module,
                                        const Target &target) const {}

  /// Whether upstream lowers a gpu.subgroup_broadcast of `value` correctly.
  virtual bool hasBroadcastLowering(Value value) const { return false; }
  /// Emits the result of `op`, word by word.
  virtual Value emitBroadcast(LLVMEmitter &emitter, gpu::SubgroupBroadcastOp op,
                              const Target &target) const = 0;

  /// Emits one instruction that reduces `value` over the lanes in the result of
  /// `emitMemberMask`, as `reduction` does. Returns null if `target` has none.
  virtual Value
  emitReductionInstruction(LLVMEmitter &emitter, const Target &target,
                           Operation *reduction, Value value,
                           function_ref<Value()> emitMemberMask) const {
    return {};
  }
  /// Emits a shuffle that waits for all the lanes that exist. Returns the
  /// `word` of `lane`, and whether `lane` is at most `lastLane`. It requires
  /// `TargetInfo::hasMemberMasks`.
  virtual std::pair<Value, Value> emitClampedReadLane(LLVMEmitter &emitter,
                                                      Value word, Value lane,
                                                      Value lastLane) const {
    llvm_unreachable("this target has no member masks");
  }

  //===--------------------------------------------------------------------===//
  // Device modules
  //===--------------------------------------------------------------------===//

  /// Reports `op`, of the gpu dialect, if it is a matrix op with no lowering.
  virtual LogicalResult checkMatrixOp(Operation *op) const { return success(); }
  /// Emits the size in bytes of dynamic workgroup memory, as an i32.
  virtual Value emitDynamicSharedMemorySize(LLVMEmitter &emitter) const = 0;
  /// Whether LLVM can remove an unneeded call of the heap's `malloc`.
  virtual bool hasRemovableHeapAllocations() const { return true; }
  /// Whether the back end lowers LLVM's libm intrinsic `name`, such as "sin",
  /// on `elementType`, accurately or else as `mayApproximate` allows.
  virtual bool hasNativeLibmLowering(StringRef name, Type elementType,
                                     bool mayApproximate) const = 0;
  /// Whether the driver or a device library defines the function `name` for the
  /// gpu.module `module`.
  virtual bool isDefinedByPlatform(StringRef name, Operation *module) const = 0;

  /// Adds rewrites within upstream's dialects, which run before the conversion.
  virtual void populateRewritePatterns(const Target &target,
                                       RewritePatternSet &patterns) const {}
  /// Adds the type conversions and the conversion patterns of the target.
  virtual void
  populateConversionPatterns(const Target &target, LLVMTypeConverter &converter,
                             RewritePatternSet &patterns) const = 0;
  /// Corrects one op of a converted module. It may erase `op` if that has no
  /// regions.
  virtual void finalizeOp(Operation *op, unsigned codeObjectVersion) const = 0;
  /// See the function of this name in TargetAttr.h.
  virtual Attribute createTargetAttr(gpu::GPUModuleOp module,
                                     const Target &target) const = 0;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_COMMON_TARGETLOWERINGINFO_H
