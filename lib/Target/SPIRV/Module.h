//===- Module.h - A SPIR-V module as a list of MCInst ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_SPIRV_MODULE_H
#define GPUSAFE_LIB_TARGET_SPIRV_MODULE_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCInst.h"
#include "llvm/Support/VersionTuple.h"

#include <list>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace gpusafe_spirv {

/// The register that stands for a result id.
using Id = unsigned;

/// The operands are in the order of the assembly: the result, its type, and the
/// others. An id is a register, and every other word an immediate.
struct SPIRVInstruction {
  Id getId(unsigned index) const {
    return inst.getOperand(index).getReg().id();
  }
  uint32_t getLiteral(unsigned index) const {
    return inst.getOperand(index).getImm();
  }
  std::string getString(unsigned index) const;
  unsigned getOperandCount() const { return inst.getNumOperands(); }

  /// The back end's name of the opcode. It has `OpConstantI` and `OpConstantF`
  /// for `OpConstant`, and suffixes on the arithmetic opcodes.
  llvm::StringRef name;
  llvm::MCInst inst;
  bool hasResult;
};

class SPIRVModule {
public:
  explicit SPIRVModule(const llvm::TargetMachine &machine);

  void append(const llvm::MCInst &inst);
  SPIRVInstruction create(llvm::StringRef name,
                          llvm::ArrayRef<llvm::MCOperand> operands) const;
  /// Inserts a capability, an extension, an execution mode or a decoration at
  /// the end of its section, unless the module has it.
  void declare(llvm::StringRef name, llvm::ArrayRef<llvm::MCOperand> operands);
  void declareExtension(llvm::StringRef extension);

  /// Returns the instruction that has the result `id`.
  const SPIRVInstruction &getDefinition(Id id) const {
    return *definitions.at(id);
  }
  llvm::VersionTuple getVersion() const;

  std::string writeBinary() const;
  std::string writeAssembly() const;

  std::list<SPIRVInstruction> instructions;

private:
  SPIRVInstruction wrap(const llvm::MCInst &inst) const;

  const llvm::TargetMachine &machine;
  llvm::StringMap<unsigned> opcodes;
  llvm::DenseMap<Id, const SPIRVInstruction *> definitions;
};

inline llvm::MCOperand createId(Id id) {
  return llvm::MCOperand::createReg(id);
}
template <typename Number>
llvm::MCOperand createLiteral(Number number) {
  return llvm::MCOperand::createImm(static_cast<uint32_t>(number));
}

/// What the back end cannot declare for Vulkan.
struct ExecutionModes {
  static ExecutionModes extractFrom(llvm::Module &llvmModule);

  /// Each is the bitwise or of the float widths that need the mode.
  unsigned signedZeroInfNanPreserve = 0, roundToNearestEven = 0,
           denormPreserve = 0;
  bool maximallyReconverges = false;
};

/// Makes the back end's output valid for Vulkan.
void postProcess(SPIRVModule &module, const ExecutionModes &modes);

/// Replaces the capabilities that follow from the types and the descriptor
/// arrays of `module` with those that it needs.
void updateCapabilities(SPIRVModule &module);

} // namespace gpusafe_spirv

#endif // GPUSAFE_LIB_TARGET_SPIRV_MODULE_H
