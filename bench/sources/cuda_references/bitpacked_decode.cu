// examples/bitpacked_decode.mlir in plain CUDA.

#include "memref.h"

extern "C" __global__ void __launch_bounds__(256)
    bitpacked_decode(MEMREF_1D(const uint32_t, words), uint32_t width,
                     uint64_t base, uint64_t listFirst, uint64_t listBitmap,
                     MEMREF_1D(uint64_t, values), MEMREF_1D(uint8_t, matches)) {
  uint64_t row = uint64_t{blockIdx.x} * 256 + threadIdx.x;
  if (row >= uint64_t(valuesSize))
    return;
  uint64_t position = row * width;
  uint32_t offset = position % 32;
  uint32_t low = words[position / 32], high = words[position / 32 + 1];
  uint32_t bits = low >> offset | (offset == 0 ? 0 : high << (32 - offset));
  uint64_t value = base + (width >= 32 ? bits : bits & ((1u << width) - 1));
  values[row] = value;

  uint64_t distance = value - listFirst;
  uint64_t bit = distance < 64 ? uint64_t{1} << distance : 0;
  matches[row] = (bit & listBitmap) != 0;
}
