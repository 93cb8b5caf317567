// Each idiom of real kernels, next to an incorrect variant.
// RUN: %python %S/Inputs/check_findings.py %s %t

#include <cassert>
#include <cooperative_groups.h>
#include <gpusafe_assume.h>

constexpr unsigned fullMask = 0xffffffff;
extern __device__ int unknown(int);

__global__ void blockIds(int *out, int n) {
  for (int i = blockIdx.x; i < n + blockDim.x; i += gridDim.x)
    __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    __syncthreads(); // FINDS: divergent-collective
  out[threadIdx.x] = 0;
}

__global__ void eachArm(int *out) {
  if (threadIdx.x & 1) {
    out[0] = 1;
    __syncthreads(); // FINDS: divergent-collective
    out[2] = 1;
  } else {
    atomicAdd(out, 2);
    __syncthreads(); // FINDS: divergent-collective
    atomicAdd(out, 3);
  }
}

__global__ void guard(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  __syncthreads(); // FINDS: early-exit
  out[i] = 0;
}

__global__ void guardWithoutExit(int *out, int n) {
  if (threadIdx.x < n)
    __syncthreads(); // FINDS: divergent-collective
  out[threadIdx.x] = 0;
}

__global__ void guardOnData(int *out, int n) {
  if (out[threadIdx.x] >= n)
    return;
  __syncthreads(); // FINDS: divergent-collective
}

__global__ void loads(int *in, volatile int *flag, float x) {
  __shared__ int count;
  if (threadIdx.x == 0)
    count = in[0];
  __syncthreads();
  if (count > in[blockIdx.x] && __sinf(x) > 0)
    __syncthreads();
  int n;
  asm("ld.global.u32 %0, [%1];" : "=r"(n) : "l"(in + blockIdx.x));
  if (n)
    __syncthreads();
  if (*flag)
    __syncthreads(); // FINDS: unproven
  asm("ld.global.u32 %0, [%1];" : "=r"(n) : "l"(in + threadIdx.x));
  if (n)
    __syncthreads(); // FINDS: divergent-collective
  in[threadIdx.x] = 0;
}

__global__ void afterAcquire(int *in, volatile int *flag) {
  while (!*flag) {
  }
  __threadfence();
  if (in[0])
    __syncthreads(); // FINDS: unproven
  __syncthreads();
  if (in[1])
    __syncthreads();
}

__global__ void votes(int *in) {
  int value = in[threadIdx.x];
  while (__syncthreads_or(value-- > 0))
    __syncthreads();
  if (__any_sync(fullMask, value) && __shfl_sync(fullMask, value, 3))
    __syncwarp();
  if (__shfl_sync(fullMask, value, 3, 16))
    __syncwarp(); // FINDS: divergent-collective
  if (__any_sync(fullMask, value > 5))
    __syncthreads(); // FINDS: unproven
  in[threadIdx.x] = 0;
}

__global__ void butterfly(int *in) {
  int sum = in[threadIdx.x];
  sum += __shfl_xor_sync(fullMask, sum, 16);
  sum += __shfl_xor_sync(fullMask, sum, 8);
  sum += __shfl_xor_sync(fullMask, sum, 4);
  sum += __shfl_xor_sync(fullMask, sum, 2);
  if (sum > 7)
    __syncwarp(); // FINDS: divergent-collective
  sum += __shfl_xor_sync(fullMask, sum, 1);
  if (sum > 9)
    __syncwarp();
}

__global__ void cancelling(int *out, int a, int b) {
  int tid = threadIdx.x;
  for (int t = a + tid; t < b + tid; t += 7)
    __syncthreads();
  for (int t = a + tid; t < b + 2 * tid; t += 7)
    __syncthreads(); // FINDS: divergent-collective
  out[tid] = 0;
}

__global__ void warps(int *out, int n) {
  int tid = threadIdx.x + blockDim.x * threadIdx.y;
  int global = blockIdx.x * blockDim.x + threadIdx.x;
  if (tid < 32)
    __syncwarp();
  for (int row = global / 32; row < n; row += 8)
    __syncwarp();
  if (threadIdx.y < n)
    __syncwarp();
  if (tid < 48)
    __syncwarp(); // FINDS: unproven
  if ((global + 1) / 32 < n)
    __syncwarp(); // FINDS: divergent-collective
  if (tid < 32)
    __syncthreads(); // FINDS: unproven
  if (threadIdx.y == 0)
    __syncthreads(); // FINDS: unproven
  out[tid] = 0;
}

__global__ __launch_bounds__(128) void bounded(int *out) {
  if (threadIdx.x < 128)
    __syncthreads();
  out[0] = 0;
}

