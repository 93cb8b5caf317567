//===- AccessChains.h - Accesses by offset as accesses by index -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_SPIRV_ACCESSCHAINS_H
#define GPUSAFE_LIB_TARGET_SPIRV_ACCESSCHAINS_H

#include "Pointers.h"

namespace gpusafe_spirv {

/// A load, a store or an atomic.
struct VariableAccess {
  llvm::Instruction *instruction;
  /// An alloca, a global variable, or the handle of a buffer.
  llvm::Value *base;
  ByteOffset offset;
};

/// Returns whether every byte of `access` is in a member of `variableType` that
/// constant indices, and one variable index of the outermost array, select.
bool isTypedAccess(const VariableAccess &access, llvm::Type *variableType);

/// Returns the widest scalar type such that an array of it can serve all of
/// `accesses`, or null if their atomics allow none.
llvm::Type *selectFlatElementType(llvm::ArrayRef<VariableAccess> accesses);

/// Replaces `access` with accesses of whole members of `variableType`, the type
/// of its base. That is a type for which `isTypedAccess` holds, or if `isFlat`
/// an array of the flat element type or of vectors of it, which may be the only
/// member of a struct.
void rewriteAccess(const VariableAccess &access, llvm::Type *variableType,
                   bool isFlat);

} // namespace gpusafe_spirv

#endif // GPUSAFE_LIB_TARGET_SPIRV_ACCESSCHAINS_H
