//===- PTXLaneRules.cpp - Lane behavior of PTX instructions ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Classifies each instruction of inline PTX by its mnemonic, and refines the
// rule by its modifiers, operands and guard. For example,
//
//   "@$1 shfl.sync.bfly.b32 $0, $2, 16, 31, -1;"
//
// is a butterfly shuffle of operand 2 among all lanes, predicated on operand 1.

#include "GpuSafe/PTX/Syntax.h"
#include "LaneRule.h"

#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::rules;

static RuleTable createPTXRuleTable() {
  RuleTable table;
  table.add(
      "",
      "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div "
      "dp2a dp4a ex2 fma fns isspacep lg2 lop3 mad mad24 max min mov mul "
      "mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl "
      "shr sin slct sqrt sub szext tanh testp xor",
      pure);
  table.add("", "clmad istypep", pure);
  table.add("v",
            "absdiff absdiff2 absdiff4 add add2 add4 avrg2 avrg4 mad max max2 "
            "max4 min min2 min4 set set2 set4 shl shr sub sub2 sub4",
            pure);
  // The result depends on the block of the cluster that executes it.
  table.add("", "isspacep.shared",
            pure.withUniformity(Uniformity::Workgroup, LaneRule::All));
  // The carry flag may come from an earlier statement.
  table.add(
      "",
      "addc applypriority bra brkpt clusterlaunchcontrol cp "
      "createpolicy cvta discard fabric getctarank griddepcontrol "
      "madc mapa mbarrier multimem nanosleep pmevent prefetch "
      "prefetchu red st subc suld suq sured sust tcgen05.commit tcgen05.cp "
      "tcgen05.fence tcgen05.mma tcgen05.shift tensormap txq",
      perThread);
  // `createpolicy` and `cvta` read no memory, but they feed loads and are at
  // least as uniform as a load.
  table.add("", "createpolicy cvta ld ldu", load(0));
  table.add("", "tex tld4", load(1));
  table.add("", "atom", atomic);
  table.add("", "mbarrier.test_wait mbarrier.try_wait", acquire);
  table.add("", "fence membar", fence);
  table.add("", "trap", trap);
  table.add("", "exit", perThread.withKind(LaneOpKind::Exit));

  table.add("", "ldmatrix mma movmatrix stmatrix tcgen05 wmma", matrix);
  table.add("", "tensormap.cp_fenceproxy", allLanes);
  table.add("", "setmaxnreg", allThreads(Scope::Warpgroup));
  table.add("", "wgmma",
            allThreads(Scope::Warpgroup).withKind(LaneOpKind::Matrix));
  table.add("", "shfl vote", active);
  table.add("", "activemask", activeVote.withKind(LaneOpKind::Ballot));
  table.add("", "bar barrier", barrier(Scope::Workgroup));
  table.add("", "barrier.cluster", barrier(Scope::Cluster));
  // The mask of each is its last operand.
  table.add("", "bar.warp", masked({}).withKind(LaneOpKind::Barrier));
  table.add("", "elect", masked({}).withKind(LaneOpKind::PerThread));
  table.add("", "match", masked({}).withKind(LaneOpKind::Match));
  table.add("", "match.sync.all", maskedVote({}));
  table.add("", "match.all redux vote.sync", maskedVote({}));
  table.add("", "vote.sync.ballot",
            maskedVote({}).withKind(LaneOpKind::Ballot));
  table.add("", "shfl.sync",
            masked({}).withKind(LaneOpKind::Shuffle, Relative));
  table.add("", "shfl.sync.idx",
            masked({}).withKind(LaneOpKind::Shuffle, Index));
  table.add("", "shfl.sync.bfly",
            masked({}).withKind(LaneOpKind::Shuffle, Butterfly));
  return table;
}

static OperandRule getOperandRule(const ptx::Operand &operand) {
  OperandRule rule;
  if (operand.kind == ptx::Operand::Integer)
    rule.literal = uint32_t(operand.value);
  else if (operand.kind == ptx::Operand::AssemblyOperand &&
           operand.name.empty() && !operand.isInverted && !operand.isNegated)
    rule.index = operand.value;
  return rule;
}

static void refineAccess(LaneRule &rule, StringRef mnemonic) {
  bool acquires = mnemonic.contains(".acq");
  if (rule.kind == LaneOpKind::Atomic)
    rule.variant = acquires;
  else if (acquires || mnemonic.contains(".volatile") ||
           mnemonic.contains(".relaxed") || mnemonic.contains(".cv."))
    rule = perThread.withKind(LaneOpKind::VolatileOrAtomicLoad, acquires);
  else if (mnemonic.contains(".local") || mnemonic.contains(".param"))
    rule = perThread;
  else if (mnemonic.starts_with("ld"))
    rule.variant = mnemonic.contains(".nc") || mnemonic.contains(".const") ? 4
                   : mnemonic.contains(".global")                          ? 1
                                                                           : 0;
}

