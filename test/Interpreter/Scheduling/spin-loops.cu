// Spin loops end if another thread or block can end them, and are deadlocks
// otherwise. The step limit shows that it is not what detects them.

// RUN: %python %S/../Inputs/emit_cuda.py %s -gline-tables-only > %t.ll
// DEFINE: %{run} = %launch %t.ll --max-steps 200000 --kernel

__device__ int loadAcquire(int *address) {
  int value;
  asm volatile("ld.acquire.gpu.s32 %0, [%1];"
               : "=r"(value)
               : "l"(address)
               : "memory");
  return value;
}

// The lanes that wait for the lock must not keep its holder from running. They
// are together again at the vote.
// RUN: %{run} lock --grid 2 --block 64 int32[3] \
// RUN:   | FileCheck %s --check-prefix LOCK --implicit-check-not error
// LOCK: array: 0 128 128;
extern "C" __global__ void lock(int *data) {
  while (atomicCAS(&data[0], 0, 1))
    ;
  __threadfence();
  ++data[1];
  __threadfence();
  atomicExch(&data[0], 0);
  atomicAdd(&data[2], __activemask() == ~0U);
}

// Before sm_70, the lanes of a warp execute in lockstep.
// RUN: sed s/sm_90/sm_60/g %t.ll > %t.sm_60.ll
// RUN: %launch %t.sm_60.ll --kernel lock --grid 1 --block 4 int32[3] \
// RUN:   | FileCheck %s --check-prefix LOCKSTEP
// LOCKSTEP: error: deadlock: threads wait at 'llvm.cmpxchg' for a change of the memory that they poll [deadlock]
// LOCKSTEP: note: threads 1-3 of block (0, 0, 0) wait here for a change
// LOCKSTEP: note: thread 0 of block (0, 0, 0) waits here for the other lanes of their subgroup, which execute in lockstep

// Each block waits for all the others, so all must become resident.
// RUN: %{run} gridBarrier --grid 9 --block 33 int32[1] int32[9] int32[9] 9 \
// RUN:   | FileCheck %s --check-prefix GRID --implicit-check-not error
// GRID: array: 10 20 30 40 50 60 70 80 0;
// RUN: %{run} gridBarrier --grid 9 --block 33 int32[1] int32[9] int32[9] 10 \
// RUN:   | FileCheck %s --check-prefix MISSING
// MISSING: error: deadlock: threads wait at {{.*}} for a change of the memory that they poll
// MISSING: note: thread 0 of block (0, 0, 0) waits here for a change
// MISSING: note: threads 1-32 of block (0, 0, 0) wait here for the other threads of the workgroup
// MISSING: note: thread 0 of block (1, 0, 0) waits here
// MISSING: note: further blocks that wait: 3
// MISSING: exit 1
// RUN: %{run} gridBarrier --grid 5000 --block 1 int32[1] int32[5000] \
// RUN:   int32[5000] 5000 | FileCheck %s --check-prefix RESIDENT
// RESIDENT: note: block (4096, 0, 0) and those after it have not started, because at most 4096 blocks of this kernel can be resident
extern "C" __global__ void gridBarrier(int *counter, int *values, int *out,
                                       int expected) {
  if (threadIdx.x == 0) {
    values[blockIdx.x] = 10 * blockIdx.x;
    __threadfence();
    atomicAdd(counter, 1);
    while (loadAcquire(counter) < expected)
      ;
  }
  __syncthreads();
  if (threadIdx.x == 32)
    out[blockIdx.x] = values[(blockIdx.x + 1) % gridDim.x];
}

// The counter changes in each iteration, but cannot end the loop.
// RUN: %{run} backOff --grid 1 --block 32 int32[1] \
// RUN:   | FileCheck %s --check-prefix BACK-OFF
// BACK-OFF: error: deadlock: threads wait at
extern "C" __global__ void backOff(int *flag) {
  for (unsigned delay = 1; !loadAcquire(flag); ++delay)
    __nanosleep(delay);
}

// Here the counter ends the loop.
// RUN: %{run} bounded --grid 1 --block 1 int32[2] 3000 \
// RUN:   | FileCheck %s --check-prefix BOUNDED --implicit-check-not error
// BOUNDED: array: 0 3000;
extern "C" __global__ void bounded(int *data, int limit) {
  int count = 0;
  while (!loadAcquire(data) && count < limit)
    ++count;
  data[1] = count;
}

// The same read ends the inner loop in each iteration of the outer one.
// RUN: %{run} reentered --grid 1 --block 1 int32=1,0 100 \
// RUN:   | FileCheck %s --check-prefix REENTERED --implicit-check-not error
// REENTERED: array: 1 100;
extern "C" __global__ void reentered(int *data, int limit) {
#pragma unroll 1
  for (int i = 0; i < limit; ++i) {
    __nanosleep(i);
    while (!loadAcquire(data))
      ;
  }
  data[1] = limit;
}

// The producer's code follows the consumer's.
// RUN: %{run} pingPong --grid 1 --block 64 int32[3] \
// RUN:   | FileCheck %s --check-prefix PING-PONG --implicit-check-not error
// PING-PONG: array: 40 0 190;
extern "C" __global__ void pingPong(int *data) {
  int *turn = &data[0];
  if (threadIdx.x == 0) {
    for (int i = 0; i < 20; ++i) {
      while (loadAcquire(turn) != 2 * i + 1)
        ;
      data[2] += data[1];
      data[1] = 0;
      __threadfence();
      atomicAdd(turn, 1);
    }
  }
  __syncwarp();
  if (threadIdx.x == 32) {
    for (int i = 0; i < 20; ++i) {
      while (loadAcquire(turn) != 2 * i)
        ;
      data[1] = i;
      __threadfence();
      atomicAdd(turn, 1);
    }
  }
}

