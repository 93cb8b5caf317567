"""The memrefs that the rows of vector accesses use."""

import math
from dataclasses import dataclass

import numpy as np

from ...types import parse_type
from .common import spell_memref


@dataclass(frozen=True)
class View:
    """%view, which holds every `steps`-th element of the memref operand %a."""

    shape: tuple[int, ...]
    element: str
    steps: tuple[int, ...] | None = None
    # Whether its type has dynamic sizes.
    is_dynamic: bool = False

    def get_steps(self):
        return self.steps or (1,) * len(self.shape)

    def get_source_shape(self):
        return [size * step for size, step in zip(self.shape, self.get_steps(), strict=True)]

    def get_strides(self):
        source_shape = self.get_source_shape()
        return [
            step * math.prod(source_shape[dimension + 1 :])
            for dimension, step in enumerate(self.get_steps())
        ]

    def spell_source_type(self):
        return spell_memref(self.get_source_shape(), self.element)

    def spell_type(self):
        sizes = ["?"] * len(self.shape) if self.is_dynamic else self.shape
        return spell_memref(sizes, f"{self.element}, strided<{self.get_strides()}>")

    def describe(self):
        return f"strides {self.get_strides()}" if self.steps else "dynamic" * self.is_dynamic

    def define(self):
        """Returns the ops that define %view."""
        sizes = self.shape
        ops = ""
        if self.is_dynamic:
            sizes = [f"%size{dimension}" for dimension in range(len(self.shape))]
            for name, size in zip(sizes, self.shape, strict=True):
                ops += f"{name} = arith.constant {size} : index\n"
        return f"""{ops}%view = memref.reinterpret_cast %a to offset: [0],
            sizes: [{", ".join(map(str, sizes))}], strides: {self.get_strides()}
            : {self.spell_source_type()} to {self.spell_type()}"""

    def select(self, source):
        """Returns the NumPy view that corresponds to %view."""
        return source[tuple(slice(None, None, step) for step in self.get_steps())]

    def draw_contents(self):
        """Returns a domain for %a. The default one has too few distinct narrow integers."""
        scalar = parse_type(self.element).element
        if scalar.is_float:
            return None
        generator = np.random.default_rng(scalar.bits)
        limit = 2 ** min(scalar.bits, 62)
        return [generator.integers(limit, size=self.get_source_shape()).tolist() for _ in range(8)]
