"""The GpuSafe ops, written from their specification and not from the C++."""

import operator
from dataclasses import replace

import z3

from ..attributes import get_fast_math_flags
from ..ir import Op
from ..state import State
from ..terms import Term, all_of, any_of, is_at_least, ite, negation
from ..values import Lane, Product, any_poison
from .floats import apply_flags, flush_input, flush_output
from .integers import Binary, clamped_shift, register_total_op
from .registry import register_lane_rule


def _register_logical_shift(compute: Binary, name: str) -> None:
    @register_lane_rule(name)
    def rule(state: State, op: Op, x: Lane, n: Lane) -> Lane:
        poison = any_of(n.poison, all_of(x.poison, negation(is_at_least(n.bits, x.type.width))))
        return Lane(x.type, clamped_shift(compute, x.bits, n.bits), poison)


_register_logical_shift(operator.lshift, "gpusafe.shli")
_register_logical_shift(z3.LShR, "gpusafe.shrui")
register_total_op(lambda x, n: clamped_shift(operator.rshift, x, n), "gpusafe.shrsi")


def _has_zero_factor(state: State, a: Lane, b: Lane) -> Term:
    f = a.type.format
    return any_of(*(all_of(negation(x.poison), f.is_zero(flush_input(state, x))) for x in (a, b)))


def _hide_poison(op: Op, zero: Term, a: Lane, b: Lane) -> list[Lane]:
    """A zero factor hides the other's poison, unless the op has `nnan` or `ninf`."""
    if get_fast_math_flags(op) & {"nnan", "ninf"}:
        return [a, b]
    poison = all_of(negation(zero), any_poison(a, b))
    return [replace(a, poison=poison), replace(b, poison=poison)]


@register_lane_rule("gpusafe.mul_legacy")
def multiply(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    f, x, y = a.type.format, flush_input(state, a), flush_input(state, b)
    zero = _has_zero_factor(state, a, b)
    bits = ite(zero, f.bits(0), flush_output(state, a.type, state.arithmetic.mul(f, x, y)))
    result = apply_flags(state, op, bits, *_hide_poison(op, zero, a, b))
    if "contract" in get_fast_math_flags(op):
        return replace(result, product=Product(negation(zero), x, y))
    return result


def _multiply_add(state: State, op: Op, a: Lane, b: Lane, c: Lane, may_split: bool) -> Lane:
    f, arithmetic = a.type.format, state.arithmetic
    x, y, addend = (flush_input(state, operand) for operand in (a, b, c))
    zero = _has_zero_factor(state, a, b)
    bits = arithmetic.fma(f, x, y, addend)
    if may_split:
        product = Lane(a.type, flush_output(state, a.type, arithmetic.mul(f, x, y)))
        bits = ite(
            state.choose("fuse"), bits, arithmetic.add(f, flush_input(state, product), addend)
        )
    bits = flush_output(state, a.type, ite(zero, arithmetic.add(f, f.bits(0), addend), bits))
    return apply_flags(state, op, bits, *_hide_poison(op, zero, a, b), c)


@register_lane_rule("gpusafe.fma_legacy")
def _fma_legacy(state: State, op: Op, a: Lane, b: Lane, c: Lane) -> Lane:
    return _multiply_add(state, op, a, b, c, may_split="contract" in get_fast_math_flags(op))


def fused_multiply_add(state: State, op: Op, a: Lane, b: Lane, c: Lane) -> Lane:
    return _multiply_add(state, op, a, b, c, may_split=False)
