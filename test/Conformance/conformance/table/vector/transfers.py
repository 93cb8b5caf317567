"""vector.transfer_read and vector.transfer_write."""

from dataclasses import dataclass

import numpy as np

from ...rows import Row, refuse
from ...types import to_signed
from .common import define_indices, spell_mask, spell_vector, tabulate
from .views import View

_FAR_INDICES = [2**32, 2**63 - 1, 2**63, -(2**32)]


@dataclass
class Transfer:
    view: View
    # For each dimension of the vector, its size, and that of the memref along which it advances or
    # None for a broadcast.
    shape: tuple[int, ...]
    dimensions: tuple[int | None, ...]
    in_bounds: tuple[bool, ...] | None = None
    has_mask: bool = False
    has_mask_region: bool = False
    has_passthru: bool = False
    constant_indices: tuple[int, ...] | None = None

    def __post_init__(self):
        self.in_bounds = self.in_bounds or (False,) * len(self.shape)
        self.vector_type = spell_vector(self.shape, self.view.element)
        # A mask has the dimensions of the memref, in their order.
        advancing = [axis for axis, each in enumerate(self.dimensions) if each is not None]
        self.mask_axes = sorted(advancing, key=lambda axis: self.dimensions[axis])
        self.mask_type = spell_mask([self.shape[axis] for axis in self.mask_axes] or [1])
        self.index_count = 0 if self.constant_indices else len(self.view.shape)
        self.mask_count = self.has_mask + self.has_mask_region

    def get_index_domain(self, dimension):
        size = self.view.shape[dimension]
        if dimension not in self.dimensions:
            return range(size)
        axis = self.dimensions.index(dimension)
        if self.in_bounds[axis]:
            return range(size - self.shape[axis] + 1)
        return [*range(-self.shape[axis], size + 1)] * 4 + _FAR_INDICES

    def is_enabled(self, mask, position):
        return mask[tuple(position[axis] for axis in self.mask_axes) or (0,)]

    def locate_element(self, position, operands):
        """Returns the indices of the element at `position`, or None if it is not accessed."""
        start = self.constant_indices or operands[: self.index_count]
        indices = [to_signed(each, 64) for each in start]
        for axis in self.mask_axes:
            indices[self.dimensions[axis]] += position[axis]
        masks = operands[self.index_count :][: self.mask_count]
        is_inside = all(0 <= i < size for i, size in zip(indices, self.view.shape, strict=True))
        if is_inside and all(self.is_enabled(mask, position) for mask in masks):
            return tuple(indices)
        return None

    def read(self, memory, padding, *operands):
        def read_element(position):
            outer_mask = self.has_mask_region and operands[self.index_count + self.has_mask]
            if self.has_passthru and not self.is_enabled(outer_mask, position):
                return operands[-1][position]
            indices = self.locate_element(position, operands)
            return padding if indices is None else self.view.select(memory)[indices]

        return tabulate(self.shape, read_element)

    def write(self, memory, value, *operands):
        for position in np.ndindex(*self.shape):
            if (indices := self.locate_element(position, operands)) is not None:
                self.view.select(memory)[indices] = value[position]

    def spell_map(self):
        inputs = ", ".join(f"d{each}" for each in range(len(self.view.shape)))
        outputs = ", ".join("0" if each is None else f"d{each}" for each in self.dimensions)
        return f"({inputs}) -> ({outputs})"

    def describe(self):
        features = {
            f"in_bounds {list(self.in_bounds)}".lower(): any(self.in_bounds),
            f"at {self.constant_indices}": self.constant_indices,
            "in vector.mask": self.has_mask_region,
        }
        parts = [self.spell_map(), self.view.describe(), *filter(features.get, features)]
        return ", ".join(filter(None, parts))

    def create_row(self, is_read):
        names = iter(f"%{letter}" for letter in "cdefghijk")
        body, indices = define_indices(self.constant_indices or ())
        indices = indices or ", ".join(next(names) for _ in range(self.index_count))
        mask = f", {next(names)}" if self.has_mask else ""
        attributes = f"{{permutation_map = affine_map<{self.spell_map()}>, in_bounds = "
        attributes += f"{list(self.in_bounds)}}}".lower()
        view_type = self.view.spell_type()
        if is_read:
            op, types = "vector.transfer_read", f"{view_type}, {self.vector_type}"
            text = f"{op} %view[{indices}], %b{mask} {attributes} : {types}"
        else:
            op, types = "vector.transfer_write", f"{self.vector_type}, {view_type}"
            text = f"{op} %b, %view[{indices}]{mask} {attributes} : {types}"
        if self.has_mask_region:
            operands = ", ".join(next(names) for _ in range(1 + self.has_passthru))
            text = f"vector.mask {operands} {{ {text} }} : {self.mask_type}"
            text += f" -> {self.vector_type}" * is_read
        others = [self.mask_type] * self.mask_count + [self.vector_type] * self.has_passthru
        index_domains = list(map(self.get_index_domain, range(self.index_count)))
        return Row(
            op,
            [self.view.spell_source_type(), self.view.element if is_read else self.vector_type]
            + ["index"] * self.index_count
            + others,
            [self.vector_type] * is_read,
            f"{self.view.define()}\n{body}{'%r = ' * is_read}{text}",
            self.read if is_read else self.write,
            self.describe(),
            domains=[self.view.draw_contents(), None, *index_domains, *[None] * len(others)],
            covers=["vector.mask"] * self.has_mask_region,
        )


