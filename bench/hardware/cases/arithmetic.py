"""Guarded shifts and zero-guarded products: on boundary values, and in a loop that times them."""

import itertools
import math
import random
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench import paths
from bench.hardware.cases.functions import Function, Type, parse_functions
from bench.hardware.runner.manifest import Tolerance
from bench.hardware.suite import (
    Argument,
    Array,
    Kernel,
    Module,
    Options,
    Run,
    create_output,
    format_gpu_module,
    format_load,
    format_pointer_kernel,
    format_store,
)

_THREADS, _MAX_ROWS = 256, 12288
_CALLS, _TRIP_COUNT, _COPIES = 8, 128, 8192
_AMOUNTS = ("n", "k")


def _is_ordinary_product(a: float, b: float) -> bool:
    return a == 0 or b == 0 or abs(a * b) < float(np.finfo(np.float32).max)


# The inputs on which a function does not return poison. The interpreter rejects a table that
# admits too many.
_DEFINED: dict[str, Callable[..., bool]] = {
    "shl_signed_guard_i32": lambda x, n: n < 2**31,
    "low_mask_eq_i32": lambda n: n <= 32,
    "lshr_complement_amount_i32": lambda x, n: n <= 32,
    "flags_on_product": _is_ordinary_product,
    "min_abs_minimum_nnan": lambda a, b: not math.isnan(a) and not math.isnan(b),
    "poison_abs_operand": lambda a, b: b == 0 or not math.isnan(a),
    "poison_sign_source": lambda a, b, c: a == 0 or b == 0 or not math.isnan(c),
    "guard_on_other_value": lambda x, n, k: n < 32 or k >= 32,
    "guard_hides_poison_value": lambda x, n: n >= 32 or x != 2**31 - 1,
}


def _generate_boundary_rows(function: Function, rng: random.Random) -> list[tuple[int, ...]]:
    """Returns whole blocks of all combinations of boundary values, or of a sample of them."""
    value_types = function.parameters.values()
    choices = [
        value_type.get_boundary_values(name in _AMOUNTS)
        for name, value_type in function.parameters.items()
    ]
    if math.prod(map(len, choices)) <= _MAX_ROWS:
        rows = list(itertools.product(*choices))
    else:
        rows = [tuple(map(rng.choice, choices)) for _ in range(_MAX_ROWS)]
    if defined := _DEFINED.get(function.name):
        rows = [row for row in rows if defined(*map(Type.decode, value_types, row))]
    # The lanes of a vector then differ in every argument.
    rng.shuffle(rows)
    return rows + rng.choices(rows, k=-len(rows) % (_THREADS * function.results[0].lanes))


def _create_result_array(function: Function, value_type: Type, threads: int) -> Array:
    result = create_output(
        threads * value_type.lanes * value_type.bits // (8 * value_type.dtype.itemsize),
        value_type.dtype,
    )
    if not value_type.is_float:
        return result
    inexact = 1e-6 if "math.log" in function.text else 0.0
    return replace(
        result, rule=Tolerance(value_type.dtype.char, inexact, 0.0, "nsz" not in function.text)
    )


def _generate_kernel(function: Function, timed: bool) -> str:
    """Stores the function's results. A timed kernel first feeds them back `%trips` times."""
    body, pointers = [], []
    for name, value_type in function.parameters.items():
        for part in [f"{name}.start", f"{name}.gain"][: 1 + timed]:
            pointers.append(f"{part}s")
            body += format_load(part, pointers[-1], value_type.storage_type)
    starts = [f"{name}.start" for name in function.parameters]
    results = [f"r{number}" for number in range(len(function.results))]
    body += _generate_call(function, ", %".join(results), starts)
    if timed:
        body += _generate_loop(function, results[0], "last")
        results = ["last"]
    for value, value_type in zip(results, function.results, strict=True):
        if value_type.name == "i1":
            body.append(f"%{value}.byte = arith.extui %{value} : i1 to i8")
            value += ".byte"
        pointers.append(f"{value}s")
        body += format_store(value, pointers[-1], value_type.storage_type)
    return format_pointer_kernel(f"run_{function.name}", pointers, body, ", %trips: i32" * timed)


