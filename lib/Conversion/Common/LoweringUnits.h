//===- LoweringUnits.h - The code that has one target ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *lowering unit* is a module whose code is all lowered for one target:
//
//   module {                     // a unit for the host, without @kernels' body
//     gpu.module @kernels {...}  // a unit for the GPU
//     func.func @main() {...}
//   }
//
// If the target is a GPU and there is no host code, the builtin.module is the
// only unit, and holds device functions. Each pass of
// `gpusafe-convert-upstream` visits the device units, and then the host's.

#ifndef GPUSAFE_LIB_CONVERSION_COMMON_LOWERINGUNITS_H
#define GPUSAFE_LIB_CONVERSION_COMMON_LOWERINGUNITS_H

#include "TargetLoweringInfo.h"

#include "mlir/Pass/Pass.h"

namespace mlir::gpusafe {

/// The numbers of ops that transfer control.
struct BranchCounts {
  static BranchCounts count(Operation *module);
  bool operator==(const BranchCounts &) const = default;
  void print(llvm::raw_ostream &stream) const;

  /// Terminators with successors, and ops with region control flow.
  size_t unstructured = 0, structured = 0;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &stream,
                                     const BranchCounts &counts) {
  counts.print(stream);
  return stream;
}

struct LoweringUnit {
  bool isDevice() const { return target.isGPU(); }
  const TargetLoweringInfo &getLoweringInfo() const {
    return TargetLoweringInfo::get(target);
  }
  /// Returns the LLVM data layout of the unit.
  std::string getDataLayout() const;

  /// Records the symbols and the branches of a device unit, before any lowering
  /// adds to them.
  void recordInput();
  /// Sets `mayHaveNewJoins`, and prints `reason` as debug output.
  void noteNewJoins(const Twine &reason);

  /// A gpu.module for a device unit, and the builtin.module otherwise. It is
  /// valid only during a visit.
  Operation *module = nullptr;
  Target target;

  // Until a pass records them, these have their conservative values, so that a
  // later pass that runs alone is still correct.
  std::optional<DenseSet<StringAttr>> inputSymbols;
  BranchCounts inputBranchCounts;
  /// Whether a device unit may have a join with no reconvergence marker.
  bool mayHaveNewJoins = true;
  /// Whether `gpusafe-lower-to-branches` may have left an op of the scf
  /// dialect.
  bool mayHaveStructuredOps = true;
};

/// The pass options that select the target of each unit.
struct TargetSelection {
  bool operator==(const TargetSelection &) const = default;

  Vendor vendor = Vendor::CPU;
  std::string chip;
  std::string features;
};

/// The units of a builtin.module. The passes of `gpusafe-convert-upstream`
/// preserve it, so the module is searched once, and each pass sees what the
/// earlier ones have recorded.
class LoweringUnitAnalysis {
public:
  using Visitor = function_ref<LogicalResult(LoweringUnit &)>;

  explicit LoweringUnitAnalysis(Operation *root) : root(cast<ModuleOp>(root)) {}

  /// Calls `visit` on each unit, until one call fails. With `setsTriple`, a
  /// unit first gets the triple and the data layout of its target, unless it is
  /// the host of a GPU program, which is compiled where it runs.
  LogicalResult visitUnits(const TargetSelection &selection, bool setsTriple,
                           Visitor visit);

  bool mayHaveNewJoins() const;

private:
  LogicalResult findUnits(const TargetSelection &selection);
  LogicalResult visitWithWrapperModule(LoweringUnit &unit, Visitor visit);
  LogicalResult visitHost(LoweringUnit &unit, Visitor visit);

  ModuleOp root;
  /// The selection for which the other members were computed.
  std::optional<TargetSelection> cachedSelection;
  SmallVector<gpu::GPUModuleOp> gpuModules;
  /// One unit for each of `gpuModules`, and then the one for `root`.
  SmallVector<LoweringUnit, 2> units;
};

/// Adds the dialects that the lowering of upstream's ops for `vendor` creates.
void insertLoweringDialects(DialectRegistry &registry, Vendor vendor);

/// A pass that runs on each unit. `Base` is a generated base class with the
/// options `vendor`, `chip` and `features`.
template <typename Base>
class LoweringUnitPass : public Base {
public:
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertLoweringDialects(registry, this->vendor);
  }

protected:
  virtual LogicalResult runOnUnit(LoweringUnit &unit) = 0;
  /// A read-only pass preserves all analyses, and so needs no verification.
  virtual bool isReadOnly() const { return false; }

private:
  void runOnOperation() final {
    auto &analysis = this->template getAnalysis<LoweringUnitAnalysis>();
    TargetSelection selection = {this->vendor, this->chip, this->features};
    auto visit = [&](LoweringUnit &unit) { return runOnUnit(unit); };
    if (failed(analysis.visitUnits(selection, !isReadOnly(), visit)))
      return this->signalPassFailure();
    if (isReadOnly())
      this->markAllAnalysesPreserved();
    this->template markAnalysesPreserved<LoweringUnitAnalysis>();
  }
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_COMMON_LOWERINGUNITS_H
