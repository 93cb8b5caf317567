//===- Deadlock.cpp - Detects and describes deadlocks ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// While no memory changes, a spin loop cannot end if the state of its threads
// repeats, or if the IR shows that its exits depend on no changing value. The
// second test covers loops with a counter or a back-off:
//
//   for (unsigned delay = 1; !load(flag); ++delay)
//     nanosleep(delay);

#include "GpuSafe/Models/Lanes.h"
#include "GridScheduler.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

uint64_t Scheduler::hashState() const {
  uint64_t hash = 0;
  auto append = [&](uint64_t value) {
    hash = (hash + value + 1) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  };
  for (const ThreadGroup &group :
       llvm::concat<const ThreadGroup>(waiting, sleeping, yielded)) {
    append(group.pc);
    append(llvm::hash_combine_range(group.threads));
    for (ReconvergenceEntry *entry = group.stackTop; entry;
         entry = entry->parent)
      append(entry->callSite.value_or(entry->pc));
  }
  ThreadList threads;
  for (unsigned thread = 0; thread < machine.blockSize; ++thread)
    if (spinningThreads[thread])
      threads.push_back(thread);
  for (uint32_t index = 0; index < program.numRegisters; ++index) {
    const TaggedValue *values = machine[{index, i64}];
    for (ThreadIndex thread : threads)
      append(values[thread].bits);
  }
  return hash;
}

namespace {
/// Decides whether the innermost loop around a poll, whose result is constant,
/// can end or have an effect. A value is invariant if it stops changing after
/// `maxCarriedValues` iterations in which the same threads take part.
class SpinLoopAnalysis {
public:
  /// The results of `collectives` depend only on their participants' operands.
  SpinLoopAnalysis(Operation *poll, const DenseSet<Operation *> &collectives)
      : poll(poll), collectives(collectives) {}
  /// Returns whether threads that complete several iterations stay in the loop.
  bool isEndless();
  bool contains(Operation *op) const {
    return op == whileLoop || blocks.contains(op->getBlock());
  }

private:
  static constexpr unsigned maxCarriedValues = 3;

  bool findCFGLoop();
  bool findStructuredLoop();
  void appendBranchConditions(Block *block, Block *dominator,
                              SmallVectorImpl<Value> &conditions) const;
  void appendControlConditions(Operation *op,
                               SmallVectorImpl<Value> &conditions) const;
  bool findDependences(Value value, SmallVectorImpl<Value> &inputs,
                       SmallVectorImpl<Value> &copied) const;
  bool isInvariant(Value value, size_t firstCopy);
  bool hasNoEffect(Operation &op) const;

  Operation *poll;
  const DenseSet<Operation *> &collectives;
  mutable DominanceInfo dominance;
  scf::WhileOp whileLoop;
  Block *header = nullptr;
  SmallVector<Block *> latches;
  SmallPtrSet<Block *, 8> blocks;
  /// The terminators that can leave the loop.
  SmallVector<Operation *> exits;
  /// The chain of dependences that `isInvariant` is visiting.
  SmallVector<Value> path;
  unsigned numRemainingVisits = 4096;
};
} // namespace

/// Finds the innermost natural loop that contains the poll.
bool SpinLoopAnalysis::findCFGLoop() {
  Block *start = poll->getBlock();
  if (start->getParent()->hasOneBlock())
    return false;
  for (DominanceInfoNode *node = dominance.getNode(start); node;
       node = node->getIDom()) {
    header = node->getBlock();
    latches.clear();
    for (Block *predecessor : header->getPredecessors())
      if (dominance.dominates(header, predecessor))
        latches.push_back(predecessor);
    blocks = {header};
    for (SmallVector<Block *> worklist = latches; !worklist.empty();)
      if (Block *block = worklist.pop_back_val(); blocks.insert(block).second)
        llvm::append_range(worklist, block->getPredecessors());
    if (latches.empty() || !blocks.contains(start))
      continue;
    for (Block *block : blocks)
      if (llvm::any_of(block->getSuccessors(),
                       [&](Block *next) { return !blocks.contains(next); }))
        exits.push_back(block->getTerminator());
    return true;
  }
  return false;
}

/// Finds the `scf.while` that contains the poll, directly or within `scf.if`s.
bool SpinLoopAnalysis::findStructuredLoop() {
  Operation *parent = poll->getParentOp();
  while (isa<scf::IfOp>(parent))
    parent = parent->getParentOp();
  whileLoop = dyn_cast<scf::WhileOp>(parent);
  if (!whileLoop)
    return false;
  header = whileLoop.getBeforeBody();
  parent->walk([&](Block *block) { blocks.insert(block); });
  exits.push_back(whileLoop.getConditionOp());
  return true;
}

