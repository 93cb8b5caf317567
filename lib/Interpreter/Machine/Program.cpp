//===- Program.cpp - Prints and checks a decoded kernel -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The printer shows each instruction with its program counter and its op:
//
//   function vote(r0:i64)
//     0: r1:i64 = compute ; gpu.lane_id
//     1: r2:i1 = ult r1:i64, r0:i64 ; arith.cmpi
//     2: branch r2:i1, default -> 3, 0 -> 6, reconverge at 7 ; scf.if

#include "Program.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

raw_ostream &interpreter::operator<<(raw_ostream &stream, Reg reg) {
  const char *prefix = reg.type.kind == ScalarType::Integer ? "i"
                       : reg.type.kind == ScalarType::Float ? "f"
                                                            : "ptr";
  return stream << 'r' << reg.index << ':' << prefix << unsigned(reg.type.bits);
}

raw_ostream &interpreter::operator<<(raw_ostream &stream,
                                     const Program &program) {
  program.print(stream);
  return stream;
}

static StringRef getFunctionName(const Function &function) {
  auto symbol = dyn_cast<SymbolOpInterface>(function.op);
  return symbol ? symbol.getName() : function.op->getName().getStringRef();
}

static void printResults(raw_ostream &stream, ArrayRef<Reg> results) {
  if (!results.empty())
    stream << llvm::interleaved(results) << " = ";
}

static void printBranch(raw_ostream &stream, const Program &program,
                        const Branch &branch) {
  stream << "branch " << branch.condition << ", default -> "
         << program.labels[branch.targets.front()];
  for (auto [value, target] : branch.cases)
    stream << ", " << value << " -> " << program.labels[branch.targets[target]];

  const ReconvergencePoint &point =
      program.reconvergencePoints[branch.reconvergenceIndex];
  stream << ", reconverge at " << program.labels[point.label];
  for (auto [begin, end] : point.unspecifiedRanges)
    stream << ", unspecified in [" << program.labels[begin] << ", "
           << program.labels[end] << ")";
  for (ReconvergencePoint::EarlyJoin join : point.earlyJoins)
    stream << (join.hasMarker ? ", marked join at " : ", early join at ")
           << program.labels[join.label];
}

static void printCollective(raw_ostream &stream,
                            const ParticipantSpec &participants) {
  stream << "collective " << stringifyScope(participants.scope) << ' '
         << stringifyParticipation(participants.participation);
  if (participants.participation == Participation::Mask ||
      participants.participation == Participation::Count)
    stream << ' ' << participants.members;
  if (participants.barrierId)
    stream << (participants.isArriveOnly ? ", arrive at " : ", wait at ")
           << *participants.barrierId;
}

static void printInstruction(raw_ostream &stream, const Program &program,
                             uint32_t pc) {
  const Instruction &instruction = program.instructions[pc];
  switch (instruction.kind) {
  case Instruction::Compute: {
    InstructionAnnotation annotation = program.annotations.lookup_or(
        pc, InstructionAnnotation{"compute", {}, {}});
    printResults(stream, annotation.results);
    stream << annotation.mnemonic;
    if (!annotation.operands.empty())
      stream << ' ' << llvm::interleaved(annotation.operands);
    break;
  }
  case Instruction::Jump:
    stream << "jump " << program.labels[instruction.operand];
    break;
  case Instruction::Branch:
    printBranch(stream, program, program.branches[instruction.operand]);
    break;
  case Instruction::Collective:
    printCollective(stream, program.participantSpecs[instruction.operand]);
    break;
  case Instruction::Wait:
    if (std::optional<Reg> result =
            program.waitConditions[instruction.operand].pollResult)
      stream << *result << " = poll";
    else
      stream << "wait";
    break;
  case Instruction::Call: {
    const Call &call = program.calls[instruction.operand];
    printResults(stream, call.results);
    stream << "call " << getFunctionName(program.functions[call.callee]) << '('
           << llvm::interleaved(call.arguments) << ')';
    break;
  }
  case Instruction::Return:
    stream << "return";
    break;
  case Instruction::Exit:
    stream << "exit";
    break;
  }
  stream << " ; " << getDisplayName(instruction.op);
}

void Program::print(raw_ostream &stream) const {
  stream << "program with " << instructions.size() << " instructions and "
         << numRegisters << " registers";
  for (const auto &[index, value] : constants) {
    stream << "\nconstant r" << index << " = ";
    if (value.taint)
      stream << "poison";
    else
      stream << llvm::format_hex(value.bits, 0);
  }
  for (const Function &function : functions) {
    stream << "\nfunction " << getFunctionName(function) << '('
           << llvm::interleaved(function.parameters) << ')';
    for (uint32_t pc = labels[function.entry]; pc < labels[function.end];
         ++pc) {
      stream << "\n  " << pc << ": ";
      printInstruction(stream, *this, pc);
    }
  }
}

void interpreter::assertWellFormed([[maybe_unused]] const Program &program) {
#ifndef NDEBUG
  for (const Function &function : program.functions) {
    uint32_t begin = program.labels[function.entry];
    uint32_t end = program.labels[function.end];
    assert(begin < end &&
           program.instructions[end - 1].kind == Instruction::Return &&
           "a function must end with a return");
    for (uint32_t pc = begin; pc < end; ++pc) {
      const Instruction &instruction = program.instructions[pc];
      assert((instruction.kind != Instruction::Jump ||
              (program.labels[instruction.operand] >= begin &&
               program.labels[instruction.operand] < end)) &&
             "a jump must stay in its function");
      if (instruction.kind != Instruction::Branch)
        continue;
      auto isForward = [&](Label label) {
        return program.labels[label] > pc && program.labels[label] < end;
      };
      const Branch &branch = program.branches[instruction.operand];
      assert(llvm::all_of(branch.targets, isForward) &&
             "a branch must go forward within its function");
      assert(branch.reconvergenceIndex >= 0 &&
             "a branch must have a reconvergence point");
      assert(
          isForward(
              program.reconvergencePoints[branch.reconvergenceIndex].label) &&
          "a reconvergence point must follow its branch");
    }
  }
#endif
}