/// A barrier's operands are its number and perhaps a thread count. A reduction
/// has a result before them and a predicate after.
static void refineBarrier(LaneRule &rule, StringRef mnemonic,
                          ArrayRef<OperandRule> operands) {
  bool isReduction = mnemonic.contains(".red");
  if (rule.scope == Scope::Workgroup &&
      operands.size() == (isReduction ? 4 : 2))
    rule = countedBarrier(operands[isReduction ? 2 : 1]);
  else if (isReduction)
    rule.uniformity = Uniformity::Workgroup;
  if (mnemonic.starts_with("barrier") && !mnemonic.contains(".aligned"))
    rule.variant = Unaligned;
  if (operands.size() > isReduction)
    rule.value = operands[isReduction];
}

/// Returns the rule for `instruction`, without regard to its guard.
static LaneRule classifyOperation(const ptx::Instruction &instruction) {
  static const RuleTable table = createPTXRuleTable();
  StringRef mnemonic = instruction.mnemonic;
  // ptxas takes `.sync` before the mode or after it.
  std::string name = mnemonic.split("::").first.str();
  if (size_t sync = name.find(".sync");
      sync != std::string::npos &&
      (name.starts_with("shfl") || name.starts_with("vote")))
    name.erase(sync, strlen(".sync")).insert(strlen("shfl"), ".sync");
  const LaneRule *found = table.find(name);
  if (!found)
    return unknown;
  LaneRule rule = *found;
  auto operands = llvm::map_to_vector(instruction.operands, getOperandRule);

  if (rule.kind == LaneOpKind::Load || rule.kind == LaneOpKind::Atomic) {
    refineAccess(rule, mnemonic);
  } else if (rule.participation == Participation::Mask && !operands.empty()) {
    rule.members = operands.back();
    if (rule.kind == LaneOpKind::Shuffle && operands.size() == 5)
      rule = rule.withOperands(operands[1], operands[2], operands[3]);
    else if (operands.size() == 3)
      rule.value = operands[1];
  } else if (rule.kind == LaneOpKind::Barrier) {
    refineBarrier(rule, mnemonic, operands);
  }
  return rule;
}

/// The registers that one piece of assembly declares.
using RegisterNameSet = llvm::SmallDenseSet<StringRef, 8>;

/// Returns whether `operand` names a special register, a variable, or a
/// register that other assembly may have written. Each may hold any value.
static bool namesExternalRegister(const ptx::Operand &operand,
                                  const RegisterNameSet &declaredRegisters) {
  // `.reg .b32 t<2>` declares t0 and t1.
  if (operand.kind == ptx::Operand::Name ||
      operand.kind == ptx::Operand::ArrayElement)
    return !declaredRegisters.contains(operand.name) &&
           !declaredRegisters.contains(operand.name.rtrim("0123456789"));
  return llvm::any_of(operand.elements, [&](const ptx::Operand &element) {
    return namesExternalRegister(element, declaredRegisters);
  });
}

static bool usesExternalRegister(const ptx::Instruction &instruction,
                                 const RegisterNameSet &declaredRegisters) {
  auto isExternal = [&](const ptx::Operand &operand) {
    return namesExternalRegister(operand, declaredRegisters);
  };
  return llvm::any_of(instruction.operands, isExternal) ||
         (instruction.guard && isExternal(*instruction.guard));
}

/// `mov.u32 $0, %laneid` reads a register as the intrinsic of that name does.
static const LaneRule *
findSpecialRegister(const ptx::Instruction &instruction) {
  if (instruction.opcode != "mov" || instruction.guard ||
      instruction.operands.size() != 2)
    return nullptr;
  const ptx::Operand &source = instruction.operands[1];
  if (source.kind != ptx::Operand::Name || source.value ||
      !source.name.starts_with("%"))
    return nullptr;
  std::string name = ("nvvm.read.ptx.sreg." + source.name.drop_front()).str();
  if (!source.suffix.empty())
    name += ("." + source.suffix).str();
  llvm::replace(name, '_', '.');
  return getNamedRules().find(name);
}

