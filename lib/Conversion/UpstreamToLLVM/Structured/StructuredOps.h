//===- StructuredOps.h - Lowerings of memref and gpu ops ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The parts behind StructuredLowering.h. Unless it is stated otherwise, a
// function that takes a rewriter and an op replaces the op, and expects the
// insertion point to be before it.

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_STRUCTURED_OPS_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_STRUCTURED_OPS_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe::structured {

/// The benefit of a pattern that takes priority over all of upstream's.
constexpr unsigned overridingBenefit = 20;

// Views.cpp

/// Returns the memref that `memref` is a view of, through any number of views.
Value getViewRoot(Value memref);

/// Returns a view of `source` with the type `type`, with `sizes`. Unless
/// `type` declares them, its offset is 0 and its strides are row-major.
Value createRowMajorView(OpBuilder &builder, Location loc, MemRefType type,
                         Value source, ArrayRef<OpFoldResult> sizes);

void lowerSubView(RewriterBase &rewriter, memref::SubViewOp op);
void lowerExpandShape(RewriterBase &rewriter, memref::ExpandShapeOp op);
void lowerCollapseShape(RewriterBase &rewriter, memref::CollapseShapeOp op);
void lowerReshape(RewriterBase &rewriter, memref::ReshapeOp op);

// Copies.cpp

/// Leaves `op` as it is if it is a `memcpy`.
void lowerCopy(RewriterBase &rewriter, memref::CopyOp op);
void populateCopyConversions(LLVMTypeConverter &converter,
                             RewritePatternSet &patterns);

// Allocations.cpp

void lowerRealloc(RewriterBase &rewriter, memref::ReallocOp op);
/// Gives the memref.alloc or memref.alloca `op` storage in its memory space.
LogicalResult lowerAllocation(RewriterBase &rewriter, Operation *op,
                              const Target &target,
                              SymbolTableCollection &symbols);
/// Gives each attribution of `function` the identity layout and the memory
/// space of its storage, and its users a view with the original type.
LogicalResult normalizeAttributions(gpu::GPUFuncOp function,
                                    const Target &target);
/// Returns whether the buffer of `allocation` may be stored, returned, or
/// carried to another iteration of a loop around it.
bool mayBufferEscape(Operation *allocation);
/// Erases `op` if its memory space has no heap on `target`.
void lowerDeallocation(RewriterBase &rewriter, memref::DeallocOp op,
                       const Target &target);
// Storage.cpp

/// The alignment of `malloc`, which suits every scalar and 128-bit access.
constexpr uint64_t heapAlignment = 16;

/// Returns the alignment in bytes that an access to an element of `type` has.
uint64_t getElementAlignment(MemRefType type);
/// Returns whether `type` has a static size of at most 16 KiB.
bool isSmallBuffer(MemRefType type);
/// Returns whether `op` is in a cycle of the blocks of its region.
bool isInBlockCycle(Operation *op);
/// Raises the alignment of an allocation, a memref.global or the attributions
/// of a gpu.func to that of their accesses. With `hasByteViews`, a buffer of
/// bytes may be accessed as any type.
void alignStorage(Operation *op, bool hasByteViews);
/// Releases each memref.alloca in `module` at the end of its scope, and turns
/// memref.alloca_scope into scf.execute_region.
void lowerAllocationScopes(Operation *module, const Target &target);

// Globals.cpp

/// Corrects the linkage of `op`, and initializes it if in workgroup memory.
LogicalResult prepareGlobal(RewriterBase &rewriter, memref::GlobalOp op,
                            const Target &target,
                            SymbolTableCollection &symbols);
/// Adds an uninitialized, private memref.global to the module of `user`, and
/// returns its contents. Its name consists of that of the enclosing function
/// and `suffix`.
Value createGlobalBuffer(OpBuilder &builder, Operation *user, StringRef suffix,
                         MemRefType type, uint64_t alignment,
                         SymbolTableCollection &symbols);
LogicalResult lowerDynamicSharedMemory(RewriterBase &rewriter,
                                       gpu::DynamicSharedMemoryOp op,
                                       const Target &target,
                                       SymbolTableCollection &symbols);

// Descriptors.cpp

void populateDescriptorConversions(LLVMTypeConverter &converter,
                                   RewritePatternSet &patterns);

// Atomics.cpp

/// Turns `op` into a memref.generic_atomic_rmw if LLVM has no instruction for
/// its kind and type.
LogicalResult expandAtomicUpdate(RewriterBase &rewriter,
                                 memref::AtomicRMWOp op);
/// Reports `op` unless it has one index for each dimension, which its verifier
/// does not check.
LogicalResult checkAtomicIndices(memref::GenericAtomicRMWOp op);
void populateAtomicConversions(const Target &target,
                               LLVMTypeConverter &converter,
                               RewritePatternSet &patterns);

// GpuOps.cpp

/// Corrects or lowers `op` if it is a gpu op that returns an ID or a size.
void prepareIndexOp(RewriterBase &rewriter, Operation *op,
                    const Target &target);
/// Corrects or lowers `op`, which returns an ID or a size of clusters. On a
/// chip without them, each block is a cluster.
LogicalResult prepareClusterIndexOp(RewriterBase &rewriter, Operation *op,
                                    const Target &target);
void lowerRotate(RewriterBase &rewriter, gpu::RotateOp op);
/// Converts the arguments of `op` to the types that its format reads.
void promotePrintfArguments(RewriterBase &rewriter, gpu::PrintfOp op);

} // namespace mlir::gpusafe::structured

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_STRUCTURED_OPS_H
