// Valid kernels that resemble faulty ones after nvcc has compiled them, and their faulty twins.

struct Padded {
  char tag;
  double value;
  short parts[3];
};

extern "C" __global__ void copy_padded(Padded *output, int count) {
  __shared__ Padded tile[2];
  if (threadIdx.x < count) {
    Padded &element = tile[threadIdx.x];
    element.tag = 1 + threadIdx.x;
    element.value = 2;
    element.parts[0] = element.parts[1] = element.parts[2] = 3;
  }
  __syncthreads();
  output[threadIdx.x] = tile[threadIdx.x ^ 1];
}

// The last two threads load unwritten elements and pass them on through workgroup memory.
extern "C" __global__ void prefetch(int *output, int count) {
  __shared__ int keys[4], copies[4];
  if (threadIdx.x < 2)
    keys[threadIdx.x] = 5 + threadIdx.x;
  __syncthreads();
  copies[threadIdx.x ^ 1] = keys[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < count)
    output[threadIdx.x] = copies[threadIdx.x];
}

// Lane 0 of the first warp tells the second warp that the tile may be overwritten. Mode 1 shuffles
// after the read, mode 2 also writes before the shuffle, and mode 0 does not shuffle.
extern "C" __global__ void release_tile(int *output, int mode) {
  __shared__ int tile[32];
  __shared__ volatile int isFree;
  int lane = threadIdx.x % 32;
  if (threadIdx.x < 32)
    tile[lane] = lane;
  isFree = 0;
  __syncthreads();
  if (threadIdx.x >= 32) {
    while (!isFree) {
    }
    tile[lane] = -1;
    return;
  }
  int value = tile[lane];
  if (mode == 2)
    tile[lane] = 99;
  if (mode)
    value = __shfl_xor_sync(0xffffffffu, value, 1);
  output[lane] = value;
  if (lane == 0) {
    __threadfence_block();
    isFree = 1;
  }
}

// The last thread reads the total, and waits for the other blocks only if `waits` is set.
extern "C" __global__ void read_total(int *total, int *output, int waits) {
  int size = gridDim.x * blockDim.x;
  atomicAdd(total, 1);
  __syncthreads();
  if (blockIdx.x * blockDim.x + threadIdx.x != size - 1)
    return;
  while (waits && *(volatile int *)total != size) {
  }
  asm volatile("" ::: "memory");
  *output = *total;
}

extern "C" __global__ void increment_cg(int *values, int stride) {
  int *value = values + stride * blockIdx.x;
  __stcg(value, __ldcg(value) + 1);
}

extern "C" __global__ void store_cg(int *values, int stride) {
  __stcg(values + stride * blockIdx.x, blockIdx.x + 1);
}

extern "C" __global__ void poll_cg(int *flag, int *value, int *output) {
  if (blockIdx.x == 1) {
    __stcg(value, 42);
    __threadfence();
    __stcg(flag, 1);
    return;
  }
  while (!__ldcg(flag))
    __threadfence_block();
  *output = __ldcg(value);
}

extern "C" __global__ void increment_volatile(volatile int *values,
                                              int stride) {
  int index = stride * (blockIdx.x * blockDim.x + threadIdx.x);
  values[index] = values[index] + 1;
}

// The volatile increment that releases the lock follows the fence.
extern "C" __global__ void ticket_lock(int *next, volatile int *serving,
                                       volatile int *sum) {
  int ticket = atomicAdd(next, 1);
  while (*serving != ticket) {
  }
  *sum = *sum + 2;
  __threadfence();
  *serving = *serving + 1;
}

extern "C" __global__ void volatile_maximum(int *output, int hasBarrier) {
  __shared__ volatile int tile[128];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (int distance = 64; distance; distance /= 2) {
    if (threadIdx.x < distance &&
        tile[threadIdx.x + distance] > tile[threadIdx.x])
      tile[threadIdx.x] = tile[threadIdx.x + distance];
    if (hasBarrier)
      __syncthreads();
  }
  if (threadIdx.x == 0)
    *output = tile[0];
}
