//===- NVPTXUtils.h - Helpers of the NVPTX passes -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_NVPTX_NVPTXUTILS_H
#define GPUSAFE_LIB_TARGET_NVPTX_NVPTXUTILS_H

#include "NVPTXPasses.h"

#include "llvm/IR/IRBuilder.h"

namespace mlir::gpusafe::nvptx {

/// Returns `value`, an integer or a vector of integers of up to 64 bits, after
/// a `mov` that instruction selection cannot see through and ptxas removes.
llvm::Value *createOpaqueCopy(llvm::IRBuilderBase &builder, llvm::Value *value);

/// Returns the results of `createLane` for each lane of `operands`, as a value
/// of `resultType`. A scalar operand is passed to every lane.
llvm::Value *createForEachLane(
    llvm::IRBuilderBase &builder, llvm::Type *resultType,
    llvm::ArrayRef<llvm::Value *> operands,
    llvm::function_ref<llvm::Value *(llvm::ArrayRef<llvm::Value *>)>
        createLane);

/// Returns the integer type, or vector of integers, with the bits of `type`.
llvm::Type *getBitsType(llvm::Type *type);

/// Reports `message` at an instruction that uses `variable`, if there is one.
void diagnoseVariable(llvm::GlobalVariable &variable,
                      const llvm::Twine &message,
                      llvm::DiagnosticSeverity severity = llvm::DS_Error);

/// Returns whether the back end gives the instructions of `function` `.ftz`.
bool flushesSubnormals(const llvm::Function &function);

/// Returns the objects that `pointer` may be based on. Unlike LLVM's function,
/// this also looks into aggregates, such as memref descriptors at -O0.
llvm::SmallVector<llvm::Value *> findBaseObjects(llvm::Value *pointer);

/// Returns the address space of every object that `pointer` may be based on, by
/// the back end's rules, or the generic space if that is unknown.
unsigned inferAddressSpace(llvm::Value *pointer);

/// Returns the uses of `pointer`, and of the pointers and aggregates that are
/// derived from it.
llvm::SmallVector<llvm::Use *> findDerivedUses(llvm::Value *pointer);

/// Returns whether `use` is the value that a store writes.
bool isStoredValue(const llvm::Use &use);

/// Returns whether `type` is or contains a type for which `predicate` holds.
/// The elements of a vector are not visited.
bool containsType(llvm::Type *type,
                  llvm::function_ref<bool(llvm::Type *)> predicate);

/// Returns whether `type` is an integer other than i1 with padding bits, or a
/// vector of integers with padding bits. Such a vector is packed in memory.
bool hasIrregularWidth(llvm::Type *type, const llvm::DataLayout &layout);

} // namespace mlir::gpusafe::nvptx

#endif // GPUSAFE_LIB_TARGET_NVPTX_NVPTXUTILS_H
