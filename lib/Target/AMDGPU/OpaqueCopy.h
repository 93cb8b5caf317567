//===- OpaqueCopy.h - Hides a value from LLVM's combines ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An opaque copy is a call of `llvm.amdgcn.softwqm`. Outside a pixel shader it
// returns its operand. No combine or analysis looks through it, and it becomes
// a COPY only after the machine peepholes. The register allocator removes that
// if the operand has no later use.
//
// A freeze does not last through instruction selection, `llvm.arithmetic.fence`
// cannot be selected on uniform values, and inline assembly is divergent.

#ifndef GPUSAFE_LIB_TARGET_AMDGPU_OPAQUECOPY_H
#define GPUSAFE_LIB_TARGET_AMDGPU_OPAQUECOPY_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

namespace mlir::gpusafe::amdgpu {

// MLIR's matchers of these names would hide LLVM's in this namespace.
// NOLINTBEGIN(misc-unused-using-decls)
using llvm::PatternMatch::m_Constant;
using llvm::PatternMatch::m_One;
using llvm::PatternMatch::m_Zero;
// NOLINTEND(misc-unused-using-decls)

/// Returns an opaque copy of `value`: an integer, a float or a fixed vector.
llvm::Value *createOpaqueCopy(llvm::IRBuilderBase &builder, llvm::Value *value);

/// Makes all users of `instruction` use an opaque copy of it.
void hideResult(llvm::Instruction &instruction);

/// Replaces `operand`, whose user is no phi, with an opaque copy of it.
void hideOperand(llvm::Use &operand);

/// Whether `value` may reach a user that satisfies `isMatch`, through users
/// that satisfy `isTransparent`. The search is bounded, and true at its bound.
bool mayReachUser(llvm::Value &value,
                  llvm::function_ref<bool(llvm::User *)> isTransparent,
                  llvm::function_ref<bool(llvm::User *)> isMatch);

/// Whether `value` only moves or reinterprets lanes, so that instruction
/// selection may see through it.
bool isLaneMove(const llvm::Value *value);

} // namespace mlir::gpusafe::amdgpu

#endif // GPUSAFE_LIB_TARGET_AMDGPU_OPAQUECOPY_H
