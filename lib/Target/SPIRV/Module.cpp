//===- Module.cpp - A SPIR-V module as a list of MCInst -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The binary and the assembly are written from one list, with the back end's
// encoder and printer, so they always hold the same module.

#include "Module.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCFixup.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/Format.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace gpusafe_spirv;

std::string SPIRVInstruction::getString(unsigned index) const {
  std::string text;
  for (unsigned byteIndex = 0;; ++byteIndex) {
    char letter =
        char(getLiteral(index + byteIndex / 4) >> (byteIndex % 4 * 8));
    if (!letter)
      return text;
    text += letter;
  }
}

SPIRVModule::SPIRVModule(const TargetMachine &machine) : machine(machine) {
  const MCInstrInfo &info = *machine.getMCInstrInfo();
  for (unsigned opcode : seq(info.getNumOpcodes()))
    opcodes[info.getName(opcode)] = opcode;
}

SPIRVInstruction SPIRVModule::wrap(const MCInst &inst) const {
  const MCInstrInfo &info = *machine.getMCInstrInfo();
  return {info.getName(inst.getOpcode()), inst,
          info.get(inst.getOpcode()).getNumDefs() != 0};
}

void SPIRVModule::append(const MCInst &inst) {
  const SPIRVInstruction &added = instructions.emplace_back(wrap(inst));
  if (added.hasResult)
    definitions[added.getId(0)] = &added;
}

SPIRVInstruction SPIRVModule::create(StringRef name,
                                     ArrayRef<MCOperand> operands) const {
  MCInst inst;
  inst.setOpcode(opcodes.at(name));
  for (const MCOperand &operand : operands)
    inst.addOperand(operand);
  return wrap(inst);
}

/// Returns the position of `name` in the logical layout of a module.
static unsigned getSectionIndex(StringRef name) {
  return StringSwitch<unsigned>(name)
      .Case("OpCapability", 0)
      .Case("OpExtension", 1)
      .Cases({"OpExtInstImport", "OpMemoryModel", "OpEntryPoint"}, 2)
      .StartsWith("OpExecutionMode", 3)
      .StartsWith("OpSource", 4)
      .Cases({"OpString", "OpName", "OpMemberName", "OpModuleProcessed"}, 4)
      .StartsWith("OpDecorate", 5)
      .StartsWith("OpMemberDecorate", 5)
      .Default(6);
}

static bool isSameOperand(const MCOperand &left, const MCOperand &right) {
  if (left.isReg() || right.isReg())
    return left.isReg() && right.isReg() && left.getReg() == right.getReg();
  return left.getImm() == right.getImm();
}

void SPIRVModule::declare(StringRef name, ArrayRef<MCOperand> operands) {
  unsigned section = getSectionIndex(name);
  auto position = instructions.begin();
  for (; position != instructions.end() &&
         getSectionIndex(position->name) <= section;
       ++position)
    if (position->name == name &&
        equal(position->inst, operands, isSameOperand))
      return;
  instructions.insert(position, create(name, operands));
}

void SPIRVModule::declareExtension(StringRef extension) {
  std::string padded = extension.str();
  padded.resize(alignTo(padded.size() + 1, 4));
  SmallVector<MCOperand> words;
  for (size_t offset = 0; offset < padded.size(); offset += 4)
    words.push_back(createLiteral(support::endian::read32le(&padded[offset])));
  declare("OpExtension", words);
}

VersionTuple SPIRVModule::getVersion() const {
  Triple::SubArchType version = machine.getTargetTriple().getSubArch();
  // This is the back end's default.
  if (version == Triple::NoSubArch)
    return VersionTuple(1, 4);
  return VersionTuple(1, version - Triple::SPIRVSubArch_v10);
}

/// Returns the number that stands for `id` in the output.
static uint32_t getIdNumber(Id id) { return (id & ~(1u << 31)) + 1; }

