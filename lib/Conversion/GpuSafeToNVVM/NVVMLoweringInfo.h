//===- NVVMLoweringInfo.h - The hooks for NVIDIA --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_GPUSAFETONVVM_NVVMLOWERINGINFO_H
#define GPUSAFE_LIB_CONVERSION_GPUSAFETONVVM_NVVMLOWERINGINFO_H

#include "../Common/TargetLoweringInfo.h"

namespace mlir::gpusafe {

class NVVMLoweringInfo final : public GPULoweringInfo {
  // GpuSafeToNVVM.cpp
  void addPreOutliningPasses(OpPassManager &pm) const override;
  std::unique_ptr<Pass> createGpuSafeConversionPass(
      const GpuSafeConversionOptions &options) const override;
  void getDependentDialects(DialectRegistry &registry) const override;

  // NVVMSequences.cpp
  std::unique_ptr<ArithmeticSequences>
  createArithmeticSequences(const Target &target,
                            LoweringPhase phase) const override;

  // WideShiftAmounts.cpp
  void protectShiftGuards(Operation *root, unsigned indexWidth) const override;

  // NVVMLoopSeparators.cpp
  bool mayObserveMergedLoops(Operation *root) const override;
  void preserveLatchJoins(FunctionOpInterface function) const override;
  void emitLoopSeparator(LLVMEmitter &emitter) const override;

  // NVVMCollectives.cpp
  Value emitActiveMask(LLVMEmitter &emitter, Type maskType) const override;
  Value emitBallot(LLVMEmitter &emitter, Value activeMask,
                   Value predicate) const override;
  Value emitReadLane(LLVMEmitter &emitter, Value activeMask, Value value,
                     Value lane) const override;
  Value emitReadFirstLane(LLVMEmitter &emitter, const Target &target,
                          Value value) const override;
  void legalizeShuffle(gpu::ShuffleOp op, const Target &target) const override;
  Value emitBroadcast(LLVMEmitter &emitter, gpu::SubgroupBroadcastOp op,
                      const Target &target) const override;
  Value
  emitReductionInstruction(LLVMEmitter &emitter, const Target &target,
                           Operation *reduction, Value value,
                           function_ref<Value()> emitMemberMask) const override;
  std::pair<Value, Value> emitClampedReadLane(LLVMEmitter &emitter, Value word,
                                              Value lane,
                                              Value lastLane) const override;

  // NVVMMath.cpp
  bool hasRoundingTruncation(const Target &target, Type sourceType,
                             Type resultType,
                             arith::RoundingMode mode) const override;
  Value emitRoundingTruncation(ImplicitLocOpBuilder &builder, Value value,
                               Type resultType,
                               arith::RoundingMode mode) const override;
  bool hasAccurateSincos() const override { return true; }
  bool hasNativeLibmLowering(StringRef name, Type elementType,
                             bool mayApproximate) const override;

  // MatrixOps.cpp
  LogicalResult checkMatrixOp(Operation *op) const override;
  static void populateMatrixConversions(LLVMTypeConverter &converter,
                                        RewritePatternSet &patterns);

  // UpstreamToNVVM.cpp
  AtomicSemantics getMemRefAtomicSemantics() const override;
  StringRef getDataLayoutABI(Operation *module) const override;
  Value emitDynamicSharedMemorySize(LLVMEmitter &emitter) const override;
  bool isDefinedByPlatform(StringRef name, Operation *module) const override;
  void populateConversionPatterns(const Target &target,
                                  LLVMTypeConverter &converter,
                                  RewritePatternSet &patterns) const override;
  void finalizeOp(Operation *op, unsigned codeObjectVersion) const override;
  Attribute createTargetAttr(gpu::GPUModuleOp module,
                             const Target &target) const override;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_GPUSAFETONVVM_NVVMLOWERINGINFO_H
