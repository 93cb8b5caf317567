//===- CopyGroups.h - Copies that complete in commit groups ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A copy moves its bytes when it is issued, and the race detector records its
// accesses for an agent. A wait acquires those of all but the most recent
// groups, so any access that no wait protects is a hazard:
//
//   cp.async [a], [x], 16;  cp.async.commit_group;
//   cp.async [b], [y], 16;  cp.async.commit_group;
//   cp.async.wait_group 1;  // this thread may now read a, but not b

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_COPYGROUPS_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_COPYGROUPS_H

#include "../Decode/Decoder.h"

namespace mlir::gpusafe::interpreter {

/// The copies of one thread or subgroup, whose groups complete in order.
class CopyQueue {
public:
  /// Adds a copy to the open group. `reads` is the part of its `accesses` for
  /// which a read-only wait suffices.
  void addCopy(const Clock &accesses, const Clock &reads = {});
  void commit() { groups.push_back(issued); }
  /// Lets `threads` acquire all but the last `maxPending` groups. Returns
  /// whether there were any.
  bool wait(Machine &machine, ThreadRange threads, uint64_t maxPending,
            bool isReadOnly = false);
  /// Returns the accesses of all the copies, whether committed or not.
  const Clock &getAllAccesses() const { return issued.accesses; }
  bool hasUnfinishedReads() const { return numReadCopies < issued.numCopies; }

private:
  /// The copies up to some point, which include those of all earlier groups.
  struct Prefix {
    Clock accesses, reads;
    uint64_t numCopies = 0;
  };
  Prefix issued;
  SmallVector<Prefix, 0> groups;
  uint64_t numReadCopies = 0;
};

/// A copy of a few bytes from global to workgroup memory by each thread.
struct ThreadCopy {
  Reg destination, source;
  uint64_t size;
  /// The number of bytes to read. The other bytes of the destination become 0.
  std::optional<Reg> sourceSize = {};
};
/// Emits a `cp.async`.
void emitThreadCopy(Decoder &decoder, const ThreadCopy &copy);

/// Copies `sourceSize` bytes for `agent`, and pads them with zeros to `size`.
/// Both addresses must have `alignment`.
void issueThreadCopy(Machine &machine, ThreadIndex thread, AsyncAgent agent,
                     const TaggedValue &destination, const TaggedValue &source,
                     uint64_t size, uint64_t sourceSize, uint32_t alignment);

enum class CopyGroupKind : uint8_t { Thread, Bulk };
void emitCommitGroup(Decoder &decoder, CopyGroupKind kind);
void emitWaitGroup(Decoder &decoder, CopyGroupKind kind, Reg maxPending,
                   bool isReadOnly = false);
/// Emits a commit of the thread's `cp.async` copies, and a wait for all groups.
void emitWaitAll(Decoder &decoder);
/// Emits an arrival at `mbarrier` that follows the thread's `cp.async` copies.
void emitCopyArrival(Decoder &decoder, Reg mbarrier,
                     bool incrementsPendingCount);

/// Adds the current instruction to the open bulk group of `thread`.
void addToBulkGroup(Machine &machine, ThreadIndex thread, const Clock &accesses,
                    const Clock &reads);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_COPYGROUPS_H
