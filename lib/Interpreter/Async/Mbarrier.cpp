//===- Mbarrier.cpp - NVIDIA's barriers in workgroup memory ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Mbarrier.h describes the model. The state that an arrival returns has the
// phase in its upper half, and the pending count in its lowest 20 bits.

#include "../Decode/Collectives.h"
#include "MbarrierState.h"
#include "OperandChecks.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The bit of a state that marks the result of a `.noComplete` arrival.
static constexpr uint64_t noCompleteStateBit = uint64_t(1) << 31;

/// Emits `action`, which changes an mbarrier.
static void emitMbarrierAction(Decoder &decoder, Action action) {
  ++decoder.numEffects;
  decoder.emit(
      [action = std::move(action)](Machine &machine, ThreadRange threads) {
        action(machine, threads);
        ++machine.numStateChanges;
      });
}

/// Calls `visit` for each run of `threads` that has one valid mbarrier at
/// `address`, so that the run can release or acquire as a whole. If
/// `isRecorded` is set, a use races with an unordered `init`.
static void forEachMbarrier(Machine &machine, ThreadRange threads, Reg address,
                            bool mayBeRemote, bool isRecorded,
                            function_ref<void(Mbarrier &, ThreadRange)> visit) {
  const TaggedValue *addresses = machine[address];
  while (!threads.empty()) {
    const TaggedValue &first = addresses[threads.front()];
    Mbarrier *mbarrier =
        MbarrierTable::resolve(machine, threads.front(), first, mayBeRemote);
    // After a fault, each thread is resolved, so that the report lists it.
    ThreadRange run = threads.take_front();
    if (mbarrier) {
      run = threads.take_while([&](ThreadIndex thread) {
        return addresses[thread].bits == first.bits && !addresses[thread].taint;
      });
      llvm::SaveAndRestore isExpected(mbarrier->isAccessExpected, true);
      for (ThreadIndex thread : isRecorded ? run : ThreadRange())
        machine.memory.load(thread, first, 0, i64.getBytes());
      visit(*mbarrier, run);
    }
    threads = threads.drop_front(run.size());
  }
}

void interpreter::emitMbarrierInit(Decoder &decoder, Reg address, Reg count) {
  emitMbarrierAction(decoder, [=](Machine &machine, ThreadRange threads) {
    for (ThreadIndex thread : threads)
      MbarrierTable::initialize(
          machine, thread, machine[address][thread],
          readAsyncOperand(machine, thread, count.as(i32)));
  });
}

void interpreter::emitMbarrierInvalidate(Decoder &decoder, Reg address) {
  emitMbarrierAction(decoder, [=](Machine &machine, ThreadRange threads) {
    for (ThreadIndex thread : threads)
      MbarrierTable::invalidate(machine, thread, machine[address][thread]);
  });
}

static void addPendingBytes(Machine &machine, ThreadIndex thread,
                            Mbarrier &mbarrier, int64_t bytes) {
  mbarrier.pendingBytes += bytes;
  if (std::abs(mbarrier.pendingBytes) > maxMbarrierCount)
    reportInvalidUse(machine, thread,
                     "changes the byte count of " + mbarrier.getName() +
                         " to " + Twine(mbarrier.pendingBytes) +
                         ", whose magnitude exceeds " +
                         Twine(maxMbarrierCount));
}

/// Performs the `arrival` of `thread`, and returns the preceding state.
static uint64_t arriveAtMbarrier(Machine &machine, ThreadIndex thread,
                                 Mbarrier &mbarrier,
                                 const MbarrierArrival &arrival) {
  uint64_t phase = mbarrier.phase;
  uint64_t state = phase << 32 | (mbarrier.pendingCount & maxMbarrierCount) |
                   (arrival.isNoComplete ? noCompleteStateBit : 0);
  int64_t count = 1;
  if (arrival.count)
    count = readAsyncOperand(machine, thread, arrival.count->as(i32));
  if (count < 1 || count > mbarrier.pendingCount) {
    reportInvalidUse(machine, thread,
                     "arrives with the count " + Twine(count) + " in phase " +
                         Twine(phase) + " of " + mbarrier.getName() +
                         ", whose pending count is " +
                         Twine(mbarrier.pendingCount));
    count = std::min(count, mbarrier.pendingCount);
  }
  // The destructor of `cuda::pipeline` drops out of phases for which no thread
  // waits.
  mbarrier.hasDrops |= arrival.isDrop;
  if (!mbarrier.isCompletionObserved && !mbarrier.hasDrops)
    reportInvalidUse(machine, thread,
                     "arrives in phase " + Twine(phase) + " of " +
                         mbarrier.getName() +
                         " before any wait has observed the end of phase " +
                         Twine(phase - 1) + "; the mbarrier's count is " +
                         Twine(mbarrier.expectedCount));

  if (arrival.expectedBytes)
    addPendingBytes(
        machine, thread, mbarrier,
        readAsyncOperand(machine, thread, arrival.expectedBytes->as(i32)));
  if (arrival.isDrop)
    mbarrier.expectedCount -= std::min(count, mbarrier.expectedCount);
  mbarrier.pendingCount -= count;
  mbarrier.advanceIfComplete();
  if (arrival.isNoComplete && mbarrier.phase != phase)
    reportInvalidUse(machine, thread,
                     "must not complete a phase, but completes phase " +
                         Twine(phase) + " of " + mbarrier.getName());
  return state;
}