__global__ void constantMasks(int *out) {
  int lane = threadIdx.x % 32;
  if (lane < 12)
    __syncwarp(0xfff);
  if (out[threadIdx.x / 8])
    __syncwarp(0xffu << (lane & 24));
  if (out[threadIdx.x / 4])
    __syncwarp(0xffu << (lane & 24)); // FINDS: divergent-collective
  if (lane < 11)
    __syncwarp(0xfff); // FINDS: divergent-collective
  if (lane <= 16)
    __syncwarp(0xffff); // FINDS: divergent-collective
  if (lane == 0 || lane == 1)
    __syncwarp(3);
  if (lane >= 16)
    __syncwarp(0xffff); // FINDS: divergent-collective
  out[0] = 0;
}

// Cooperative groups take a fast path when a group is the whole warp.
__global__ void fullGroups(int *out) {
  int value = out[threadIdx.x];
  unsigned peers = __match_any_sync(__activemask(), value);
  if (peers == fullMask)
    out[1] = __shfl_sync(fullMask, value, 1);
  if (peers >> 3 == 5)
    out[2] = __shfl_sync(fullMask, value, 2); // FINDS: unproven
  if (value & 1) {
    if (__popc(__activemask()) == 32)
      out[3] = __shfl_sync(fullMask, value, 3);
    if (__activemask() != fullMask)
      out[4] = __shfl_sync(fullMask, value, 4); // FINDS: divergent-collective
  }
  unsigned before = __activemask();
  if (out[threadIdx.x + 64] && before == fullMask)
    out[5] = __shfl_sync(fullMask, value, 5); // FINDS: divergent-collective
}

__global__ void ballots(int *out, int n, unsigned argument) {
  int value = out[threadIdx.x];
  unsigned mask = __ballot_sync(fullMask, value < n);
  if (value < n)
    out[1] = __shfl_sync(mask, value, 0);
  else
    __syncwarp(~mask);
  if (value & 4)
    __syncwarp(__activemask());
  if (mask >> threadIdx.x % 32 & 1)
    __syncwarp(mask);
  if (value & 8)
    __syncwarp(mask); // FINDS: unproven
  if (out[threadIdx.x + 64])
    __syncwarp(mask); // FINDS: divergent-collective
  if (value & 16)
    __syncwarp(argument); // FINDS: unproven
  out[0] = 0;
}

__global__ void shrinkingMask(int *out, int n) {
  int i = threadIdx.x;
  unsigned mask = __ballot_sync(fullMask, i < n);
  while (i < n) {
    out[i] = __popc(__ballot_sync(mask, out[i]));
    i += blockDim.x;
    mask = __ballot_sync(mask, i < n);
  }
  out[0] = 0;
}

__global__ void staleMask(int *out, int n) {
  int i = threadIdx.x;
  unsigned mask = __ballot_sync(fullMask, i < n);
  for (; i < n; i += blockDim.x)
    __syncwarp(mask); // FINDS: divergent-collective
  out[0] = 0;
}

__global__ void specialised(int *out) {
  if (threadIdx.x / 32 == 0)
    asm volatile("bar.arrive 1, 128;");
  else if (threadIdx.x < 128)
    asm volatile("bar.sync 1, 128;");
  if (threadIdx.x < 32)
    asm volatile("bar.sync 3, 64;"); // FINDS: unproven
  if (threadIdx.x < 64)
    asm volatile("bar.sync 4, 64;");
  if (threadIdx.x % 2)
    asm volatile("bar.sync 2, 64;"); // FINDS: divergent-collective
  if (threadIdx.x % 4)
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(out[1])); // FINDS: divergent-collective
  out[0] = 0;
}

__global__ void asserts(int *in) {
  assert(in[threadIdx.x] > 0);
  if (in[threadIdx.x] > 9) {
    __trap();
    return;
  }
  __syncthreads();
}

__global__ void exits(int *in) {
  if (in[threadIdx.x])
    asm volatile("exit;");
  __syncthreads(); // FINDS: divergent-collective
}

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ void syncIf(int condition) {
  if (condition)
    __syncthreads();
}
__device__ __noinline__ void syncIfDivergent(int condition) {
  if (condition)
    __syncthreads(); // FINDS: divergent-collective
}
__device__ __noinline__ void syncFirstWarp(int tid) {
  if (tid < 32)
    __syncwarp();
}

__global__ void calls(int *out, int n) {
  out[twice(threadIdx.x)] = 0;
  syncIf(twice(n));
  syncIfDivergent(n);
  syncIfDivergent(threadIdx.x);
  syncFirstWarp(threadIdx.x);
}

struct Range {
  int begin, end;
  __device__ const int &minimum() const { return begin < end ? begin : end; }
};

__global__ void privateMemory(int *out, Range argument) {
  Range mixed = {int(threadIdx.x), argument.minimum()};
  Range copy = mixed;
  for (int i = 0; i < copy.end; ++i)
    __syncthreads();
  for (int i = 0; i < copy.begin; ++i)
    __syncthreads(); // FINDS: divergent-collective
  out[0] = 0;
}

__global__ void opaque(int *out, int n) {
  if (unknown(n))
    __syncthreads(); // FINDS: unproven
  int assumed = unknown(threadIdx.x);
  GPUSAFE_ASSUME_UNIFORM(workgroup, assumed);
  if (assumed)
    __syncthreads();
  out[0] = 0;
}

