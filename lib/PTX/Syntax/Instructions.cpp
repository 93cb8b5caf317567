//===- Instructions.cpp - The instruction set of PTX ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Lists the opcodes, and tells which operands an instruction writes. For
// example, `bar.red.popc.u32 count, 0, p` writes one and `bar.sync id` none.

#include "Parser.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

/// Maps each opcode to whether it writes its first operand, unless that is an
/// address.
static llvm::StringMap<bool> createOpcodeTable() {
  llvm::StringMap<bool> table;
  auto addOpcodes = [&](StringRef opcodes, bool writesFirstOperand) {
    for (StringRef opcode : llvm::split(opcodes, ' '))
      table[opcode] = writesFirstOperand;
  };
  addOpcodes(
      "abs activemask add addc alloca and atom bfe bfi bfind bmsk brev clmad "
      "clusterlaunchcontrol clz cnot copysign cos createpolicy cvt cvta div "
      "dp2a dp4a elect ex2 fma fns getctarank isspacep istypep ld ldmatrix ldu "
      "lg2 lop3 mad mad24 madc mapa match max mbarrier min mma mov movmatrix "
      "mul mul24 neg not or popc prmt rcp redux rem rsqrt sad selp set setp "
      "shf shfl shl shr sin slct spcompress spdecompress sqrt stacksave sub "
      "subc suld suq szext tanh testp tex tld4 txq vabsdiff vabsdiff2 "
      "vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin "
      "vmin2 vmin4 vote vset vset2 vset4 vshl vshr vsub vsub2 vsub4 wmma xor",
      /*writesFirstOperand=*/true);
  addOpcodes("applypriority bar barrier bra brkpt brx call cp discard exit "
             "fabric fence griddepcontrol membar multimem nanosleep pmevent "
             "prefetch prefetchu red ret setmaxnreg st stackrestore stmatrix "
             "sured sust tcgen05 tensormap trap wgmma",
             /*writesFirstOperand=*/false);
  return table;
}

static const llvm::StringMap<bool> &getOpcodeTable() {
  static const llvm::StringMap<bool> table = createOpcodeTable();
  return table;
}

bool ptx::isKnownOpcode(StringRef opcode) {
  return getOpcodeTable().contains(opcode);
}

bool Instruction::hasModifier(StringRef modifier) const {
  return llvm::is_contained(modifiers, modifier);
}

bool Instruction::readsDestination() const {
  return opcode == "wgmma" && hasModifier("mma_async");
}

bool Instruction::hasDestination() const {
  if (operands.empty() || operands.front().kind == Operand::Address)
    return false;
  if (opcode == "call")
    return operands.front().kind == Operand::List;
  if (opcode == "bar" || opcode == "barrier")
    return hasModifier("red");
  return getOpcodeTable().lookup(opcode) || readsDestination() ||
         mnemonic.starts_with("multimem.ld_reduce") ||
         mnemonic.starts_with("tcgen05.ld");
}

unsigned Instruction::getDestinationCount() const {
  if (!hasDestination())
    return 0;
  bool writesSecondOperand =
      opcode == "spcompress" || (opcode == "tcgen05" && hasModifier("red")) ||
      (opcode == "mbarrier" && operands.front().kind == Operand::Pair);
  return writesSecondOperand && operands.size() > 1 &&
                 operands[1].kind != Operand::Address
             ? 2
             : 1;
}

const FunctionDirective *
Function::findDirective(StringRef directiveName) const {
  for (const FunctionDirective &directive : directives)
    if (directive.name == directiveName)
      return &directive;
  return nullptr;
}

llvm::raw_ostream &ptx::operator<<(llvm::raw_ostream &stream,
                                   const Instruction &instruction) {
  if (instruction.guard)
    stream << '@' << *instruction.guard << ' ';
  stream << instruction.mnemonic << (instruction.operands.empty() ? "" : " ");
  llvm::ListSeparator separator;
  for (const Operand &operand : instruction.operands)
    stream << separator << operand;
  return stream << ';';
}
