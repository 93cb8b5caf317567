// rocPRIM's block-wide and wave-wide primitives.

#include <hip/hip_runtime.h>

// HIP 5 calls two functions that clang no longer declares. No kernel here
// reaches them.
extern "C" __device__ _Float16 __llvm_amdgcn_rcp_f16(_Float16);
using Half2 = _Float16 __attribute__((ext_vector_type(2)));
extern "C" __device__ Half2 __llvm_amdgcn_rcp_2f16(Half2);

// HIP 5 fences through a function that the device libraries no longer define.
extern "C" __device__ __attribute__((always_inline)) void
__atomic_work_item_fence(__cl_mem_fence_flags, __memory_order order,
                         __memory_scope) {
  if (order == __memory_order_acquire)
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  else if (order == __memory_order_release)
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  else
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}

#include <rocprim/block/block_discontinuity.hpp>
#include <rocprim/block/block_exchange.hpp>
#include <rocprim/block/block_histogram.hpp>
#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_reduce.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/block/block_sort.hpp>
#include <rocprim/warp/warp_reduce.hpp>
#include <rocprim/warp/warp_scan.hpp>
#include <rocprim/warp/warp_sort.hpp>

#include "tile.h"

template <rocprim::block_reduce_algorithm algorithm>
__device__ void reduce(float *data, int valid) {
  using Reduce = rocprim::block_reduce<float, kThreads, algorithm>;
  __shared__ typename Reduce::storage_type storage;
  float sum;
  Reduce().reduce(data[globalId()], sum, valid, storage);
  if (threadIdx.x == 0)
    data[blockIdx.x] = sum;
}

KERNEL reduce_raking(float *data, int valid) {
  reduce<rocprim::block_reduce_algorithm::raking_reduce>(data, valid);
}

KERNEL reduce_waves(float *data, int valid) {
  reduce<rocprim::block_reduce_algorithm::using_warp_reduce>(data, valid);
}

template <rocprim::block_scan_algorithm algorithm>
__device__ void scan(int *data, int size) {
  using Scan = rocprim::block_scan<int, kThreads, algorithm>;
  __shared__ typename Scan::storage_type storage;
  Tile tile(data, size);
  Scan().exclusive_scan(tile.items, tile.items, 0, storage);
  tile.store(data, size);
}

KERNEL scan_raking(int *data, int size) {
  scan<rocprim::block_scan_algorithm::reduce_then_scan>(data, size);
}

KERNEL scan_waves(int *data, int size) {
  scan<rocprim::block_scan_algorithm::using_warp_scan>(data, size);
}

KERNEL radix_sort(unsigned *data, int size) {
  using Sort = rocprim::block_radix_sort<unsigned, kThreads, kItems>;
  __shared__ Sort::storage_type storage;
  Tile tile(data, size);
  Sort().sort(tile.items, storage);
  tile.store(data, size);
}

KERNEL bitonic_sort(float *data) {
  using Sort = rocprim::block_sort<float, kThreads>;
  __shared__ Sort::storage_type storage;
  float key = data[globalId()];
  Sort().sort(key, storage, Less());
  data[globalId()] = key;
}

KERNEL exchange(int *data, int size) {
  using Exchange = rocprim::block_exchange<int, kThreads, kItems>;
  __shared__ Exchange::storage_type storage;
  Tile tile(data, size);
  Exchange().blocked_to_striped(tile.items, tile.items, storage);
  tile.store(data, size);
}

template <rocprim::block_histogram_algorithm algorithm>
__device__ void histogram(unsigned char *data, unsigned *counts, int size) {
  using Histogram =
      rocprim::block_histogram<unsigned char, kThreads, kItems, 256, algorithm>;
  __shared__ typename Histogram::storage_type storage;
  __shared__ unsigned bins[256];
  Tile tile(data, size);
  Histogram().histogram(tile.items, bins, storage);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

KERNEL histogram_sort(unsigned char *data, unsigned *counts, int size) {
  histogram<rocprim::block_histogram_algorithm::using_sort>(data, counts, size);
}

KERNEL histogram_atomic(unsigned char *data, unsigned *counts, int size) {
  histogram<rocprim::block_histogram_algorithm::using_atomic>(data, counts,
                                                              size);
}

KERNEL flag_heads(int *data, int size) {
  using Discontinuity = rocprim::block_discontinuity<int, kThreads>;
  __shared__ Discontinuity::storage_type storage;
  Tile tile(data, size), heads = tile;
  Discontinuity().flag_heads(heads.items, tile.items, Less(), storage);
  heads.store(data, size);
}

KERNEL wave_segmented_reduce(float *data, const int *heads) {
  using Reduce = rocprim::warp_reduce<float, 32>;
  __shared__ Reduce::storage_type storage[kThreads / 32];
  Reduce().head_segmented_reduce(data[globalId()], data[globalId()],
                                 heads[globalId()], storage[threadIdx.x / 32]);
}

KERNEL wave_scan(int *data, int size) {
  using Scan = rocprim::warp_scan<int, 32>;
  __shared__ Scan::storage_type storage[kThreads / 32];
  int value = globalId() < size ? data[globalId()] : 0;
  Scan().inclusive_scan(value, value, storage[threadIdx.x / 32]);
  if (globalId() < size)
    data[globalId()] = value;
}

KERNEL wave_sort(int *data) {
  int key = data[globalId()];
  rocprim::warp_sort<int, 32>().sort(key, Less());
  data[globalId()] = key;
}
