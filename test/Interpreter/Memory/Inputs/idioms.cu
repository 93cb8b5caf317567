// CUDA's idioms of synchronization. Each kernel takes a mode that selects the correct form or a
// faulty one.

enum Fence { NoFence, BlockFence, DeviceFence };

__device__ void fence(int kind) {
  if (kind == BlockFence)
    __threadfence_block();
  if (kind == DeviceFence)
    __threadfence();
}

extern "C" __global__ void reverse(int *scratch, int *output, int hasBarrier) {
  scratch[threadIdx.x] = threadIdx.x + 1;
  if (hasBarrier)
    __syncthreads();
  output[threadIdx.x] = scratch[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void store_by_block(int *output, int scale) {
  output[threadIdx.x] = 7 + scale * blockIdx.x;
}

// Each block reads element `blockIdx.x + distance` and overwrites element `blockIdx.x`.
extern "C" __global__ void shift(int *values, int distance) {
  values[blockIdx.x] = values[blockIdx.x + distance] + 1;
}

extern "C" __global__ void count(int *counter, int hasBlockScope) {
  if (hasBlockScope)
    atomicAdd_block(counter, 1);
  else
    atomicAdd(counter, 1);
}

// Every thread stores a value, and the last block to arrive sums them. With `fencesFirst`, all
// threads fence before the barrier; otherwise one thread fences after it.
extern "C" __global__ void last_block(int *values, unsigned *counter, int *sum,
                                      int fenceKind, int fencesFirst) {
  __shared__ bool isLast;
  values[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x + 1;
  if (fencesFirst)
    fence(fenceKind);
  __syncthreads();
  if (threadIdx.x == 0) {
    if (!fencesFirst)
      fence(fenceKind);
    isLast = atomicInc(counter, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!isLast)
    return;
  for (unsigned i = threadIdx.x; i < gridDim.x * blockDim.x; i += blockDim.x)
    atomicAdd(sum, values[i]);
  if (threadIdx.x == 0)
    *counter = 0;
}

// Every thread fences and takes a ticket, and the last thread sums all the values.
extern "C" __global__ void last_thread(int *values, int *counter, int *sum,
                                       int fenceKind) {
  int size = gridDim.x * blockDim.x;
  values[blockIdx.x * blockDim.x + threadIdx.x] = 1;
  fence(fenceKind);
  if (atomicAdd(counter, 1) == size - 1)
    for (int i = 0; i < size; ++i)
      *sum += values[i];
}

// The store follows the fence, so the fence does not release it.
extern "C" __global__ void late_store(int *value, int *counter, int *output) {
  __threadfence();
  if (blockIdx.x == 0)
    *value = 5;
  if (atomicAdd(counter, 1) == 1)
    *output = *value;
}

extern "C" __global__ void locked_sum(int *lock, int *sum, int fenceKind) {
  if (threadIdx.x % 32 != 0)
    return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  fence(fenceKind);
  *sum += blockIdx.x + 1;
  fence(fenceKind);
  atomicExch(lock, 0);
}

// A chained scan whose descriptor packs a ready bit and the prefix into one word.
extern "C" __global__ void packed_look_back(volatile int *descriptors,
                                            int *output) {
  int prefix = 0;
  if (blockIdx.x != 0)
    while (!((prefix = descriptors[blockIdx.x - 1]) & 1)) {
    }
  output[blockIdx.x] = prefix / 2 + blockIdx.x;
  descriptors[blockIdx.x] = output[blockIdx.x] * 2 + 1;
}

// A chained scan with separate flags. Each block reads the prefixes of all earlier blocks, which
// only transitivity orders.
extern "C" __global__ void look_back(volatile int *flags, int *prefixes,
                                     int fenceKind) {
  while (blockIdx.x != 0 && !flags[blockIdx.x - 1]) {
  }
  int sum = 1;
  for (unsigned i = 0; i < blockIdx.x; ++i)
    sum += prefixes[i];
  prefixes[blockIdx.x] = sum;
  fence(fenceKind);
  flags[blockIdx.x] = 1;
}

// The loop of the CUDA programming guide, which starts with a plain load.
extern "C" __global__ void swap_loop(int *product) {
  int old = *product, assumed;
  do {
    assumed = old;
    old = atomicCAS(product, assumed, assumed * 2);
  } while (assumed != old);
}

extern "C" __global__ void shared_flag(int *output, int fenceKind) {
  __shared__ int value;
  __shared__ volatile int flag;
  if (threadIdx.x == 0)
    flag = 0;
  __syncthreads();
  if (threadIdx.x == 32) {
    value = 42;
    fence(fenceKind);
    flag = 1;
  } else if (threadIdx.x == 0) {
    while (!flag) {
    }
    *output = value;
  }
}

extern "C" __global__ void warp_synchronous(int *output, int hasBarrier) {
  __shared__ volatile int slots[32];
  slots[threadIdx.x] = threadIdx.x;
  if (hasBarrier)
    __syncwarp();
  output[threadIdx.x] = slots[threadIdx.x ^ 1];
}

extern "C" __global__ void load_vector(int *input, int *output, int offset) {
  int4 vector = *reinterpret_cast<int4 *>(input + offset);
  *output = vector.x + vector.y + vector.z + vector.w;
}

extern "C" __global__ void broadcast_first(int *output, int isInitialized) {
  int value;
  if (isInitialized || threadIdx.x == 0)
    value = 9;
  output[threadIdx.x] = __shfl_sync(0xffffffffu, value, 0);
}

// Without optimisation, `row` is stored to the stack and loaded again.
extern "C" __global__ void stored_pointer(int *output, int offset) {
  __shared__ int first[4], second[1024];
  second[0] = 1;
  int *row = first + offset;
  *row = 2;
  *output = *row + second[0];
}

// Thread 0 clears the counter, and is also the first to increment it.
extern "C" __global__ void clear_and_count(int *counter, int hasBarrier) {
  if (threadIdx.x == 0)
    *counter = 0;
  if (hasBarrier)
    __syncthreads();
  atomicAdd(counter, 1);
}

// Workgroup memory has low addresses, which a null pointer plus an index must not reach.
extern "C" __global__ void index_null(int *input, int *output, int index) {
  __shared__ int slots[64];
  slots[threadIdx.x] = 3;
  *output = input[index] + slots[index % 64];
}
