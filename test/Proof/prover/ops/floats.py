"""Float ops of arith, math and the LLVM dialect."""

from dataclasses import replace

import z3

from ..arithmetic import apply_uninterpreted, convert, from_integer
from ..attributes import get_fast_math_flags, get_integer
from ..errors import UnsupportedError
from ..ir import Op
from ..state import State
from ..terms import FALSE, TRUE, Term, all_of, any_of, ite, negation, select_first, to_bit
from ..types import I1, Scalar
from ..values import Lane, Product, Value, any_poison
from .registry import register_lane_rule, register_value_rule


def flush_input(state: State, x: Lane) -> Term:
    """Applies the input denormal mode to an operand. Flushing of inputs is mandatory."""
    return state.denormals.input(x.type).flush(x.type, x.bits)


def flush_output(state: State, type: Scalar, bits: Term) -> Term:
    """Applies the output denormal mode to a result. Flushing of outputs is optional."""
    mode = state.denormals.output(type)
    if mode.flushes is FALSE:
        return bits
    return ite(state.choose("flush"), mode.flush(type, bits), bits)


def is_excluded_by_flags(op: Op, *lanes: Lane) -> Term:
    """Whether `nnan` or `ninf` rules out one of these operands and results."""
    flags = get_fast_math_flags(op)
    return any_of(
        *(x.type.format.is_nan(x.bits) for x in lanes if "nnan" in flags),
        *(x.type.format.is_infinite(x.bits) for x in lanes if "ninf" in flags),
    )


def apply_nsz(state: State, op: Op, type: Scalar, bits: Term) -> Term:
    """Under `nsz`, a zero has either sign.

    Most ops need this on the result alone, as a zero operand's sign can reach only a zero result.
    """
    if "nsz" not in get_fast_math_flags(op):
        return bits
    f = type.format
    return ite(f.is_zero(bits), ite(state.choose("sign"), f.bits(f.sign_bit), f.bits(0)), bits)


def apply_flags(state: State, op: Op, bits: Term, *operands: Lane) -> Lane:
    """Applies the op's fast-math flags and its operands' poison to a result."""
    type = state.get_result_type(op)
    result = Lane(type, apply_nsz(state, op, type, bits))
    return replace(
        result, poison=any_of(any_poison(*operands), is_excluded_by_flags(op, result, *operands))
    )


def negate_lane(x: Lane) -> Lane:
    f = x.type.format
    product = x.product and replace(x.product, a=f.negate(x.product.a))
    return Lane(x.type, f.negate(x.bits), x.poison, product)


@register_lane_rule("arith.negf", "llvm.fneg")
def _negate(state: State, op: Op, x: Lane) -> Lane:
    result = negate_lane(x)
    return replace(apply_flags(state, op, result.bits, x), product=result.product)


@register_lane_rule("math.absf", "llvm.intr.fabs")
def _absolute(state: State, op: Op, x: Lane) -> Lane:
    return apply_flags(state, op, x.type.format.magnitude(x.bits), x)


@register_lane_rule("math.copysign", "llvm.intr.copysign")
def _copy_sign(state: State, op: Op, x: Lane, y: Lane) -> Lane:
    f = x.type.format
    sign = f.sign(apply_nsz(state, op, y.type, y.bits))
    return apply_flags(state, op, f.magnitude(x.bits) | sign, x, y)


@register_value_rule("llvm.intr.vector.reduce.fadd")
def _reduce_add(state: State, op: Op, start: Value, elements: Value) -> Value:
    """Only `-0.0 + <1 x float>`, an optimisation barrier that back ends turn into nothing."""
    (first_term,) = start
    negative_zero = first_term.type.format.bits(first_term.type.format.sign_bit)
    if len(elements) != 1 or not first_term.bits.eq(negative_zero):
        raise UnsupportedError("a reduction that adds something")
    return [apply_flags(state, op, elements[0].bits, first_term, *elements)]