/// Appends the conditions of the branches that select a path within the loop
/// from `dominator` to `block`.
void SpinLoopAnalysis::appendBranchConditions(
    Block *block, Block *dominator, SmallVectorImpl<Value> &conditions) const {
  SmallPtrSet<Block *, 8> visited;
  for (auto worklist = llvm::to_vector(block->getPredecessors());
       !worklist.empty();) {
    Block *current = worklist.pop_back_val();
    if (!blocks.contains(current) || !visited.insert(current).second)
      continue;
    if (llvm::count_if(current->getSuccessors(),
                       [&](Block *next) { return blocks.contains(next); }) > 1)
      conditions.push_back(current->getTerminator()->getOperand(0));
    if (current != dominator)
      llvm::append_range(worklist, current->getPredecessors());
  }
}

/// Appends the conditions that decide whether an iteration executes `op`.
void SpinLoopAnalysis::appendControlConditions(
    Operation *op, SmallVectorImpl<Value> &conditions) const {
  for (; isa<scf::IfOp>(op->getParentOp()) && contains(op->getParentOp());
       op = op->getParentOp())
    conditions.push_back(op->getParentOp()->getOperand(0));
  if (!llvm::all_of(latches, [&](Block *latch) {
        return dominance.dominates(op->getBlock(), latch);
      }))
    appendBranchConditions(op->getBlock(), header, conditions);
}

/// Finds the `inputs` from which `value` is computed, and the values of which
/// it may be a copy. Fails if `value` may depend on anything else.
bool SpinLoopAnalysis::findDependences(Value value,
                                       SmallVectorImpl<Value> &inputs,
                                       SmallVectorImpl<Value> &copied) const {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Block *block = argument.getOwner();
    unsigned index = argument.getArgNumber();
    if (scf::WhileOp loop = whileLoop) {
      copied.push_back(block == header
                           ? loop.getYieldOp().getOperand(index)
                           : loop.getConditionOp().getArgs()[index]);
      return block->getParentOp() == loop;
    }
    for (BlockOperand &edge : block->getUses()) {
      auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
      if (!branch)
        return false;
      if (contains(branch))
        copied.push_back(
            branch.getSuccessorOperands(edge.getOperandNumber())[index]);
    }
    if (copied.size() > 1)
      appendBranchConditions(
          block,
          block == header ? header
                          : dominance.getNode(block)->getIDom()->getBlock(),
          inputs);
    return !llvm::is_contained(copied, Value());
  }
  Operation *op = value.getDefiningOp();
  llvm::append_range(inputs, op->getOperands());
  if (auto ifOp = dyn_cast<scf::IfOp>(op); ifOp && whileLoop) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    copied.push_back(ifOp.thenYield().getOperand(index));
    copied.push_back(ifOp.elseYield().getOperand(index));
    return true;
  }
  if (op->getNumRegions())
    return false;
  if (collectives.contains(op)) {
    appendControlConditions(op, inputs);
    return true;
  }
  // A call or an op without operands may read a clock.
  return op == poll || op->hasTrait<OpTrait::ConstantLike>() ||
         isa<LLVM::AddressOfOp>(op) ||
         (isMemoryEffectFree(op) && op->getNumOperands() &&
          !isa<LLVM::InlineAsmOp, CallOpInterface>(op));
}

/// Each value of `path` from index `firstCopy` is a copy of the next one.
bool SpinLoopAnalysis::isInvariant(Value value, size_t firstCopy) {
  if (!blocks.contains(value.getParentBlock()))
    return true;
  auto countCarriedValues = [&](size_t first) -> unsigned {
    return llvm::count_if(ArrayRef(path).drop_front(first), [&](Value other) {
      return isa<BlockArgument>(other) && other.getParentBlock() == header;
    });
  };
  // A value may depend on itself only by being carried over unchanged.
  if (size_t index = llvm::find(path, value) - path.begin();
      index < path.size())
    return index >= firstCopy && countCarriedValues(index) == 1;
  constexpr unsigned maxDepth = 32;
  SmallVector<Value> inputs, copied;
  if (!numRemainingVisits || path.size() == maxDepth ||
      !findDependences(value, inputs, copied))
    return false;
  --numRemainingVisits;
  path.push_back(value);
  llvm::scope_exit popValue([&] { path.pop_back(); });
  return countCarriedValues(0) <= maxCarriedValues &&
         llvm::all_of(
             inputs,
             [&](Value input) { return isInvariant(input, path.size()); }) &&
         llvm::all_of(copied, [&](Value source) {
           return isInvariant(source, firstCopy);
         });
}

