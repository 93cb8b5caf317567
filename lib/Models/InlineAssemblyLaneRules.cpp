//===- InlineAssemblyLaneRules.cpp - Lane behavior of inline assembly -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Classifies each statement of PTX or GCN by its mnemonic, and merges their
// rules conservatively. For example,
//
//   "add.u32 $0, $1, 1; bar.sync 0;"
//
// is a workgroup barrier with a divergent result.

#include "LaneRule.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::rules;

static RuleTable createGCNRuleTable() {
  RuleTable table;
  table.add(
      "v_",
      "add add3 alignbit and ashrrev bcnt bfe bfi bfrev ceil cos cvt dot2 "
      "dot4 dot8 exp floor fma fmac fract ldexp log lshl lshlrev lshrrev "
      "mac mad max max3 med3 min min3 mov mul not or pack perm pk rcp "
      "rndne rsq sad sin sqrt sub subrev trunc xor",
      pure);
  table.add(
      "",
      "buffer ds_load ds_read ds_read2 ds_store ds_write ds_write2 "
      "flat global s_buffer s_load s_memrealtime s_memtime s_nop "
      "s_setprio s_sleep s_wait s_waitcnt scratch v_accvgpr v_mbcnt v_nop",
      perThread);
  // The carry is a mask of lanes.
  table.add("v_", "add_co mad_co mad_i64 mad_u64 sub_co subrev_co", active);
  table.add("",
            "buffer_atomic ds_add flat_atomic global_atomic s_buffer_atomic",
            atomic);
  // An acquire is a load followed by one of these, which invalidate a cache.
  table.add("",
            "buffer_gl0_inv buffer_gl1_inv buffer_inv buffer_invl2 "
            "buffer_wbinvl1 global_inv global_wbinv",
            fence);
  table.add("", "v_cvt_scale v_mfma v_smfmac v_swmmac v_wmma", matrix);
  table.add("", "v_readfirstlane v_readlane", activeVote);
  table.add("", "s_barrier", barrier(Scope::Workgroup));
  table.add("", "s_endpgm", perThread.withKind(LaneOpKind::Exit));
  return table;
}

/// Returns whether an operand or a modifier of the GCN `statement` accesses
/// other lanes.
static bool crossesLanes(StringRef statement) {
  return llvm::any_of(
      ArrayRef<StringRef>{"_tr_", "_tr16", "_tr4", "_tr6", "_tr8", "dpp",
                          "exec", "quad_perm", "row_", "vcc", "wave_"},
      [&](StringRef token) { return statement.contains(token); });
}

/// Returns whether a GCN load bypasses the nearest cache, as a volatile or
/// atomic load does.
static bool bypassesNearestCache(StringRef mnemonic, StringRef operands) {
  return mnemonic.contains("_load") &&
         llvm::any_of(
             ArrayRef<StringRef>{"glc", "sc0", "sc1", "scope:"},
             [&](StringRef token) { return operands.contains(token); });
}

/// Returns whether the GCN `operands` name a register that is not an operand of
/// the op, and so may hold any value.
static bool namesPhysicalRegister(StringRef operands) {
  for (auto [previous, next] : llvm::zip(operands, operands.substr(1)))
    if (!llvm::isAlnum(previous) && llvm::isAlpha(next))
      return true;
  return false;
}

/// Returns the rule for `statement`, which has no leading comment or label.
static LaneRule classifyGCNStatement(StringRef statement) {
  static const RuleTable table = createGCNRuleTable();
  StringRef mnemonic = statement.take_until(llvm::isSpace);
  StringRef operands = statement.drop_front(mnemonic.size());
  const LaneRule *found = table.find(mnemonic);
  // Only -1 among AMD's split barriers is the workgroup's.
  if (mnemonic.starts_with("s_barrier_") && operands.trim() != "-1")
    return active;
  if (!found || crossesLanes(statement))
    return unknown;
  LaneRule rule = *found;
  if (bypassesNearestCache(mnemonic, operands))
    rule.kind = LaneOpKind::VolatileOrAtomicLoad;
  if (namesPhysicalRegister(operands))
    rule.uniformity = Uniformity::Divergent;
  return rule;
}

