"""The sizes at which the kernels are measured.

Each kernel has a small size that no block size divides, a large one that every block size divides,
and a large one that none divides. The interpreter's sizes are far smaller than the GPU's.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

SIZE_LABELS = ("small", "even", "odd")


class Scale(Enum):
    INTERPRETER = "interpreter"
    GPU = "gpu"


def ceil_divide(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


_DERIVED_DIMENSIONS: dict[str, Callable[[Mapping[str, int]], int]] = {
    "count": lambda sizes: sizes["rows"] * sizes["columns"],
    "blocks": lambda sizes: ceil_divide(sizes["count"], 256),
    "groups": lambda sizes: ceil_divide(sizes["count"], sizes["group_size"]),
    "entries": lambda sizes: 2 * sizes["rows"],
    "padded_rows": lambda sizes: sizes["rows"] + 2,
    "padded_columns": lambda sizes: sizes["columns"] + 2,
    "padded_height": lambda sizes: sizes["height"] + 2,
    "padded_width": lambda sizes: sizes["width"] + 2,
    "doubled_height": lambda sizes: 2 * sizes["height"],
    "doubled_width": lambda sizes: 2 * sizes["width"],
}


class Dimensions(dict[str, int]):
    """The size of each named dimension. A numeral is its own size."""

    def __missing__(self, name: str) -> int:
        return int(name) if name.isdigit() else _DERIVED_DIMENSIONS[name](self)


@dataclass(frozen=True)
class SizeTable:
    # Separated by spaces.
    dimension_names: str
    # One size for each of SIZE_LABELS, separated by spaces. A size is spelled 8x16.
    interpreter_sizes: str
    gpu_sizes: str

    def get_dimensions(self, scale: Scale, label: str) -> Dimensions:
        sizes = self.gpu_sizes if scale is Scale.GPU else self.interpreter_sizes
        size = sizes.split()[SIZE_LABELS.index(label)]
        return Dimensions(zip(self.dimension_names.split(), map(int, size.split("x")), strict=True))


VECTOR = SizeTable("count", "1003 32768 30011", "10007 67108864 50000017")
# One thread runs the whole loop.
SERIAL_VECTOR = SizeTable("count", "103 2048 2003", "1003 65536 50021")
# A grid of a fixed size strides over it.
STRIDED_VECTOR = SizeTable(
    "count blocks", "1003x1056 32768x8 30011x11", "10007x1056 67108864x1056 50000017x1056"
)
GROUPED_VECTOR = SizeTable(
    "count group_size", "1003x32 32768x128 30011x100", "10007x32 67108864x128 50000017x100"
)
MATRIX = SizeTable("rows columns", "13x75 32x512 37x389", "67x301 8192x8192 7001x6007")
# A block has a row.
LONG_ROWS = SizeTable("rows columns", "3x301 8x4096 7x3001", "67x301 16384x4096 15013x3001")
# A block has a thread for each column. On AMD, stock allows 256 unless the kernel declares more.
SHORT_ROWS = SizeTable("rows columns", "13x75 64x256 57x243", "67x301 65536x1024 60013x771")
# A thread has a row.
MANY_ROWS = SizeTable("rows columns", "67x21 256x128 301x99", "301x67 65536x1024 60013x771")
MANY_COLUMNS = SizeTable("rows columns", "21x67 32x1024 37x771", "67x301 1024x65536 771x60013")
MATRICES = SizeTable(
    "batch rows columns", "2x7x75 2x16x512 3x13x389", "3x23x301 16x2048x2048 13x1999x2003"
)
CHANNELS = SizeTable(
    "batch channels pixels", "2x7x49 2x32x256 3x27x169", "2x67x49 128x512x1024 251x257x729"
)
HEADS = SizeTable(
    "tokens heads features", "5x3x50 32x4x128 37x5x75", "67x3x50 16384x32x128 20011x25x75"
)
IMAGES = SizeTable(
    "batch channels height width",
    "1x3x9x13 2x16x16x16 3x11x13x15",
    "2x19x13x15 128x64x64x64 113x67x55x57",
)
CONVOLUTION = SizeTable(
    "batch height width channels features",
    "1x3x5x3x19 1x8x8x8x64 2x5x7x5x45",
    "1x13x15x3x19 8x64x64x64x64 7x55x57x35x75",
)
PRODUCT = SizeTable(
    "rows columns depth", "13x37x11 64x64x32 45x75x37", "67x75x37 2048x2048x1024 1999x2003x771"
)
# A block has a thread for each column.
NARROW_PRODUCT = SizeTable(
    "rows columns depth", "13x37x11 32x128x32 45x75x37", "67x75x37 4096x1024x1024 4001x771x1003"
)
PRODUCTS = SizeTable(
    "batch rows columns depth",
    "2x7x37x11 2x32x64x32 3x19x45x37",
    "3x23x75x37 64x512x512x64 61x499x503x75",
)
