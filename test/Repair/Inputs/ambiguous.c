// Kernels whose intended result is ambiguous. barriers.c describes the directives.

#include "portable.h"

// REJECTS is not part of a reduction
KERNEL(neighbour) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  y[GID] = s[TID] + s[(TID + 1) % 64];
}

// REJECTS is not part of a reduction
KERNEL(tiles) {
  SHARED int s[64];
  if (GID >= n)
    return;
  int sum = 0;
  for (int start = 0; start + 64 <= n; start += 64) {
    s[TID] = x[start + TID];
    SYNC();
    for (int j = 0; j < SIZE; ++j)
      sum += s[j] * x[GID];
    SYNC();
  }
  y[GID] = sum;
}

// REJECTS every block stores the same data
KERNEL(sharedWeights) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = x[TID];
  SYNC();
  int sum = 0;
  for (int j = 0; j < SIZE; ++j)
    sum += s[j];
  y[GID] = sum;
}

// REJECTS is not part of a reduction
KERNEL(histogram) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = 0;
  SYNC();
  ADD(&s[x[GID] & 63], 1);
  SYNC();
  y[GID] = s[TID];
}

// REJECTS may have to forward the partial result
KERNEL(treeWithInactiveInnerThreads) {
  SHARED int s[64];
  if (x[GID] & 1)
    return;
  s[TID] = x[GID];
  SYNC();
  for (int d = SIZE / 2; d > 0; d >>= 1) {
    if (TID < d)
      s[TID] += s[TID + d];
    SYNC();
  }
  if (TID == 0)
    y[BLOCK] = s[0];
}

// REJECTS execute another collective
KERNEL(barrierInEachBranch) {
  if (GID < n) {
    y[GID] = 1;
    SYNC();
    y[GID] += x[GID];
  } else {
    ADD(y, 2);
    SYNC();
    ADD(y, 3);
  }
}

// With a large n the elements of inactive threads hold 5, and the sum is defined.
// REJECTS may overwrite
KERNEL(conditionallyInitialized) {
  SHARED int s[64];
  if (n > 10)
    s[TID] = 5;
  SYNC();
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  int sum = 0;
  for (int j = 0; j < SIZE; ++j)
    sum += s[j];
  y[GID] = sum;
}

// REJECTS identity
KERNEL(rotatingGuard) {
  SHARED int s[64];
  int sum = 0;
  for (int k = 0; k < n; ++k) {
    if (TID % 3 == k)
      continue;
    s[TID] = k + TID;
    SYNC();
    for (int j = 0; j < SIZE; ++j)
      sum += s[j];
    SYNC();
  }
  y[GID] = sum;
}

// Threads that have left the loop keep their last values in memory for the others.
// REJECTS identity
KERNEL(dataDependentExit) {
  SHARED int s[64];
  int v = x[GID] | 64, sum = 0;
  while (v > 40) {
    s[TID] = v /= 2;
    SYNC();
    for (int j = 0; j < SIZE; ++j)
      sum += s[j];
    SYNC();
  }
  y[GID] = sum;
}

// REJECTS is not part of a reduction
KERNEL(broadcast) {
  SHARED int s[1];
  if (x[GID] & 1)
    return;
  int sum = 0;
  for (int k = 0; k < n; ++k) {
    if (TID == 0)
      s[0] = k + BLOCK;
    SYNC();
    sum += s[0];
    SYNC();
  }
  y[GID] = sum;
}

// REJECTS is not part of a reduction
KERNEL(stencilIntoOtherHalf) {
  SHARED int s[128];
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  if (TID < 63)
    s[64 + TID] = s[TID] + s[TID + 1];
  SYNC();
  y[GID] = s[64 + TID / 2];
}

// REJECTS is not part of a reduction
KERNEL(copyOfNeighbour) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  if (TID % 2 == 0)
    s[TID] = s[TID + 1] + n;
  SYNC();
  y[GID] = s[TID];
}

// REJECTS two different operators
KERNEL(sumAndUnion) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  int sum = 0, bits = 0;
  for (int j = 0; j < SIZE; ++j)
    sum += s[j];
  SYNC();
  for (int j = 0; j < SIZE; ++j)
    bits |= s[j];
  y[GID] = sum - bits;
}
