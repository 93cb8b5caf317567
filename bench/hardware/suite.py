"""The types that describe a kernel of cases/, its builds and its launches."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench.hardware.runner.manifest import TensorMap, Tolerance

_UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}


@dataclass(frozen=True)
class Array:
    data: NDArray[Any]
    # The rank of the memref, or None for a bare pointer.
    rank: int | None = None
    # Whether a timed launch repeats it along its first axis.
    is_repeated: bool = True
    # Rows that follow the last repeat, and begin another.
    extra_rows: int = 0
    # By default, the results must be exact.
    rule: Tolerance | None = None
    racy: bool = False
    # Whether each row is a texture of floats, so that the kernel gets a table of handles.
    textures: bool = False
    # If set, the kernel gets this tensor map of the array.
    tensor_map: TensorMap | None = None

    def shape(self, copies: int) -> tuple[int, ...]:
        rows, *rest = self.data.shape
        return (rows * (copies if self.is_repeated else 1) + self.extra_rows, *rest)

    def get_tolerance(self) -> Tolerance | None:
        dtype = self.data.dtype
        exact = Tolerance(dtype.char if dtype.kind == "f" else _UNSIGNED[dtype.itemsize])
        return None if self.racy else self.rule or exact

    def with_tolerance(self, relative: float, absolute: float = 0.0) -> "Array":
        return replace(self, rule=Tolerance(self.data.dtype.char, relative, absolute))


def create_output(shape: int | tuple[int, ...], dtype: DTypeLike, rank: int | None = None) -> Array:
    """Holds a pattern that shows which elements the kernel left unwritten."""
    data = np.empty(shape, dtype)
    data.view(np.uint8).fill(0xA5)
    return Array(data, rank)


@dataclass(frozen=True)
class Count:
    """An i32 argument that grows with the arrays."""

    value: int


Argument = Array | Count | np.integer[Any]


@dataclass(frozen=True)
class Run:
    """A launch that is small enough to interpret."""

    blocks: int
    threads: int | tuple[int, ...]
    arguments: Sequence[Argument]
    # If not 0, a second launch repeats the blocks and their data this many times. Its results must
    # repeat likewise, and it is the one that is timed.
    copies: int = 0
    # For a kernel that the interpreter cannot run: the arrays that it changes, by position.
    results: Mapping[int, NDArray[Any]] | None = None

    @property
    def block(self) -> tuple[int, ...]:
        return (self.threads, 1, 1) if isinstance(self.threads, int) else self.threads


@dataclass(frozen=True)
class Kernel:
    name: str
    runs: Sequence[Run]
    # The name in reports, if it differs from the kernel's.
    title: str = ""


@dataclass(frozen=True)
class Module:
    name: str
    text: str
    kernels: Sequence[Kernel]
    suffix: str = ".mlir"
    # The names of builds.py.
    ours: Sequence[str] = ("ours", "ours -O0", "ours, then stock LLVM")
    baselines: Sequence[str] = ("stock",)
    # Stock passes that every build goes through first, ours after --gpusafe-protect.
    passes: Sequence[str] = ()
    # Whether it is third-party code, which the interpreter may reject or report.
    is_third_party: bool = False
    # Whether it is random, so that some launches may have no unique result.
    is_random: bool = False

    @classmethod
    def from_ptx(cls, name: str, text: str, kernels: Sequence[Kernel]) -> "Module":
        """Hand-written PTX, which is not compiled, so that it tests only the interpreter."""
        return cls(name, text, kernels, ".ptx", ours=["as written"], baselines=[])


@dataclass(frozen=True)
class Options:
    target: str
    seed: int
    random_kernels: int
    # Keeps the kernels whose name holds a match of this expression.
    pattern: re.Pattern[str]
    # Divides the size of the timed launches.
    shrink: int

    def create_rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


Group = Callable[[Options], Sequence[Module]]


def format_gpu_module(*functions: str) -> str:
    return "\n".join(["gpu.module @kernels {", *functions, "}\n"])


def format_pointer_kernel(
    name: str, pointers: Sequence[str], body: Sequence[str], extra: str = ""
) -> str:
    """A kernel whose body has the i32 `%id`, the number of its thread in the grid."""
    parameters = ", ".join(f"%{pointer}: !llvm.ptr" for pointer in pointers)
    lines, outer = ["%block = gpu.block_id x"], "%block"
    for axis in "zyx":
        lines += [
            f"%size.{axis} = gpu.block_dim {axis}",
            f"%thread.{axis} = gpu.thread_id {axis}",
            f"%first.{axis} = arith.muli {outer}, %size.{axis} : index",
            f"%index.{axis} = arith.addi %first.{axis}, %thread.{axis} : index",
        ]
        outer = f"%index.{axis}"
    lines += [f"%id = arith.index_cast {outer} : index to i32", *body, "gpu.return"]
    return "\n  ".join([f"gpu.func @{name}({parameters}{extra}) kernel {{", *lines]) + "\n}"


def _format_address(pointer: str, mlir_type: str) -> str:
    types = f"(!llvm.ptr, i32) -> !llvm.ptr, {mlir_type}"
    return f"%{pointer}.at = llvm.getelementptr %{pointer}[%id] : {types}"


def format_load(value: str, pointer: str, mlir_type: str) -> list[str]:
    """Lines for `pointer_kernel` that read the thread's own element."""
    read = f"%{value} = llvm.load %{pointer}.at : !llvm.ptr -> {mlir_type}"
    return [_format_address(pointer, mlir_type), read]


def format_store(value: str, pointer: str, mlir_type: str) -> list[str]:
    write = f"llvm.store %{value}, %{pointer}.at : {mlir_type}, !llvm.ptr"
    return [_format_address(pointer, mlir_type), write]