def _generate_call(function: Function, result: str, operands: list[str]) -> list[str]:
    lines = []
    for index, value_type in enumerate(function.parameters.values()):
        if value_type.name == "index":
            value = operands[index]
            lines.append(f"%{value}.index = arith.index_cast %{value} : i64 to index")
            operands[index] += ".index"
    return [*lines, function.format_call(result, operands)]


def _generate_feedback(result: str, result_type: Type, name: str, value_type: Type) -> list[str]:
    """Defines an operand from the last result, in one instruction a register.

    Every operand then changes in every call, so that neither compiler can hoist or share a guard.
    """
    operand = f"{result}.{name}"
    if value_type.is_float:
        return [f"%{operand} = math.fma %{result}, %{name}.gain, %{name}.start : {value_type.name}"]
    lines = []
    if value_type.bits != result_type.bits:
        cast = "extsi" if value_type.bits > result_type.bits else "trunci"
        lines.append(
            f"%{operand}.cast = arith.{cast} %{result} : "
            f"{result_type.name} to {value_type.storage_type}"
        )
        result = f"{operand}.cast"
    return [
        *lines,
        f"%{operand}.some = arith.andi %{result}, %{name}.gain : {value_type.storage_type}",
        f"%{operand} = arith.xori %{operand}.some, %{name}.start : {value_type.storage_type}",
    ]


def _generate_loop(function: Function, first: str, last: str) -> list[str]:
    result_type = function.results[0]
    lines = [
        "%c0 = arith.constant 0 : i32",
        "%c1 = arith.constant 1 : i32",
        f"%{last} = scf.for %trip = %c0 to %trips step %c1 iter_args(%v0 = %{first})"
        f" -> {result_type.name} : i32 {{",
    ]
    for step in range(_CALLS):
        for name, value_type in function.parameters.items():
            lines += _generate_feedback(f"v{step}", result_type, name, value_type)
        lines += _generate_call(
            function, f"v{step + 1}", [f"v{step}.{p}" for p in function.parameters]
        )
    return [*lines, f"scf.yield %v{_CALLS} : {result_type.name}", "}"]


def _can_be_timed(function: Function) -> bool:
    result_type, *others = function.results
    value_types = function.parameters.values()
    return (
        function.must_fold
        and not others
        and (not result_type.is_float or {*value_types} == {result_type})
    )


def _generate_timed_operand(
    function: Function, name: str, value_type: Type, rng: random.Random
) -> list[Array]:
    """The start and the gain of an operand, which keep it defined and take both arms of a guard."""
    count = _THREADS * value_type.lanes
    if value_type.is_float:
        pairs = [(rng.uniform(-1, 1), rng.uniform(-0.1, 0.1)) for _ in range(count)]
        values = np.array(
            [pair if rng.random() < 0.9 else (0, 0) for pair in pairs], value_type.dtype
        )
        return [Array(column.copy()) for column in values.T]
    limit = function.results[0].bits * (1 if function.name in _DEFINED else 2)
    limit = limit if name in _AMOUNTS else 2**value_type.bits
    return [
        Array(value_type.create_array([rng.randrange(limit) for _ in range(count)]))
        for _ in range(2)
    ]


