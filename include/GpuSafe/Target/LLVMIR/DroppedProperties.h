//===- DroppedProperties.h - What the LLVM dialect lacks ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The properties of LLVM IR that MLIR's LLVM dialect cannot represent. They are
// recorded before the import and restored after the export. Output that stays
// in MLIR cannot have them, which is an error unless they are only hints.

#ifndef GPUSAFE_TARGET_LLVMIR_DROPPEDPROPERTIES_H
#define GPUSAFE_TARGET_LLVMIR_DROPPEDPROPERTIES_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"

namespace mlir::gpusafe {

/// Returns whether the LLVM dialect has the calling convention `id`.
bool isRepresentableConvention(llvm::CallingConv::ID id);

/// The properties of one instruction. They live in its LLVM context.
class InstructionProperties {
public:
  explicit InstructionProperties(const llvm::Instruction &source);
  unsigned getOpcode() const { return opcode; }
  /// Does nothing if `exported` is another kind of instruction.
  void restore(llvm::Instruction &exported) const;

private:
  void restoreCall(llvm::CallBase &call) const;

  unsigned opcode;
  SmallVector<std::pair<unsigned, llvm::MDNode *>, 0> metadata;
  /// For an alloca.
  llvm::Align alignment;
  bool isSwiftError = false;
  /// For a call.
  bool isUnwindingAssembly = false;
  llvm::CallingConv::ID convention = llvm::CallingConv::C;
  unsigned argumentCount = 0;
  llvm::FunctionType *type = nullptr;
  llvm::AttributeList attributes;
};

/// The properties of a module and of its global values, which go by their
/// names. They live in the module's LLVM context.
class ModuleProperties {
public:
  /// Adds metadata to the functions of `source` that the import ignores.
  explicit ModuleProperties(llvm::Module &source);
  llvm::LLVMContext &getContext() const { return placeholders.getContext(); }
  /// Reports at `loc` a property that refers to a symbol that `exported` lacks.
  LogicalResult restore(llvm::Module &exported, Location loc) const;
  /// Adds to `module` the properties that another dialect can represent.
  void restoreAsAttributes(ModuleOp module) const;

private:
  struct Signature {
    llvm::AttributeList attributes;
    size_t parameterCount;
    llvm::CallingConv::ID convention;
  };

  /// Holds the named metadata, and a variable for each global value.
  llvm::Module placeholders;
  llvm::StringMap<Signature> signatures;
};

/// Describes the first property of `source` that affects its behavior or its
/// ABI, and that MLIR text cannot hold. Returns an empty string if it has none.
std::string findUnrepresentableProperty(const llvm::Module &source);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_LLVMIR_DROPPEDPROPERTIES_H
