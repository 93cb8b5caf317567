// Kernels with a divergent warp collective of CUDA. barriers.c describes the directives; `warps` is
// `x` split into groups of 32.

#include "portable.h"

#define FULL_MASK 0xffffffff
#define LANE (TID & 31)
DEVICE int shuffleDown(int value, int offset) {
  return __nvvm_shfl_sync_down_i32(FULL_MASK, value, offset, 31);
}
DEVICE int shuffleUp(int value, int offset) {
  return __nvvm_shfl_sync_up_i32(FULL_MASK, value, offset, 0);
}
DEVICE int shuffleIndex(int value, int lane) {
  return __nvvm_shfl_sync_idx_i32(FULL_MASK, value, lane, 31);
}
DEVICE float shuffleXor(float value, int bits) {
  return __nvvm_shfl_sync_bfly_f32(FULL_MASK, value, bits, 31);
}

DEVICE int warpSum(int value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value += shuffleDown(value, offset);
  return value;
}

// COMPUTES [warp.sum() for warp in warps]
KERNEL(sumDown) {
  if (GID >= n)
    return;
  int sum = warpSum(x[GID]);
  if (LANE == 0)
    y[GID / 32] = sum;
}

// Every lane gets the result, whichever lanes are inactive.
// COMPUTES np.concatenate([np.where(w % 3, w[w % 3 != 0].max(initial=0) - 2000, 0) for w in warps])
KERNEL(butterfly) {
  if (GID < n && x[GID] % 3) {
    float maximum = x[GID] - 2000;
    for (int bits = 1; bits < 32; bits *= 2)
      maximum = __builtin_fmaxf(maximum, shuffleXor(maximum, bits));
    y[GID] = maximum;
  }
}

// COMPUTES [x.sum()]
KERNEL(sumInStridedLoop) {
  int total = 0;
  for (int i = GID; i < n; i += THREADS)
    total += warpSum(x[i]);
  if (LANE == 0)
    ADD(y, total);
}

// COMPUTES [block.sum() for block in blocks]
KERNEL(twoStages) {
  SHARED int s[32];
  if (GID >= n)
    return;
  int sum = warpSum(x[GID]);
  if (LANE == 0)
    s[TID / 32] = sum;
  SYNC();
  sum = TID < SIZE / 32 ? s[LANE] : 0;
  if (TID < 32)
    sum = warpSum(sum);
  if (TID == 0)
    y[BLOCK] = sum;
}

// COMPUTES [block.sum() for block in blocks]
KERNEL(dynamicTree) {
  extern SHARED int dynamic[];
  if (GID >= n)
    return;
  dynamic[TID] = x[GID];
  SYNC();
  for (unsigned d = SIZE / 2; d > 0; d >>= 1) {
    if (TID < d)
      dynamic[TID] += dynamic[TID + d];
    SYNC();
  }
  if (TID == 0)
    y[BLOCK] = dynamic[0];
}

// PRESERVES
KERNEL(scanUp) {
  if (GID >= n)
    return;
  int sum = x[GID];
  for (int offset = 1; offset < 32; offset *= 2) {
    int before = shuffleUp(sum, offset);
    if (LANE >= offset)
      sum += before;
  }
  y[GID] = sum - shuffleIndex(sum, 0);
}

// PRESERVES
KERNEL(nextLaneIfInBounds) {
  if (GID >= n)
    return;
  int next = shuffleDown(x[GID], 1);
  y[GID] = GID + 1 < n ? next : -1;
}

// PRESERVES
KERNEL(votes) {
  if (GID >= n)
    return;
  int v = x[GID];
  y[GID] = __nvvm_vote_ballot_sync(FULL_MASK, v & 1) +
           __nvvm_vote_all_sync(FULL_MASK, v >= 0) * 2 +
           __nvvm_vote_any_sync(FULL_MASK, v < 0) * 4 +
           __nvvm_bar0_popc(v & 2) * 8 + __nvvm_bar0_and(v >= 0) * 1024 +
           __nvvm_redux_sync_min(v + 1, FULL_MASK);
}

// PRESERVES
KERNEL(activeLanes) {
  unsigned checksum = 0;
  for (int k = 0; k < (GID + n) % 5; ++k) {
    checksum = checksum * 3 + __nvvm_activemask();
    SYNC();
    if (k & TID & 1)
      checksum ^= __nvvm_activemask();
  }
  y[GID] = checksum + __nvvm_activemask();
}

// REJECTS may read an inactive lane
KERNEL(nextLane) {
  if (GID < n)
    y[GID] = x[GID] + shuffleDown(x[GID], 1);
}

// The lanes outside each guard are intended to contribute their own values.
// REJECTS may read an inactive lane
KERNEL(narrowing) {
  int sum = x[GID];
  for (int offset = 16; offset > 0; offset /= 2)
    if (LANE < offset)
      sum += shuffleDown(sum, offset);
  y[GID] = sum;
}

// The last lane has the sum of its warp, and is the first to become inactive.
// REJECTS may be intended to store a result of active threads
KERNEL(lastLaneLeads) {
  SHARED int s[2];
  if (GID >= n)
    return;
  int sum = __nvvm_redux_sync_add(x[GID], FULL_MASK);
  if (LANE == 31)
    s[TID / 32] = sum;
  SYNC();
  y[GID] = s[0] + s[1];
}

// REJECTS is 0xffff; expected 0xffffffff
KERNEL(halfMask) {
  if (GID < n && LANE < 16)
    y[GID] = __nvvm_vote_ballot_sync(0xffff, x[GID] & 1);
}
