"""The kinds of kernel parameter, and the complete check of an argument for each.

A generated launcher tests the common case inline, and calls these methods for all other values.
They return normally for a valid argument, and otherwise raise RejectedValueError.
"""

import math
import operator
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ._arrays import NO_PRODUCER, READERS, Producer
from ._errors import RejectedValueError

_FLOAT_DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
FLOAT_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}
_COMPLEX_DTYPES = {"complex<f16>": "complex32", "complex<f32>": "complex64"}
_COMPLEX_DTYPES["complex<f64>"] = "complex128"
INTEGER_TYPE = re.compile(r"([su]?)i([1-9]\d*)|index")
_VECTOR_TYPE = re.compile(r"vector<(\d+)x([a-z]\w*)>")
_BFLOAT16_PRECISION, _BFLOAT16_MIN_EXPONENT = 8, -133


def _list_dtypes(element_type: str, element_bytes: int) -> tuple[str, ...]:
    """Returns the NumPy names of the dtypes that hold the MLIR type `element_type`."""
    if dtype := _FLOAT_DTYPES.get(element_type) or _COMPLEX_DTYPES.get(element_type):
        return (dtype,)
    if element_type.startswith("f8"):
        return (f"float8_{element_type[2:].lower()}",)
    if element_type == "i1":
        return ("bool",)
    signed, unsigned = f"int{8 * element_bytes}", f"uint{8 * element_bytes}"
    # A type that NumPy lacks, such as i4 or a pointer, is passed as integers of its size.
    return {"si": (signed,), "ui": (unsigned,)}.get(element_type[:2], (signed, unsigned))


def compute_row_major_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[dimension + 1 :]) for dimension in range(len(shape)))


def _format_sizes(sizes: Sequence[int | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in sizes)}]"


