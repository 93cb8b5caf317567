//===- ControlFlow.cpp - Decodes control flow -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Structured ops, CFGs and calls all decode to labels, jumps and branches, and
// each branch names its reconvergence point. For example,
//
//   scf.if %c { A } else { B }
//
// becomes
//
//         branch %c -> then, else; reconverge at end
//   then: A; jump end
//   else: B; jump end
//   end:

#include "CFGLayout.h"
#include "Intrinsics.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

Label Decoder::createLabel() {
  program.labels.push_back(0);
  return program.labels.size() - 1;
}

/// Emits `branch` with the reconvergence point `end`.
static void emitBranch(Decoder &decoder, Branch branch, Label end) {
  Program &program = decoder.program;
  branch.reconvergenceIndex = program.reconvergencePoints.size();
  program.reconvergencePoints.push_back({end});
  decoder.emit(Instruction::Branch, program.branches.size());
  program.branches.push_back(std::move(branch));
}

/// Emits a branch to `end` for the threads in which `condition` is false.
static void emitExitUnless(Decoder &decoder, Reg condition, Label end) {
  Label next = decoder.createLabel();
  emitBranch(decoder, {condition, {next, end}, {{0, 1}}}, end);
  decoder.bindLabel(next);
}

Regs Decoder::emitSwitch(Reg selector, ArrayRef<int64_t> cases, TypeRange types,
                         function_ref<Regs(unsigned)> arm) {
  Regs results = createRegisters(types);
  Label end = createLabel();
  Branch branch = {selector, {createLabel()}, {}};
  for (int64_t value : cases) {
    branch.cases.emplace_back(value, branch.targets.size());
    branch.targets.push_back(createLabel());
  }
  emitBranch(*this, branch, end);
  for (auto [i, label] : llvm::enumerate(branch.targets)) {
    bindLabel(label);
    emitCopy(results, arm(i));
    emitJump(end);
  }
  bindLabel(end);
  return results;
}

Regs Decoder::emitIf(Reg condition, function_ref<Regs()> body,
                     ArrayRef<Reg> otherwise) {
  if (std::optional<uint64_t> constant = getConstantBits(condition))
    return *constant ? body() : Regs(otherwise);
  Regs results;
  for (Reg reg : otherwise)
    results.push_back(createRegister(reg.type));
  emitCopy(results, otherwise);
  Label end = createLabel();
  emitExitUnless(*this, condition, end);
  emitCopy(results, body());
  emitJump(end);
  bindLabel(end);
  return results;
}

Regs Decoder::emitFor(Reg first, Reg end, Reg step, ArrayRef<Reg> initial,
                      function_ref<Regs(Reg, ArrayRef<Reg>)> body,
                      bool isSigned) {
  Regs state, start(initial);
  start.push_back(first);
  for (Reg reg : start)
    state.push_back(createRegister(reg.type));
  emitCopy(state, start);
  Reg index = state.back();
  ArrayRef<Reg> carried = ArrayRef(state).drop_back();

  Label header = createLabel(), exit = createLabel();
  bindLabel(header);
  emitExitUnless(*this, emitPrimitive(isSigned ? "slt" : "ult", {index, end}),
                 exit);
  Regs next = body(index, carried);
  // A saturating increment cannot wrap around to a value below `end`.
  StringRef increment = getConstantBits(step) == 1 ? "add"
                        : isSigned                 ? "sadd.sat"
                                                   : "uadd.sat";
  next.push_back(emitPrimitive(increment, {index, step}));
  emitCopy(state, next);
  emitJump(header);
  bindLabel(exit);
  return Regs(carried);
}

void Decoder::decodeBody(Block &block) {
  if (!hasFailed)
    emitObservation(block.getArguments());
  for (Operation &next : block.without_terminator())
    decode(&next);
}

