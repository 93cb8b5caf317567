// Kernels with a divergent barrier, for CUDA, HIP and OpenCL. The directive above each kernel tells
// check_kernels.py what to expect:
//   PRESERVES: the result is that of the original when threads that skip a collective count as
//     arrived.
//   COMPUTES e: the first elements of `y` equal the NumPy expression `e`, in which `blocks` is `x`
//     split into blocks, and `padded` is `x` padded with zeros to a whole number of blocks.
//   REJECTS text: the kernel is unchanged, and a remark contains `text`.

#include "portable.h"

// PRESERVES
KERNEL(guard) {
  SHARED int s[64];
  if (GID < n) {
    s[TID] = x[GID] * 3;
    SYNC();
    y[GID] = s[TID] + s[0] + (TID > 0 ? s[TID - 1] : 0);
  }
}

// PRESERVES
KERNEL(earlyReturn) {
  SHARED int s[64];
  int i = GID, t = TID;
  if (i >= n)
    return;
  s[t] = x[i];
  SYNC();
  int right = s[t];
  if (i + 1 < n && t + 1 < SIZE)
    right = s[t + 1];
  y[i] = right + 1000 / (n - i);
}

// PRESERVES
KERNEL(reverse) {
  SHARED int s[64];
  int remaining = n - BLOCK * SIZE, count = remaining < SIZE ? remaining : SIZE;
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  y[GID] = s[count - 1 - TID] * 2 + s[(TID + 1) % count];
}

// PRESERVES
KERNEL(initializedBeforeGuard) {
  SHARED int s[64];
  s[TID] = 7;
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  y[GID] = s[63 - TID];
}

// The threads that return early initialise their elements first.
// COMPUTES np.where(padded % 5, np.where(padded % 5, padded, -1).reshape(-1, 64)[:, ::-1].ravel(), 0)
KERNEL(initializedBeforeReturn) {
  SHARED int s[64];
  if (GID >= n || x[GID] % 5 == 0) {
    s[TID] = -1;
    return;
  }
  s[TID] = x[GID];
  SYNC();
  y[GID] = s[63 - TID];
}

// PRESERVES
KERNEL(strided) {
  SHARED int s[64];
  int sum = 0;
  for (int i = GID; i < n; i += 64) {
    s[TID] = x[i];
    SYNC();
    sum += s[TID / 2];
    if (TID + 1 < 64 && i + 1 < n)
      sum ^= s[TID + 1];
    SYNC();
  }
  y[GID] = sum;
}

// PRESERVES
KERNEL(collatz) {
  int steps = 0;
  for (int v = GID < n ? (x[GID] & 15) + 1 : 1; v != 1; ++steps) {
    if (steps == 11)
      break;
    SYNC();
    if (v % 2 == 0) {
      v /= 2;
      continue;
    }
    v = 3 * v + 1;
    SYNC();
  }
  y[GID] = steps;
}

// A store before an early return is visible in the later iterations of the other threads.
// PRESERVES
KERNEL(returnFromLoop) {
  SHARED int s[64];
  s[TID] = 0;
  int sum = 0;
  SYNC();
  for (int k = 0; k < 4 + n % 3; ++k) {
    if (k == (TID + n) % 7) {
      s[TID] = TID + 1;
      y[GID] = -sum;
      return;
    }
    SYNC();
    sum += s[63 - TID];
    SYNC();
  }
  y[GID] = sum;
}

DEVICE int exchange(SHARED_POINTER s, int value) {
  s[TID] = value;
  SYNC();
  int other = s[TID & ~3];
  SYNC();
  return other;
}

// PRESERVES
KERNEL(inCallee) {
  SHARED int s[64];
  if (GID < n)
    y[GID] = exchange(s, exchange(s, x[GID]) + TID);
}

// PRESERVES
KERNEL(inSwitch) {
  int v = GID < n ? x[GID] : 0;
  switch (v & 7) {
  case 1:
    v *= 3;
  case 2:
    SYNC();
    y[GID] = v;
    break;
  case 5:
    return;
  default:
    y[GID] = -v;
  }
}

// PRESERVES
KERNEL(scan) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = x[GID];
  for (int d = 1; d < SIZE; d *= 2) {
    SYNC();
    int before = TID >= d ? s[TID - d] : 0;
    SYNC();
    s[TID] += before;
  }
  y[GID] = s[TID];
}

