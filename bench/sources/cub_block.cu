// CUB's block-wide primitives.

#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

#include "tile.h"

template <cub::BlockReduceAlgorithm algorithm>
__device__ void reduce(float *data, int valid) {
  using Reduce = cub::BlockReduce<float, kThreads, algorithm>;
  __shared__ typename Reduce::TempStorage storage;
  float sum = Reduce(storage).Sum(data[globalId()], valid);
  if (threadIdx.x == 0)
    data[blockIdx.x] = sum;
}

KERNEL reduce_raking(float *data, int valid) {
  reduce<cub::BLOCK_REDUCE_RAKING>(data, valid);
}

KERNEL reduce_warps(float *data, int valid) {
  reduce<cub::BLOCK_REDUCE_WARP_REDUCTIONS>(data, valid);
}

template <cub::BlockScanAlgorithm algorithm>
__device__ void scan(int *data, int size) {
  using Scan = cub::BlockScan<int, kThreads, algorithm>;
  __shared__ typename Scan::TempStorage storage;
  Tile tile(data, size);
  Scan(storage).ExclusiveSum(tile.items, tile.items);
  tile.store(data, size);
}

KERNEL scan_raking(int *data, int size) {
  scan<cub::BLOCK_SCAN_RAKING>(data, size);
}

KERNEL scan_warps(int *data, int size) {
  scan<cub::BLOCK_SCAN_WARP_SCANS>(data, size);
}

KERNEL radix_sort(unsigned *data, int size) {
  using Sort = cub::BlockRadixSort<unsigned, kThreads, kItems>;
  __shared__ Sort::TempStorage storage;
  Tile tile(data, size);
  Sort(storage).Sort(tile.items);
  tile.store(data, size);
}

KERNEL merge_sort(float *data, int size) {
  using Sort = cub::BlockMergeSort<float, kThreads, kItems>;
  __shared__ Sort::TempStorage storage;
  Tile tile(data, size);
  Sort(storage).Sort(tile.items, Less());
  tile.store(data, size);
}

KERNEL exchange(int *data, int size) {
  using Exchange = cub::BlockExchange<int, kThreads, kItems, true>;
  __shared__ Exchange::TempStorage storage;
  Tile tile(data, size);
  Exchange(storage).BlockedToStriped(tile.items, tile.items);
  tile.store(data, size);
}

template <cub::BlockHistogramAlgorithm algorithm>
__device__ void histogram(unsigned char *data, unsigned *counts, int size) {
  using Histogram =
      cub::BlockHistogram<unsigned char, kThreads, kItems, 256, algorithm>;
  __shared__ typename Histogram::TempStorage storage;
  __shared__ unsigned bins[256];
  Tile tile(data, size);
  Histogram(storage).Histogram(tile.items, bins);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

KERNEL histogram_sort(unsigned char *data, unsigned *counts, int size) {
  histogram<cub::BLOCK_HISTO_SORT>(data, counts, size);
}

KERNEL histogram_atomic(unsigned char *data, unsigned *counts, int size) {
  histogram<cub::BLOCK_HISTO_ATOMIC>(data, counts, size);
}

KERNEL flag_heads(int *data, int size) {
  using Discontinuity = cub::BlockDiscontinuity<int, kThreads>;
  __shared__ Discontinuity::TempStorage storage;
  Tile tile(data, size), heads = tile;
  Discontinuity(storage).FlagHeads(heads.items, tile.items, Less());
  heads.store(data, size);
}

KERNEL load_and_store(const int *input, int *output, int valid) {
  using Load =
      cub::BlockLoad<int, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store =
      cub::BlockStore<int, kThreads, kItems, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ Load::TempStorage loading;
  __shared__ Store::TempStorage storing;
  int items[kItems];
  Load(loading).Load(input, items, valid, 0);
  Store(storing).Store(output, items, valid);
}