/// Returns the condition and the cases of the current terminator, without its
/// targets, if it is a conditional branch or a switch.
static std::optional<Branch> decodeBranchCondition(Decoder &decoder) {
  if (isa<cf::CondBranchOp, LLVM::CondBrOp>(decoder.op))
    return Branch{
        decoder.getScalarRegister(decoder.op->getOperand(0)), {}, {{0, 1}}};
  if (!isa<cf::SwitchOp, LLVM::SwitchOp>(decoder.op))
    return std::nullopt;
  Regs selector = decoder.getRegisters(decoder.op->getOperand(0));
  if (selector.size() != 1)
    return std::nullopt;
  Branch branch = {selector.front(), {}, {}};
  if (auto cases =
          decoder.op->getAttrOfType<DenseIntElementsAttr>("case_values"))
    for (const APInt &value : cases)
      branch.cases.emplace_back(value.getZExtValue(), branch.cases.size() + 1);
  return branch;
}

/// Decodes the current terminator and the copies to its successors' arguments.
/// Returns its index in `Program::branches` if it is conditional.
static std::optional<size_t> decodeSuccessorEdges(Decoder &decoder,
                                                  CFGLayout &layout) {
  Operation *op = decoder.op;
  auto edges = dyn_cast<BranchOpInterface>(op);
  std::optional<Branch> branch = decodeBranchCondition(decoder);
  if (!branch && !isa<cf::BranchOp, LLVM::BrOp>(op)) {
    decoder.reportUnsupported("'" + getDisplayName(op) + "'");
    return std::nullopt;
  }
  auto getOperands = [&](unsigned i) {
    return edges.getSuccessorOperands(i).getForwardedOperands();
  };
  auto emitEdge = [&](unsigned i) {
    Block *to = op->getSuccessor(i);
    decoder.emitCopy(decoder.getRegisters(to->getArguments()),
                     decoder.getRegisters(getOperands(i)));
    decoder.emitJump(layout.getTarget(op->getBlock(), to));
  };
  if (!branch) {
    emitEdge(0);
    return std::nullopt;
  }

  size_t branchIndex = decoder.program.branches.size();
  decoder.emit(Instruction::Branch, branchIndex);
  for (auto [i, to] : llvm::enumerate(op->getSuccessors())) {
    if (to->args_empty()) {
      branch->targets.push_back(layout.getTarget(op->getBlock(), to));
      continue;
    }
    branch->targets.push_back(decoder.createLabel());
    decoder.bindLabel(branch->targets.back());
    emitEdge(i);
  }
  decoder.program.branches.push_back(std::move(*branch));
  return branchIndex;
}

static bool isUnreachableOp(Operation *op) {
  return isa<LLVM::UnreachableOp, ub::UnreachableOp>(op);
}

static void decodeUnreachable(Decoder &decoder) {
  decoder.emit([](Machine &machine, ThreadRange threads) {
    machine.trap(threads, "threads reach 'unreachable'");
  });
}

static Regs decodeCFG(Decoder &decoder, Region &region) {
  Label end = decoder.createLabel();
  CFGLayout layout(region, decoder.program, end);
  for (Block &block : llvm::drop_begin(region))
    decoder.bindValues(block.getArguments(),
                       decoder.createRegisters(block.getArgumentTypes()));

  std::optional<Regs> results;
  SmallVector<std::pair<size_t, Block *>> branches;
  auto emitBlock = [&](Block *block) {
    unsigned collectives = decoder.numCollectives, effects = decoder.numEffects,
             markers = decoder.numMarkers;
    decoder.decodeBody(*block);
    llvm::SaveAndRestore current(decoder.op, block->getTerminator());
    if (decoder.hasFailed) {
      // The operands of the terminator may have no registers.
    } else if (isUnreachableOp(decoder.op)) {
      decodeUnreachable(decoder);
    } else if (block->hasNoSuccessors()) {
      if (!results)
        results = decoder.createRegisters(decoder.op->getOperandTypes());
      decoder.emitCopy(*results,
                       decoder.getRegisters(decoder.op->getOperands()));
      decoder.emitJump(end);
    } else if (std::optional<size_t> branchIndex =
                   decodeSuccessorEdges(decoder, layout)) {
      branches.emplace_back(*branchIndex, block);
    }
    bool hasCollective = decoder.numCollectives != collectives;
    return CFGLayout::BlockProperties{
        hasCollective, hasCollective || decoder.numEffects != effects,
        decoder.numMarkers != markers};
  };
  layout.emitBlocks({[&](Label label) { decoder.bindLabel(label); }, emitBlock,
                     [&](Block *entry, Label label) {
                       llvm::SaveAndRestore current(decoder.op,
                                                    &entry->front());
                       decoder.emitJump(label);
                     }});
  decoder.bindLabel(end);
  for (auto [branchIndex, block] : branches)
    decoder.program.branches[branchIndex].reconvergenceIndex =
        layout.getReconvergenceIndex(block);
  return results
             ? *results
             : decoder.createRegisters(region.getParentOp()->getResultTypes());
}