static LaneRule classifyInstruction(const ptx::Instruction &instruction,
                                    const RegisterNameSet &declaredRegisters) {
  bool usesExternal = usesExternalRegister(instruction, declaredRegisters);
  if (const LaneRule *rule =
          usesExternal ? findSpecialRegister(instruction) : nullptr)
    return *rule;
  LaneRule rule = classifyOperation(instruction);
  if (usesExternal && rule.kind == LaneOpKind::Load)
    rule = perThread;
  if (usesExternal || instruction.guard)
    rule.uniformity = Uniformity::Divergent;
  if (!instruction.guard)
    return rule;

  rule.predicate = getOperandRule(*instruction.guard);
  if (rule.predicate.index < 0)
    rule.predicate = OperandRule::internalPredicate;
  if (rule.kind == LaneOpKind::Trap || rule.kind == LaneOpKind::Exit ||
      (rule.isCollective && rule.kind != LaneOpKind::Unknown &&
       namesExternalRegister(*instruction.guard, declaredRegisters)))
    rule.kind = LaneOpKind::None;
  return rule;
}

/// Returns whether `select` is a `selp` that turns the predicate that `vote`
/// writes into one of two constants.
static bool convertsVoteResult(const ptx::Instruction &select,
                               const ptx::Instruction &vote) {
  auto isLiteral = [](const ptx::Operand &operand) {
    return operand.kind == ptx::Operand::Integer ||
           operand.kind == ptx::Operand::Float ||
           operand.kind == ptx::Operand::Double;
  };
  ArrayRef<ptx::Operand> operands = select.operands;
  return select.opcode == "selp" && !select.guard && operands.size() == 4 &&
         isLiteral(operands[1]) && isLiteral(operands[2]) &&
         operands[3].kind == ptx::Operand::Name && vote.hasDestination() &&
         operands[3].name == vote.operands.front().name;
}

/// Matches a vote or a barrier's reduction, optionally between a `setp` that
/// computes its predicate and a `selp` that converts its result. The sequence
/// is as uniform as the instruction alone.
static std::optional<LaneRule>
classifyVote(ArrayRef<const ptx::Instruction *> instructions,
             const RegisterNameSet &declaredRegisters) {
  if (instructions.size() < 2)
    return std::nullopt;
  if (const ptx::Instruction &first = *instructions.front();
      first.opcode == "setp" && !first.guard && first.hasDestination() &&
      first.operands.front().kind == ptx::Operand::Name)
    instructions = instructions.drop_front();
  if (instructions.size() == 2 &&
      convertsVoteResult(*instructions[1], *instructions[0]))
    instructions = instructions.drop_back();
  if (instructions.size() != 1)
    return std::nullopt;
  LaneRule rule = classifyInstruction(*instructions[0], declaredRegisters);
  if (rule.kind == LaneOpKind::Ballot && rule.value.index < 0 &&
      rule.participation == Participation::Mask)
    rule.kind = LaneOpKind::Vote;
  return rule.kind == LaneOpKind::Vote || rule.kind == LaneOpKind::Barrier
             ? std::optional(rule)
             : std::nullopt;
}

std::optional<LaneRule> gpusafe::classifyPTX(StringRef text) {
  llvm::BumpPtrAllocator allocator;
  auto statements = ptx::parseInlineAssembly(text, allocator);
  if (!statements)
    return std::nullopt;
  RegisterNameSet declaredRegisters;
  SmallVector<const ptx::Instruction *> instructions;
  for (const ptx::Statement &statement : *statements) {
    if (const auto *instruction = std::get_if<ptx::Instruction>(&statement))
      instructions.push_back(instruction);
    else if (const auto *variable = std::get_if<ptx::Variable>(&statement);
             variable && variable->space == ptx::StateSpace::Register)
      declaredRegisters.insert(variable->name);
  }
  std::optional<LaneRule> result =
      classifyVote(instructions, declaredRegisters);
  if (result)
    return result;

  bool hasBranch = false, setsCarry = false;
  for (const ptx::Instruction *instruction : instructions) {
    hasBranch |= instruction->opcode == "bra";
    LaneRule rule = classifyInstruction(*instruction, declaredRegisters);
    // The carry flag then comes from this assembly, not from an earlier op.
    if (setsCarry && !instruction->guard &&
        llvm::is_contained({"addc", "madc", "subc"}, instruction->opcode) &&
        !usesExternalRegister(*instruction, declaredRegisters))
      rule = pure;
    setsCarry |= instruction->hasModifier("cc") &&
                 rule.uniformity == Uniformity::Uniform;
    appendStatementRule(result, rule);
  }
  if (hasBranch)
    result->predicate = OperandRule::internalPredicate;
  if (hasBranch &&
      (result->kind == LaneOpKind::Trap || result->kind == LaneOpKind::Exit))
    result->kind = LaneOpKind::None;
  return result.value_or(uniformAt(Uniformity::Uniform));
}
