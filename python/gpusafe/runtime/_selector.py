"""Generates the function that checks a kernel's arguments and selects its entry.

It is specialised for one kernel and block size, because interpreting the manifest would take
several times as long as the launch. For one memref<?xf32> and one variant it is, in short:

    def select(grid0, grid1, grid2, argument0):
        address0, shape, strides, dtype, producer0 = READERS[type(argument0)](argument0)
        if dtype not in dtypes0 or len(shape) != 1: ...
        size0_0, = shape
        if strides is not None or address0 & 3: ...
        t7 = address0 % 16
        t8 = t7 == 0
        if t8:
            t9 = grid0 // 4
            return 1, t9, 1, 1, 256, 1, 1, (address0, address0, 0, size0_0, 1), (producer0,)
        return 0, grid0, grid1, grid2, 256, 1, 1, (address0, ...), (producer0,)

The code holds only fixed text and validated integers. No name from the manifest enters it.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._arrays import READERS, Producer
from ._errors import ArgumentError, RejectedValueError
from ._expressions import MAX_VALUE, ExpressionWriter, Operand
from ._manifest import MAX_GRID, Dimensions, Expression, KernelSignature, Variant
from ._parameters import (
    FloatParameter,
    IntegerParameter,
    MemrefParameter,
    OpaqueParameter,
    PointerParameter,
    compute_row_major_strides,
)

# The index of the entry (0 is the original), its grid, its block size, the values of its PTX
# parameters, and the producer of each array.
Selection = tuple[int, int, int, int, int, int, int, tuple[Any, ...], tuple[Producer, ...]]
_SIGNED_FORMATS = {8: "b", 16: "h", 32: "i", 64: "q"}
# Each is below the largest finite value of its type.
_FAST_FLOAT_LIMITS = {"f16": 65504.0, "f32": 3.4e38, "f64": 1e308}
_MAX_SIZE = 2**63 - 1


class Selector(NamedTuple):
    select: Callable[..., Selection]
    # For each entry, the `struct` format of each PTX parameter.
    formats: list[list[str]]
    # The index of the parameter that each producer of a `Selection` belongs to.
    array_indices: list[int]


def create_argument_error(signature: KernelSignature, index: int, reason: object) -> ArgumentError:
    name = signature.parameters[index].name
    return ArgumentError(f"{signature.name}: argument {index} ({name!r}) {reason}")


def _format_tuple(items: Sequence[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


class _SelectorWriter:
    def __init__(self, signature: KernelSignature, block: Dimensions) -> None:
        self.signature = signature
        self.block = block
        self.lines: list[str] = []
        self.indentation = 1
        self.namespace: dict[str, Any] = {
            "READERS": READERS,
            "RejectedValueError": RejectedValueError,
            "compute_row_major_strides": compute_row_major_strides,
            "create_argument_error": create_argument_error,
            "pack": struct.pack,
            "signature": signature,
        }
        self.inputs: dict[Expression, Operand] = {}
        for axis in range(3):
            self.inputs["grid", axis] = Operand(f"grid{axis}", MAX_GRID[axis])
            self.inputs["block", axis] = Operand.from_constant(block[axis])
        # The format and the code of each PTX parameter of the original entry.
        self.fields: list[tuple[str, str]] = []
        self.array_indices: list[int] = []
        self.formats: list[list[str]] = []

    def write(self, line: str) -> None:
        self.lines.append("    " * self.indentation + line)

    def define_unsigned(self, key: tuple[Any, ...], signed_code: str) -> None:
        variable = f"unsigned{len(self.inputs)}"
        self.write(f"{variable} = {signed_code} & {MAX_VALUE}")
        self.inputs[key] = Operand(variable, MAX_VALUE)

    def write_memref(self, index: int, parameter: MemrefParameter) -> None:
        address, producer, rank = f"address{index}", f"producer{index}", len(parameter.shape)
        self.namespace[f"dtypes{index}"] = parameter.dtypes
        view = f"READERS[type(argument{index})](argument{index})"
        self.write(f"{address}, shape, strides, dtype, {producer} = {view}")
        self.write(f"if dtype not in dtypes{index} or len(shape) != {rank}:")
        self.write(f"    shape, strides = parameter{index}.convert_elements(shape, strides, dtype)")
        sizes = [f"size{index}_{dimension}" for dimension in range(rank)]
        self.write(f"{_format_tuple(sizes)} = shape")

        slow_path_tests = [f"not {address}", f"{address} & {parameter.alignment - 1}"]
        for variable, size in zip(sizes, parameter.shape, strict=True):
            slow_path_tests += [] if size is None else [f"{variable} != {size}"]
        if parameter.is_written:
            slow_path_tests.append(f"{producer}.read_only_reason")
        strides = [f"stride{index}_{dimension}" for dimension in range(rank)]
        if parameter.has_identity_layout:
            slow_path_tests.append("strides is not None")
        else:
            self.write(f"{_format_tuple(strides)} = strides or compute_row_major_strides(shape)")
            for variable, stride in zip(strides, parameter.strides, strict=True):
                slow_path_tests += [] if stride is None else [f"{variable} != {stride}"]
        self.write(f"if {' or '.join(slow_path_tests) if parameter.index_bytes == 8 else True}:")
        self.write(f"    parameter{index}.check_layout({address}, shape, strides, {producer})")

        self.inputs["address", index] = Operand(address, MAX_VALUE)
        for dimension in reversed(range(rank)):
            self.inputs["size", index, dimension] = Operand(sizes[dimension], _MAX_SIZE)
            key, stride = ("stride", index, dimension), parameter.strides[dimension]
            if stride is not None:
                strides[dimension] = str(stride)
                self.inputs[key] = Operand.from_constant(stride & MAX_VALUE)
            elif parameter.has_identity_layout:
                product = " * ".join(sizes[dimension + 1 :]) or "1"
                self.write(f"{strides[dimension]} = {product}")
                self.inputs[key] = Operand(strides[dimension], _MAX_SIZE)
            else:
                self.define_unsigned(key, strides[dimension])

        # The kernel adds a static offset itself, whatever the descriptor holds.
        offset = parameter.offset or 0
        base = f"({address} - {offset * parameter.element_bytes}) & {MAX_VALUE}"
        self.fields.append(("Q", base if offset else address))
        if not parameter.is_bare:
            self.fields.append(self.fields[-1])
            index_format = _SIGNED_FORMATS[8 * parameter.index_bytes]
            self.fields += [(index_format, code) for code in (str(offset), *sizes, *strides)]
        self.array_indices.append(index)

    def write_integer(self, index: int, parameter: IntegerParameter) -> None:
        argument, limit = f"argument{index}", 1 << (parameter.bits - 1)
        in_range = f"{parameter.minimum:#x} <= {argument} < {limit:#x}"
        self.write(f"if type({argument}) is not int or not {in_range}:")
        self.write(f"    {argument} = parameter{index}.convert({argument})")
        self.define_unsigned(("value", index), argument)
        if parameter.bits == 8 * parameter.byte_count and parameter.bits in _SIGNED_FORMATS:
            self.fields.append((_SIGNED_FORMATS[parameter.bits], argument))
            return
        code = f"({argument} & {2 * limit - 1:#x}).to_bytes({parameter.byte_count}, 'little')"
        self.fields.append((f"{parameter.byte_count}s", code))

    def write_float(self, index: int, parameter: FloatParameter) -> None:
        argument = f"argument{index}"
        conversion = f"{argument} = parameter{index}.convert({argument})"
        if parameter.type == "bf16":
            self.write(conversion)
            self.fields.append(("2s", f"pack('<f', {argument})[2:]"))
            return
        limit = _FAST_FLOAT_LIMITS[parameter.type]
        self.write(f"if type({argument}) is not float or not -{limit} <= {argument} <= {limit}:")
        self.write(f"    {conversion}")
        self.fields.append(({"f16": "e", "f32": "f", "f64": "d"}[parameter.type], argument))

    def write_parameter(self, index: int) -> None:
        parameter = self.namespace[f"parameter{index}"] = self.signature.parameters[index]
        conversion = f"parameter{index}.convert(argument{index})"
        self.write("try:")
        self.indentation += 1
        match parameter:
            case MemrefParameter():
                self.write_memref(index, parameter)
            case IntegerParameter():
                self.write_integer(index, parameter)
            case FloatParameter():
                self.write_float(index, parameter)
            case PointerParameter():
                self.write(f"address{index}, producer{index} = {conversion}")
                self.fields.append(("Q", f"address{index}"))
                self.array_indices.append(index)
            case OpaqueParameter():
                self.write(f"argument{index} = {conversion}")
                self.fields.append((f"{parameter.byte_count}s", f"argument{index}"))
        self.indentation -= 1
        self.write("except RejectedValueError as error:")
        self.write(f"    raise create_argument_error(signature, {index}, error) from None")

    def format_return(
        self, entry_index: int, sizes: Sequence[str], extra_fields: Sequence[tuple[str, str]]
    ) -> str:
        fields = [*self.fields, *extra_fields]
        self.formats[entry_index] = [field_format for field_format, _ in fields]
        values = _format_tuple([code for _, code in fields])
        producers = _format_tuple([f"producer{index}" for index in self.array_indices])
        return f"return {entry_index}, {', '.join(sizes)}, {values}, {producers}"

    def write_variant(self, entry_index: int, variant: Variant, outer: ExpressionWriter) -> None:
        conditions = [outer.translate(condition).code for condition in variant.conditions]
        self.write(f"if {' and '.join(conditions) or True}:")
        self.indentation += 1
        writer = outer.create_nested_writer(self.write)
        grid = [writer.translate(size) for size in variant.grid]
        block = [writer.translate(size) for size in variant.block]
        extra_fields = []
        for bits, value in variant.extra_arguments:
            operand = writer.translate(("and", value, 2**bits - 1) if bits < 64 else value)
            field_format = _SIGNED_FORMATS[min(size for size in _SIGNED_FORMATS if size >= bits)]
            extra_fields.append((field_format.upper(), operand.code))
        # A variant whose grid the hardware cannot launch does not apply.
        limit_tests = [
            f"{size.code} <= {limit}"
            for size, limit in zip(grid, MAX_GRID, strict=True)
            if size.maximum > limit
        ]
        sizes = [size.code for size in (*grid, *block)]
        self.write(f"if {' and '.join(limit_tests) or True}:")
        self.write(f"    {self.format_return(entry_index, sizes, extra_fields)}")
        self.indentation -= 1

    def create_selector(self) -> Selector:
        indices = range(len(self.signature.parameters))
        grid = [f"grid{axis}" for axis in range(3)]
        self.lines.append(f"def select({', '.join(grid + [f'argument{i}' for i in indices])}):")
        for index in indices:
            self.write_parameter(index)
        self.formats = [[] for _ in range(1 + len(self.signature.variants))]
        original = self.format_return(0, [*grid, *map(str, self.block)], ())
        # A variant's conditions assume that the launch has a block.
        self.write(f"if not ({' and '.join(grid)}):")
        self.write(f"    {original}")
        expression_writer = ExpressionWriter(self.inputs, self.write)
        for entry_index, variant in enumerate(self.signature.variants, 1):
            self.write_variant(entry_index, variant, expression_writer)
        self.write(original)
        exec(compile("\n".join(self.lines), "<gpusafe launcher>", "exec"), self.namespace)
        return Selector(self.namespace["select"], self.formats, self.array_indices)


def create_selector(signature: KernelSignature, block: Dimensions) -> Selector:
    return _SelectorWriter(signature, block).create_selector()
