//===- Collectives.cpp - Emits collectives --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Collectives.h"
#include "Rounding.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

void interpreter::emitCollective(Decoder &decoder,
                                 const ParticipantSpec &participants,
                                 Action action) {
  ++decoder.numCollectives;
  decoder.emit(Instruction::Collective, decoder.program.participantSpecs.size(),
               std::move(action));
  ParticipantSpec &spec =
      decoder.program.participantSpecs.emplace_back(participants);
  // PTX's barriers and masks wait only for the threads that have not exited.
  spec.ignoresExitedThreads |=
      decoder.program.isPTX() && (spec.scope == Scope::Workgroup ||
                                  spec.participation == Participation::Mask);
}

void interpreter::emitWait(Decoder &decoder, WaitCondition condition) {
  ++decoder.numEffects;
  decoder.emit(Instruction::Wait, decoder.program.waitConditions.size());
  decoder.program.waitConditions.push_back(std::move(condition));
}

Reg interpreter::emitPoll(Decoder &decoder, WaitCondition condition) {
  Reg result = decoder.createRegister(i1);
  condition.pollResult = result;
  emitWait(decoder, std::move(condition));
  return result;
}

/// Returns the lanes of `subgroup` that participate together with `thread`.
static uint64_t getParticipantMask(Machine &machine,
                                   const ParticipantSpec &participants,
                                   const ActiveSubgroup &subgroup,
                                   ThreadIndex thread) {
  if (participants.participation != Participation::Mask)
    return subgroup.lanes;
  return (subgroup.lanes & machine[participants.members][thread].bits) |
         uint64_t(1) << machine.getLane(thread);
}

void interpreter::emitBarrier(Decoder &decoder, ParticipantSpec participants,
                              SpaceMask spaces) {
  participants.isBarrier = participants.scope != Scope::Subgroup;
  // The scheduler records the synchronization of a named barrier.
  if (participants.barrierId)
    return emitCollective(decoder, participants);
  emitCollective(
      decoder, participants, [=](Machine &machine, ThreadRange threads) {
        if (participants.scope != Scope::Subgroup)
          return machine.memory.synchronizeAll(spaces);
        for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
          for (uint64_t remainingLanes = subgroup.lanes; remainingLanes;) {
            uint64_t lanes = getParticipantMask(
                machine, participants, subgroup,
                subgroup.firstThread + llvm::countr_zero(remainingLanes));
            ThreadList group;
            for (ThreadIndex thread : subgroup.threads)
              if (lanes >> machine.getLane(thread) & 1)
                group.push_back(thread);
            machine.memory.synchronize(group, group, spaces);
            remainingLanes &= ~lanes;
          }
        }
      });
}

Regs interpreter::emitLaneExchange(Decoder &decoder,
                                   const ParticipantSpec &participants,
                                   ArrayRef<Reg> values, ArrayRef<Reg> controls,
                                   LaneSelector selector,
                                   ArrayRef<Reg> fallback) {
  Regs results;
  for (Reg value : values)
    results.push_back(decoder.createRegister(value.type));
  results.push_back(decoder.createRegister(i1));
  Taint poison = decoder.createTaint(), inactive = decoder.createTaint(false);
  auto action = [=, selector = std::move(selector), values = Regs(values),
                 controls = Regs(controls),
                 fallback = Regs(fallback.empty() ? values : fallback)](
                    Machine &machine, ThreadRange threads) {
    for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
      for (ThreadIndex t : subgroup.threads) {
        Taint taint = 0;
        for (Reg control : controls)
          taint = std::max(taint, machine[control][t].taint);
        LaneSource source = selector(machine, subgroup, t);
        machine[results.back()][t] = {source.kind == LaneSource::Lane, taint};
        if (source.kind == LaneSource::Lane &&
            !(source.lane < 64 &&
              getParticipantMask(machine, participants, subgroup, t) >>
                      source.lane &
                  1))
          source.kind = LaneSource::Unspecified;
        if (source.kind == LaneSource::Poison ||
            source.kind == LaneSource::Unspecified)
          taint = std::max(taint, source.kind == LaneSource::Poison ? poison
                                                                    : inactive);
        for (auto [i, value] : llvm::enumerate(values)) {
          TaggedValue tagged =
              source.kind == LaneSource::Lane
                  ? machine[value][subgroup.firstThread + source.lane]
              : source.kind == LaneSource::Zero ? TaggedValue()
                                                : machine[fallback[i]][t];
          tagged.taint = std::max(tagged.taint, taint);
          machine[results[i]][t] = tagged;
        }
      }
    }
  };
  emitCollective(decoder, participants, action);
  return results;
}