// A delay loop ends, because the clock advances.
// RUN: %{run} delay --grid 1 --block 1 int32[1] \
// RUN:   | FileCheck %s --check-prefix DELAY --implicit-check-not error
// DELAY: array: 1;
extern "C" __global__ void delay(int *data) {
  long long start = clock64();
  while (!loadAcquire(data) && clock64() - start < 1000000)
    ;
  *data = 1;
}

// Warp 1 must pass the shuffle while the lanes of warp 0 wait there for a lane
// that spins until warp 1 has passed it.
// RUN: %{run} sharedShuffle --grid 1 --block 64 int32[4] \
// RUN:   | FileCheck %s --check-prefix SHUFFLE --implicit-check-not error
// SHUFFLE: array: 2 0 32 1;
extern "C" __global__ void sharedShuffle(int *data) {
  int warp = threadIdx.x / 32;
  if (threadIdx.x % 32 == 0)
    while (loadAcquire(data) < 1 - warp)
      ;
  // The lanes of warp 1 reach the shuffle separately.
  if (threadIdx.x == 33)
    while (!loadAcquire(data + 3))
      ;
  if (threadIdx.x == 34)
    atomicExch(data + 3, 1);
  int leader = __shfl_sync(~0U, threadIdx.x, 0);
  if (threadIdx.x % 32 == 1) {
    data[1 + warp] = leader;
    atomicAdd(data, 1);
  }
}

// In the following kernels one thread polls, and the others take part in each
// iteration. Block `releaser` sets the flag, unless it does not exist.
// DEFINE: %{released} = --grid 3 --block 64 int32[3] 2 \
// DEFINE:   | FileCheck %s --check-prefix RELEASED --implicit-check-not error
// DEFINE: %{unreleased} = --grid 3 --block 64 int32[3] 3 \
// DEFINE:   | FileCheck %s --check-prefix UNRELEASED
// RELEASED: array: 7 7 7;
// UNRELEASED: error: deadlock: threads wait at {{.*}} for a change of the memory that they poll
// UNRELEASED: note: thread 0 of block (0, 0, 0) waits here for a change
// UNRELEASED: note: thread 0 of block (2, 0, 0) waits here for a change
__device__ bool releaseFlag(int *flag, int releaser) {
  if (blockIdx.x == releaser && threadIdx.x == 0)
    atomicExch(flag, 7);
  return blockIdx.x == releaser;
}

__device__ void storeResult(int *data, int value) {
  if (threadIdx.x == 0)
    data[1 + blockIdx.x] = value;
}

// RUN: %{run} semaphore %{released}
// RUN: %{run} semaphore %{unreleased}
extern "C" __global__ void semaphore(int *data, int releaser) {
  if (releaseFlag(data, releaser))
    return;
  int state = -1;
  while (__syncthreads_and(state != 7))
    if (threadIdx.x == 0)
      state = loadAcquire(data);
  storeResult(data, state);
}

// RUN: %{run} semaphoreBackOff %{released}
// RUN: %{run} semaphoreBackOff %{unreleased}
extern "C" __global__ void semaphoreBackOff(int *data, int releaser) {
  if (releaseFlag(data, releaser))
    return;
  int state = -1;
  for (unsigned delay = 1; __syncthreads_and(state != 7); ++delay) {
    if (threadIdx.x == 0)
      state = loadAcquire(data);
    __nanosleep(delay);
  }
  storeResult(data, state);
}

// RUN: %{run} shuffleBroadcast %{released}
// RUN: %{run} shuffleBroadcast %{unreleased}
extern "C" __global__ void shuffleBroadcast(int *data, int releaser) {
  if (releaseFlag(data, releaser) || threadIdx.x >= 32)
    return;
  int value = 0;
  for (unsigned delay = 1; !value; ++delay) {
    if (threadIdx.x == 0)
      value = atomicAdd(data, 0);
    value = __shfl_sync(~0U, value, 0);
    __nanosleep(delay);
  }
  storeResult(data, value);
}

// RUN: %{run} sharedBroadcast %{released}
// RUN: %{run} sharedBroadcast %{unreleased}
extern "C" __global__ void sharedBroadcast(int *data, int releaser) {
  __shared__ int value;
  if (releaseFlag(data, releaser))
    return;
  do {
    __syncthreads();
    if (threadIdx.x == 0)
      value = loadAcquire(data) + loadAcquire(data) / 8;
    __syncthreads();
  } while (!value);
  storeResult(data, value);
}

// The counter of a thread that does not poll ends the loop.
// RUN: %{run} timeout --grid 1 --block 64 int32[2] 1500 \
// RUN:   | FileCheck %s --check-prefix TIMEOUT --implicit-check-not error
// TIMEOUT: array: 0 1500;
extern "C" __global__ void timeout(int *data, int limit) {
  int count = 0, isDone;
  do {
    isDone = ++count == limit && threadIdx.x == 40;
    if (threadIdx.x == 0)
      isDone = loadAcquire(data);
  } while (!__syncthreads_or(isDone));
  storeResult(data, count);
}

// One lane leaves in each iteration, although no value is carried over.
// RUN: %launch %t.sm_60.ll --kernel waterfall --grid 1 --block 32 int32[2] \
// RUN:   | FileCheck %s --check-prefix WATERFALL --implicit-check-not error
// WATERFALL: array: 0 32;
extern "C" __global__ void waterfall(int *data) {
  while (__nvvm_vote_ballot(!loadAcquire(data)) >> threadIdx.x != 1)
    ;
  atomicAdd(data + 1, 1);
}
