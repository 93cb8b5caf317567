//===- ROCDLLoweringInfo.h - The hooks for AMD ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_GPUSAFETOROCDL_ROCDLLOWERINGINFO_H
#define GPUSAFE_LIB_CONVERSION_GPUSAFETOROCDL_ROCDLLOWERINGINFO_H

#include "../Common/TargetLoweringInfo.h"

namespace mlir::gpusafe {

class ROCDLLoweringInfo final : public GPULoweringInfo {
  // GpuSafeToROCDL.cpp
  void addStockCodeGenWorkarounds(OpPassManager &pm) const override;
  std::unique_ptr<Pass> createGpuSafeConversionPass(
      const GpuSafeConversionOptions &options) const override;
  void getDependentDialects(DialectRegistry &registry) const override;

  // ROCDLSequences.cpp
  std::unique_ptr<ArithmeticSequences>
  createArithmeticSequences(const Target &target,
                            LoweringPhase phase) const override;

  // ROCDLCollectives.cpp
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
  bool hasShuffleLowering(Value value) const override;
  void expandOutOfReachShuffles(Operation *module,
                                const Target &target) const override;
  bool hasBroadcastLowering(Value value) const override;

  // DataParallelPrimitives.cpp
  Value
  emitReductionInstruction(LLVMEmitter &emitter, const Target &target,
                           Operation *reduction, Value value,
                           function_ref<Value()> emitMemberMask) const override;

  // ROCDLMath.cpp
  bool hasAccuratePowi() const override { return true; }
  bool hasMedianInstruction(Type type) const override;
  bool losesSignOfZero(Operation *mathOp) const override;
  bool hasNativeLibmLowering(StringRef name, Type elementType,
                             bool mayApproximate) const override;
  LogicalResult checkChipSupport(Operation *op,
                                 const Target &target) const override;

  // UpstreamToROCDL.cpp
  bool hasRemovableHeapAllocations() const override { return false; }
  void populateViewPatterns(RewritePatternSet &patterns) const override;
  void populateRewritePatterns(const Target &target,
                               RewritePatternSet &patterns) const override;
  Value emitDynamicSharedMemorySize(LLVMEmitter &emitter) const override;
  bool isDefinedByPlatform(StringRef name, Operation *module) const override;
  void populateConversionPatterns(const Target &target,
                                  LLVMTypeConverter &converter,
                                  RewritePatternSet &patterns) const override;
  void finalizeOp(Operation *op, unsigned codeObjectVersion) const override;
  Attribute createTargetAttr(gpu::GPUModuleOp module,
                             const Target &target) const override;
};

/// Returns the result of `op` as DPP moves, if it is a step of a butterfly
/// reduction for which `target` has them, and otherwise null.
Value emitButterflyShuffle(LLVMEmitter &emitter, gpu::ShuffleOp op,
                           const Target &target);

/// Loads the integer of `bitWidth` bits at `offset` in the hidden kernel
/// arguments, as code object version 5 lays them out.
Value loadHiddenArgument(OpBuilder &builder, Location loc, unsigned offset,
                         unsigned bitWidth);

/// If `op` reads a block size or a grid size, replaces it with a constant or
/// with a load of a hidden kernel argument.
void lowerLaunchSize(Operation *op);

/// Sets the range of block sizes for which the kernel `function` is compiled.
void setFlatWorkGroupSize(LLVM::LLVMFuncOp function);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_GPUSAFETOROCDL_ROCDLLOWERINGINFO_H
