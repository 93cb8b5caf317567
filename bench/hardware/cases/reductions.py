"""Subgroup and workgroup reductions, with partial subgroups and with inactive lanes."""

import itertools
import math
from dataclasses import replace

import numpy as np

from bench.hardware.cases.functions import Type
from bench.hardware.suite import (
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

_INTEGER_KINDS = ("add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
_FLOAT_KINDS = ("add", "minnumf", "maxnumf", "minimumf", "maximumf")
_OPERATIONS = [
    *itertools.product(_INTEGER_KINDS, ["i32"]),
    *itertools.product(_FLOAT_KINDS, ["f32"]),
    *itertools.product(["add", "minsi"], ["i8", "i16", "i64"]),
    *itertools.product(["add", "maxnumf"], ["f16", "f64"]),
]
_CLUSTERS = {"": "", "_by4": "cluster(size = 4)", "_by8x2": "cluster(size = 8, stride = 2)"}
_UNIFORM = {
    "subgroup": "gpu.subgroup_reduce OP %x uniform",
    "workgroup": "gpu.all_reduce OP %x uniform {}",
}
_WITH_BODY = """gpu.all_reduce %x uniform {
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    gpu.yield %sum : i32
  }"""
_BLOCKS = [(size, 1, 1) for size in (1, 27, 32, 45, 96, 200, 1000)] + [(5, 9, 1), (6, 5, 7)]
# The fraction of a block's threads that take part in a subgroup reduction.
_ACTIVE_FRACTIONS = (1, 0.8, 0.1)


def _generate_values(value_type: Type, count: int, rng: np.random.Generator) -> Array:
    if value_type.is_float:
        # Sums of small integers are exact, so the order of the additions does not show.
        return Array(rng.choice([*range(-60, 0), *range(1, 61)], count).astype(value_type.dtype))
    # A product of even numbers would soon be 0.
    return Array(rng.integers(2**value_type.bits, size=count, dtype=value_type.dtype) | 1)


def _create_run(value_type: Type, block: tuple[int, ...], rng: np.random.Generator) -> Run:
    threads = math.prod(block)
    count = threads * len(_ACTIVE_FRACTIONS)
    active = rng.random(count) < np.repeat(_ACTIVE_FRACTIONS, threads)
    arguments = [_generate_values(value_type, count, rng), Array(active.astype(np.uint8))]
    return Run(len(_ACTIVE_FRACTIONS), block, [*arguments, create_output(count, value_type.dtype)])


def _generate_kernel(name: str, reduce: str, value_type: Type, guarded: bool) -> str:
    statements = [
        f"%r = {reduce} : ({value_type.name}) -> {value_type.name}",
        *format_store("r", "out", value_type.name),
    ]
    if guarded:
        test = [*format_load("flag", "flags", "i8"), "%active = arith.trunci %flag : i8 to i1"]
        statements = [*test, "scf.if %active {", *statements, "}"]
    return format_pointer_kernel(
        name, ["in", "flags", "out"], [*format_load("x", "in", value_type.name), *statements]
    )


def _create_module(name: str, forms: dict[str, str], types: set[str], options: Options) -> Module:
    rng, texts, kernels = options.create_rng(), [], []
    for (operation, type_name), form in itertools.product(_OPERATIONS, forms):
        if type_name in types:
            value_type, kernel = Type(type_name), f"{name}_{operation}_{type_name}{form}"
            reduce = forms[form].replace("OP", operation)
            texts.append(
                _generate_kernel(kernel, reduce, value_type, guarded="uniform" not in reduce)
            )
            kernels.append(
                Kernel(kernel, [_create_run(value_type, block, rng) for block in _BLOCKS])
            )
    return Module(name, format_gpu_module(*texts), kernels)


def _generate_loop_kernel(name: str, reduce: str, value_type: Type) -> str:
    """Reduces in a loop, where one iteration's workgroup memory may still be in use in the next."""
    step, total = ("subf", "addf") if value_type.is_float else ("subi", "addi")
    one = "1.0" if value_type.is_float else "1"
    body = [
        *format_load("start", "in", value_type.name),
        "%c0 = arith.constant 0 : i32",
        "%c1 = arith.constant 1 : i32",
        f"%one = arith.constant {one} : {value_type.name}",
        "%last, %sum = scf.for %trip = %c0 to %trips step %c1",
        "  iter_args(%x = %start, %before = %start)",
        f"  -> ({value_type.name}, {value_type.name}) : i32 {{",
        f"%r = {reduce} : ({value_type.name}) -> {value_type.name}",
        f"%next = arith.{step} %x, %one : {value_type.name}",
        f"%after = arith.{total} %before, %r : {value_type.name}",
        f"scf.yield %next, %after : {value_type.name}, {value_type.name}",
        "}",
        *format_store("sum", "out", value_type.name),
    ]
    return format_pointer_kernel(name, ["in", "out"], body, ", %trips: i32")


def _create_loop_module(options: Options) -> Module:
    rng, texts, kernels = options.create_rng(), [], []
    for scope, value_type in itertools.product(_UNIFORM, [Type("i32"), Type("f32")]):
        name = f"{scope}_add_{value_type.name}_loop"
        texts.append(_generate_loop_kernel(name, _UNIFORM[scope].replace("OP", "add"), value_type))
        for threads in (256, 1024):
            arguments = [
                _generate_values(value_type, threads, rng),
                create_output(threads, value_type.dtype),
            ]
            run = Run(1, threads, [*arguments, np.int32(64)], copies=2**22 // threads)
            kernels.append(Kernel(name, [run], f"{name}, {threads} threads"))
    return Module("loops", format_gpu_module(*texts), kernels)


def _create_single_kernel_module(name: str, op: str, guarded: bool, options: Options) -> Module:
    rng, value_type = options.create_rng(), Type("i32")
    kernel = Kernel(name, [_create_run(value_type, block, rng) for block in _BLOCKS])
    return Module(
        name, format_gpu_module(_generate_kernel(name, op, value_type, guarded)), [kernel]
    )


def create_modules(options: Options) -> list[Module]:
    word_types, other_types = {"i32", "f32"}, {"i8", "i16", "i64", "f16", "f64"}
    subgroup = {form: f"gpu.subgroup_reduce OP %x {text}" for form, text in _CLUSTERS.items()}
    subgroup["_uniform"] = _UNIFORM["subgroup"]
    workgroup = {"": _UNIFORM["workgroup"]}
    return [
        _create_module("subgroup", subgroup, word_types, options),
        _create_module("workgroup", workgroup, word_types, options),
        _create_loop_module(options),
        _create_single_kernel_module("workgroup_body", _WITH_BODY, False, options),
        # Stock lowers only some of the other types.
        replace(_create_module("subgroup_other", subgroup, other_types, options), baselines=[]),
        replace(_create_module("workgroup_other", workgroup, other_types, options), baselines=[]),
    ]
