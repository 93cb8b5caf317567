//===- Execution.h - The results of a launch ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_INTERPRETER_EXECUTION_H
#define GPUSAFE_INTERPRETER_EXECUTION_H

#include "GpuSafe/Interpreter/Array.h"

#include "mlir/IR/Operation.h"
#include "llvm/ADT/MapVector.h"

#include <array>
#include <optional>

namespace mlir::gpusafe::interpreter {

using Dim3 = std::array<uint32_t, 3>;
/// The linear index of a thread in its block: x + X * (y + Y * z). Thread `t`
/// is lane `t % subgroupSize` of subgroup `t / subgroupSize`.
using ThreadIndex = uint16_t;

struct Geometry {
  unsigned getBlockSize() const { return block[0] * block[1] * block[2]; }

  Dim3 grid = {1, 1, 1};
  /// The block size. The product of its dimensions is at most 1024.
  Dim3 block = {1, 1, 1};
  /// The number of lanes in a subgroup: a power of two from 4 to 64.
  unsigned subgroupSize = 32;
  /// The number of blocks in a cluster, which divides `grid` along each axis.
  Dim3 cluster = {1, 1, 1};
};

enum class ReportKind {
  /// Only some of the threads that a collective requires reached it.
  PartialCollective,
  /// A value read from an inactive lane reached a store, a branch or an
  /// address. The report is located at the read.
  InactiveLane,
  /// An `assume_uniform` is false, or an operand that must be uniform diverges.
  NotUniform,
  /// Poison reached a store, a branch or an address.
  Poison,
  OutOfBounds,
  Race,
  UnwrittenRead,
  /// Division by zero, `unreachable`, a trap, a failed assertion or similar.
  UndefinedBehavior,
  /// A block exceeded `Launch::stepLimit`, which terminates the launch.
  StepLimit,
  /// An address lacks the alignment that its access states or requires.
  Misaligned,
  /// Threads wait for an event that no thread can cause.
  Deadlock,
  /// An access conflicts with an asynchronous operation, because a wait or a
  /// proxy fence is missing.
  AsyncHazard,
};

/// Returns the user-facing name of `kind`, such as "partial-collective".
StringRef getName(ReportKind kind);

/// The first fault of one kind at one op. Execution continues after a fault.
struct Report {
  /// Emits an error at `op`, with notes for `threads` and for each of `notes`.
  void emit() const;

  ReportKind kind;
  Operation *op;
  std::string message;
  Dim3 block;
  /// The faulting threads in ascending order. For a partial collective, these
  /// are the threads that reached it.
  SmallVector<ThreadIndex> threads;
  /// Related locations, such as the other access of a race.
  SmallVector<std::pair<Location, std::string>, 1> notes;
  /// The number of occurrences in all blocks.
  uint64_t count = 1;
  /// The geometry of the launch in which the fault occurred.
  Geometry geometry = {};
  /// Whether the fault is in host code, which has no block or thread.
  bool isOnHost = false;
};

/// The event counts of one op, or of a whole run.
struct ProfileCounters {
  ProfileCounters &operator+=(const ProfileCounters &other);

  /// An op or a PTX instruction counts once for each subgroup that executes it.
  uint64_t instructions = 0;
  /// The accesses to global memory by a subgroup, and the 32-byte sectors that
  /// each one touches.
  uint64_t globalRequests = 0, globalSectors = 0;
  /// The additional passes that accesses to workgroup memory need.
  uint64_t bankConflicts = 0;
  uint64_t atomics = 0;
  uint64_t barriers = 0;
};
using Profile = llvm::MapVector<Operation *, ProfileCounters>;

/// One execution of a collective by the lanes of one subgroup. A workgroup
/// barrier produces one event for each subgroup.
struct CollectiveEvent {
  Operation *op;
  uint64_t lanes;
  /// The linear index of the block: x + X * (y + Y * z).
  uint64_t block;
  uint16_t subgroup;
  /// Whether the execution model allows no other set of participants.
  bool isSpecified;
  /// Whether a lowering may expand this collective into several.
  bool isComposite;
  /// Whether the expanded collectives may have other participants, as the steps
  /// of a `gpu.all_reduce` do.
  bool mayChangeParticipants;
};

/// The results of a launch. The IR must outlive any use of an `op` field.
struct Execution {
  Geometry geometry;
  /// The arguments after the launch.
  std::vector<Argument> arguments;
  std::vector<Report> reports;
  /// The collective events in execution order. This is empty unless
  /// `Launch::recordTrace` is set.
  std::vector<CollectiveEvent> trace;
  /// The output of the kernel's printf calls.
  std::string printedOutput;
  /// The number of executed instructions. An instruction counts once for all
  /// the threads that execute it together.
  uint64_t numSteps = 0;
  /// The counters of each executed op, if `Launch::recordProfile` is set.
  Profile profile;
  /// Whether `Launch::isCancelled` ended the run early.
  bool wasCancelled = false;
  /// Whether a result with unspecified rounding was computed, and the first
  /// approximate instruction that was executed. These two fields require
  /// `DecodeOptions::modelsRounding`.
  bool hasUnspecifiedRounding = false;
  Operation *approximateOp = nullptr;
};

struct Difference {
  enum Kind { Values, Participants } kind;
  /// Describes the difference, with a lane diagram for `Participants`.
  std::string message;
  /// For `Participants`, the collective in each version. Either may be null.
  Operation *before = nullptr, *after = nullptr;
};

class RoundingBounds;

/// Returns the first array element that differs between `before` and `after`.
/// All NaNs compare equal; zeros of opposite sign do not. Floats may differ by
/// `tolerance`, relative to the larger of 1 and their magnitudes, and any
/// element may differ by its bound in `bounds`.
std::optional<Difference> compareValues(const Execution &before,
                                        const Execution &after,
                                        double tolerance = 0,
                                        const RoundingBounds *bounds = nullptr);

/// Returns the first collective event of `after` that `before` does not allow.
/// Each thread must have the same sequence of participant sets, except that
/// `after` may remove a collective, may expand a composite one, and is
/// unconstrained where `before` is unspecified. A reordering of the same events
/// is also allowed. No `op` is dereferenced, so the IR may have been destroyed.
std::optional<Difference> compareParticipants(const Execution &before,
                                              const Execution &after);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_INTERPRETER_EXECUTION_H