@register_lane_rule("arith.mulf", "llvm.fmul")
def _multiply(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    x, y = flush_input(state, a), flush_input(state, b)
    result = apply_flags(
        state, op, flush_output(state, a.type, state.arithmetic.mul(a.type.format, x, y)), a, b
    )
    return (
        replace(result, product=Product(TRUE, x, y))
        if "contract" in get_fast_math_flags(op)
        else result
    )


def _compute_sum(state: State, op: Op, a: Lane, b: Lane, x: Term, y: Term) -> Term:
    """`x + y`, which were read from `a` and `b`, or under `contract` either fused form."""
    f = a.type.format
    bits = state.arithmetic.add(f, x, y)
    for product, addend in ((a.product, y), (b.product, x)):
        if product and "contract" in get_fast_math_flags(op):
            fused = state.arithmetic.fma(f, product.a, product.b, addend)
            bits = ite(all_of(product.holds, state.choose("fuse")), fused, bits)
    return flush_output(state, a.type, bits)


@register_lane_rule("arith.addf", "llvm.fadd")
def _add(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    return apply_flags(
        state, op, _compute_sum(state, op, a, b, flush_input(state, a), flush_input(state, b)), a, b
    )


@register_lane_rule("arith.subf", "llvm.fsub")
def _subtract(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    minus_b = b.type.format.negate(flush_input(state, b))
    return apply_flags(
        state, op, _compute_sum(state, op, a, negate_lane(b), flush_input(state, a), minus_b), a, b
    )


@register_lane_rule("arith.divf", "llvm.fdiv")
def _divide(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    divisor = apply_nsz(state, op, b.type, flush_input(state, b))
    bits = state.arithmetic.div(a.type.format, flush_input(state, a), divisor)
    return apply_flags(state, op, flush_output(state, a.type, bits), a, b)


@register_lane_rule("math.fma", "llvm.intr.fma")
def _fused_multiply_add(state: State, op: Op, a: Lane, b: Lane, c: Lane) -> Lane:
    bits = state.arithmetic.fma(a.type.format, *(flush_input(state, x) for x in (a, b, c)))
    return apply_flags(state, op, flush_output(state, a.type, bits), a, b, c)


@register_lane_rule("math.log", "llvm.intr.log")
def _logarithm(state: State, op: Op, x: Lane) -> Lane:
    f, bits = x.type.format, flush_input(state, x)
    return apply_flags(
        state, op, ite(bits == f.one, f.bits(0), apply_uninterpreted("log", f, bits)), x
    )


@register_lane_rule("arith.extf", "arith.truncf", "llvm.fpext", "llvm.fptrunc")
def _convert(state: State, op: Op, x: Lane) -> Lane:
    type = state.get_result_type(op)
    bits = convert(x.type.format, type.format, flush_input(state, x))
    return apply_flags(state, op, flush_output(state, type, bits), x)


@register_lane_rule("arith.sitofp", "arith.uitofp", "llvm.sitofp", "llvm.uitofp")
def _from_integer(state: State, op: Op, x: Lane) -> Lane:
    type = state.get_result_type(op)
    negative = x.bits < 0 if "nonNeg" in op.attributes else FALSE
    bits = from_integer(type.format, x.bits, signed=op.name.endswith("sitofp"))
    return Lane(type, bits, any_of(x.poison, negative))


# The outcomes that make each predicate true: Less, Equal, Greater, Unordered.
_PREDICATES = ["", "E", "G", "GE", "L", "LE", "LG", "LEG"]
_PREDICATES += ["UE", "UG", "UGE", "UL", "ULE", "ULG", "U", "ULEG"]


@register_lane_rule("arith.cmpf", "llvm.fcmp")
def _compare(state: State, op: Op, a: Lane, b: Lane) -> Lane:
    f, x, y = a.type.format, flush_input(state, a), flush_input(state, b)
    accepts = {outcome: outcome in _PREDICATES[get_integer(op, "predicate")] for outcome in "ULEG"}
    unordered, less, equal, greater = (TRUE if accepts[outcome] else FALSE for outcome in "ULEG")
    holds = select_first(
        (any_of(f.is_nan(x), f.is_nan(y)), unordered),
        (any_of(x == y, f.is_zero(x | y)), equal),
        otherwise=less if less is greater else ite(z3.ULT(f.rank(x), f.rank(y)), less, greater),
    )
    return Lane(I1, to_bit(holds), any_of(any_poison(a, b), is_excluded_by_flags(op, a, b)))


@register_lane_rule("llvm.intr.is.fpclass")
def _classify(state: State, op: Op, x: Lane) -> Lane:
    f, bits = x.type.format, x.bits
    negative = f.sign(bits) != 0
    classes = [
        (f.is_quiet_nan(bits), 1, 1),
        (f.is_nan(bits), 0, 0),
        (f.is_infinite(bits), 2, 9),
        (f.is_zero(bits), 5, 6),
        (f.is_below_normal(bits), 4, 7),
        (TRUE, 3, 8),
    ]
    tested = [TRUE if get_integer(op, "bit") >> position & 1 else FALSE for position in range(10)]
    cases = ((test, ite(negative, tested[minus], tested[plus])) for test, minus, plus in classes)
    return Lane(I1, to_bit(select_first(*cases, otherwise=FALSE)), x.poison)


def _register_extremum(smaller: bool, nans: str, *names: str) -> None:
    """`nans` says which NaN operands win over a number: `all`, `none` or perhaps `signalling`."""

    @register_lane_rule(*names)
    def rule(state: State, op: Op, a: Lane, b: Lane) -> Lane:
        f, x, y = a.type.format, flush_input(state, a), flush_input(state, b)
        nan_x, nan_y = f.is_nan(x), f.is_nan(y)
        gives_nan = any_of(nan_x, nan_y) if nans == "all" else all_of(nan_x, nan_y)
        takes_x = (z3.ULT if smaller else z3.UGT)(f.rank(x), f.rank(y))
        if nans == "signalling":
            signals = (all_of(f.is_nan(v), negation(f.is_quiet_nan(v))) for v in (x, y))
            gives_nan = any_of(gives_nan, all_of(any_of(*signals), state.choose("signal")))
            takes_x = ite(f.is_zero(x | y), state.choose("tie"), takes_x)
        bits = select_first(
            (gives_nan, f.any_nan()), (nan_x, y), (any_of(nan_y, takes_x), x), otherwise=y
        )
        return apply_flags(state, op, flush_output(state, a.type, bits), a, b)


_register_extremum(True, "all", "arith.minimumf", "llvm.intr.minimum")
_register_extremum(False, "all", "arith.maximumf", "llvm.intr.maximum")
_register_extremum(True, "signalling", "arith.minnumf", "llvm.intr.minnum")
_register_extremum(False, "signalling", "arith.maxnumf", "llvm.intr.maxnum")
_register_extremum(True, "none", "llvm.intr.minimumnum", "llvm.minimumnum")
_register_extremum(False, "none", "llvm.intr.maximumnum", "llvm.maximumnum")
