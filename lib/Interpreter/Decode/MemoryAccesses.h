//===- MemoryAccesses.h - Addresses, memrefs and variables ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_MEMORYACCESSES_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_MEMORYACCESSES_H

#include "Decoder.h"

namespace mlir::gpusafe::interpreter {

Regs getIndexRegisters(Decoder &decoder, ArrayRef<OpFoldResult> mixed);
/// Emits the address of `memref[indices]`. The first `numChecked` indices are
/// checked against their dimensions. Each access is also checked against the
/// bounds of its object.
Reg emitElementAddress(Decoder &decoder, Value memref, ArrayRef<Reg> indices,
                       unsigned numChecked = ~0U);
/// Returns the layout of `count` consecutive scalars of `type`, whose natural
/// alignment is that of one scalar.
TypeLayout getVectorLayout(ScalarType type, unsigned count);
/// Returns the `alignment` attribute of the current op, or 0 if it has none.
uint32_t getStatedAlignment(Decoder &decoder);
/// Emits a report for each thread in which `address` is not a multiple of
/// `alignment`.
void emitAlignmentCheck(Decoder &decoder, Reg address, uint32_t alignment);
/// Emits a compare-and-swap of a value of several scalars. Returns the previous
/// value.
Regs emitWideCompareAndSwap(Decoder &decoder, Reg address,
                            ArrayRef<Reg> expected, ArrayRef<Reg> desired,
                            AccessOptions options);
/// Adds the offset of the current op, a `getelementptr`, to each of `starts`.
Regs emitGEPOffsets(Decoder &decoder, ArrayRef<Reg> starts);
/// Emits a test of whether `address` points to an object in `space`.
Reg emitAddressSpaceTest(Decoder &decoder, Reg address, MemorySpace space);

/// Returns a memref of `type` at the address `base`. Its dynamic strides are
/// row-major.
Regs createMemRef(Decoder &decoder, MemRefType type, Reg base,
                  ArrayRef<Reg> dynamicSizes = {});
/// Allocates a variable called `name` for the statically shaped `type`, and
/// returns its memref.
Regs allocateMemRef(Decoder &decoder, MemRefType type, MemorySpace space,
                    const Twine &name);
/// Returns the address of `global`, a memref.global or an llvm.mlir.global.
Reg getGlobalAddress(Decoder &decoder, Operation *global);

/// Emits a load if `isLoad` is set, and otherwise a store of `value`, under
/// `condition`. Returns the loaded value, or `value` where nothing is loaded.
Reg emitPredicatedAccess(Decoder &decoder, Reg condition,
                         function_ref<Reg()> getAddress, Reg value,
                         bool isLoad);
/// Emits what the current LLVM op contributes to finding uninitialized
/// arguments of `noundef` parameters.
void emitUndefinedArgumentChecks(Decoder &decoder);
/// Decodes the current op if it is an LLVM load, store, atomic or fence.
bool decodeLLVMAccess(Decoder &decoder);
/// Returns the type of member `index` of an LLVM struct, array or vector.
Type getMemberType(Type type, uint64_t index);
/// Decodes the current op, a `getelementptr`.
bool decodeGEP(Decoder &decoder);
/// Decodes the current LLVM op, whose address operand is an AMD buffer pointer.
bool decodeFatPointerUse(Decoder &decoder);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_MEMORYACCESSES_H
