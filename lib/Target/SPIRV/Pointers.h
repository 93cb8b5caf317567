//===- Pointers.h - A logical pointer as a base and an offset -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_SPIRV_POINTERS_H
#define GPUSAFE_LIB_TARGET_SPIRV_POINTERS_H

#include "GpuSafe/Analysis/Symbolic/LinearExpr.h"

#include "llvm/IR/IRBuilder.h"

namespace gpusafe_spirv {

/// An offset in bytes. Each variable is an i32.
struct ByteOffset : mlir::gpusafe::LinearExpr<llvm::Value *> {
  using LinearExpr::LinearExpr;
  ByteOffset(LinearExpr expr) : LinearExpr(std::move(expr)) {}

  /// Adds `value * scale`. A constant factor of `value` moves to the
  /// coefficient.
  void addIndex(llvm::IRBuilderBase &builder, llvm::Value *value,
                int64_t scale);

  ByteOffset operator+(int64_t byteCount) const {
    ByteOffset sum = *this;
    sum.constant += byteCount;
    return sum;
  }

  bool isZero() const { return !constant && terms.empty(); }
  /// Returns the greatest common divisor of the coefficients, or 0 if there is
  /// none.
  uint64_t getTermDivisor() const;
  /// Returns the greatest common divisor of the coefficients and the constant.
  uint64_t getDivisor() const;
  bool isMultipleOf(uint64_t size) const { return getDivisor() % size == 0; }

  /// Emits the offset divided by `size`, rounded down. `size` must divide every
  /// coefficient, or be a power of two.
  llvm::Value *emitQuotient(llvm::IRBuilderBase &builder, uint64_t size) const;
  /// Emits the remainder of that division.
  llvm::Value *emitRemainder(llvm::IRBuilderBase &builder, uint64_t size) const;
};

/// Returns the pointer operand of a load, a store or an atomic, or else null.
llvm::Use *getAccessedPointer(llvm::Instruction &instruction);

/// Returns `pointer` without its GEPs and address space casts.
llvm::Value *stripOffsets(llvm::Value *pointer);

/// Returns the offset of `pointer` from `stripOffsets(pointer)`. The values of
/// its terms are available at `user`.
ByteOffset computeOffset(llvm::Value *pointer, llvm::Instruction &user);

/// Returns whether `value` is a call that makes a handle from a binding.
bool isBinding(const llvm::Value *value);
/// The indices of the arguments of that call.
constexpr unsigned bindingSizeIndex = 2, bindingElementIndex = 3,
                   bindingNameIndex = 4;
/// The intrinsic and the two arguments that identify a binding.
using BindingKey = std::tuple<unsigned, llvm::Value *, llvm::Value *>;
BindingKey getBindingKey(const llvm::CallInst &binding);

/// Each returns whether `value` is a call of `llvm.spv.resource.getpointer` on
/// that kind of resource.
bool isTexelPointer(const llvm::Value *value);
bool isBufferPointer(const llvm::Value *value);

/// Returns the address space of pointers into a `spirv.VulkanBuffer`.
unsigned getBufferAddressSpace(llvm::TargetExtType *handleType);

/// These treat a scalar as a vector of one element.
llvm::Value *extractElement(llvm::IRBuilderBase &builder, llvm::Value *vector,
                            unsigned index);
llvm::Value *insertElement(llvm::IRBuilderBase &builder, llvm::Value *vector,
                           llvm::Value *element, unsigned index);

} // namespace gpusafe_spirv

#endif // GPUSAFE_LIB_TARGET_SPIRV_POINTERS_H
