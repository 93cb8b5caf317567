"""Integer ops of arith and the LLVM dialect."""

import operator
from collections.abc import Callable

import z3

from ..attributes import get_integer, get_overflow_flags
from ..ir import Op
from ..state import State
from ..terms import FALSE, Term, any_of, constant, is_at_least, ite, resize, to_bit, umax, umin
from ..types import I1
from ..values import Lane, any_poison
from .registry import register_lane_rule

Binary = Callable[[Term, Term], Term]


def _register_wrapping_op(
    compute: Binary, get_exact_width: Callable[[int], int], *names: str
) -> None:
    @register_lane_rule(*names)
    def rule(state: State, op: Op, a: Lane, b: Lane) -> Lane:
        result = compute(a.bits, b.bits)
        poison = any_poison(a, b)
        wide = get_exact_width(a.type.width)
        for flag in sorted(get_overflow_flags(op)):
            x, y, kept = (resize(v, wide, flag == "nsw") for v in (a.bits, b.bits, result))
            poison = any_of(poison, compute(x, y) != kept)
        return Lane(a.type, result, poison)


_register_wrapping_op(operator.add, lambda width: width + 1, "arith.addi", "llvm.add")
_register_wrapping_op(operator.sub, lambda width: width + 1, "arith.subi", "llvm.sub")
_register_wrapping_op(operator.mul, lambda width: width * 2, "arith.muli", "llvm.mul")


def register_total_op(compute: Callable[..., Term], *names: str) -> None:
    """Registers an op that is poison exactly when an operand is."""

    @register_lane_rule(*names)
    def rule(state: State, op: Op, *operands: Lane) -> Lane:
        bits = compute(*(operand.bits for operand in operands))
        return Lane(state.get_result_type(op), bits, any_poison(*operands))


def funnel_left(high: Term, low: Term, amount: Term) -> Term:
    width = high.size()
    return z3.Extract(2 * width - 1, width, z3.Concat(high, low) << resize(amount, 2 * width))


def funnel_right(high: Term, low: Term, amount: Term) -> Term:
    width = high.size()
    return resize(z3.LShR(z3.Concat(high, low), resize(amount, 2 * width)), width)


register_total_op(operator.and_, "arith.andi", "llvm.and")
register_total_op(operator.xor, "arith.xori", "llvm.xor")
register_total_op(umin, "arith.minui", "llvm.intr.umin")
register_total_op(umax, "arith.maxui", "llvm.intr.umax")
register_total_op(lambda a, b: ite(a < b, a, b), "arith.minsi", "llvm.intr.smin")
register_total_op(lambda a, b: ite(a < b, b, a), "arith.maxsi", "llvm.intr.smax")
register_total_op(lambda a, b: umax(a, b) - b, "llvm.intr.usub.sat")
register_total_op(lambda a, b: umin(a, ~b) + b, "llvm.intr.uadd.sat")
register_total_op(lambda a, b, n: funnel_left(a, b, z3.URem(n, n.size())), "llvm.intr.fshl")
register_total_op(lambda a, b, n: funnel_right(a, b, z3.URem(n, n.size())), "llvm.intr.fshr")


@register_lane_rule("arith.ori", "llvm.or")
def _or(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    overlap = a.bits & b.bits != 0 if "isDisjoint" in op.attributes else FALSE
    return Lane(a.type, a.bits | b.bits, any_of(any_poison(a, b), overlap))


def _shift_in_range(compute: Binary, x: Term, amount: Term) -> Term:
    """Reads only the bits that an amount in range has, so that both sides can share one shifter."""
    return compute(x, resize(resize(amount, max(1, (x.size() - 1).bit_length())), x.size()))


def clamped_shift(compute: Binary, x: Term, amount: Term) -> Term:
    """Shifts by an unsigned amount of any width. SMT-LIB's shifts by the width give the fill."""
    fill = compute(x, constant(x.size(), x.size()))
    return ite(is_at_least(amount, x.size()), fill, _shift_in_range(compute, x, amount))


@register_lane_rule("arith.shli", "llvm.shl")
def _shift_left(state: State, op: Op, x: Lane, n: Lane) -> Lane:
    result = _shift_in_range(operator.lshift, x.bits, n.bits)
    undo = {"nsw": operator.rshift, "nuw": z3.LShR}
    lost = (undo[flag](result, n.bits) != x.bits for flag in sorted(get_overflow_flags(op)))
    return Lane(x.type, result, any_of(any_poison(x, n), is_at_least(n.bits, x.type.width), *lost))


def _register_right_shift(compute: Binary, *names: str) -> None:
    @register_lane_rule(*names)
    def rule(state: State, op: Op, x: Lane, n: Lane) -> Lane:
        result = _shift_in_range(compute, x.bits, n.bits)
        lost = result << n.bits != x.bits if "isExact" in op.attributes else FALSE
        return Lane(
            x.type, result, any_of(any_poison(x, n), is_at_least(n.bits, x.type.width), lost)
        )


_register_right_shift(z3.LShR, "arith.shrui", "llvm.lshr")
_register_right_shift(operator.rshift, "arith.shrsi", "llvm.ashr")


@register_lane_rule("arith.remui", "llvm.urem")
def _remainder(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    state.undefined_if(any_of(b.poison, b.bits == 0))
    return Lane(a.type, z3.URem(a.bits, b.bits), a.poison)


# Both dialects number their predicates in this order.
_PREDICATES: list[Binary] = [
    *(operator.eq, operator.ne),
    *(operator.lt, operator.le, operator.gt, operator.ge),
    *(z3.ULT, z3.ULE, z3.UGT, z3.UGE),
]


@register_lane_rule("arith.cmpi", "llvm.icmp")
def _compare(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    return Lane(
        I1, to_bit(_PREDICATES[get_integer(op, "predicate")](a.bits, b.bits)), any_poison(a, b)
    )


@register_lane_rule("arith.extui", "arith.index_castui", "llvm.zext")
def _unsigned_cast(state: State, op: Op, x: Lane) -> Lane:
    type = state.get_result_type(op)
    negative = x.bits < 0 if "nonNeg" in op.attributes else FALSE
    return Lane(type, resize(x.bits, type.width), any_of(x.poison, negative))


@register_lane_rule("arith.extsi", "arith.index_cast", "llvm.sext")
def _signed_cast(state: State, op: Op, x: Lane) -> Lane:
    type = state.get_result_type(op)
    return Lane(type, resize(x.bits, type.width, signed=True), x.poison)


@register_lane_rule("arith.trunci", "llvm.trunc")
def _truncate(state: State, op: Op, x: Lane) -> Lane:
    type = state.get_result_type(op)
    result = resize(x.bits, type.width)
    lost = (
        resize(result, x.type.width, flag == "nsw") != x.bits
        for flag in sorted(get_overflow_flags(op))
    )
    return Lane(type, result, any_of(x.poison, *lost))