Regs Decoder::decode(Region &region, ArrayRef<Reg> arguments) {
  if (region.empty())
    return {};
  if (!arguments.empty())
    bindValues(region.getArguments(), arguments);
  if (!region.hasOneBlock())
    return decodeCFG(*this, region);
  decodeBody(region.front());
  llvm::SaveAndRestore current(op, &region.front().back());
  if (isUnreachableOp(op)) {
    decodeUnreachable(*this);
    return createRegisters(region.getParentOp()->getResultTypes());
  }
  return getRegisters(op->getOperands());
}

Regs Decoder::emitCall(Operation *callee, ArrayRef<Reg> arguments,
                       TypeRange types) {
  auto [entry, isNew] =
      functionIndices.try_emplace(callee, program.functions.size());
  if (isNew)
    program.functions.push_back({callee, createLabel(), createLabel()});
  ++numCollectives;
  Regs results = createRegisters(types);
  emit(Instruction::Call, program.calls.size());
  program.calls.push_back({entry->second, Regs(arguments), results});
  return results;
}

/// Decodes a call of `malloc` or `free` in a kernel. Each allocation is a new
/// global object, which its thread may share with others.
static bool decodeHeapCall(Decoder &decoder, StringRef name,
                           ValueRange operands) {
  if (operands.size() != 1 || decoder.getRegisters(operands).size() != 1 ||
      (name != "malloc" && name != "free") ||
      decoder.op->getNumResults() != (name == "malloc"))
    return false;
  ++decoder.numEffects;
  Reg operand = decoder.getScalarRegister(operands[0]);
  if (name == "free") {
    decoder.emit([operand](Machine &machine, ThreadRange threads) {
      for (ThreadIndex thread : threads)
        machine.memory.deallocate(thread, machine[operand][thread]);
    });
    return true;
  }
  return decoder.bindResults(decoder.emitPerThread(
      pointer, [operand](Machine &machine, ThreadIndex thread) {
        // This is the default size of CUDA's whole heap.
        constexpr uint64_t maxHeapBytes = 8 << 20;
        TaggedValue size = machine[operand][thread];
        if (!machine.checkUse(thread, size, "an allocation") ||
            size.bits > maxHeapBytes)
          return TaggedValue();
        return machine.memory.allocate("a heap allocation", MemorySpace::Global,
                                       size.bits);
      }));
}

bool interpreter::decodeCall(Decoder &decoder, FlatSymbolRefAttr name,
                             ValueRange operands) {
  auto callee = decoder.symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      decoder.op, name);
  if (!callee || callee.isExternal()) {
    if (decodeHeapCall(decoder, name.getValue(), operands))
      return true;
    StringRef intrinsicName = name.getValue();
    intrinsicName.consume_front("llvm.");
    return decodeIntrinsic(
        decoder, createIntrinsicCall(decoder, intrinsicName, operands));
  }
  if (operands.size() != callee.getNumArguments())
    return decoder.reportUnsupported("a call of the variadic function '" +
                                     name.getValue() + "'");
  Regs arguments;
  for (auto [i, operand] : llvm::enumerate(operands)) {
    arguments.append(decoder.getRegisters(operand));
    if (auto type = callee.getArgAttrOfType<TypeAttr>(i, "llvm.byval")) {
      Reg size =
          decoder.getIndexConstant(decoder.getLayout(type.getValue()).size);
      Reg copy = decoder.emitPrivateAllocation(size, /*isPoison=*/false);
      decoder.emitMemmove(copy, arguments.back(), size);
      arguments.back() = copy;
    }
  }
  return decoder.bindResults(
      decoder.emitCall(callee, arguments, decoder.op->getResultTypes()));
}