std::string SPIRVModule::writeBinary() const {
  uint32_t bound = 1;
  for (const SPIRVInstruction &instruction : instructions)
    if (instruction.hasResult)
      bound = std::max(bound, getIdNumber(instruction.getId(0)) + 1);
  constexpr uint32_t magicNumber = 0x07230203, llvmGeneratorId = 43;
  SmallString<0> bytes;
  for (uint32_t word : {magicNumber, 1 << 16 | *getVersion().getMinor() << 8,
                        llvmGeneratorId << 16 | LLVM_VERSION_MAJOR, bound, 0u})
    support::endian::write(bytes, word, endianness::little);

  MCContext context(machine.getTargetTriple(), machine.getMCAsmInfo(),
                    machine.getMCRegisterInfo(), machine.getMCSubtargetInfo());
  std::unique_ptr<MCCodeEmitter> encoder(
      machine.getTarget().createMCCodeEmitter(*machine.getMCInstrInfo(),
                                              context));
  SmallVector<MCFixup> fixups;
  for (const SPIRVInstruction &instruction : instructions)
    encoder->encodeInstruction(instruction.inst, bytes, fixups,
                               *machine.getMCSubtargetInfo());
  return std::string(bytes);
}

/// Returns the literal from which the assembler makes the float `bits`.
// WORKAROUND(spirv-float-literals, unreported): The printer writes a half as
// its encoding, and a NaN or a double infinity as another value.
static std::string formatFloatLiteral(const APInt &bits) {
  unsigned width = bits.getBitWidth();
  const fltSemantics &semantics = width == 16   ? APFloat::IEEEhalf()
                                  : width == 32 ? APFloat::IEEEsingle()
                                                : APFloat::IEEEdouble();
  APFloat value(semantics, bits);
  std::string text;
  raw_string_ostream stream(text);
  if (value.isFinite()) {
    stream << format(value.isDenormal() ? "%a" : "%.17g",
                     value.convertToDouble());
    return text;
  }
  // The exponent is the first that is too large, and the fraction is the
  // payload.
  unsigned fractionWidth = APFloat::semanticsPrecision(semantics) - 1;
  unsigned digitCount = divideCeil(fractionWidth, 4);
  uint64_t fraction = bits.extractBitsAsZExtValue(fractionWidth, 0)
                      << (4 * digitCount - fractionWidth);
  stream << (value.isNegative() ? "-0x1." : "0x1.")
         << format_hex_no_prefix(fraction, digitCount) << "p+"
         << APFloat::semanticsMaxExponent(semantics) + 1;
  return text;
}

std::string SPIRVModule::writeAssembly() const {
  std::unique_ptr<MCInstPrinter> printer(
      machine.getTarget().createMCInstPrinter(
          machine.getTargetTriple(), 0, *machine.getMCAsmInfo(),
          *machine.getMCInstrInfo(), *machine.getMCRegisterInfo()));
  std::string text;
  raw_string_ostream stream(text);
  for (const SPIRVInstruction &instruction : instructions) {
    const SPIRVInstruction *type =
        instruction.name.starts_with("OpConstant") && instruction.hasResult &&
                instruction.getOperandCount() > 2 &&
                instruction.inst.getOperand(2).isImm()
            ? &getDefinition(instruction.getId(1))
            : nullptr;
    if (type && type->name == "OpTypeFloat") {
      uint64_t bits = instruction.getLiteral(2);
      if (instruction.getOperandCount() > 3)
        bits |= uint64_t(instruction.getLiteral(3)) << 32;
      stream << "\t%" << getIdNumber(instruction.getId(0)) << " = OpConstant %"
             << getIdNumber(instruction.getId(1)) << ' '
             << formatFloatLiteral(APInt(64, bits).trunc(type->getLiteral(1)));
    } else {
      printer->printInst(&instruction.inst, 0, "",
                         *machine.getMCSubtargetInfo(), stream);
    }
    stream << '\n';
  }
  return text;
}
