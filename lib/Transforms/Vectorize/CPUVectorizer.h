//===- CPUVectorizer.h - Vectorization for a CPU's SIMD unit --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_CPUVECTORIZER_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_CPUVECTORIZER_H

#include "GpuSafe/Models/Target.h"
#include "VectorizationPlan.h"

namespace mlir::gpusafe::vectorization {

/// How the iterations after the last full vector run. The pass option `shape`
/// selects this.
enum class TailFoldingStyle {
  /// One loop, in which every iteration is masked.
  Masked,
  /// An unmasked main loop, and then a masked loop.
  Loop,
  /// An unmasked main loop, and then `interleaveCount` masked iterations in
  /// straight-line code.
  Steps,
  /// Like `Steps`, but the masked iterations move back to end at the trip
  /// count, so their loads need no mask. The trip count must be at least the
  /// vectorization factor.
  Overlap,
};

/// Returns the value of the option `shape` for `style`.
StringRef getStyleName(TailFoldingStyle style);
std::optional<TailFoldingStyle> parseStyleName(StringRef name);

struct VectorizationConfig {
  void print(llvm::raw_ostream &os) const;

  TailFoldingStyle style = TailFoldingStyle::Steps;
  unsigned vectorizationFactor = 0;
  /// The vector iterations in the main loop's body, each with its own state.
  unsigned interleaveCount = 1;
  /// Whether a masked loop carries its latch selects. Otherwise only its
  /// results use them, which is correct because only the last iteration has
  /// inactive lanes.
  bool keepsLatchSelect = true;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const VectorizationConfig &config) {
  config.print(os);
  return os;
}

/// The cost model's view of a CPU. The defaults are for an unknown CPU.
struct CPUVectorInfo {
  static CPUVectorInfo get(const Target &target);

  /// 0 if the cost model has no measurements for this CPU.
  unsigned registerBits = 512;
  /// The narrowest element of a masked load or store, or 0 if there is none.
  unsigned minMaskedElementBits = 8;
  /// Whether any instruction can preserve inactive lanes at no cost.
  bool hasPredicates = false;
  /// Whether a masked store may cost more than the branches that it saves.
  bool hasSlowMaskedStores = false;
};

VectorizationConfig selectVectorizationConfig(const VectorizationPlan &plan,
                                              const CPUVectorInfo &cpu);
/// Fails, with a remark, if LLVM is likely to generate better code for `cpu`.
LogicalResult checkProfitability(const VectorizationPlan &plan,
                                 const CPUVectorInfo &cpu);

/// Emits the vector loop, and replaces the uses of `plan.originalLoop`.
void vectorizeForCPU(VectorizationPlan &plan,
                     const VectorizationConfig &config);

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_CPUVECTORIZER_H