static bool decodeWhile(Decoder &decoder, scf::WhileOp op) {
  Regs state = decoder.createRegisters(op.getInits().getTypes());
  decoder.emitCopy(state, decoder.getRegisters(op.getInits()));
  Label header = decoder.createLabel(), exit = decoder.createLabel();
  decoder.bindLabel(header);
  Regs forwarded = decoder.decode(op.getBefore(), state);
  emitExitUnless(decoder, forwarded.front(), exit);
  forwarded.erase(forwarded.begin());
  decoder.emitCopy(state, decoder.decode(op.getAfter(), forwarded));
  decoder.emitJump(header);
  decoder.bindLabel(exit);
  return decoder.bindResults(forwarded);
}

Regs interpreter::decodeLoopBody(Decoder &decoder, Region &body, Reg index,
                                 ArrayRef<Reg> carried) {
  Regs arguments = {index};
  arguments.append(carried.begin(), carried.end());
  return decoder.decode(body, arguments);
}

bool interpreter::decodeControlFlow(Decoder &decoder) {
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](scf::IfOp op) {
        return decoder.bindResults(decoder.emitSwitch(
            decoder.getScalarRegister(op.getCondition()), 0,
            op.getResultTypes(),
            [&](unsigned i) { return decoder.decode(op->getRegion(i)); }));
      })
      .Case([&](scf::IndexSwitchOp op) {
        return decoder.bindResults(decoder.emitSwitch(
            decoder.getScalarRegister(op.getArg()), op.getCases(),
            op.getResultTypes(),
            [&](unsigned i) { return decoder.decode(op->getRegion(i)); }));
      })
      .Case([&](scf::ForOp op) {
        if (decoder.getRegisters(op.getStep()).size() > 1)
          return false;
        return decoder.bindResults(decoder.emitFor(
            decoder.getScalarRegister(op.getLowerBound()),
            decoder.getScalarRegister(op.getUpperBound()),
            decoder.getScalarRegister(op.getStep()),
            decoder.getRegisters(op.getInitArgs()),
            [&](Reg index, ArrayRef<Reg> carried) {
              return decodeLoopBody(decoder, op.getRegion(), index, carried);
            },
            !op.getUnsignedCmp()));
      })
      .Case([&](scf::WhileOp op) { return decodeWhile(decoder, op); })
      .Case([&](scf::ExecuteRegionOp op) {
        return decoder.bindResults(decoder.decode(op.getRegion()));
      })
      .Case([&](func::CallOp op) {
        return decodeCall(decoder, op.getCalleeAttr(), op.getOperands());
      })
      .Case([&](cf::AssertOp op) {
        decoder.emitAssert(decoder.getScalarRegister(op.getArg()),
                           "assertion failed: " + op.getMsg());
        return true;
      })
      .Default([&](Operation *) { return decodeParallelLoop(decoder); });
}

void Decoder::emitAssert(Reg condition, const Twine &message) {
  emit(
      [condition, text = message.str()](Machine &machine, ThreadRange threads) {
        ThreadList failing;
        for (ThreadIndex thread : threads)
          if (const TaggedValue &tagged = machine[condition][thread];
              machine.checkUse(thread, tagged, "an assertion") && !tagged.bits)
            failing.push_back(thread);
        if (!failing.empty())
          machine.trap(failing, text);
      });
}