Regs interpreter::emitReadLane(Decoder &decoder,
                               const ParticipantSpec &participants,
                               ArrayRef<Reg> values, std::optional<Reg> lane) {
  auto selector = [lane](Machine &machine, const ActiveSubgroup &subgroup,
                         ThreadIndex t) {
    ThreadIndex first = subgroup.threads.front();
    if (!lane)
      return LaneSource{LaneSource::Lane, machine.getLane(first)};
    const TaggedValue *lanes = machine[*lane];
    if (lanes[t].bits != lanes[first].bits)
      machine.reportFault(ReportKind::NotUniform, t, [&] {
        return llvm::formatv("the lane operand of '{0}' is not uniform: thread "
                             "{1} has {2} and thread {3} has {4}",
                             machine.getCurrentOpName(), first,
                             lanes[first].bits, t, lanes[t].bits);
      });
    return LaneSource{LaneSource::Lane, lanes[first].bits};
  };
  Regs results = emitLaneExchange(decoder, participants, values,
                                  lane ? Regs{*lane} : Regs(), selector);
  results.pop_back();
  return results;
}

Ballot interpreter::emitMatch(Decoder &decoder,
                              const ParticipantSpec &participants, Reg value,
                              Reg expected) {
  Ballot result = {decoder.createRegister(i64), decoder.createRegister(i64)};
  emitCollective(
      decoder, participants, [=](Machine &machine, ThreadRange threads) {
        const TaggedValue *values = machine[value];
        for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
          std::pair<uint64_t, uint64_t> last = {0, 0};
          TaggedValue votes;
          for (ThreadIndex t : subgroup.threads) {
            std::pair query = {
                getParticipantMask(machine, participants, subgroup, t),
                machine[expected][t].bits};
            if (query != last) {
              last = query;
              votes = {};
              for (ThreadIndex other : subgroup.threads) {
                uint64_t bit = uint64_t(1) << machine.getLane(other);
                if (!(query.first & bit))
                  continue;
                votes.bits |= values[other].bits == query.second ? bit : 0;
                votes.taint = std::max(votes.taint, values[other].taint);
              }
            }
            machine[result.matchingLanes][t] = votes;
            machine[result.participatingLanes][t] = {query.first};
          }
        }
      });
  return result;
}

/// Reduces the `values` of `threads` with `primitive`. The order is that of a
/// butterfly (adjacent pairs first), or sequential if `inOrder` is set, as in
/// the lowerings' fallback for partial subgroups.
static TaggedValue reduceValues(const Primitive &primitive, ScalarType type,
                                const TaggedValue *values, ThreadRange threads,
                                bool inOrder) {
  assert(!threads.empty() && "a reduction must have a participant");
  SmallVector<TaggedValue, 64> partials;
  for (ThreadIndex thread : threads)
    partials.push_back(values[thread]);
  auto accumulate = [&](size_t to, size_t from) {
    partials[to] =
        primitive.evaluate({{}, type, type}, 0, partials[to], partials[from]);
  };
  for (size_t step = 1; step < partials.size();
       step = inOrder ? step + 1 : 2 * step)
    for (size_t i = 0; i + step < partials.size() && !(i && inOrder);
         i += 2 * step)
      accumulate(i, i + step);
  return partials.front();
}

