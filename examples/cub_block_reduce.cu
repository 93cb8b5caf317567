// Sums each tile of 1,024 floats with CUB. The device code is NVIDIA's, and
// reaches GpuSafe as LLVM IR from clang:
//
//   python -m bench.cuda examples/cub_block_reduce.cu > reduce.ll
//   gpusafe compile reduce.ll --target sm_90 --emit bin -o reduce.cubin

#include <cub/block/block_reduce.cuh>

constexpr int kThreads = 256;
constexpr int kItemsPerThread = 4;

extern "C" __global__ void cub_block_reduce(const float *input, float *sums,
                                            int size) {
  using BlockReduce = cub::BlockReduce<float, kThreads>;
  __shared__ BlockReduce::TempStorage storage;

  float items[kItemsPerThread];
  for (int item = 0; item < kItemsPerThread; ++item) {
    int index = (blockIdx.x * kItemsPerThread + item) * kThreads + threadIdx.x;
    items[item] = index < size ? input[index] : 0.0f;
  }

  float sum = BlockReduce(storage).Sum(items);
  if (threadIdx.x == 0)
    sums[blockIdx.x] = sum;
}
