//===- KernelPass.h - The base of the whole-kernel passes -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A kernel pass optimizes each kernel function on its own, whether that is an
// original entry or a launch variant. The two differ in how the pass obtains a
// fact about the launch, which `KernelContext::checkCondition` hides: for a
// variant the host tests the condition, and for an original the kernel does.
//
//   if (auto condition = context.getDisjointCondition(input, output)) {
//     Value isDisjoint = context.checkCondition(builder, *condition);
//     // If `isDisjoint` is null, no second version of the code is needed.
//   }

#ifndef GPUSAFE_TRANSFORMS_KERNELPASS_H
#define GPUSAFE_TRANSFORMS_KERNELPASS_H

#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Models/LaunchVariant.h"
#include "GpuSafe/Models/Target.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/Pass.h"

namespace mlir::gpusafe {

struct KernelPassOptions {
  Vendor vendor = Vendor::NVIDIA;
  /// If empty, the chip of each gpu.module, or else the vendor's default.
  std::string chip = {};
  std::string features = {};
  /// The width of `index`; 0 takes it from the data layout.
  unsigned indexBitwidth = 0;
};

/// One kernel function, its target, and what is known about its launch.
class KernelContext {
public:
  /// `passName` is the category of the remarks.
  KernelContext(FunctionOpInterface kernel, Target target,
                unsigned indexBitwidth, StringRef passName,
                SymbolTableCollection &symbolTables);

  FunctionOpInterface getKernel() const { return kernel; }
  const Target &getTarget() const { return target; }
  unsigned getSubgroupSize() const { return target.subgroupSize; }
  unsigned getIndexWidth() const { return indexWidth; }
  SymbolTableCollection &getSymbolTables() const { return *symbolTables; }
  /// Returns the exact block size, if every launch has the same.
  std::optional<Dimensions> getBlockSize() const;
  bool isVariant() const { return variant.has_value(); }

  /// Emits a remark that `op` is optimized. A variant for which no pass calls
  /// this is erased.
  void reportSuccess(Operation *op, const Twine &description);
  /// Emits a remark that `op` is not optimized, and returns failure.
  LogicalResult reportFailure(Operation *op, const Twine &reason) const;

  //===--------------------------------------------------------------------===//
  // Facts about the launch
  //===--------------------------------------------------------------------===//

  /// Returns the scalar integer `value`, extended with its sign, if it depends
  /// only on the arguments and the sizes of the launch. Where `value` is poison
  /// or is not computed, the result is unspecified.
  std::optional<LaunchExpr> matchLaunchExpr(Value value) const;
  /// The next four fail unless `memref` is a strided memref parameter, or a
  /// memref.collapse_shape of a contiguous one.
  std::optional<LaunchExpr> getAddress(Value memref) const;
  std::optional<LaunchExpr> getSize(Value memref, unsigned dimension) const;
  std::optional<LaunchExpr> getStride(Value memref, unsigned dimension) const;
  /// Returns at least the number of bytes from the first element to the end of
  /// the last. It is 2^62 or more if a stride is negative.
  std::optional<LaunchExpr> getByteSpan(Value memref) const;
  /// Returns a condition under which two memrefs share no byte. Each may be a
  /// view of a parameter. The result is 1 if the objects are distinct.
  std::optional<LaunchExpr> getDisjointCondition(Value lhs, Value rhs) const;

  /// Returns an i1 that is true if `condition` holds, or null if the code may
  /// assume it. For a variant this calls `requireCondition` and returns null.
  Value checkCondition(ImplicitLocOpBuilder &builder,
                       const LaunchExpr &condition);
  /// Returns `expr`, truncated to the integer `type`. For a variant the host
  /// computes it, and passes it in a new parameter.
  Value materializeExpr(ImplicitLocOpBuilder &builder, const LaunchExpr &expr,
                        Type type);

  //===--------------------------------------------------------------------===//
  // Only for a variant
  //===--------------------------------------------------------------------===//

  /// Restricts the variant to the launches in which `condition` is not 0. The
  /// other launches use a later variant, or the original kernel.
  void requireCondition(const LaunchExpr &condition);
  ArrayRef<LaunchExpr> getConditions() const { return variant->conditions; }
  /// Returns the sizes with which the variant is launched. They are the values
  /// of gpu.grid_dim and gpu.block_dim in its body.
  const LaunchSizes &getLaunchGrid() const { return variant->grid; }
  const LaunchSizes &getLaunchBlock() const { return variant->block; }
  /// Changes those sizes, and the attributes that declare them. It requires
  /// that the grid is within the target's limits. The caller rewrites the body.
  void setLaunch(const LaunchSizes &grid, Dimensions block);
  /// Returns a copy of the variant that takes precedence over it. The running
  /// pass does not visit the copy. If `mapping` is not null, it receives the
  /// copy of each value and op.
  KernelContext forkVariant(IRMapping *mapping = nullptr);
  /// Erases the variant, after which this context must not be used.
  void eraseVariant();

private:
  FunctionOpInterface kernel;
  Target target;
  unsigned indexWidth;
  StringRef passName;
  SymbolTableCollection *symbolTables;
  std::optional<LaunchVariant> variant;
};

/// The base class of the passes in KernelPasses.td.
class KernelPass : public OperationPass<> {
public:
  void setOptions(const KernelPassOptions &options);

protected:
  explicit KernelPass(TypeID passID) : OperationPass(passID) {}
  KernelPass(const KernelPass &other) : OperationPass(other) {}

  /// Is called for each kernel function with a body, in any dialect.
  virtual void optimizeKernel(KernelContext &context) = 0;
  void runOnOperation() override;

private:
  Option<std::string> target{*this, "target", llvm::cl::desc("The chip")};
  Option<std::string> vendor{
      *this, "vendor",
      llvm::cl::desc("nvidia or amd, if the chip is not known"),
      llvm::cl::init("nvidia")};
  Option<std::string> features{*this, "features",
                               llvm::cl::desc("LLVM target features")};
  Option<unsigned> indexBitwidth{
      *this, "index-bitwidth",
      llvm::cl::desc("The width of index; 0 takes it from the data layout"),
      llvm::cl::init(0)};
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_KERNELPASS_H
