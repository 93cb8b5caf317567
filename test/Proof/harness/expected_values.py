"""Checks a function against the literal values in its comment."""

from dataclasses import replace

from prover.attributes import encode_literal
from prover.concrete import ConcreteBehavior
from prover.ir import Op
from prover.types import Scalar

from .cases import ExpectedValue


def _encode_literals(row: list[str], types: list[Scalar]) -> list[int]:
    literals = row * len(types) if len(row) == 1 else row
    return [encode_literal(literal, type) for literal, type in zip(literals, types, strict=True)]


def has_expected_value(expected_value: ExpectedValue, function: Op) -> bool:
    if expected_value.denormal_mode:
        mode = {"denormal_fp_math": f'"{expected_value.denormal_mode}"'}
        function = replace(function, attributes=function.attributes | mode)
    behavior = ConcreteBehavior(function)
    rows = zip(expected_value.arguments, behavior.argument_types, strict=True)
    arguments = [bits for row, types in rows for bits in _encode_literals(row, types)]
    options = (
        [["0.0"], ["-0.0"]] if expected_value.results == ["a zero"] else [expected_value.results]
    )
    results = [_encode_literals(row, behavior.result_types) for row in options]
    if expected_value.denormal_mode:
        # LLVM allows the flushing of outputs but does not promise it.
        return behavior.may_return(arguments, results[0])
    return behavior.must_return(arguments, *results)
