// The parameters into which MLIR expands a memref. With the identity layout the
// offset is 0 and the last stride is 1, so no kernel reads them.

#pragma once

#include <cstdint>

#define MEMREF_1D(Element, name)                                               \
  Element *, Element *name, int64_t, int64_t name##Size, int64_t

#define MEMREF_2D(Element, name)                                               \
  Element *, Element *name, int64_t, int64_t name##Rows,                       \
      int64_t name##Columns, int64_t name##Stride, int64_t

#define MEMREF_3D(Element, name)                                               \
  Element *, Element *name, int64_t, int64_t name##Size0, int64_t name##Size1, \
      int64_t name##Size2, int64_t name##Stride0, int64_t name##Stride1,       \
      int64_t

#define MEMREF_4D(Element, name)                                               \
  Element *, Element *name, int64_t, int64_t name##Size0, int64_t name##Size1, \
      int64_t name##Size2, int64_t name##Size3, int64_t name##Stride0,         \
      int64_t name##Stride1, int64_t name##Stride2, int64_t
