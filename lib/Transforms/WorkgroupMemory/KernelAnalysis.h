//===- KernelAnalysis.h - The barriers and accesses of a kernel -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Answers what the workgroup-memory passes ask about one kernel, whatever its
// block size: which memory an op accesses, which buffer that is in, and whether
// all threads of a block reach the op together.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_KERNELANALYSIS_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_KERNELANALYSIS_H

#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Transforms/KernelPass.h"
#include "OpKinds.h"

#include "mlir/IR/Dominance.h"

namespace mlir::gpusafe::workgroup {

/// An allocation in workgroup memory, or a typed view of one.
struct Buffer {
  /// Returns whether the distinct buffer `other` may share a byte with this.
  bool mayOverlap(const Buffer &other) const;

  /// The address of the first byte: a pointer, or a memref with the identity
  /// layout.
  Value base;
  /// Nothing if the launch determines the size.
  std::optional<uint64_t> byteCount;
  /// Identifies the allocation. It is null for dynamic workgroup memory.
  const void *allocation = nullptr;
  uint64_t offsetInAllocation = 0;
};

struct MemoryAccess {
  Operation *op;
  /// Its base is null if the op may access any memory.
  MemoryLocation location = {};
  bool reads = true, writes = true;
  /// Whether threads may communicate through the access without a barrier.
  bool synchronizes = true;
};

/// The results are valid until the kernel changes.
class KernelAnalysis {
public:
  explicit KernelAnalysis(KernelContext &context);

  /// Returns whether the threads of a block execute `block` all together or not
  /// at all.
  bool isReachedByAll(Block *block);
  /// Returns whether `value` is equal in all threads of a block.
  bool isUniform(Value value);
  /// Returns an op because of which some threads of a block may be absent from
  /// a barrier or wait at a different one, or null.
  Operation *findPartialSynchronization();

  /// Returns whether `op` is assembly, an intrinsic or a library call whose
  /// only effect is to compute a function of its operands.
  bool isPureInstruction(Operation *op);
  /// Returns the accesses of `op` itself to memory that other threads can
  /// access. A full barrier has none.
  SmallVector<MemoryAccess, 1> getAccesses(Operation *op);
  bool mayAccessWorkgroupMemory(const MemoryAccess &access);
  /// Returns the index of the buffer that starts at `base`, if there is one.
  std::optional<unsigned> findBuffer(Value base);
  /// Returns the buffer that the plain load or store `access` is within.
  std::optional<unsigned> findBufferOf(const MemoryAccess &access);
  const Buffer &getBuffer(unsigned index) const { return buffers[index]; }
  unsigned getBufferCount() const { return buffers.size(); }

  KernelContext &context;
  DeviceCallGraph callGraph;
  DeviceAliasAnalysis aliases{callGraph};
  const DataLayout layout;
  DominanceInfo dominance;
  PostDominanceInfo postDominance;

private:
  std::optional<Buffer> matchBuffer(Value base);
  bool mayExitOrWait(Operation *call, DenseSet<Operation *> &visitedCallees);
  bool doesWorkgroupAddressEscape();

  UniformityAnalysis uniformity{callGraph};
  DenseMap<Block *, bool> reachedByAll;
  std::optional<bool> hasEscapingAddress;
  std::deque<Buffer> buffers;
  /// Keyed by the name of a global, or else by the base.
  DenseMap<const void *, std::optional<unsigned>> bufferIndices;
};

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_KERNELANALYSIS_H
