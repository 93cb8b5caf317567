//===- Collectives.h - Emits collectives ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The vendor-independent forms of barriers, shuffles, votes and reductions, to
// which the gpu dialect, NVVM, AMDGCN and OpenCL are decoded.

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_COLLECTIVES_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_COLLECTIVES_H

#include "Decoder.h"

namespace mlir::gpusafe::interpreter {

inline ParticipantSpec getMaskedParticipants(Reg mask) {
  return {Scope::Subgroup, Participation::Mask, mask};
}
constexpr ParticipantSpec wholeWorkgroup = {Scope::Workgroup,
                                            Participation::All};

/// Emits a collective. `action` runs once for all its participants.
void emitCollective(Decoder &decoder, const ParticipantSpec &participants,
                    Action action = {});

/// Emits a barrier, which also orders the accesses of its participants to
/// `spaces`. A named barrier orders all spaces.
void emitBarrier(Decoder &decoder, ParticipantSpec participants,
                 SpaceMask spaces = SpaceMask::All);

/// Emits an instruction that blocks each subgroup until `condition` holds in
/// all of its active threads.
void emitWait(Decoder &decoder, WaitCondition condition);
/// Emits a test of `condition`, and returns its i1 result. A thread's first
/// failure returns at once. If it then repeats the test, it blocks until
/// `condition` holds or no other thread can run.
Reg emitPoll(Decoder &decoder, WaitCondition condition);

/// The source of one lane's result in a lane exchange.
struct LaneSource {
  enum Kind { Lane, Fallback, Zero, Poison, Unspecified };
  Kind kind;
  uint64_t lane = 0;
};
using LaneSelector =
    std::function<LaneSource(Machine &, const ActiveSubgroup &, ThreadIndex)>;

/// Emits a shuffle of `values` in which `selector` chooses each lane's source.
/// Returns the shuffled values, followed by an i1 that is set if the source is
/// a lane. `controls` are the registers that `selector` reads. `fallback`
/// defaults to the lane's own values.
Regs emitLaneExchange(Decoder &decoder, const ParticipantSpec &participants,
                      ArrayRef<Reg> values, ArrayRef<Reg> controls,
                      LaneSelector selector, ArrayRef<Reg> fallback = {});
/// Emits a read of `values` from `lane`, which must be uniform, or from the
/// first active lane if `lane` is absent.
Regs emitReadLane(Decoder &decoder, const ParticipantSpec &participants,
                  ArrayRef<Reg> values, std::optional<Reg> lane = {});

struct Ballot {
  /// The mask of the lanes with the expected value, and that of all
  /// participants.
  Reg matchingLanes, participatingLanes;
};
/// Emits a collective in which each lane receives the mask of the lanes whose
/// `value` equals its own `expected`.
Ballot emitMatch(Decoder &decoder, const ParticipantSpec &participants,
                 Reg value, Reg expected);
inline Ballot emitBallot(Decoder &decoder, const ParticipantSpec &participants,
                         Reg predicate) {
  return emitMatch(decoder, participants, predicate,
                   decoder.getConstant(predicate.type, 1));
}

/// Emits a reduction of each of `values` over the participants. In a subgroup,
/// lanes form a cluster if their indices differ only in the bits of `cluster`.
Regs emitReduction(Decoder &decoder, const ParticipantSpec &participants,
                   StringRef primitive, ArrayRef<Reg> values,
                   uint64_t cluster = 63);

enum class SpecialRegister {
  ThreadId,
  BlockId,
  BlockSize,
  GridSize,
  GlobalId,
  GlobalSize,
  ClusterId,
  NumClusters,
  ClusterBlockId,
  ClusterSize,
  ClusterRank,
  ClusterBlockCount,
  LaneId,
  SubgroupId,
  SubgroupSize,
  NumSubgroups,
  /// A clock that advances with each executed instruction.
  Time,
};
/// Emits a read of `specialRegister`. `axis` applies to `ThreadId` through
/// `ClusterSize`.
Reg emitSpecialRegisterRead(Decoder &decoder, SpecialRegister specialRegister,
                            unsigned axis = 0, ScalarType type = i64);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_COLLECTIVES_H