// COMPUTES [block.sum() for block in blocks]
KERNEL(tree) {
  SHARED int s[64];
  if (GID >= n)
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

// COMPUTES [(block - 2000).max() for block in blocks]
KERNEL(unrolledTree) {
  SHARED int s[64];
  if (GID < n) {
    s[TID] = x[GID] - 2000;
    SYNC();
    for (int d = 32; d > 0; d >>= 1) {
      if (TID < d) {
        int a = s[TID], b = s[TID + d];
        s[TID] = a > b ? a : b;
      }
      SYNC();
    }
    if (TID == 0)
      y[BLOCK] = s[0];
  }
}

// COMPUTES [block.sum() for block in blocks]
KERNEL(treeAfterGuard) {
  SHARED int s[64];
  if (GID < n) {
    s[TID] = x[GID];
    SYNC();
  }
  for (int d = 32; d > 0; d >>= 1) {
    if (TID < d)
      s[TID] += s[TID + d];
    SYNC();
  }
  if (TID == 0)
    y[BLOCK] = s[0];
}

// COMPUTES [x.sum()]
KERNEL(treeInStridedLoop) {
  SHARED int s[64];
  for (int i = GID; i < n; i += THREADS) {
    s[TID] = x[i];
    SYNC();
    for (int d = SIZE / 2; d > 0; d /= 2) {
      if (TID < d)
        s[TID] += s[TID + d];
      SYNC();
    }
    if (TID == 0)
      ADD(y, s[0]);
    SYNC();
  }
}

// COMPUTES [np.bitwise_and.reduce(block | 0x330) for block in blocks]
KERNEL(serialReduction) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = x[GID] | 0x330;
  SYNC();
  if (TID == 0) {
    int all = -1;
    for (int j = 0; j < SIZE; ++j)
      all &= s[j];
    y[BLOCK] = all;
  }
}

// COMPUTES [x.sum()]
KERNEL(serialReductionInStridedLoop) {
  SHARED int s[64];
  for (int i = GID; i < n; i += THREADS) {
    s[TID] = x[i];
    SYNC();
    if (TID == 0) {
      int sum = 0;
      for (int j = 0; j < SIZE; ++j)
        sum += s[j];
      ADD(y, sum);
    }
    SYNC();
  }
}

// COMPUTES [block.sum() for block in blocks]
KERNEL(treeWithRegister) {
  SHARED int s[64];
  if (GID >= n)
    return;
  int sum = s[TID] = x[GID];
  SYNC();
  for (int d = SIZE / 2; d > 0; d >>= 1) {
    if (TID < d)
      s[TID] = sum = sum + s[TID + d];
    SYNC();
  }
  if (TID == 0)
    y[BLOCK] = sum;
}

__attribute__((noinline)) DEVICE int updatePrivateArray(int v, int k) {
  int values[4] = {v, v + 1, v * 2, v ^ 5};
  SYNC();
  values[k & 3] += 7;
  SYNC();
  return values[(k + v) & 3];
}

// PRESERVES
KERNEL(privateArray) {
  for (int i = GID; i < n; i += 50)
    y[GID] += updatePrivateArray(x[i], i);
}

// PRESERVES
KERNEL(withTrap) {
  if (GID >= n)
    return;
  if (x[GID] < 0)
    __builtin_trap();
  SYNC();
  if (x[GID] > 5000)
    __builtin_trap();
  y[GID] = x[GID];
}

// PRESERVES
KERNEL(infiniteLoopWithReturn) {
  int k = TID;
  for (;;) {
    if (k > n) {
      y[GID] = k;
      return;
    }
    SYNC();
    k += 17;
  }
}

// COMPUTES [block.sum() for block in blocks]
KERNEL(interleaved) {
  SHARED int s[64];
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  for (unsigned d = 1; d < SIZE; d *= 2) {
    if (TID % (2 * d) == 0)
      s[TID] += s[TID + d];
    SYNC();
  }
  if (TID == 0)
    y[BLOCK] = s[0];
}

// COMPUTES [block.max() for block in blocks]
KERNEL(floatMax) {
  SHARED float s[64];
  if (GID >= n)
    return;
  s[TID] = x[GID];
  SYNC();
  for (unsigned d = SIZE / 2; d; d /= 2) {
    if (TID < d)
      s[TID] = __builtin_fmaxf(s[TID], s[TID + d]);
    SYNC();
  }
  if (TID == 0)
    y[BLOCK] = s[0];
}

// COMPUTES [block.sum() for block in blocks]
KERNEL(loopPerThread) {
  SHARED int s[64];
  s[TID] = GID < n ? x[GID] : 0;
  for (int d = SIZE / 2; TID < d; d /= 2) {
    SYNC();
    s[TID] += s[TID + d];
  }
  if (TID == 0)
    y[BLOCK] = s[0];
}
