// CUDA's cooperative groups.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "tile.h"

namespace cg = cooperative_groups;

KERNEL tile_reduce(const float *data, float *total, int size) {
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  float sum = 0;
  for (int index = globalId(); index < size; index += gridDim.x * kThreads)
    sum += data[index];
  sum = cg::reduce(tile, sum, cg::plus<float>());
  if (tile.thread_rank() == 0)
    atomicAdd(total, sum);
}

KERNEL multi_warp_scan(int *data) {
  auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  data[globalId()] = cg::inclusive_scan(tile, data[globalId()]);
}

KERNEL coalesced_append(const int *input, int *output, int *count, int size) {
  if (globalId() >= size || input[globalId()] <= 0)
    return;
  auto group = cg::coalesced_threads();
  int base = 0;
  if (group.thread_rank() == 0)
    base = atomicAdd(count, group.size());
  output[group.shfl(base, 0) + group.thread_rank()] = input[globalId()];
}

KERNEL labeled_reduce(const int *labels, const float *data, float *sums) {
  int label = labels[globalId()];
  auto group = cg::labeled_partition(cg::coalesced_threads(), label);
  float sum = cg::reduce(group, data[globalId()], cg::plus<float>());
  if (group.thread_rank() == 0)
    atomicAdd(&sums[label], sum);
}

KERNEL grid_sync(float *data, int steps) {
  auto grid = cg::this_grid();
  for (int step = 0; step < steps; ++step) {
    float next = data[globalId() ^ 1] + data[globalId()];
    grid.sync();
    data[globalId()] = next;
    grid.sync();
  }
}

KERNEL async_copy(const int *input, int *output, int size) {
  __shared__ int staged[kThreads * kItems];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, staged, input, sizeof(int) * size);
  cg::wait(block);
  output[globalId()] = staged[threadIdx.x ^ 1];
}