@dataclass(frozen=True)
class MemrefParameter:
    name: str
    element_type: str
    element_bytes: int
    # None marks a dynamic size, stride or offset.
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    offset: int | None
    has_identity_layout: bool
    is_bare: bool
    index_bytes: int
    is_written: bool

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        """The dtypes of an array that has one element for each element of the memref."""
        if _VECTOR_TYPE.fullmatch(self.element_type):
            return ()
        return _list_dtypes(self.element_type, self.element_bytes)

    @cached_property
    def alignment(self) -> int:
        part_count = 2 if self.element_type in _COMPLEX_DTYPES else 1
        return max((self.element_bytes & -self.element_bytes) // part_count, 1)

    def convert_elements(
        self, shape: Sequence[int], strides: Sequence[int] | None, dtype: str
    ) -> tuple[Sequence[int], Sequence[int] | None]:
        """Checks the dtype and the rank. Returns the shape and the strides in memref elements.

        The lanes of a vector element are the last dimension of the array.
        """
        vector = _VECTOR_TYPE.fullmatch(self.element_type)
        lane_count = int(vector[1]) if vector else 1
        dtypes = self.dtypes
        if vector:
            if self.element_bytes % lane_count or lane_count & (lane_count - 1):
                raise RejectedValueError(f"cannot be passed: no array holds {self.element_type}")
            dtypes = _list_dtypes(vector[2], self.element_bytes // lane_count)
        if dtype not in dtypes:
            raise RejectedValueError(f"has the dtype {dtype}; expected {' or '.join(dtypes)}")
        rank = len(self.shape) + bool(vector)
        if len(shape) != rank:
            raise RejectedValueError(f"has rank {len(shape)}; expected rank {rank}")
        if not vector:
            return shape, strides
        if shape[-1] != lane_count:
            raise RejectedValueError(
                f"has a last dimension of {shape[-1]}; expected {lane_count} for {vector[0]}"
            )
        if strides is None:
            return shape[:-1], None
        if strides[-1] != 1 or any(stride % lane_count for stride in strides[:-1]):
            raise RejectedValueError(
                f"has the strides {_format_sizes(strides)}; expected whole, aligned {vector[0]}"
            )
        return shape[:-1], [stride // lane_count for stride in strides[:-1]]

    def check_layout(
        self, address: int, shape: Sequence[int], strides: Sequence[int] | None, producer: Producer
    ) -> None:
        if any(size not in (None, actual) for size, actual in zip(self.shape, shape, strict=True)):
            raise RejectedValueError(
                f"has the shape {_format_sizes(shape)}; expected {_format_sizes(self.shape)}"
            )
        row_major = compute_row_major_strides(shape)
        strides = row_major if strides is None else strides
        self._check_index_range(shape, strides)
        if 0 in shape:
            return
        if self.is_written and producer.read_only_reason:
            raise RejectedValueError(f"is written by the kernel, but {producer.read_only_reason}")
        if not address:
            raise RejectedValueError("has elements, but its address is null")
        if address % self.alignment:
            raise RejectedValueError(
                f"has the address {address:#x}; expected a multiple of {self.alignment}"
            )
        expected_strides = row_major if self.has_identity_layout else self.strides
        for size, stride, expected in zip(shape, strides, expected_strides, strict=True):
            # The only index of a dimension of size 1 is 0, so its stride has no effect.
            if size > 1 and expected not in (None, stride):
                raise RejectedValueError(
                    f"has the strides {_format_sizes(strides)}, in elements; expected "
                    + _format_sizes(expected_strides)
                    + (", as in a contiguous copy" if self.has_identity_layout else "")
                )

    def _check_index_range(self, shape: Sequence[int], strides: Sequence[int]) -> None:
        bits = 8 * self.index_bytes
        span = sum(abs(stride) * (size - 1) for size, stride in zip(shape, strides, strict=True))
        largest = max([span + abs(self.offset or 0), *shape, *map(abs, strides)])
        if largest >> (bits - 1):
            raise RejectedValueError(f"needs the index {largest}, but `index` has {bits} bits")


def _reject_array(value: object, expected: str) -> None:
    """An array of one element converts to a number, which would hide swapped arguments."""
    if hasattr(type(value), "__dlpack__") or hasattr(type(value), "__cuda_array_interface__"):
        raise RejectedValueError(f"is an array; expected {expected}")


@dataclass(frozen=True)
class IntegerParameter:
    name: str
    type: str
    bits: int
    byte_count: int

    @property
    def minimum(self) -> int:
        return 0 if self.type.startswith("ui") else -(1 << (self.bits - 1))

    def convert(self, value: Any) -> int:
        """Returns the signed integer that has the bits of `value`."""
        _reject_array(value, f"an integer for {self.type}")
        # NumPy's bool has no __index__.
        is_bool = type(value).__name__ in ("bool", "bool_")
        try:
            integer = int(value) if is_bool else operator.index(value)
        except TypeError:
            raise RejectedValueError(
                f"has the type {type(value).__name__}; expected an integer for {self.type}"
            ) from None
        maximum = (1 << (self.bits - self.type.startswith("si"))) - 1
        if not self.minimum <= integer <= maximum:
            raise RejectedValueError(
                f"is {integer}; expected {self.minimum} to {maximum} for {self.type}"
            )
        return integer - (1 << self.bits) if integer >= 1 << (self.bits - 1) else integer


def _round_to_bfloat16(value: float) -> float:
    """Rounds to nearest, ties to even. Rounding to float32 first would round twice."""
    if not math.isfinite(value):
        return value
    exponent = max(math.frexp(value)[1] - _BFLOAT16_PRECISION, _BFLOAT16_MIN_EXPONENT)
    return math.copysign(math.ldexp(round(math.ldexp(value, -exponent)), exponent), value)


@dataclass(frozen=True)
class FloatParameter:
    name: str
    type: str

    def convert(self, value: Any) -> float:
        """Returns `value` as a float that `struct` can pack, or that is exact in bfloat16."""
        _reject_array(value, f"a number for {self.type}")
        if isinstance(value, str | complex) or not hasattr(value, "__float__"):
            raise RejectedValueError(
                f"has the type {type(value).__name__}; expected a number for {self.type}"
            )
        try:
            number = _round_to_bfloat16(float(value)) if self.type == "bf16" else float(value)
            struct.pack({"f16": "<e", "f64": "<d"}.get(self.type, "<f"), number)
        except OverflowError:
            raise RejectedValueError(f"is {value}, which overflows {self.type}") from None
        return number


@dataclass(frozen=True)
class PointerParameter:
    name: str

    def convert(self, value: Any) -> tuple[int, Producer]:
        """Returns the address that an array, an integer or None denotes, and its producer."""
        if value is None:
            return 0, NO_PRODUCER
        if type(value) is int:
            if not 0 <= value < 2**64:
                raise RejectedValueError(f"is {value}; expected an address from 0 to 2**64 - 1")
            return value, NO_PRODUCER
        address, _, _, _, producer = READERS[type(value)](value)
        return address, producer


@dataclass(frozen=True)
class OpaqueParameter:
    """A value that is passed as its bytes, such as a struct or a vector."""

    name: str
    type: str
    byte_count: int

    def convert(self, value: Any) -> bytes:
        if self.type.startswith("memref<"):
            raise RejectedValueError(f"cannot be passed: {self.type} is not ranked and strided")
        expected = f"expected {self.byte_count} bytes for {self.type}"
        try:
            content = memoryview(value).tobytes()
        except (BufferError, TypeError, ValueError):
            raise RejectedValueError(f"has the type {type(value).__name__}; {expected}") from None
        if len(content) != self.byte_count:
            raise RejectedValueError(f"has {len(content)} bytes; {expected}")
        return content


Parameter = MemrefParameter | IntegerParameter | FloatParameter | PointerParameter | OpaqueParameter
