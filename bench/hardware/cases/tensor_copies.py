"""NVIDIA's tensor copies, one in each kernel of hand-written PTX.

A kernel copies an array to workgroup memory, executes one tensor copy, and copies all of that
memory back. The comparison therefore sees each byte that the copy writes, on either side.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.hardware.runner.driver import TENSOR_ELEMENT_BYTES
from bench.hardware.runner.manifest import TensorMap
from bench.hardware.suite import Array, Kernel, Module, Options, Run

MEMORY_BYTES = 4096
THREADS = MEMORY_BYTES // 16
REDUCTION_TYPES = {
    "add": ("u32", "s32", "u64", "f16", "bf16", "f32"),
    "min": ("u32", "s32", "u64", "s64", "f16", "bf16"),
    "max": ("u32", "s32", "u64", "s64", "f16", "bf16"),
    "inc": ("u32",),
    "dec": ("u32",),
    "and": ("u32", "u64"),
    "or": ("u32", "u64"),
    "xor": ("u32", "u64"),
}

_KERNEL = """.version 8.0
.target sm_90
.address_size 64
.visible .entry copy(.param .align 64 .b8 map[128], .param .u64 memory) {{
  .shared .align 1024 .b8 tile[{memory_bytes}];
  .shared .align 8 .b64 full;
  .reg .pred %other, %done;
  .reg .b32 %thread, %slot, %word<4>;
  .reg .b64 %map, %address;
  mov.u32 %thread, %tid.x;
  ld.param.u64 %address, [memory];
  mad.wide.u32 %address, %thread, 16, %address;
  mov.u32 %slot, tile;
  mad.lo.u32 %slot, %thread, 16, %slot;
  ld.v4.b32 {{%word0, %word1, %word2, %word3}}, [%address];
  st.shared.v4.b32 [%slot], {{%word0, %word1, %word2, %word3}};
  setp.ne.u32 %other, %thread, 0;
  @!%other mbarrier.init.shared.b64 [full], 1;
  fence.proxy.async;
  bar.sync 0;
  @%other bra END;
  mov.b64 %map, map;
  cvta.param.u64 %map, %map;
  {copy}
END:
  bar.sync 0;
  ld.shared.v4.b32 {{%word0, %word1, %word2, %word3}}, [%slot];
  st.v4.b32 [%address], {{%word0, %word1, %word2, %word3}};
  ret;
}}
"""


@dataclass(frozen=True)
class TensorCopy:
    tensor_map: TensorMap
    # Outermost first, as are the im2col offsets.
    coordinates: Sequence[int]
    # "load", "store", or the name of a reduction.
    operation: str = "load"
    im2col_offsets: Sequence[int] = ()
    # The position of the tile in workgroup memory.
    tile_offset: int = 0

    @property
    def element_bytes(self) -> int:
        return TENSOR_ELEMENT_BYTES[self.tensor_map.type]

    @property
    def tile_shape(self) -> list[int]:
        *outer, inner = self.tensor_map.box
        steps = [1] if self.tensor_map.lower else self.tensor_map.element_strides[:-1]
        return [*(math.ceil(size / step) for size, step in zip(outer, steps, strict=True)), inner]

    def format_title(self) -> str:
        operands = f"at {[*self.coordinates]}+{[*self.im2col_offsets]}, tile at {self.tile_offset}"
        return f"{self.operation} {self.tensor_map.format_parameters()} {operands}"

    def format_kernel(self) -> str:
        def format_vector(values: Sequence[int]) -> str:
            return "{" + ", ".join(map(str, reversed(values))) + "}"

        tile, tensor = f"[tile+{self.tile_offset}]", f"[%map, {format_vector(self.coordinates)}]"
        prefix, is_im2col = f"async.bulk.tensor.{len(self.coordinates)}d", self.tensor_map.lower
        if self.operation == "load":
            size = math.prod(self.tile_shape) * self.element_bytes
            offsets = f", {format_vector(self.im2col_offsets)}" if is_im2col else ""
            lines = [
                f"mbarrier.arrive.expect_tx.shared.b64 _, [full], {size};",
                f"cp.{prefix}.shared::cluster.global.{'im2col' if is_im2col else 'tile'}"
                f".mbarrier::complete_tx::bytes {tile}, {tensor}, [full]{offsets};",
                "WAIT: mbarrier.try_wait.parity.shared.b64 %done, [full], 0;",
                "@!%done bra WAIT;",
            ]
        else:
            name = f"cp.{prefix}.global.shared::cta"
            if self.operation != "store":
                name = f"cp.reduce.{prefix}.global.shared::cta.{self.operation}"
            lines = [
                f"{name}.{'im2col_no_offs' if is_im2col else 'tile'}.bulk_group {tensor}, {tile};",
                "cp.async.bulk.commit_group;",
                "cp.async.bulk.wait_group 0;",
            ]
        return _KERNEL.format(memory_bytes=MEMORY_BYTES, copy="\n  ".join(lines))

    def draw_arrays(self, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
        """Returns the tensor's buffer and the workgroup memory, as random unsigned integers."""
        dtype, bits = np.dtype(f"u{self.element_bytes}"), 8 * self.element_bytes
        tensor_size = self.tensor_map.shape[0] * self.tensor_map.strides[0] + 16
        values = rng.integers(0, 1 << bits, tensor_size + MEMORY_BYTES * 8 // bits, dtype)
        if self.operation in REDUCTION_TYPES and "f" in self.tensor_map.type:
            # Without the exponent's highest bit there is no NaN, whose bits are unspecified.
            values &= ~dtype.type(1 << (bits - 2))
            # Every fourth element is subnormal.
            values[::4] &= dtype.type(1 << (bits - 1) | 0x7F)
        if self.tensor_map.type.startswith("tf32"):
            # These are a tie of the rounding to tf32, and a subnormal.
            values[::4] = values[::4] & 0xFFFFE000 | 0x1000
            values[1::4] &= 0x807FFFFF
        return values[:tensor_size], values[tensor_size:]


def create_map(
    element: str, shape: Sequence[int], box: Sequence[int], **parameters: Any
) -> TensorMap:
    """Returns the map of a row-major tensor whose rows are padded to 16 bytes."""
    chunk = 16 // TENSOR_ELEMENT_BYTES[element]
    padded = [*shape[:-1], math.ceil(shape[-1] / chunk) * chunk]
    strides = [math.prod(padded[axis + 1 :]) for axis in range(len(shape))]
    element_strides = parameters.pop("element_strides", [1] * len(shape))
    return TensorMap(element, shape, strides, box, element_strides, **parameters)


def _list_layouts() -> Iterator[TensorCopy]:
    """Yields loads with coordinates that are not negative, so that each is also a valid store."""
    for swizzle, tile_offset in itertools.product((0, 32, 64, 128), (0, 384)):
        tensor_map = create_map("u16", (20, 83), (13, (swizzle or 48) // 2), swizzle=swizzle)
        yield TensorCopy(tensor_map, (9, 72 if tile_offset else 8), tile_offset=tile_offset)
    for swizzle, row_bytes in (32, 16), (64, 32), (128, 48), (128, 64):
        yield TensorCopy(create_map("u8", (20, 200), (11, row_bytes), swizzle=swizzle), (1, 16))
    yield TensorCopy(create_map("u8", (45,), (64,)), (16,))
    yield TensorCopy(create_map("u64", (3, 4, 5), (2, 3, 4)), (2, 1, 2))
    yield TensorCopy(create_map("u32", (3, 2, 4, 9), (2, 2, 3, 8), swizzle=32), (0, 1, 2, 4))
    yield TensorCopy(create_map("u16", (2, 3, 2, 4, 9), (2, 2, 2, 3, 16)), (0, 2, 0, 1, 0))
    yield TensorCopy(create_map("u32", (9, 8), (7, 8), element_strides=(3, 1)), (1, 0))
    yield TensorCopy(
        create_map("u16", (9, 7, 40), (8, 5, 32), element_strides=(8, 2, 1)), (3, 4, 8)
    )
    image = create_map("u16", (3, 4, 5, 24), (40, 16), lower=(0, 0), upper=(-1, -2), swizzle=32)
    yield TensorCopy(image, (0, 1, 2, 16), im2col_offsets=(0, 0))


def _list_loads() -> Iterator[TensorCopy]:
    for element, fill in itertools.product(("f16", "bf16", "f32", "f64"), ("zero", "nan")):
        yield TensorCopy(create_map(element, (3, 5), (6, 16), fill=fill), (-2, -8))
    for element in "f32.ftz", "tf32", "tf32.ftz":
        yield TensorCopy(create_map(element, (16, 64), (16, 64)), (0, 0))
    yield TensorCopy(create_map("u32", (4, 8), (2, 8)), (100, 0))
    yield TensorCopy(create_map("u32", (9, 8), (8, 8), element_strides=(3, 1)), (-4, 0))
    corners = {"lower": (-1, -2), "upper": (-1, 0)}
    image = create_map("u16", (2, 5, 6, 24), (70, 16), **corners)
    yield TensorCopy(image, (0, 1, -1, 8), im2col_offsets=(1, 2))
    yield TensorCopy(replace(image, element_strides=(1, 2, 3, 1)), (0, 1, 1, 0), "load", (2, 1))
    line = create_map("u32", (3, 7, 8), (20, 8), lower=(-1,), upper=(1,))
    yield TensorCopy(line, (1, 2, 0), im2col_offsets=(1,))
    volume = create_map("u8", (2, 3, 2, 3, 16), (50, 16), lower=(-1, 0, 0), upper=(0, 0, -1))
    yield TensorCopy(volume, (0, -1, 1, 1, 0), im2col_offsets=(1, 0, 1))


def list_copies() -> Iterator[TensorCopy]:
    for load in _list_layouts():
        yield load
        yield replace(load, operation="store")
    yield from _list_loads()
    for operation, elements in REDUCTION_TYPES.items():
        for element in elements:
            yield TensorCopy(create_map(element, (9, 21), (8, 16)), (2, 8), operation)


def create_modules(options: Options) -> list[Module]:
    rng, modules = options.create_rng(), []
    for index, copy in enumerate(list_copies()):
        tensor, memory = copy.draw_arrays(rng)
        run = Run(1, THREADS, [Array(tensor, tensor_map=copy.tensor_map), Array(memory)])
        kernels = [Kernel("copy", [run], copy.format_title())]
        modules.append(Module.from_ptx(f"copy{index}", copy.format_kernel(), kernels))
    return modules
