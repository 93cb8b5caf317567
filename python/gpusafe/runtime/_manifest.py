"""Parses and validates a manifest, whose format docs/launching.md defines.

A launcher is generated from the result, so every number and operator is checked here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .._diagnostics import InputError
from ._parameters import (
    FLOAT_BYTES,
    INTEGER_TYPE,
    FloatParameter,
    IntegerParameter,
    MemrefParameter,
    OpaqueParameter,
    Parameter,
    PointerParameter,
)

VERSION = 1
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_BLOCK = (1024, 1024, 64)
MAX_THREADS = 1024
_MAX_PARAMETER_BYTES = 32764
_BINARY_OPERATORS = {"add", "sub", "mul", "div", "rem", "shl", "shr", "and", "or", "xor"}
_BINARY_OPERATORS |= {"min", "max", "eq", "le"}

Dimensions = tuple[int, int, int]
# An unsigned 64-bit constant, or an operator and its operands.
Expression = int | tuple[Any, ...]
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Variant:
    name: str
    conditions: tuple[Expression, ...]
    grid: tuple[Expression, ...]
    block: tuple[Expression, ...]
    # The bit width, and the value.
    extra_arguments: tuple[tuple[int, Expression], ...]


@dataclass(frozen=True)
class KernelSignature:
    name: str
    block_size: Dimensions | None
    grid_size: Dimensions | None
    max_threads: int
    has_dynamic_workgroup_memory: bool
    parameters: tuple[Parameter, ...]
    variants: tuple[Variant, ...]


def _require_type(value: object, expected_type: type[_Value], what: str) -> _Value:
    if type(value) is not expected_type:
        raise ValueError(f"{what} is {value!r:.60}; expected a {expected_type.__name__}")
    return value


def _require_integer(value: object, minimum: int, maximum: int, what: str) -> int:
    if type(value) is not int or not minimum <= value <= maximum:
        raise ValueError(f"{what} is {value!r:.60}; expected an integer, {minimum} to {maximum}")
    return value


def parse_dimensions(values: Any, what: str) -> Dimensions | None:
    if values is None:
        return None
    x, y, z = (_require_integer(value, 1, MAX_GRID[0], what) for value in values)
    return x, y, z


def _parse_memref(name: str, record: dict[str, Any]) -> MemrefParameter:
    def parse_static(value: object, minimum: int, what: str) -> int | None:
        return None if value is None else _require_integer(value, minimum, 2**63 - 1, what)

    shape = tuple(parse_static(size, 0, "a size") for size in record["shape"])
    strides = tuple(parse_static(stride, -(2**63), "a stride") for stride in record["strides"])
    if len(shape) != len(strides):
        raise ValueError(f"{name!r} has {len(shape)} sizes and {len(strides)} strides")
    if record["convention"] not in ("descriptor", "bare"):
        raise ValueError(f"{name!r} has the unknown convention {record['convention']!r}")
    if record["index_bytes"] not in (1, 2, 4, 8):
        raise ValueError(f"{name!r} has an index of {record['index_bytes']!r} bytes")
    return MemrefParameter(
        name,
        _require_type(record["element_type"], str, "element_type"),
        _require_integer(record["element_bytes"], 1, 2**32, "element_bytes"),
        shape,
        strides,
        parse_static(record["offset"], -(2**63), "offset"),
        _require_type(record["identity_layout"], bool, "identity_layout"),
        record["convention"] == "bare",
        _require_type(record["index_bytes"], int, "index_bytes"),
        record.get("written") is True,
    )


def _parse_parameter(record: dict[str, Any]) -> Parameter:
    name, kind = _require_type(record["name"], str, "a parameter's name"), record["kind"]
    if kind == "memref":
        return _parse_memref(name, record)
    if kind == "pointer":
        return PointerParameter(name)
    if kind not in ("scalar", "opaque"):
        raise ValueError(f"{name!r} has the unknown kind {kind!r}")
    type_name = _require_type(record["type"], str, "type")
    byte_count = _require_integer(record["bytes"], 0, _MAX_PARAMETER_BYTES, "bytes")
    if kind == "scalar" and (match := INTEGER_TYPE.fullmatch(type_name)):
        bits = _require_integer(int(match[2] or 8 * byte_count), 1, 8 * byte_count, "a bit width")
        return IntegerParameter(name, type_name, bits, byte_count)
    if kind == "scalar" and FLOAT_BYTES.get(type_name) == byte_count:
        return FloatParameter(name, type_name)
    return OpaqueParameter(name, type_name, byte_count)


def _parse_expression(node: Any, parameters: Sequence[Parameter]) -> Expression:
    if type(node) is int:
        return _require_integer(node, -(2**63), 2**64 - 1, "a constant") % 2**64
    operator, *operands = _require_type(node, list, "an expression")
    if (operator in _BINARY_OPERATORS and len(operands) == 2) or (
        operator == "bit_width" and len(operands) == 1
    ):
        return (operator, *(_parse_expression(operand, parameters) for operand in operands))
    if operator in ("grid", "block") and len(operands) == 1:
        return operator, _require_integer(operands[0], 0, 2, "an axis")
    operand_count = {"value": 1, "address": 1, "size": 2, "stride": 2}.get(operator)
    if len(operands) != operand_count:
        raise ValueError(f"{operator!r:.60} with {len(operands)} operands is not an operator")
    index = _require_integer(operands[0], 0, len(parameters) - 1, "a parameter index")
    parameter = parameters[index]
    if not isinstance(parameter, IntegerParameter if operator == "value" else MemrefParameter):
        raise ValueError(f"the parameter {parameter.name!r} has no {operator}")
    if isinstance(parameter, MemrefParameter) and operand_count == 2:
        _require_integer(operands[1], 0, len(parameter.shape) - 1, "a dimension")
    return (operator, *operands)


def _parse_variant(record: dict[str, Any], parameters: Sequence[Parameter]) -> Variant:
    def parse_all(key: str) -> tuple[Expression, ...]:
        return tuple(_parse_expression(node, parameters) for node in record[key])

    grid, block = parse_all("grid"), parse_all("block")
    if len(grid) != 3 or len(block) != 3:
        raise ValueError("a variant's grid and block must each have 3 expressions")
    extra_arguments = []
    for argument in record["extra_arguments"]:
        bits = _require_integer(int(argument["type"].removeprefix("i")), 1, 64, "a bit width")
        extra_arguments.append((bits, _parse_expression(argument["value"], parameters)))
    name = _require_type(record["name"], str, "a variant's name")
    return Variant(name, parse_all("conditions"), grid, block, tuple(extra_arguments))


def _parse_kernel(record: dict[str, Any]) -> KernelSignature:
    parameters = tuple(map(_parse_parameter, record["parameters"]))
    max_threads = _require_integer(record.get("max_threads", MAX_THREADS), 1, 2**63, "max_threads")
    return KernelSignature(
        _require_type(record["name"], str, "a kernel's name"),
        parse_dimensions(record.get("block_size"), "block_size"),
        parse_dimensions(record.get("grid_size"), "grid_size"),
        min(max_threads, MAX_THREADS),
        record.get("dynamic_workgroup_memory") is True,
        parameters,
        tuple(_parse_variant(variant, parameters) for variant in record.get("variants", ())),
    )


def parse_manifest(manifest: Any) -> dict[str, KernelSignature]:
    """Returns the kernels of the decoded JSON `manifest` by name, or raises InputError."""
    try:
        if _require_type(manifest, dict, "the top level")["version"] != VERSION:
            raise ValueError(f"its version is {manifest['version']!r}; expected {VERSION}")
        if not _require_type(manifest["target"], str, "target").startswith("sm_"):
            raise ValueError(f"its target is {manifest['target']!r}; expected an NVIDIA chip")
        return {kernel.name: kernel for kernel in map(_parse_kernel, manifest["kernels"])}
    except KeyError as error:
        raise InputError(f"the manifest is invalid: the key {error} is missing") from None
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"the manifest is invalid: {error}") from None
