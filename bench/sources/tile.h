// A thread's share of its block's tile. The last tile may be partial.

#pragma once

constexpr int kThreads = 256;
constexpr int kItems = 4;

#define KERNEL extern "C" __global__ __launch_bounds__(kThreads) void

__device__ inline int globalId() { return blockIdx.x * kThreads + threadIdx.x; }

template <typename T>
struct Tile {
  T items[kItems];

  __device__ Tile(const T *data, int size) {
    for (int item = 0; item < kItems; ++item) {
      int index = globalId() * kItems + item;
      items[item] = index < size ? data[index] : T();
    }
  }

  __device__ void store(T *data, int size) const {
    for (int item = 0; item < kItems; ++item)
      if (int index = globalId() * kItems + item; index < size)
        data[index] = items[item];
  }
};

struct Less {
  template <typename T>
  __device__ bool operator()(T a, T b) const {
    return a < b;
  }
};
