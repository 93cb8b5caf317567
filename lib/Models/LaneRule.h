//===- LaneRule.h - Rules that describe the lane behavior of ops ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A rule is a `LaneOpInfo` with operand indices instead of values, so that one
// rule describes every op, intrinsic or instruction of a name.

#ifndef GPUSAFE_LIB_MODELS_LANERULE_H
#define GPUSAFE_LIB_MODELS_LANERULE_H

#include "GpuSafe/Models/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"

namespace mlir::gpusafe {

/// The index of a `LaneOperand`, or its literal. In inline assembly, the
/// results are numbered before the operands.
struct OperandRule {
  constexpr OperandRule() = default;
  constexpr OperandRule(int index) : index(index) {}
  bool operator==(const OperandRule &) const = default;

  /// The index of a predicate that the assembly computes itself.
  static constexpr int internalPredicate = INT_MAX;

  int index = -1;
  std::optional<uint64_t> literal;
};

struct LaneRule {
  /// Which operands the results depend on.
  enum Inputs { None, Members, All };

  constexpr LaneRule withUniformity(Uniformity level,
                                    Inputs from = None) const {
    LaneRule rule = *this;
    rule.uniformity = level;
    rule.inputs = from;
    return rule;
  }
  constexpr LaneRule withKind(LaneOpKind newKind,
                              uint8_t newVariant = 0) const {
    LaneRule rule = *this;
    rule.kind = newKind;
    rule.variant = newVariant;
    return rule;
  }
  constexpr LaneRule withOperands(OperandRule newValue,
                                  OperandRule newLane = {},
                                  OperandRule newSegments = {}) const {
    LaneRule rule = *this;
    rule.value = newValue;
    rule.lane = newLane;
    rule.segments = newSegments;
    return rule;
  }

  bool isCollective = false;
  Scope scope = Scope::Subgroup;
  Participation participation = Participation::Active;
  /// The lane mask or the thread count.
  OperandRule members = {};
  Uniformity uniformity = Uniformity::Divergent;
  Inputs inputs = None;
  LaneOpKind kind = LaneOpKind::None;
  uint8_t variant = 0;
  OperandRule predicate = {}, value = {}, lane = {}, segments = {};
};

namespace rules {

/// An op that is not a collective, and whose results may be divergent.
constexpr LaneRule perThread = {};
/// An op whose results are as uniform as its operands.
constexpr LaneRule pure =
    perThread.withUniformity(Uniformity::Uniform, LaneRule::All);
constexpr LaneRule uniformAt(Uniformity level) {
  return perThread.withUniformity(level);
}

constexpr LaneRule allThreads(Scope scope) {
  return {true, scope, Participation::All};
}
constexpr LaneRule allLanes = allThreads(Scope::Subgroup);
constexpr LaneRule matrix = allLanes.withKind(LaneOpKind::Matrix);
constexpr LaneRule barrier(Scope scope, BarrierKind kind = Aligned) {
  return allThreads(scope).withKind(LaneOpKind::Barrier, kind);
}
constexpr LaneRule active = {true};
constexpr LaneRule unknown = active.withKind(LaneOpKind::Unknown);
/// A collective of the active lanes, which all get the same result.
constexpr LaneRule activeVote =
    active.withUniformity(Uniformity::Subgroup).withKind(LaneOpKind::Vote);
constexpr LaneRule masked(OperandRule mask) {
  return {true, Scope::Subgroup, Participation::Mask, mask};
}
/// Lanes that pass different masks get different results.
constexpr LaneRule maskedVote(OperandRule mask) {
  return masked(mask)
      .withUniformity(Uniformity::Subgroup, LaneRule::Members)
      .withKind(LaneOpKind::Vote);
}
constexpr LaneRule counted(Scope scope, OperandRule count) {
  return {true, scope, Participation::Count, count};
}
/// PTX counts whole warps, so the lanes of each share a reduction's result.
constexpr LaneRule countedBarrier(OperandRule count) {
  return counted(Scope::Workgroup, count)
      .withUniformity(Uniformity::Subgroup)
      .withKind(LaneOpKind::Barrier);
}

constexpr LaneRule load(uint8_t space) {
  return perThread.withKind(LaneOpKind::Load, space);
}
constexpr LaneRule acquire =
    perThread.withKind(LaneOpKind::VolatileOrAtomicLoad, 1);
constexpr LaneRule atomic = perThread.withKind(LaneOpKind::Atomic);
constexpr LaneRule fence = perThread.withKind(LaneOpKind::Fence);
constexpr LaneRule trap = perThread.withKind(LaneOpKind::Trap);

} // namespace rules

/// Maps names to rules. An entry also applies to each name that extends it
/// after a '.' or a '_', unless a longer entry does.
class RuleTable {
public:
  /// Adds `rule` for `prefix` followed by each of the space-separated `names`.
  void add(StringRef prefix, StringRef names, LaneRule rule);
  /// Adds `name` with each of the suffixes ".x", ".y" and ".z", with `kind` and
  /// the dimension as the variant.
  void addDimensions(const Twine &name, LaneRule rule, LaneOpKind kind);
  const LaneRule *find(StringRef name) const;

private:
  llvm::StringMap<LaneRule> entries;
};

/// Returns the rules for ops, and for intrinsics without the prefix "llvm.".
const RuleTable &getNamedRules();

/// Returns the name of the LLVM intrinsic that `op` calls, or null.
StringAttr getIntrinsicName(Operation *op);

/// For each spirv.module seen so far, whether it has only compute shaders.
using ComputeModuleCache = DenseMap<Operation *, bool>;

/// Returns `rule`, the table's entry for `op`, refined by its operands and
/// attributes.
LaneRule refineRule(Operation *op, LaneRule rule,
                    const LaneModel::SymbolLookupFn &lookupSymbol,
                    ComputeModuleCache &modules);
/// Returns `rule`, refined by the operands of `op`, which calls the intrinsic
/// `name`.
LaneRule refineIntrinsic(Operation *op, StringRef name, LaneRule rule);
void refineSPIRV(Operation *op, LaneRule &rule,
                 const LaneModel::SymbolLookupFn &lookupSymbol,
                 ComputeModuleCache &modules);
bool isAcquireOrdering(LLVM::AtomicOrdering ordering);

/// Returns the rule for the device library function `symbol`, or null.
const LaneRule *findLibraryRule(StringRef symbol);

/// Returns the rule for the PTX or GCN in `text`, which is `rules::unknown` if
/// any instruction is unknown.
LaneRule classifyAssembly(StringRef text);
/// Returns the rule for the inline assembly `text`, or nothing if it is not
/// PTX.
std::optional<LaneRule> classifyPTX(StringRef text);
/// Sets `merged` to the rule for it followed by a statement with rule `next`.
/// `merged` is empty before the first statement.
void appendStatementRule(std::optional<LaneRule> &merged, const LaneRule &next);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_MODELS_LANERULE_H
