"""A kernel compiler in a hundred lines: it traces a NumPy function of rows into a GPU kernel.

Each block takes one row, and each thread one column. NumPy defines a shift by any amount, so the
compiler builds `gpusafe.shli` and `gpusafe.shrui`, and needs no guards of its own.

    ./dev python examples/row_compiler.py
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import gpusafe
from gpusafe import ir
from gpusafe.dialects import arith, gpu, memref
from gpusafe.dialects import gpusafe as safe


def traced(build: Callable[..., Any]) -> Callable[..., "Column"]:
    """An operation on columns, whose ops are located at the line of Python that asks for it."""

    def operation(*operands: "Column | int") -> "Column":
        caller = inspect.stack(0)[1]
        with ir.Location.file(caller.filename, caller.lineno, 0):
            like = next(x.value.type for x in operands if isinstance(x, Column))
            values = [
                x.value if isinstance(x, Column) else arith.constant(like, x) for x in operands
            ]
            return Column(build(*values))

    return operation


class Column:
    """One thread's element of a row."""

    def __init__(self, value: "ir.Value[ir.Type]") -> None:
        self.value = value

    __and__ = traced(arith.andi)
    __sub__ = traced(arith.subi)
    __rshift__ = traced(safe.shrui)
    __rlshift__ = traced(lambda amount, value: safe.shli(value, amount))


def weigh(counts: Any, weights: Any) -> Any:
    """A product in which a count of zero hides a weight that is infinite or NaN."""
    if isinstance(counts, Column):
        product = traced(lambda n, w: safe.mul_legacy(arith.uitofp(w.type, n), w))
        return product(counts, weights)
    return counts.astype(np.float32) * np.where(counts == 0, 0, weights)


def row_sum(column: Any) -> Any:
    if isinstance(column, Column):
        add = gpu.AllReduceOperation.ADD
        return traced(lambda x: gpu.all_reduce(x, op=add, uniform=True))(column)
    return column.sum(axis=1)


def trace(function: Callable[..., Column], arrays: Sequence[Any]) -> ir.Module:
    """The kernel takes `arrays`, which have one shape, and then a float32 for each row."""
    columns = arrays[0].shape[1]
    with ir.Context(), ir.Location.unknown():
        elements = [{"uint32": "i32", "float32": "f32"}[array.dtype.name] for array in arrays]
        types = [f"memref<?x{columns}x{element}>" for element in elements] + ["memref<?xf32>"]
        signature = ir.FunctionType.get([ir.Type.parse(name) for name in types], [])
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            device = gpu.GPUModuleOp("kernels")
        with ir.InsertionPoint(device.bodyRegion.blocks.append()):
            kernel = gpu.GPUFuncOp(
                signature, function.__name__, kernel=True, known_block_size=[columns, 1, 1]
            )
        with ir.InsertionPoint(body := kernel.add_entry_block()):
            *inputs, output = body.arguments
            row, column = gpu.block_id(gpu.Dimension.x), gpu.thread_id(gpu.Dimension.x)
            result = function(*(Column(memref.load(array, [row, column])) for array in inputs))
            memref.store(result.value, output, [row])
            gpu.return_([])
        return module


def weighted_fields(words: Any, offsets: Any, widths: Any, weights: Any) -> Any:
    fields = (words >> offsets) & ((1 << widths) - 1)
    return row_sum(weigh(fields, weights))


def main() -> None:
    random, shape = np.random.default_rng(0), (5, 128)
    words, offsets, widths = (
        random.integers(n, size=shape, dtype=np.uint32) for n in (2**32, 40, 40)
    )
    weights = np.where(offsets >= 32, np.inf, random.random(shape)).astype(np.float32)
    arrays = [words, offsets, widths, weights]

    module = trace(weighted_fields, arrays)
    for target in "sm_90", "gfx942":
        print(gpusafe.compile(module, target))

    sums = np.zeros(len(words), np.float32)
    gpusafe.run(module, *arrays, sums, grid=len(words))
    np.testing.assert_allclose(sums, weighted_fields(*arrays), rtol=1e-5)
    print("the interpreter agrees with NumPy:", sums)


if __name__ == "__main__":
    main()
