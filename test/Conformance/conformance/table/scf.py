"""Rows for the scf dialect."""

import math

from ..rows import UNDEFINED, Row, refuse
from ..types import parse_type, to_signed

_MATRIX = "memref<4x6xi32>"
_MAX_TRIP_COUNT = 40


def _create_for_row(type_name, is_unsigned=False, lower_bound="%a"):
    """Returns the sum and the number of the values of the induction variable."""
    bits = parse_type(type_name).element.bits
    maximum = 2**bits - 1 if is_unsigned else 2 ** (bits - 1) - 1
    minimum = 0 if is_unsigned else -maximum - 1

    def compute_expected(*operands):
        lower, upper, step = (each if is_unsigned else to_signed(each, bits) for each in operands)
        values = range(lower if lower_bound == "%a" else 0, upper, step)
        return UNDEFINED if values[_MAX_TRIP_COUNT:] else (sum(values), len(values))

    bounds = [minimum, minimum + 3, 0, 9, maximum // 2 + 2, maximum - 5, maximum - 1, maximum]
    keyword = "unsigned" if is_unsigned else ""
    return Row(
        "scf.for",
        [type_name] * 3,
        [type_name] * 2,
        f"""%zero = arith.constant 0 : {type_name}
        %one = arith.constant 1 : {type_name}
        %r0, %r1 = scf.for {keyword} %i = {lower_bound} to %b step %c
            iter_args(%sum = %zero, %count = %zero) -> ({type_name}, {type_name}) : {type_name} {{
          %next_sum = arith.addi %sum, %i : {type_name}
          %next_count = arith.addi %count, %one : {type_name}
          scf.yield %next_sum, %next_count : {type_name}, {type_name}
        }}""",
        compute_expected,
        f"{keyword} from {lower_bound}".strip(),
        [bounds if lower_bound == "%a" else [0], bounds, [1, 4, maximum // 3, maximum]],
        covers=["scf.yield"],
    )


ROWS = [
    *(_create_for_row(name) for name in ("i8", "i16", "i32", "i64", "index")),
    *(_create_for_row(name, is_unsigned=True) for name in ("i8", "i32", "index")),
    *(_create_for_row(name, lower_bound="%zero") for name in ("i8", "i32", "index")),
]

_SWITCH_KEYS = [1, -1, 2**31, 2**32 + 1, 2**32 + 2, -(2**63) + 1]
_SWITCH_CASES = "\n".join(
    f"case {key} {{ %value = arith.constant {index} : i32\nscf.yield %value : i32 }}"
    for index, key in enumerate(_SWITCH_KEYS)
)


def _find_case(key):
    key = to_signed(key, 64)
    return _SWITCH_KEYS.index(key) if key in _SWITCH_KEYS else 99


def _reduce_grid(lower, upper):
    rows = range(to_signed(lower, 64), to_signed(upper, 64), 3)
    if rows[_MAX_TRIP_COUNT:]:
        return UNDEFINED
    return 7 + sum(row * column for row in rows for column in (0, 1, 2)), 3 * len(rows)


def _fill_elements(matrix, rows, value):
    matrix[1:rows, ::4] = value


_PARALLEL_BOUNDS = [-4, 0, 5, 2**63 - 5, 2**63 - 1]
ROWS += [
    Row(
        "scf.index_switch",
        ["index"],
        ["i32"],
        f"""%r = scf.index_switch %a -> i32
        {_SWITCH_CASES}
        default {{ %value = arith.constant 99 : i32\nscf.yield %value : i32 }}""",
        _find_case,
        domains=[[*_SWITCH_KEYS, 0, 2, -(2**31), 2**32 - 1, 2**33 + 1]],
    ),
    Row(
        "scf.index_switch",
        ["index"],
        ["index"],
        "%r = scf.index_switch %a -> index default { scf.yield %a : index }",
        lambda key: key,
        "no cases",
    ),
    Row(
        "scf.if",
        ["i1", "f32", "f32"],
        ["f32", "f32"],
        """%r0, %r1 = scf.if %a -> (f32, f32) {
          scf.yield %b, %c : f32, f32
        } else {
          scf.yield %c, %b : f32, f32
        }""",
        lambda condition, x, y: (x, y) if condition else (y, x),
    ),
    Row(
        "scf.while",
        ["i16", "i16"],
        ["i16"],
        """%zero = arith.constant 0 : i16
        %r, %last = scf.while (%x = %a, %y = %b) : (i16, i16) -> (i16, i16) {
          %continues = arith.cmpi ne, %y, %zero : i16
          scf.condition(%continues) %x, %y : i16, i16
        } do {
        ^body(%dividend: i16, %divisor: i16):
          %remainder = arith.remui %dividend, %divisor : i16
          scf.yield %divisor, %remainder : i16, i16
        }""",
        math.gcd,
        covers=["scf.condition"],
    ),
    Row(
        "scf.while",
        ["i8", "i8"],
        ["i8", "i8"],
        """%r0, %r1 = scf.while (%x = %a, %y = %b) : (i8, i8) -> (i8, i8) {
          %continues = arith.cmpi ult, %x, %y : i8
          scf.condition(%continues) %y, %x : i8, i8
        } do {
        ^body(%first: i8, %second: i8):
          scf.yield %first, %second : i8, i8
        }""",
        lambda x, y: (min(x, y), max(x, y)),
        "with a body that only forwards",
    ),
    Row(
        "scf.execute_region",
        ["i1", "i32", "i32"],
        ["i32"],
        """%r = scf.execute_region -> i32 {
          cf.cond_br %a, ^join(%b : i32), ^join(%c : i32)
        ^join(%value: i32):
          scf.yield %value : i32
        }""",
        lambda condition, x, y: x if condition else y,
    ),
    Row(
        "scf.parallel",
        ["index"] * 2,
        ["index"] * 2,
        """%zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %three = arith.constant 3 : index
        %seven = arith.constant 7 : index
        %r0, %r1 = scf.parallel (%i, %j) = (%a, %zero) to (%b, %three) step (%three, %one)
            init (%seven, %zero) -> (index, index) {
          %product = arith.muli %i, %j : index
          scf.reduce(%product, %one : index, index) {
          ^combine(%x: index, %y: index):
            %sum = arith.addi %x, %y : index
            scf.reduce.return %sum : index
          }, {
          ^combine(%x: index, %y: index):
            %sum = arith.addi %y, %x : index
            scf.reduce.return %sum : index
          }
        }""",
        _reduce_grid,
        domains=[_PARALLEL_BOUNDS] * 2,
        covers=["scf.reduce", "scf.reduce.return"],
    ),
    Row(
        "scf.parallel",
        ["i32"],
        ["i32"],
        """%zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %r = scf.parallel (%i) = (%zero) to (%one) step (%one) init (%a) -> i32 {
          scf.reduce(%a : i32) {
          ^combine(%x: i32, %y: i32):
            scf.reduce.return %y : i32
          }
        }""",
        lambda value: value,
        "with a reduction that returns an argument",
    ),
    Row(
        "scf.forall",
        [_MATRIX, "index", "i32"],
        [],
        f"""scf.forall (%i, %j) = (1, 0) to (%b, 6) step (1, 4) {{
          memref.store %c, %a[%i, %j] : {_MATRIX}
        }}""",
        _fill_elements,
        domains=[None, [0, 2, 4], None],
        covers=["scf.forall.in_parallel"],
        note="Each thread runs all the iterations, whatever the `mapping`.",
    ),
    Row(
        "scf.forall",
        ["index", "i32"],
        ["i32"],
        """%zero = arith.constant 0 : index
        %empty = tensor.empty() : tensor<4xi32>
        %filled = scf.forall (%i) in (%a) shared_outs(%output = %empty) -> tensor<4xi32> {
          %element = tensor.from_elements %b : tensor<1xi32>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %element into %output[%i] [1] [1]
              : tensor<1xi32> into tensor<4xi32>
          }
        }
        %r = tensor.extract %filled[%zero] : tensor<4xi32>""",
        variant="shared_outs",
        refusals=refuse("bufferize it first"),
    ),
]
