"""Compiles an example's kernel for this machine with gpusafe, and launches it on NumPy arrays.

The kernel becomes a function that takes its block and thread ids. The threads of a block that
shuffles run side by side and meet at each shuffle.
"""

import ctypes
import re
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench.tools import run_command

Argument = ctypes.c_void_p | ctypes.c_int32 | ctypes.c_int64

_SHUFFLE_TIMEOUT_SECONDS = 30


def pack_memref(array: NDArray[Any], rank: int = 1) -> list[Argument]:
    """MLIR's calling convention. Any dimension past `rank` belongs to a vector element."""
    sizes = array.shape[:rank]
    strides = [stride // array.strides[rank - 1] for stride in array.strides[:rank]]
    pointer = ctypes.c_void_p(array.ctypes.data)
    return [pointer, pointer, *(ctypes.c_int64(n) for n in (0, *sizes, *strides))]


def _convert_to_plain_functions(mlir: str, shuffle_address: int) -> str:
    shuffle = f"""
      func.func private @shuffle_xor(%value: f32, %offset: i32) -> f32 {{
        %address = llvm.mlir.constant({shuffle_address} : i64) : i64
        %callee = llvm.inttoptr %address : i64 to !llvm.ptr
        %result = llvm.call %callee(%value, %offset) : !llvm.ptr, (f32, i32) -> f32
        return %result : f32
      }}"""
    rewrites = {
        r"gpu\.module @\w+ \{": "module {" + shuffle,
        r"gpu\.func (@\w+)\(": r"func.func \1(%block_id: index, %thread_id: index, ",
        r"kernel attributes \{.*?\}": "",
        r"gpu\.(block_id|thread_id) x": r"affine.apply affine_map<(id) -> (id)>(%\1)",
        r"(%\w+), %\w+ = gpu\.shuffle xor (%\w+, %\w+), .*": (
            r"\1 = func.call @shuffle_xor(\2) : (f32, i32) -> f32"
        ),
        r"gpu\.return": "return",
    }
    for pattern, replacement in rewrites.items():
        mlir = re.sub(pattern, replacement, mlir)
    return mlir


class CpuKernel:
    def __init__(self, example: Path):
        mlir = example.read_text()
        self.block_size = int(re.findall(r"known_block_size = array<i32: (\d+)", mlir)[0])
        self._threads_at_once = self.block_size if "gpu.shuffle" in mlir else 1
        self._barrier = threading.Barrier(self.block_size, timeout=_SHUFFLE_TIMEOUT_SECONDS)
        self._offered = [0.0] * self.block_size
        self._current = threading.local()
        self._callback = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float, ctypes.c_int32)(
            self._shuffle_xor
        )
        address = ctypes.cast(self._callback, ctypes.c_void_p).value
        assert address is not None
        with tempfile.TemporaryDirectory() as directory:
            code, library = Path(directory, "kernel.o"), Path(directory, "kernel.so")
            options: list[str | Path] = ["--target", "host", "--emit", "bin", "-o", code]
            run_command(
                "gpusafe",
                "compile",
                "-",
                *options,
                stdin=_convert_to_plain_functions(mlir, address),
            )
            run_command("clang", "-shared", code, "-lm", "-o", library)
            self._function = ctypes.CDLL(str(library))[example.stem]

    def _shuffle_xor(self, value: float, offset: int) -> float:
        lane: int = self._current.thread
        self._offered[lane] = value
        self._barrier.wait()
        received = self._offered[lane ^ offset]
        self._barrier.wait()
        return received

    def launch(self, blocks: int, arguments: list[Argument]) -> None:
        def run_thread(thread: int) -> None:
            self._current.thread = thread
            for block in range(blocks):
                self._function(ctypes.c_int64(block), ctypes.c_int64(thread), *arguments)

        with ThreadPoolExecutor(self._threads_at_once) as pool:
            list(pool.map(run_thread, range(self.block_size)))
