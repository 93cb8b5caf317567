//===- Addresses.h - Casts and offsets ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_MODELS_ADDRESSES_H
#define GPUSAFE_MODELS_ADDRESSES_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

namespace mlir::gpusafe {

/// Returns whether `type` has a size. `DataLayout` aborts on a type without
/// one.
bool isSized(Type type);

/// Returns the byte offset and the type of member `index` of `type`, which is
/// an LLVM struct, an LLVM array or a vector.
std::pair<int64_t, Type> getMemberOffsetAndType(Type type, int64_t index,
                                                const DataLayout &layout);

/// Returns the number of bytes that `op` adds to its base, if all its indices
/// are constants of at most 32 bits.
std::optional<int64_t> getConstantOffset(LLVM::GEPOp op,
                                         const DataLayout &layout);

/// Returns the inserted value if `value` is an llvm.extractvalue of a known
/// llvm.insertvalue, as the fields of a lowered memref are. Else returns
/// `value`.
Value lookThroughAggregates(Value value);
/// Returns `value` without bitcasts, freezes and gpusafe.convergent wrappers.
Value stripBitcasts(Value value);
/// Returns `value` without the ops that `stripBitcasts` removes, and without
/// integer extensions and truncations.
Value stripCasts(Value value);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_ADDRESSES_H
