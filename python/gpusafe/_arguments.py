"""Passes NumPy arrays and numbers to a run, and copies the arrays back."""

import io
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._diagnostics import InputError
from ._mlir_libs._gpusafe import Job
from ._tensor_map import TensorMap

Argument = NDArray[Any] | np.generic | int | float | TensorMap


def _to_little_endian(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype.newbyteorder("<") if dtype.byteorder == ">" else dtype


def _get_type_name(dtype: np.dtype[Any]) -> str:
    # The floats of ml_dtypes are passed as raw bytes, although one of them has the kind "f".
    is_foreign = dtype.kind == "f" and not issubclass(dtype.type, np.floating)
    return f"{'O' if dtype.hasobject else 'V' if is_foreign else dtype.kind}{dtype.itemsize}"


class KernelArguments:
    def __init__(self, job: Job, arguments: Sequence[object], tables: Collection[int]) -> None:
        self.job = job
        self.arrays: dict[int, NDArray[Any]] = {}
        self.initial_bytes: dict[int, bytes] = {}
        for index, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                self.arrays[index] = argument
                self.initial_bytes[index] = self._add_array(argument)
            elif isinstance(argument, TensorMap):
                self.arrays[index] = argument.array
                self.initial_bytes[index] = self._add_array(argument.array)
                job.mark_tensor_map(argument.format_parameters().encode())
            elif isinstance(argument, int):
                self._add_integer(argument)
            elif isinstance(argument, float | np.floating):
                job.add_float(float(argument))
            elif isinstance(argument, np.generic):
                self._add_array(np.asarray(argument))
            else:
                raise TypeError(
                    f"argument {index} is a {type(argument).__name__}, but a kernel takes "
                    "NumPy arrays, numbers and tensor maps"
                )
            if index in tables:
                job.mark_table()
        for index in tables:
            if index not in self.arrays:
                raise InputError(f"argument {index} is in `tables`, but is not an array")

    def _add_integer(self, value: int) -> None:
        if -(2**63) <= value < 2**63:
            self.job.add_integer(int(value))
        else:
            shifts = range(0, value.bit_length() + 1, 64)
            self.job.add_wide_integer([(value >> shift) % 2**64 for shift in shifts])

    def _add_array(self, array: NDArray[Any]) -> bytes:
        data = np.asarray(array, _to_little_endian(array.dtype)).tobytes()
        self.job.add_array(_get_type_name(array.dtype).encode(), array.shape, data)
        return data

    def read_results(self) -> list[Any]:
        """Returns the results of a host function: an array for a memref, and otherwise a scalar."""
        return [np.load(io.BytesIO(result))[()] for result in self.job.get_results()]

    def write_back(self) -> None:
        """Copies each changed array back to the caller, or raises before it copies any."""
        final_bytes = {index: self.job.get_array(index) for index in self.arrays}
        written = {
            index: array
            for index, array in self.arrays.items()
            if final_bytes[index] != self.initial_bytes[index]
        }
        for index, array in written.items():
            if not array.flags.writeable:
                raise InputError(f"the kernel writes argument {index}, which is read-only")
            for other_index, other in self.arrays.items():
                if other_index != index and np.shares_memory(array, other):
                    raise InputError(
                        f"the kernel writes argument {index}, which overlaps argument "
                        f"{other_index}; the interpreter gives each its own buffer, so pass a copy"
                    )
        for index, array in written.items():
            elements = np.frombuffer(final_bytes[index], _to_little_endian(array.dtype))
            array[...] = elements.reshape(array.shape)