Reg interpreter::emitMbarrierArrive(Decoder &decoder,
                                    const MbarrierArrival &arrival) {
  Reg state = decoder.createRegister(i64);
  emitMbarrierAction(decoder, [=](Machine &machine, ThreadRange threads) {
    auto arrive = [&](Mbarrier &mbarrier, ThreadRange run) {
      // CUTLASS releases a multicast buffer to another block at block scope, so
      // that scope orders workgroup memory throughout the cluster.
      bool isInScope = arrival.hasClusterScope ||
                       mbarrier.range.object->owner == &machine.memory;
      SpaceMask spaces = arrival.isRelaxed ? SpaceMask::None
                         : isInScope       ? SpaceMask::All
                                           : SpaceMask::Workgroup;
      mbarrier.released.merge(machine.memory.release(run, spaces));
      for (ThreadIndex thread : run)
        machine[state][thread] = {
            arriveAtMbarrier(machine, thread, mbarrier, arrival)};
    };
    forEachMbarrier(machine, threads, arrival.address, /*mayBeRemote=*/true,
                    /*isRecorded=*/!arrival.isRelaxed, arrive);
  });
  return state;
}

void interpreter::emitTransactionUpdate(Decoder &decoder, Reg address,
                                        Reg bytes, bool isCompletion) {
  emitMbarrierAction(decoder, [=](Machine &machine, ThreadRange threads) {
    auto update = [&](Mbarrier &mbarrier, ThreadRange run) {
      for (ThreadIndex thread : run) {
        int64_t count = readAsyncOperand(machine, thread, bytes.as(i32));
        addPendingBytes(machine, thread, mbarrier,
                        isCompletion ? -count : count);
        mbarrier.advanceIfComplete();
      }
    };
    forEachMbarrier(machine, threads, address, /*mayBeRemote=*/true,
                    /*isRecorded=*/false, update);
  });
}

Reg interpreter::emitPendingCount(Decoder &decoder, Reg state) {
  return decoder.emitPerThread(i32, [=](Machine &machine, ThreadIndex thread) {
    uint64_t bits = readAsyncOperand(machine, thread, state);
    if (!(bits & noCompleteStateBit))
      reportInvalidUse(machine, thread,
                       "requires the state of a .noComplete arrival");
    return TaggedValue{bits & maxMbarrierCount};
  });
}

/// Returns the condition that `phase` has completed. It holds for an invalid
/// mbarrier, so that `emitPhaseAcquire` reports that fault.
static WaitCondition getPhaseCondition(const MbarrierPhase &phase) {
  auto find = [=](Machine &machine, ThreadIndex thread) {
    return MbarrierTable::find(machine, machine[phase.address][thread]);
  };
  WaitCondition condition;
  condition.isSatisfied = [=](Machine &machine, ThreadIndex thread) {
    const Mbarrier *mbarrier = find(machine, thread);
    uint64_t number =
        machine[phase.value][thread].bits >> (phase.isParity ? 0 : 32);
    return !mbarrier || (mbarrier->phase ^ number) & 1;
  };
  condition.describe = [=](Machine &machine, ThreadIndex thread) {
    const Mbarrier *mbarrier = find(machine, thread);
    return mbarrier ? mbarrier->describePhase() : "an invalid mbarrier";
  };
  condition.makeProgress = [=](Machine &machine, ThreadIndex thread) {
    Mbarrier *mbarrier = find(machine, thread);
    bool hasChanged = mbarrier && mbarrier->deliverSignals();
    machine.numStateChanges += hasChanged;
    return hasChanged;
  };
  return condition;
}

/// Emits the acquire of the completed phases, for the threads in which
/// `isComplete` is true.
static void emitPhaseAcquire(Decoder &decoder, const MbarrierPhase &phase,
                             Reg isComplete) {
  ++decoder.numEffects;
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    ThreadList observers;
    for (ThreadIndex thread : threads) {
      machine.checkUse(thread, machine[phase.value][thread], "an operand");
      if (machine[isComplete][thread].bits)
        observers.push_back(thread);
    }
    forEachMbarrier(machine, observers, phase.address, /*mayBeRemote=*/false,
                    /*isRecorded=*/true,
                    [&](Mbarrier &mbarrier, ThreadRange run) {
                      mbarrier.isCompletionObserved = true;
                      machine.memory.acquire(run, mbarrier.completed);
                    });
  });
}

Reg interpreter::emitMbarrierTest(Decoder &decoder,
                                  const MbarrierPhase &phase) {
  Reg isComplete = emitPoll(decoder, getPhaseCondition(phase));
  emitPhaseAcquire(decoder, phase, isComplete);
  return isComplete;
}

void interpreter::emitMbarrierWait(Decoder &decoder,
                                   const MbarrierPhase &phase) {
  emitWait(decoder, getPhaseCondition(phase));
  emitPhaseAcquire(decoder, phase, decoder.getConstant(i1, 1));
}

void interpreter::deferSignal(Machine &machine, ThreadIndex thread,
                              const TaggedValue &address,
                              DeferredSignal signal) {
  Mbarrier *mbarrier = MbarrierTable::resolve(
      machine, thread, address, /*mayBeRemote=*/!signal.isArrival);
  if (!mbarrier)
    return;
  // The issuer's table checks for unfinished reads when its block exits.
  machine.getBlockState<MbarrierTable>();
  ++machine.numStateChanges;
  mbarrier->isUsed = true;
  mbarrier->pendingCount += signal.incrementsPendingCount;
  if (mbarrier->pendingCount > maxMbarrierCount)
    reportInvalidUse(machine, thread,
                     "raises the pending count of " + mbarrier->getName() +
                         " above " + Twine(maxMbarrierCount));
  mbarrier->signals.push_back({std::move(signal), &machine, thread,
                               machine.program.instructions[machine.pc].op});
}
