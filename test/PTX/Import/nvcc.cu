// The PTX of nvcc, optimized and with `-G`: calls, aggregates, variables,
// printf, assert, the heap, and the locations of reports.

// RUN: nvcc -arch=sm_80 -ptx -lineinfo %s -o %t.ptx
// RUN: nvcc -arch=sm_80 -ptx -G %s -o %t.debug.ptx

// DEFINE: %{calls} = --grid 1 --block 4 --kernel call_functions int32[4] \
// DEFINE:   int32=10,20,30
// RUN: %launch %t.ptx %{calls} | FileCheck %s --strict-whitespace
// RUN: %launch %t.debug.ptx %{calls} | FileCheck %s --strict-whitespace
// CHECK: 4464|   7|-3  |0.50|ab|255
// CHECK-NEXT: array: 3011 3122 3016 3177;
// CHECK: exit 0

// RUN: %launch %t.ptx --grid 1 --block 4 --kernel share_heap int32[4] 4 \
// RUN:   | FileCheck %s --check-prefix HEAP
// HEAP: array: 9 4 1 0;
// HEAP-NEXT: exit 0

// RUN: %launch %t.ptx --grid 1 --block 4 --kernel share_heap int32[4] 0 \
// RUN:   | FileCheck %s --check-prefix ASSERT
// ASSERT: error: assertion failed: count > 0

// RUN: %launch %t.ptx --grid 1 --block 4 --kernel share_heap int32[4] 3 \
// RUN:   | FileCheck %s --check-prefix BOUNDS

// RUN: %launch %t.ptx --grid 1 --block 1 --kernel divide_wide \
// RUN:   uint64=5,123456789012345,987654321987 \
// RUN:   | FileCheck %s --check-prefix QUOTIENT
// QUOTIENT: array: 18446720987971384079 124 987654321987;

// RUN: %launch %t.ptx --grid 1 --block 1 --kernel test_spaces int32[3] \
// RUN:   int32[3] | FileCheck %s --check-prefix SPACES
// SPACES: array: 1 0 0;

#include <cassert>
#include <cstdio>

struct Triple {
  int first, second, third;
};

__device__ __noinline__ Triple rotate(Triple triple, short factor) {
  return {triple.second, triple.third * factor, triple.first};
}

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ int addOne(int value) { return value + 1; }
__device__ int square(int value) { return value * value; }
__device__ int (*functions[])(int) = {addOne, square};

extern "C" __global__ void call_functions(int *results, Triple triple) {
  int index = threadIdx.x;
  Triple rotated = rotate(triple, 100);
  results[index] = functions[index % 2](rotated.third + index) +
                   rotated.second + fibonacci(2 * index);
  if (index == 0)
    printf("%hd|%*d|%*d|%.*f|%.2s|%hhu\n", 70000, 4, 7, -4, -3, 2, 0.5, "abc",
           -1);
}

__device__ __forceinline__ void storeSquare(int *element, int value) {
  // BOUNDS: nvcc.cu:[[@LINE+1]]:3: error: out-of-bounds write of 4 bytes by
  *element = value * value;
}

extern "C" __global__ void share_heap(int *results, int count) {
  __shared__ int *buffer;
  assert(count > 0);
  if (threadIdx.x == 0)
    buffer = static_cast<int *>(malloc(count * sizeof(int)));
  __syncthreads();
  // BOUNDS: nvcc.cu:[[@LINE+1]]:3: note: called from
  storeSquare(buffer + threadIdx.x, threadIdx.x);
  __syncthreads();
  results[threadIdx.x] = buffer[3 - threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0)
    free(buffer);
}

extern "C" __global__ void divide_wide(unsigned long long *words) {
  auto dividend = static_cast<unsigned __int128>(words[1]) << 64 | words[0];
  unsigned __int128 quotient = dividend / words[2];
  words[0] = quotient;
  words[1] = quotient >> 64;
}

__device__ __noinline__ int isParameter(const void *address) {
  return __isGridConstant(address);
}

extern "C" __global__ void test_spaces(int *results,
                                       const __grid_constant__ Triple triple) {
  int local = 0;
  results[0] = isParameter(&triple.second);
  results[1] = isParameter(&local);
  results[2] = isParameter(results);
}
