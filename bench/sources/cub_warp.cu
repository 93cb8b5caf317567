// CUB's warp-wide primitives.

#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "tile.h"

template <typename Primitive, int lanes = 32>
__device__ Primitive perWarp() {
  __shared__ typename Primitive::TempStorage storage[kThreads / lanes];
  return Primitive(storage[threadIdx.x / lanes]);
}

KERNEL reduce(double *data, int valid) {
  double sum = perWarp<cub::WarpReduce<double>>().Sum(data[globalId()], valid);
  if (threadIdx.x % 32 == 0)
    data[globalId()] = sum;
}

// A width that is no power of two goes through shared memory.
KERNEL reduce_seven_lanes(int *data) {
  if (threadIdx.x % 32 < 7)
    data[globalId()] = perWarp<cub::WarpReduce<int, 7>>().Sum(data[globalId()]);
}

KERNEL segmented_reduce(float *data, const int *heads) {
  data[globalId()] = perWarp<cub::WarpReduce<float>>().HeadSegmentedSum(
      data[globalId()], heads[globalId()]);
}

KERNEL scan(int *data, int size) {
  int value = globalId() < size ? data[globalId()] : 0;
  perWarp<cub::WarpScan<int>>().InclusiveSum(value, value);
  if (globalId() < size)
    data[globalId()] = value;
}

KERNEL merge_sort(int *data, int size) {
  Tile tile(data, size);
  perWarp<cub::WarpMergeSort<int, kItems, 16>, 16>().Sort(tile.items, Less());
  tile.store(data, size);
}

KERNEL exchange(int *data, int size) {
  Tile tile(data, size);
  perWarp<cub::WarpExchange<int, kItems>>().BlockedToStriped(tile.items,
                                                             tile.items);
  tile.store(data, size);
}