def _create_runs(function: Function, timed: bool, rng: random.Random) -> list[Run]:
    def create_run(starts: list[Array], gains: list[Array], threads: int, trips: int) -> Run:
        results = [
            _create_result_array(function, value_type, threads) for value_type in function.results
        ]
        if not timed:
            return Run(threads // _THREADS, _THREADS, [*starts, *results])
        operands = [array for pair in zip(starts, gains, strict=True) for array in pair]
        arguments: list[Argument] = [*operands, *results, np.int32(trips)]
        return Run(threads // _THREADS, _THREADS, arguments, _COPIES if trips else 0)

    rows, parameters = _generate_boundary_rows(function, rng), function.parameters
    columns = zip(parameters.values(), zip(*rows, strict=True), strict=True)
    values = [Array(value_type.create_array(column)) for value_type, column in columns]
    runs = [create_run(values, values, len(rows) // function.results[0].lanes, trips=0)]
    if timed:
        operands = [
            _generate_timed_operand(function, name, value_type, rng)
            for name, value_type in parameters.items()
        ]
        starts, gains = map(list, zip(*operands, strict=True))
        runs.append(create_run(starts, gains, _THREADS, _TRIP_COUNT))
    return runs


def _create_module(name: str, mlir: str, options: Options) -> Module:
    rng, texts, kernels = random.Random(options.seed), [], []
    for function in parse_functions(mlir):
        timed = _can_be_timed(function)
        texts += [function.text, _generate_kernel(function, timed)]
        kernels.append(
            Kernel(f"run_{function.name}", _create_runs(function, timed, rng), function.name)
        )
    return Module(name, format_gpu_module(*texts), kernels)


def _load_modules(options: Options, *patterns: str) -> list[Module]:
    files = [path for pattern in patterns for path in sorted(paths.CASES.glob(pattern))]
    return [_create_module(path.stem, path.read_text(), options) for path in files]


def create_shift_modules(options: Options) -> list[Module]:
    return _load_modules(options, "shift_guards.mlir", "shift_traps.mlir")


def create_wide_amount_modules(options: Options) -> list[Module]:
    return _load_modules(options, "shift_wide_amounts.mlir")


def create_product_modules(options: Options) -> list[Module]:
    return _load_modules(options, "mul_*.mlir")


def _generate_guarded_shift(op: str, value: Type, amount: Type) -> str:
    def format_constant(number: int, value_type: Type) -> str:
        literal = f"dense<{number}>" if value_type.lanes > 1 else number
        return f"arith.constant {literal} : {value_type.name}"

    cast = "trunci" if amount.bits > value.bits else "extui" if amount != value else "bitcast"
    fill = f"arith.shrsi %x, %top : {value.name}" if op == "shrsi" else format_constant(0, value)
    flag = f"vector<{value.lanes}xi1>, " if value.lanes > 1 else ""
    name = f"{op}_{value.name}_by_{amount.name}" if amount != value else f"{op}_{value.name}"
    name = name.replace("vector<", "v").replace("x", "").replace(">", "")
    return f"""// {"Must fold" if amount == value else ""}
func.func @{name}(%x: {value.name}, %n: {amount.name}) -> {value.name} {{
  %width = {format_constant(value.bits, amount)}
  %top = {format_constant(value.bits - 1, value)}
  %ok = arith.cmpi ult, %n, %width : {amount.name}
  %m = arith.{cast} %n : {amount.name} to {value.name}
  %shifted = arith.{op} %x, %m : {value.name}
  %fill = {fill}
  %r = arith.select %ok, %shifted, %fill : {flag}{value.name}
  return %r : {value.name}
}}
"""


def create_width_modules(options: Options) -> list[Module]:
    """Each shift of each width by an amount of each width. Those of one width are timed."""
    scalars = [Type(f"i{bits}") for bits in (8, 16, 32, 64, 128)]
    vectors = [Type(f"vector<{shape}>") for shape in ("4xi8", "2xi16", "4xi16", "2xi32")]
    pairs = [*itertools.product(scalars, scalars), *zip(vectors, vectors, strict=True)]
    functions = [
        _generate_guarded_shift(op, *pair) for pair in pairs for op in ("shli", "shrui", "shrsi")
    ]
    return [_create_module("each_width", "".join(functions), options)]