static bool mentionsTime(StringRef instruction) {
  return instruction.contains("clock") || instruction.contains("globaltimer");
}

bool SpinLoopAnalysis::hasNoEffect(Operation &op) const {
  // The blocks of a structured loop include those of its `scf.if`s.
  if (&op == poll || collectives.contains(&op) ||
      (whileLoop && isa<scf::IfOp>(op)) ||
      op.hasTrait<OpTrait::IsTerminator>() || isa<LLVM::FenceOp>(op) ||
      isMemoryEffectFree(&op))
    return true;
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
  StringRef name =
      assembly ? assembly.getAsmString().trim() : getInstructionName(&op);
  return name.count(';') <= 1 && (name.contains("sleep") || mentionsTime(name));
}

bool SpinLoopAnalysis::isEndless() {
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(poll);
      assembly && mentionsTime(assembly.getAsmString()))
    return false;
  if (!findStructuredLoop() && !findCFGLoop())
    return false;
  SmallVector<Value> values;
  for (Block *block : blocks) {
    for (Operation &op : *block) {
      if (!hasNoEffect(op) ||
          (op.getNumSuccessors() > 1 && !op.getNumOperands()))
        return false;
      if (&op != poll && !collectives.contains(&op))
        continue;
      llvm::append_range(values, op.getOperands());
      appendControlConditions(&op, values);
    }
  }
  for (Operation *exit : exits) {
    values.push_back(exit->getOperand(0));
    appendControlConditions(exit, values);
  }
  return llvm::all_of(values,
                      [&](Value value) { return isInvariant(value, 0); });
}

/// Returns the op of the instruction at `pc`, or the inline assembly from which
/// that op was imported.
static Operation *getSourceOp(const Program &program, uint32_t pc) {
  Operation *op = program.instructions[pc].op;
  if (!isImportedAssembly(program, op))
    return op;
  for (auto [start, candidate] : llvm::reverse(program.opStarts))
    if (start <= pc && !isImportedAssembly(program, candidate))
      return candidate;
  return op;
}

bool Scheduler::areSpinLoopsInvariant() const {
  // If threads leave a loop, its collectives may give other results.
  if (!llvm::all_equal(roundHashes))
    return false;
  DenseSet<Operation *> collectives;
  for (uint32_t pc : *executedInstructions) {
    const Instruction &instruction = program.instructions[pc];
    if (instruction.kind != Instruction::Collective)
      continue;
    // Arrivals at a named barrier accumulate, and its participants may vary.
    const ParticipantSpec &spec = program.participantSpecs[instruction.operand];
    if (spec.isArriveOnly ||
        (spec.reduction && spec.participation == Participation::Count))
      return false;
    collectives.insert(instruction.op);
  }
  std::deque<SpinLoopAnalysis> loops;
  auto appendIfEndless = [&](Operation *poll) {
    if (loops.emplace_back(poll, collectives).isEndless())
      return true;
    loops.pop_back();
    return false;
  };
  for (const ThreadGroup &group : yielded)
    if (!appendIfEndless(program.instructions[group.pc - 1].op) &&
        !appendIfEndless(getSourceOp(program, group.pc - 1)))
      return false;
  // In the recorded rounds, no thread may have left its loop and entered it
  // again.
  return llvm::all_of(*executedInstructions, [&](uint32_t pc) {
    return llvm::any_of(loops, [&](const SpinLoopAnalysis &loop) {
      return loop.contains(program.instructions[pc].op) ||
             loop.contains(getSourceOp(program, pc));
    });
  });
}

/// Returns a noun phrase for the missing participants of a collective.
static std::string describeParticipants(Machine &machine,
                                        const ParticipantSpec &participants,
                                        ThreadIndex thread) {
  if (participants.participation == Participation::Mask)
    return formatv("the other threads of the mask {0:x}",
                   machine[participants.members][thread].bits);
  return formatv("the other threads of the {0}",
                 stringifyScope(participants.scope));
}