_READS_AND_WRITES = [
    Transfer(View((2, 2), "f64"), (), ()),
    Transfer(View((6,), "f32"), (4,), (0,), (True,)),
    Transfer(View((6,), "f32", is_dynamic=True), (4,), (0,)),
    Transfer(View((6,), "i32"), (4,), (0,), constant_indices=(-1,)),
    Transfer(View((6,), "i16"), (4,), (0,), has_mask=True, has_mask_region=True),
    Transfer(View((9,), "i1"), (8,), (0,), (True,)),
    Transfer(View((2, 4), "i4"), (3,), (1,), has_mask=True),
    Transfer(View((3, 3), "i24"), (2, 2), (0, 1)),
    Transfer(View((4,), "index", steps=(2,)), (3,), (0,)),
    Transfer(View((5, 2), "i8"), (34,), (0,), has_mask=True),
    Transfer(View((3, 4), "f16"), (3, 2), (1, 0), (True, False), has_mask=True),
    Transfer(View((2, 2, 2), "i32"), (2, 2), (1, 0), (True, True), has_mask=True),
    Transfer(View((3, 2, 3), "bf16"), (2, 3), (2, 0), has_mask_region=True),
    Transfer(View((4, 7), "i16"), (33, 8), (0, 1), has_mask=True),
    Transfer(View((2, 3, 2), "i8"), (2, 2, 2), (1, 2, 0), has_mask=True),
]
_READS = [
    Transfer(View((3,), "f32"), (2, 2), (None, None), has_mask=True),
    Transfer(View((3, 3), "i32"), (2, 3, 2), (1, None, 0), has_mask=True),
    Transfer(View((3, 3), "i1"), (2, 3), (0, None)),
    Transfer(
        View((3, 3), "i32"), (2, 3), (1, 0), has_mask=True, has_mask_region=True, has_passthru=True
    ),
]
ROWS = [each.create_row(is_read) for each in _READS_AND_WRITES for is_read in (True, False)]
ROWS += [each.create_row(is_read=True) for each in _READS]


def _read_vector_elements(first, padding, start):
    rows = [first, first[::-1]]
    indices = range(to_signed(start, 64), to_signed(start, 64) + 2)
    return [rows[index] if 0 <= index < 2 else padding for index in indices]


ROWS += [
    Row(
        "vector.transfer_read",
        ["vector<3xi32>", "vector<3xi32>", "index"],
        ["vector<2x3xi32>"],
        """%zero = arith.constant 0 : index
        %memory = memref.alloca() : memref<2xvector<3xi32>>
        %reversed = vector.shuffle %a, %a [2, 1, 0] : vector<3xi32>, vector<3xi32>
        %twice = vector.broadcast %a : vector<3xi32> to vector<2x3xi32>
        %rows = vector.insert %reversed, %twice[1] : vector<3xi32> into vector<2x3xi32>
        vector.transfer_write %rows, %memory[%zero] : vector<2x3xi32>, memref<2xvector<3xi32>>
        %r = vector.transfer_read %memory[%c], %b : memref<2xvector<3xi32>>, vector<2x3xi32>""",
        _read_vector_elements,
        "of a memref of vectors",
        domains=[None, None, [-2, -1, 0, 1, 2]],
    ),
    Row(
        "vector.transfer_read",
        ["memref<4xi32>", "i32", "index"],
        ["vector<4xi8>"],
        "%r = vector.transfer_read %a[%c], %b : memref<4xi32>, vector<4xi8>",
        variant="of another element type",
        refusals=refuse("are not those of"),
    ),
]
