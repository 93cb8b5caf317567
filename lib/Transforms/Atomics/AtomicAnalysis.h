//===- AtomicAnalysis.h - When an atomic may be delayed -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// To *delay* a relaxed atomic whose result is unused is to execute it later,
// combined with others. No thread can tell, unless an op that may follow the
// atomic accesses its address or orders memory:
//
//   scf.for ... {
//     %v = memref.load %x[%i]               // follows, in the next iteration
//     memref.atomic_rmw addi %v, %sum[]
//   }
//
// This atomic may be delayed if %x and %sum are disjoint. Without a fence or a
// barrier, another thread's plain access to the address is a data race, and its
// atomic access is not ordered with this one.

#ifndef GPUSAFE_LIB_TRANSFORMS_ATOMICS_ATOMICANALYSIS_H
#define GPUSAFE_LIB_TRANSFORMS_ATOMICS_ATOMICANALYSIS_H

#include "../Collectives/KernelUniformity.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Atomics.h"
#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe::atomics {

/// Atomics with the same operation, on one address or on one table.
using AtomicGroup = SmallVector<AtomicReduction, 2>;

/// Returns whether `kernel` has an `AtomicReduction`. It is a cheap test.
bool hasAtomicReduction(Operation *kernel);

/// Returns whether the results of `op` may be data from memory.
bool readsMemory(Operation *op);

/// Returns the base and the indices of `atomic`.
SmallVector<Value> getAddressOperands(const AtomicReduction &atomic);

/// Returns whether `lhs` and `rhs` are one value, or the results of equal
/// arithmetic on equivalent operands.
bool areEquivalentValues(Value lhs, Value rhs, unsigned depth = 6);

/// Adds `atomic` to the group in `groups` with its operation and its address,
/// or else to a new group.
void addToAddressGroup(SmallVectorImpl<AtomicGroup> &groups,
                       const AtomicReduction &atomic);

/// Returns whether `value`, which an op in `scope` uses, is defined at the end
/// of `scope`. If that is the kernel, only the values of its entry block count.
bool isAvailableAfter(Value value, Operation *scope);

/// Whether a group may be delayed.
struct DelayLegality {
  /// Why it may not be, for a remark. It is empty if it may be.
  StringRef failure = {};
  /// What must hold for the launch.
  LaunchExpr condition = 1;
};

/// The results are valid until the kernel changes.
class AtomicAnalysis {
public:
  explicit AtomicAnalysis(KernelContext &context);

  /// Returns the atomics of the kernel, whether or not they are combinable.
  ArrayRef<AtomicReduction> getAtomics() const { return atomics; }
  KernelUniformity &getUniformity() { return uniformity; }
  MemoryLocation::Space getSpace(const AtomicReduction &atomic);
  bool isAddressUniform(const AtomicReduction &atomic, Uniformity level);
  LaneOpKind getLaneOpKind(Operation *op);
  /// Returns whether `op` is in a loop of any kind.
  bool isInLoop(Operation *op);
  /// Returns whether one thread may execute `later` after `earlier`.
  bool mayFollow(Operation *earlier, Operation *later);

  /// Returns whether `group` may be delayed to the end of `scope`, which is the
  /// kernel or an op around the group. The caller guarantees to keep the order
  /// between the group and each op for which `staysOrdered` holds.
  DelayLegality
  checkDelay(const AtomicGroup &group, Operation *scope,
             function_ref<bool(Operation *)> staysOrdered = nullptr);
  /// Returns whether `group` may be delayed if any op of the kernel follows it.
  DelayLegality checkDelayPastAllOps(const AtomicGroup &group);
  /// Returns why no code may be appended to the kernel, or an empty string.
  /// Threads that return early would wait in that code.
  StringRef getEpilogueFailure();
  /// Returns why the kernel may not get `byteCount` more bytes of workgroup
  /// memory, or an empty string.
  StringRef getWorkgroupMemoryFailure(uint64_t byteCount);
  /// Returns whether each thread and subgroup finishes without waiting for
  /// another subgroup, and the kernel has no workgroup memory.
  bool hasIndependentSubgroups();

  /// Returns whether `value` can be computed from the values that are available
  /// at the end of `scope`, by ops without effects.
  bool canRecomputeAfter(Value value, Operation *scope);
  /// Returns whether `predicate` holds for the definition of `value`, or for a
  /// transitive operand's. A block argument has none.
  bool dependsOn(Value value, function_ref<bool(Operation *)> predicate);

private:
  /// An op that accesses `address`. If that is null, it may access any memory,
  /// or order it.
  struct Access {
    Operation *op;
    Value address;
  };

  void recordOp(Operation *op);
  DelayLegality checkDelayPast(const AtomicGroup &group,
                               function_ref<bool(Operation *)> isCrossed);
  std::optional<LaunchExpr>
  getIndependenceCondition(const AtomicReduction &atomic, const Access &access);
  const BitVector &getReachableNodes(unsigned node);

  KernelContext &context;
  Operation *kernel;
  KernelUniformity uniformity;
  DeviceAliasAnalysis aliases;
  SmallVector<AtomicReduction> atomics;
  SmallVector<Access> accesses;
  SmallVector<std::pair<Operation *, LaneOpSummary>> collectives;
  /// The collectives that order a write before another thread's access.
  SmallVector<Operation *> barriers;
  /// The arguments and the ops that define workgroup memory.
  SmallVector<Value> workgroupBuffers;
  DenseMap<unsigned, BitVector> reachableNodes;
};

} // namespace mlir::gpusafe::atomics

#endif // GPUSAFE_LIB_TRANSFORMS_ATOMICS_ATOMICANALYSIS_H