Regs interpreter::emitReduction(Decoder &decoder,
                                const ParticipantSpec &participants,
                                StringRef name, ArrayRef<Reg> values,
                                uint64_t cluster) {
  const Primitive *primitive = findPrimitive(name);
  if (!primitive || primitive->arity != 2) {
    decoder.reportUnsupported("the reduction kind or the operand type of '" +
                              getDisplayName(decoder.op) + "'");
    return Regs(values);
  }
  Regs results;
  for (Reg value : values)
    results.push_back(decoder.createRegister(value.type));
  auto reduceGroup = [=, values = Regs(values), name = name.str()](
                         Machine &machine, ThreadRange group, bool inOrder) {
    for (auto [value, result] : llvm::zip_equal(values, results)) {
      TaggedValue total =
          reduceValues(*primitive, value.type, machine[value], group, inOrder);
      if (machine.program.options.modelsRounding) {
        SmallVector<uint64_t, 64> operands;
        for (ThreadIndex thread : group)
          operands.push_back(machine[value][thread].bits);
        total.bits =
            perturbReduction(machine, name, value.type, operands, total.bits);
      }
      for (ThreadIndex thread : group)
        machine[result][thread] = total;
    }
  };
  emitCollective(
      decoder, participants, [=](Machine &machine, ThreadRange threads) {
        if (participants.scope != Scope::Subgroup) {
          // Each participant's earlier reads have completed.
          machine.memory.synchronize(threads, threads, SpaceMask::None);
          return reduceGroup(machine, threads, /*inOrder=*/false);
        }
        for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
          for (uint64_t remainingLanes = subgroup.lanes; remainingLanes;) {
            unsigned leader = llvm::countr_zero(remainingLanes);
            uint64_t lanes = getParticipantMask(machine, participants, subgroup,
                                                subgroup.firstThread + leader);
            ThreadList group;
            for (ThreadIndex thread : subgroup.threads) {
              unsigned lane = machine.getLane(thread);
              if (!(lanes >> lane & 1) || (lane ^ leader) & ~cluster)
                continue;
              group.push_back(thread);
              remainingLanes &= ~(uint64_t(1) << lane);
            }
            reduceGroup(machine, group,
                        subgroup.threads.size() < machine.subgroupSize);
          }
        }
      });
  return results;
}

static uint64_t readSpecialRegister(Machine &machine, ThreadIndex thread,
                                    SpecialRegister specialRegister,
                                    unsigned axis) {
  const Geometry &geometry = machine.launch.geometry;
  uint64_t size = geometry.block[axis];
  switch (specialRegister) {
  case SpecialRegister::ThreadId:
    return machine.threadIds[thread][axis];
  case SpecialRegister::BlockId:
    return machine.blockId[axis];
  case SpecialRegister::BlockSize:
    return size;
  case SpecialRegister::GridSize:
    return geometry.grid[axis];
  case SpecialRegister::GlobalId:
    return machine.blockId[axis] * size + machine.threadIds[thread][axis];
  case SpecialRegister::GlobalSize:
    return geometry.grid[axis] * size;
  case SpecialRegister::ClusterId:
    return machine.blockId[axis] / geometry.cluster[axis];
  case SpecialRegister::NumClusters:
    return geometry.grid[axis] / geometry.cluster[axis];
  case SpecialRegister::ClusterBlockId:
    return machine.blockId[axis] % geometry.cluster[axis];
  case SpecialRegister::ClusterSize:
    return geometry.cluster[axis];
  case SpecialRegister::ClusterRank:
    return machine.clusterRank;
  case SpecialRegister::ClusterBlockCount:
    return machine.cluster.size();
  case SpecialRegister::LaneId:
    return machine.getLane(thread);
  case SpecialRegister::SubgroupId:
    return thread / machine.subgroupSize;
  case SpecialRegister::SubgroupSize:
    return machine.subgroupSize;
  case SpecialRegister::NumSubgroups:
    return llvm::divideCeil(machine.blockSize, machine.subgroupSize);
  case SpecialRegister::Time:
    // A fast clock lets a delay loop end within the step limit.
    return machine.execution.numSteps * 256;
  }
  llvm_unreachable("unknown special register");
}

Reg interpreter::emitSpecialRegisterRead(Decoder &decoder,
                                         SpecialRegister specialRegister,
                                         unsigned axis, ScalarType type) {
  return decoder.emitPerThread(type, [=](Machine &machine, ThreadIndex thread) {
    return TaggedValue{
        readSpecialRegister(machine, thread, specialRegister, axis) &
        type.getMask()};
  });
}