/// Sets the kind of `result` to that of it followed by `next`. Arithmetic
/// combined with a load is still a function of the operands and of memory.
static void mergeStatementKinds(LaneRule &result, const LaneRule &next) {
  auto isPureOrLoad = [](const LaneRule &rule) {
    return rule.kind == LaneOpKind::Load ||
           (!rule.isCollective && rule.uniformity == Uniformity::Uniform);
  };
  enum Priority { Lowest, MemoryOrdering, Convergent, Terminating, Highest };
  auto getPriority = [](const LaneRule &rule) {
    if (rule.kind == LaneOpKind::Unknown)
      return Highest;
    if (rule.kind == LaneOpKind::Exit || rule.kind == LaneOpKind::Trap)
      return Terminating;
    if (rule.isCollective)
      return Convergent;
    if (rule.kind >= LaneOpKind::VolatileOrAtomicLoad &&
        rule.kind <= LaneOpKind::Fence)
      return MemoryOrdering;
    return Lowest;
  };
  if (isPureOrLoad(result) && isPureOrLoad(next)) {
    if (result.kind == LaneOpKind::Load && next.kind == LaneOpKind::Load)
      result.variant = result.variant == next.variant ? next.variant : 0;
    else if (next.kind == LaneOpKind::Load)
      result = result.withKind(LaneOpKind::Load, next.variant);
    else if (result.kind != LaneOpKind::Load)
      result = result.withKind(LaneOpKind::None);
  } else if (getPriority(result) == MemoryOrdering &&
             getPriority(next) == MemoryOrdering) {
    result = result.withKind(LaneOpKind::VolatileOrAtomicLoad, 1);
  } else if (getPriority(next) > getPriority(result)) {
    result = result.withKind(next.kind, next.variant);
  } else if (getPriority(result) == Lowest) {
    result = result.withKind(LaneOpKind::None);
  }
  // The other statement may have changed the mask that the instruction
  // returned.
  if (result.kind == LaneOpKind::Ballot || result.kind == LaneOpKind::Match)
    result.kind = LaneOpKind::Vote;
  result = result.withOperands({});
}

void gpusafe::appendStatementRule(std::optional<LaneRule> &merged,
                                  const LaneRule &next) {
  if (!merged) {
    merged = next;
    return;
  }
  LaneRule &result = *merged;
  mergeStatementKinds(result, next);
  result.uniformity = std::min(result.uniformity, next.uniformity);
  result.inputs = std::max(result.inputs, next.inputs);
  if (next.inputs == LaneRule::Members)
    result.inputs = LaneRule::All;
  if (!next.isCollective)
    return;
  auto getRequirement = [](const LaneRule &rule) {
    return std::pair(rule.scope, rule.participation != Participation::Active);
  };
  if (!result.isCollective || getRequirement(next) > getRequirement(result)) {
    result.scope = next.scope;
    result.participation = next.participation;
    result.members = next.members;
    result.predicate = next.predicate;
  }
  result.isCollective = true;
}

/// Parses `text` as the comment with which source code spells
/// `gpusafe.assume_uniform`.
static std::optional<LaneRule> parseUniformityAssumption(StringRef text) {
  text = text.trim();
  if (!text.consume_front("/* gpusafe.assume_uniform ") ||
      !text.consume_back("*/"))
    return std::nullopt;
  // The scope may be followed by the operand.
  std::optional<Scope> scope = symbolizeScope(llvm::getToken(text).first);
  return scope ? std::optional(uniformAt(getGuaranteedUniformity(*scope))
                                   .withKind(LaneOpKind::Assumption))
               : std::nullopt;
}

static LaneRule classifyGCN(StringRef text) {
  std::optional<LaneRule> result;
  for (StringRef line : llvm::split(text, '\n')) {
    for (StringRef statement : llvm::split(line.split("//").first, ';')) {
      statement = statement.trim();
      while (statement.starts_with("/*") && statement.contains("*/"))
        statement = statement.split("*/").second.ltrim();
      // A label, which may hold a "${:uid}".
      if (StringRef first = statement.take_until(llvm::isSpace);
          first.ends_with(":"))
        statement = statement.drop_front(first.size()).ltrim();
      if (!statement.empty())
        appendStatementRule(result, classifyGCNStatement(statement));
    }
  }
  return result.value_or(uniformAt(Uniformity::Uniform));
}

LaneRule gpusafe::classifyAssembly(StringRef text) {
  if (std::optional<LaneRule> assumption = parseUniformityAssumption(text))
    return *assumption;
  std::optional<LaneRule> rule = classifyPTX(text);
  return rule ? *rule : classifyGCN(text);
}