SmallVector<BlockedThreads> Scheduler::getBlockedThreads() {
  SmallVector<BlockedThreads> result;
  auto append = [&](BlockedThreads::Kind kind, uint32_t pc, ThreadIndex thread,
                    std::string event) {
    Operation *op = program.instructions[pc].op;
    auto *existing = llvm::find_if(result, [&](const BlockedThreads &other) {
      return other.op == op && other.awaitedEvent == event;
    });
    if (existing == result.end())
      result.push_back({kind, op, {thread}, std::move(event)});
    else
      mergeThreads(existing->threads, thread);
  };
  auto appendGroup = [&](const ThreadGroup &group, uint32_t pc,
                         bool hasYielded) {
    machine.pc = pc;
    const WaitCondition *condition = getWaitCondition(pc);
    for (ThreadIndex thread : group.threads) {
      if (condition && !condition->isSatisfied(machine, thread))
        append(BlockedThreads::Event, pc, thread,
               condition->describe(machine, thread));
      else if (!condition && hasYielded)
        append(BlockedThreads::Spin, pc, thread,
               "a change of the memory that they poll");
      else if (barriers.isBlocked(thread))
        append(BlockedThreads::Event, pc, thread,
               barriers.describeWait(thread));
      else
        append(BlockedThreads::Reconvergence, pc, thread,
               "the other lanes of their subgroup");
    }
  };
  for (const ThreadGroup &group : sleeping)
    appendGroup(group, group.pc, /*hasYielded=*/false);
  for (const ThreadGroup &group : yielded)
    appendGroup(group, group.pc - 1, /*hasYielded=*/true);
  for (const ThreadGroup &group : waiting)
    for (ThreadIndex thread : group.threads)
      append(BlockedThreads::Collective, group.pc, thread,
             describeParticipants(machine, getParticipantSpec(group), thread));
  for (const ReconvergenceEntry &entry : entryPool)
    for (ThreadIndex thread : entry.arrived)
      append(BlockedThreads::Reconvergence, entry.pc, thread,
             "the other lanes of their subgroup, which execute in lockstep");
  llvm::sort(result, [](const BlockedThreads &a, const BlockedThreads &b) {
    return std::pair(a.kind, a.threads.front()) <
           std::pair(b.kind, b.threads.front());
  });
  return result;
}

void GridScheduler::reportDeadlock() {
  constexpr size_t maxNotes = 12;
  Report *report = nullptr;
  uint64_t numOmittedBlocks = 0;
  bool pollsMemory = false;
  auto describeThreads = [](ThreadRange threads, const Machine &machine) {
    return formatv("thread{0} {1} of block {2}", threads.size() == 1 ? "" : "s",
                   formatThreadList(threads), toString(machine.blockId))
        .str();
  };
  anyRunningBlock([&](ResidentBlock &block) {
    Machine &machine = *block.machine;
    pollsMemory |= block.scheduler->pollsMemory();
    if (report && report->notes.size() >= maxNotes) {
      ++numOmittedBlocks;
      return false;
    }
    SmallVector<BlockedThreads> groups = block.scheduler->getBlockedThreads();
    assert(!groups.empty() && "a stalled block must have a blocked thread");
    if (!report) {
      const BlockedThreads &cause = groups.front();
      report = &execution.reports.emplace_back(
          Report{ReportKind::Deadlock,
                 cause.op,
                 formatv("deadlock: threads wait at '{0}' for {1}",
                         getDisplayName(cause.op), cause.awaitedEvent),
                 machine.blockId,
                 llvm::to_vector_of<ThreadIndex>(cause.threads),
                 {},
                 1,
                 launch.geometry});
    }
    for (const BlockedThreads &group : ArrayRef(groups).take_front(maxNotes))
      report->notes.emplace_back(
          group.op->getLoc(),
          formatv("{0} {1} here for {2}",
                  describeThreads(group.threads, machine),
                  group.threads.size() == 1 ? "waits" : "wait",
                  group.awaitedEvent));
    if (ThreadRange exited = block.scheduler->getExitedThreads();
        !exited.empty())
      report->notes.emplace_back(
          program.kernel->getLoc(),
          describeThreads(exited, machine) +
              (exited.size() == 1 ? " has exited" : " have exited"));
    return false;
  });
  if (numOmittedBlocks)
    report->notes.emplace_back(
        program.kernel->getLoc(),
        formatv("further blocks that wait: {0}", numOmittedBlocks));
  if (nextBlockId && pollsMemory)
    report->notes.emplace_back(
        program.kernel->getLoc(),
        formatv("block {0} and those after it have not started, because at "
                "most {1} blocks of this kernel can be resident",
                toString(*nextBlockId),
                resident.size() * resident.front()->blocks.size()));
}
