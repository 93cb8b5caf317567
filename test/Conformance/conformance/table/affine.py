"""Rows for the affine dialect."""

import math
import operator
from functools import reduce

from ..rows import UNDEFINED, Row, refuse
from ..types import to_signed

_INDEX_MAX = 2**63 - 1
_SMALL = [-9, -4, -1, 0, 1, 2, 3, 8, 13]
_MATRIX = "memref<4x6xi32>"


def _with_signed_operands(function):
    return lambda *operands: function(*(to_signed(each, 64) for each in operands))


def _create_apply_row(expression, oracle):
    """`expression` uses the dimension x and the symbol y."""
    body = f"%r = affine.apply affine_map<(x)[y] -> ({expression})>(%a)[%b]"
    oracle = _with_signed_operands(oracle)
    return Row("affine.apply", ["index"] * 2, ["index"], body, oracle, expression)


def _divide_up(dividend, divisor):
    return -(-dividend // divisor)


_DIVISIONS = {"mod": operator.mod, "floordiv": operator.floordiv, "ceildiv": _divide_up}

ROWS = [
    _create_apply_row("x - y", operator.sub),
    _create_apply_row("x * y + 5", lambda x, y: x * y + 5),
    _create_apply_row("(x mod 4) floordiv 2", lambda x, y: x % 4 // 2),
    _create_apply_row("(x ceildiv 3) mod 5 - y mod 2", lambda x, y: _divide_up(x, 3) % 5 - y % 2),
]
for _name, _divide in _DIVISIONS.items():
    ROWS += [
        _create_apply_row(f"x {_name} {divisor}", lambda x, y, f=_divide, d=divisor: f(x, d))
        for divisor in (7, 8, _INDEX_MAX)
    ]
    ROWS.append(
        _create_apply_row(f"x {_name} y", lambda x, y, f=_divide: f(x, y) if y > 0 else UNDEFINED)
    )
ROWS.append(_create_apply_row("x floordiv -2", None))
ROWS[-1].refusals = refuse("has the divisor -2")

ROWS += [
    Row(
        f"affine.{choose.__name__}",
        ["index"] * 2,
        ["index"],
        f"%r = affine.{choose.__name__} affine_map<(x)[y] -> (x, y ceildiv 3, 5)>(%a)[%b]",
        _with_signed_operands(lambda x, y, choose=choose: choose(x, _divide_up(y, 3), 5)),
    )
    for choose in (min, max)
]


def _delinearize(value, *basis):
    if math.prod(basis) > _INDEX_MAX or min(basis) <= 0:
        return UNDEFINED
    return value // (basis[0] * basis[1]), value // basis[1] % basis[0], value % basis[1]


def _create_delinearize_row(basis, oracle):
    body = f"%r0, %r1, %r2 = affine.delinearize_index %a into ({basis}) : index, index, index"
    return Row(
        "affine.delinearize_index",
        ["index"] * 2,
        ["index"] * 3,
        body,
        _with_signed_operands(oracle),
        basis,
    )


def _create_linearize_row(form, oracle, domains):
    body = f"%r = affine.linearize_index {form} : index"
    oracle = _with_signed_operands(oracle)
    return Row("affine.linearize_index", ["index"] * 3, ["index"], body, oracle, form, domains)


ROWS += [
    _create_delinearize_row("3, 8", lambda x, y: _delinearize(x, 3, 8)),
    _create_delinearize_row("%b, 5", lambda x, y: _delinearize(x, y, 5)),
    _create_delinearize_row(
        "%b, 3, 5", lambda x, y: _delinearize(x, 3, 5) if 0 <= x < 15 * y else UNDEFINED
    ),
    _create_linearize_row(
        "[%a, %b, %c] by (3, 5)", lambda x, y, z: 15 * x + 5 * y + z, [_SMALL] * 3
    ),
    _create_linearize_row(
        "disjoint [%a, %b] by (%c)",
        lambda x, y, size: x * size + y,
        [[*_SMALL, 2**40], [0, 1, 2], [3, 2**20]],
    ),
]


def _create_if_row(constraints, oracle):
    body = f"""%r = affine.if affine_set<(x)[y] : ({constraints})>(%a)[%b] -> index {{
          affine.yield %a : index
        }} else {{
          affine.yield %b : index
        }}"""
    select = _with_signed_operands(lambda x, y: x if oracle(x, y) else y)
    return Row("affine.if", ["index"] * 2, ["index"], body, select, constraints)


def _sum_with_count(values):
    return sum(values), len(values)


def _create_for_row(bounds, get_range, domains):
    body = f"""%zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %r0, %r1 = affine.for %i = {bounds}
            iter_args(%sum = %zero, %count = %zero) -> (index, index) {{
          %next_sum = arith.addi %sum, %i : index
          %next_count = arith.addi %count, %one : index
          affine.yield %next_sum, %next_count : index, index
        }}"""
    oracle = _with_signed_operands(lambda x, y: _sum_with_count(get_range(x, y)))
    types = ["index"] * 2
    return Row("affine.for", types, types, body, oracle, bounds, domains, covers=["affine.yield"])


_NEAR_MAXIMUM = [_INDEX_MAX - distance for distance in (0, 1, 4, 5, 11)]
ROWS += [
    _create_if_row("x >= 0, y mod 3 == 0", lambda x, y: x >= 0 and y % 3 == 0),
    _create_if_row("x ceildiv 7 >= 0", lambda x, y: _divide_up(x, 7) >= 0),
    _create_if_row("", lambda x, y: True),
    _create_for_row("%a to %b step 5", lambda x, y: range(x, y, 5), [_NEAR_MAXIMUM] * 2),
    _create_for_row(
        "max affine_map<()[x] -> (x, -3)>()[%a] to min affine_map<()[y] -> (y, 9)>()[%b] step 2",
        lambda x, y: range(max(x, -3), min(y, 9), 2),
        (),
    ),
]


def _with_nan(choose):
    """Returns `choose` with NaN propagation, and with -0.0 less than +0.0."""

    def combine(x, y):
        if math.isnan(x) or math.isnan(y):
            return math.nan
        return choose(x, y, key=lambda value: (value, math.copysign(1, value)))

    return combine


def _create_reduction_row(kind, element, identity, combine, signedness="", domain=None):
    """Reduces the first %b elements of %a. The verifier requires a signedness for some kinds."""
    reduced = signedness + element
    body = f"""%reduced = affine.parallel (%i) = (0) to (symbol(%b))
            reduce ("{kind}") -> {reduced} {{
          %element = vector.extract %a[%i] : {element} from vector<3x{element}>
          %term = builtin.unrealized_conversion_cast %element : {element} to {reduced}
          affine.yield %term : {reduced}
        }}
        %r = builtin.unrealized_conversion_cast %reduced : {reduced} to {element}"""
    return Row(
        "affine.parallel",
        [f"vector<3x{element}>", "index"],
        [element],
        body,
        lambda values, count: reduce(combine, values[:count], identity),
        kind,
        [domain, [1] if kind == "assign" else [0, 1, 3]],
    )


def _choose_signed(choose):
    return lambda x, y: choose(x, y, key=lambda value: to_signed(value, 16))


_EXACT_FLOATS = [[1.5, -2.0, 8.0], [0.25, math.inf, 1.0]]
ROWS += [
    _create_reduction_row("addi", "i8", 0, operator.add),
    _create_reduction_row("muli", "i64", 1, operator.mul),
    _create_reduction_row("andi", "i32", -1, operator.and_),
    _create_reduction_row("ori", "i1", 0, operator.or_),
    _create_reduction_row("maxs", "i16", 2**15, _choose_signed(max), "s"),
    _create_reduction_row("mins", "i16", 2**15 - 1, _choose_signed(min), "s"),
    _create_reduction_row("maxu", "i16", 0, max, "u"),
    _create_reduction_row("minu", "i16", 2**16 - 1, min, "u"),
    _create_reduction_row("addf", "f32", 0.0, operator.add, domain=_EXACT_FLOATS),
    _create_reduction_row("mulf", "f64", 1.0, operator.mul, domain=_EXACT_FLOATS),
    _create_reduction_row("maximumf", "f32", -math.inf, _with_nan(max)),
    _create_reduction_row("minimumf", "f16", math.inf, _with_nan(min)),
    _create_reduction_row("assign", "i32", None, lambda old, new: new),
]


def _increment_elements(matrix, rows):
    matrix[1 : min(rows, 4), ::2] += 1


def _store_element(matrix, index, value):
    matrix[index // 6, index % 6] = value


def _store_vector(matrix, index, values):
    matrix[1, index + 1 : index + 4] = values


_SUBSCRIPTS = "[symbol(%b) floordiv 6, symbol(%b) mod 6]"
_DMA_OPERANDS = "%tag = memref.alloca() : memref<1xi32>\n%count = arith.constant 1 : index\n"
ROWS += [
    Row(
        "affine.parallel",
        [_MATRIX, "index"],
        [],
        f"""%one = arith.constant 1 : i32
        affine.parallel (%i, %j) = (1, 0) to (min(symbol(%b), 4), 6) step (1, 2) {{
          %old = affine.load %a[%i, %j] : {_MATRIX}
          %new = arith.addi %old, %one : i32
          affine.store %new, %a[%i, %j] : {_MATRIX}
        }}""",
        _increment_elements,
        "two dimensions",
        [None, [0, 2, 9]],
    ),
    Row(
        "affine.parallel",
        ["i32"],
        ["i32"],
        '%r = affine.parallel () = () to () reduce ("addi") -> i32 { affine.yield %a : i32 }',
        lambda value: value,
        "no dimensions",
    ),
    Row(
        "affine.load",
        [_MATRIX, "index"],
        ["i32"],
        f"""affine.prefetch %a{_SUBSCRIPTS}, read, locality<3>, data : {_MATRIX}
        %r = affine.load %a{_SUBSCRIPTS} : {_MATRIX}""",
        lambda matrix, index: matrix.flat[index],
        domains=[None, range(24)],
        covers=["affine.prefetch"],
    ),
    Row(
        "affine.store",
        [_MATRIX, "index", "i32"],
        [],
        f"affine.store %c, %a{_SUBSCRIPTS} : {_MATRIX}",
        _store_element,
        domains=[None, range(24), None],
    ),
    Row(
        "affine.vector_load",
        [_MATRIX, "index"],
        ["vector<3xi32>"],
        f"%r = affine.vector_load %a[1, symbol(%b) + 1] : {_MATRIX}, vector<3xi32>",
        lambda matrix, index: matrix[1, index + 1 : index + 4],
        domains=[None, range(3)],
    ),
    Row(
        "affine.vector_store",
        [_MATRIX, "index", "vector<3xi32>"],
        [],
        f"affine.vector_store %c, %a[1, symbol(%b) + 1] : {_MATRIX}, vector<3xi32>",
        _store_vector,
        domains=[None, range(3), None],
    ),
    Row(
        "affine.dma_start",
        [_MATRIX, _MATRIX],
        [],
        _DMA_OPERANDS
        + "affine.dma_start %a[0, 0], %b[0, 0], %tag[0], %count"
        + f" : {_MATRIX}, {_MATRIX}, memref<1xi32>",
        refusals=refuse("'affine.dma_start' op cannot be lowered"),
    ),
    Row(
        "affine.dma_wait",
        [],
        [],
        _DMA_OPERANDS + "affine.dma_wait %tag[0], %count : memref<1xi32>",
        refusals=refuse("'affine.dma_wait' op cannot be lowered"),
    ),
]