__global__ void perThreadRanges(int *out, int n) {
  int start = out[threadIdx.x];
  for (int t = start; t < start + n; ++t)
    __syncthreads(); // FINDS: none, in PTX unproven
  for (int *pointer = out + threadIdx.x; pointer < out + threadIdx.x + n; pointer += 32)
    __syncthreads();
  unsigned padded = (n + blockDim.x - 1) / blockDim.x * blockDim.x;
  for (unsigned i = threadIdx.x; i < padded; i += blockDim.x)
    __syncthreads();
  if (unsigned(start) + unsigned(n) < unsigned(start))
    __syncthreads(); // FINDS: divergent-collective
  out[0] = 0;
}

__global__ void overflow(unsigned *in) {
  unsigned half = in[threadIdx.x] >> 16;
  if (int(half * half) < 0)
    __syncthreads(); // FINDS: divergent-collective
  in[0] = 0;
}

__global__ void searchResult(int *in) {
  int i = 0;
  while (in[i] != threadIdx.x)
    ++i;
  if (i > 3)
    __syncthreads(); // FINDS: divergent-collective
}

__global__ void persistent(int *in, int n) {
  if (n)
    return;
  for (;;) {
    if (in[threadIdx.x])
      __syncthreads(); // FINDS: divergent-collective
    if (in[0] == 7)
      __trap();
  }
}

__global__ void exitsByIndex() {
  if (threadIdx.x & 1)
    asm volatile("exit;");
  __syncthreads(); // FINDS: divergent-collective
}

__device__ void descend(int depth) {
  if (depth > 0) {
    __syncthreads();
    descend(depth - 1);
    __syncthreads();
  }
}

__global__ void recursion(int n) { descend(n); }

__global__ void unknownReduction(double *in) {
  double sum = in[threadIdx.x];
  for (int distance = 16; distance; distance /= 2)
    sum += __shfl_xor_sync(fullMask, sum, distance);
  if (sum > 0)
    __syncwarp(); // FINDS: unproven
}

__global__ void assembly(int *in) {
  int any;
  asm volatile("{ .reg .pred q; setp.ne.u32 q, %1, 0; bar.red.or.pred q, 0, q; selp.u32 %0, 1, 0, q; }" : "=r"(any) : "r"(in[threadIdx.x]));
  if (any)
    __syncthreads();
  asm volatile("{.reg .pred q; setp.ne.u32 q,%0,0; @q bar.sync 0;}" ::"r"(threadIdx.x)); // FINDS: unproven, in PTX divergent-collective
}

__global__ void grids(int *out, int n) {
  auto grid = cooperative_groups::this_grid();
  for (int i = 0; i < n; ++i)
    grid.sync();
  if (blockIdx.x < n)
    grid.sync(); // FINDS: divergent-collective
  out[0] = 0;
}

// A back end expands these divisions, and the import of PTX guards their divisors.
__global__ void divisions(int *out, int n) {
  int global = blockIdx.x * blockDim.x + threadIdx.x;
  if (out[global / 32])
    __syncwarp();
  if (out[global - global % 64])
    __syncwarp();
  if (out[global / 16])
    __syncwarp(); // FINDS: divergent-collective
  if (out[global % 32 + n])
    __syncwarp(); // FINDS: divergent-collective
  if (out[threadIdx.x / n])
    __syncwarp(); // FINDS: divergent-collective
  out[global] = 0;
}

__global__ void butterflyMaximum(float *in) {
  float maximum = in[threadIdx.x];
  maximum = fmaxf(maximum, __shfl_xor_sync(fullMask, maximum, 16));
  maximum = fmaxf(maximum, __shfl_xor_sync(fullMask, maximum, 8));
  maximum = fmaxf(maximum, __shfl_xor_sync(fullMask, maximum, 4));
  maximum = fmaxf(maximum, __shfl_xor_sync(fullMask, maximum, 2));
  if (maximum > 7)
    __syncwarp(); // FINDS: divergent-collective
  maximum = fmaxf(maximum, __shfl_xor_sync(fullMask, maximum, 1));
  if (maximum > 9)
    __syncwarp();
  in[threadIdx.x] = maximum;
}

// nvcc unrolls both loops, after a loop for the remaining iterations.
__global__ void unrolledRanges(int *out, int n) {
  int start = out[threadIdx.x], length = out[threadIdx.x + 1024];
  for (int t = start; t < start + n; ++t)
    __syncthreads(); // FINDS: none, in PTX unproven
  for (int t = start; t < start + length; ++t)
    __syncthreads(); // FINDS: divergent-collective
  out[0] = 0;
}

// The partition's mask is the full one if the ballot is unanimous.
__global__ void partitions(int *out) {
  auto tile = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  bool isOdd = out[threadIdx.x] & 1;
  auto part = cooperative_groups::binary_partition(tile, isOdd);
  if (isOdd)
    out[part.size()] = part.shfl(out[1], 0); // FINDS: unproven
}
