"""Compiles functions for this CPU and calls them."""

import ctypes
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import tools
from .builder import Function, Type, Value

# Every lane goes through memory in a slot of its own, so no calling convention is assumed.
_SLOT_BYTES = 16


def _get_storage_type(type: Type) -> str:
    return "i64" if type.element == "index" else type.element


def _format_address(base: str, slot: int) -> str:
    offset = slot * _SLOT_BYTES
    return f"{base}{slot} = llvm.getelementptr {base}[{offset}] : (!llvm.ptr) -> !llvm.ptr, i8"


def _emit_load(value: Value, slots: Iterator[int]) -> Iterator[str]:
    type, lanes = value.type, []
    for slot in itertools.islice(slots, math.prod(type.shape)):
        lanes.append(f"%lane{slot}" if type.shape else str(value))
        loaded = f"%word{slot}" if type.element == "index" else lanes[-1]
        yield _format_address("%in", slot)
        storage_type = _get_storage_type(type)
        yield f"{loaded} = llvm.load %in{slot} {{alignment = 1}} : !llvm.ptr -> {storage_type}"
        if type.element == "index":
            yield f"{lanes[-1]} = arith.index_cast {loaded} : i64 to index"
    if type.shape:
        yield f"{value} = vector.from_elements {', '.join(lanes)} : {type}"


def _emit_store(value: Value) -> Iterator[str]:
    type = value.type
    for slot in range(math.prod(type.shape)):
        lane = f"%part{slot}" if type.shape else value
        if type.shape:
            yield f"{lane} = vector.extract {value}[{slot}] : {type.element} from {type}"
        yield _format_address("%out", slot)
        yield f"llvm.store {lane}, %out{slot} {{alignment = 1}} : {type.element}, !llvm.ptr"


def generate_entry_point(function: Function) -> str:
    """`@run_NAME(in, out)`: loads the arguments, calls the function and stores its one result."""
    slots, result = itertools.count(), Value("%result", function.results[0].type)
    names = ", ".join(map(str, function.arguments))
    types = ", ".join(str(argument.type) for argument in function.arguments)
    lines = [
        f"func.func @run_{function.name}(%in: !llvm.ptr, %out: !llvm.ptr) {{",
        *(line for argument in function.arguments for line in _emit_load(argument, slots)),
        f"{result} = call @{function.name}({names}) : ({types}) -> {result.type}",
        *_emit_store(result),
        "return",
    ]
    return "\n  ".join(lines) + "\n}\n"


def pack(row: Sequence[int]) -> bytes:
    return b"".join(bits.to_bytes(_SLOT_BYTES, "little") for bits in row)


class Library:
    def __init__(self, code: Path) -> None:
        """Loads an object file, or LLVM IR, which is compiled without optimisation."""
        shared = code.with_suffix(".so")
        tools.run_command(
            "clang", "-O0", "-w", "-shared", "-fPIC", str(code), "-lm", "-o", str(shared)
        )
        self._library = ctypes.CDLL(str(shared))

    @classmethod
    def from_stock_tools(cls, source: str, stem: Path) -> "Library":
        lowered = tools.run_command("mlir-opt", *tools.get_stock_lowering_passes(), source=source)
        code = stem.with_suffix(".ll")
        tools.run_command("mlir-translate", "--mlir-to-llvmir", "-o", str(code), source=lowered)
        return cls(code)

    @classmethod
    def from_gpusafe_compile(cls, source: str, stem: Path) -> "Library":
        code = stem.with_suffix(".o")
        command = ("gpusafe", "compile", "-", "--target", "host", "--emit", "bin", "-o", str(code))
        tools.run_command(*command, source=source)
        return cls(code)

    def call(self, function: Function, rows: Sequence[bytes]) -> list[list[int]]:
        """The result's lanes for each packed row of arguments."""
        entry, type = self._library[f"run_{function.name}"], function.results[0].type
        starts = range(0, math.prod(type.shape) * _SLOT_BYTES, _SLOT_BYTES)
        out = ctypes.create_string_buffer(starts.stop)
        results = []
        for row in rows:
            entry(row, out)
            data = out.raw
            results.append(
                [int.from_bytes(data[i : i + type.width // 8], "little") for i in starts]
            )
        return results
