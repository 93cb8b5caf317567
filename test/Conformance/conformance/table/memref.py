"""Rows for the memref dialect."""

import math
import operator

import numpy as np

from ..rows import CPUS, GPUS, NVIDIA, UNDEFINED, OneOf, Row, refuse
from ..types import parse_type, to_signed

_MATRIX = "memref<4x6xi32>"
_VECTOR = "memref<24xi32>"
_CONSTANTS = "".join(f"%c{value} = arith.constant {value} : index\n" for value in range(4))
_ANY_MATRIX = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
_WORKGROUP = "#gpu.address_space<workgroup>"


def _create_row(op, operands, results, body, oracle=None, variant="", domains=(), **options):
    """`body` may use the constants %c0 to %c3."""
    return Row(
        f"memref.{op}", operands, results, _CONSTANTS + body, oracle, variant, domains, **options
    )


# Loads and stores.


def _swap_elements(values, index):
    values[[0, index]] = values[[index, 0]]
    return values[0]


def _create_access_row(element, attributes=""):
    memref = f"memref<5x{element}>"
    return _create_row(
        "load",
        [memref, "index"],
        [element],
        f"""memref.prefetch %a[%b], write, locality<0>, data : {memref}
        %first = memref.load %a[%c0] : {memref}
        %r = memref.load %a[%b] {attributes} : {memref}
        memref.store %first, %a[%b] {attributes} : {memref}
        memref.store %r, %a[%c0] : {memref}""",
        _swap_elements,
        attributes,
        [None, range(5)],
        covers=["memref.store", "memref.prefetch"],
    )


def _store_reversed(values, index, stride, value):
    old = values[23 + index * to_signed(stride, 64)]
    values[23 + index * to_signed(stride, 64)] = value
    return old


def _create_reversed_row(stride, declared, strides):
    view = f"memref<8xi32, strided<[{declared}], offset: 23>>"
    return _create_row(
        "store",
        [_VECTOR, "index", "index", "i32"],
        ["i32"],
        f"""%view = memref.reinterpret_cast %a to offset: [23], sizes: [8], strides: [{stride}]
            : {_VECTOR} to {view}
        %r = memref.load %view[%b] : {view}
        memref.store %d, %view[%b] : {view}""",
        _store_reversed,
        f"with the negative stride {declared}",
        [None, range(8), strides, None],
        covers=["memref.reinterpret_cast"],
    )


ROWS = [
    *map(_create_access_row, ["i1", "i4", "i8", "i24", "i64", "index", "bf16", "f64"]),
    _create_access_row("f32", "{nontemporal = true, alignment = 4 : i64}"),
    _create_reversed_row("-1", "-1", [-1]),
    _create_reversed_row("%c", "?", [-3, -1, 0]),
]


# Views.


def _create_view_row(op, variant, view_type, body, get_view, domain, source=_MATRIX):
    """`body` defines a %view of rank 2 from %a and %b. Returns an element and the sizes."""

    def read_view(values, parameter, row, column):
        view = get_view(values, parameter)
        if row >= view.shape[0] or column >= view.shape[1]:
            return UNDEFINED
        return view[row, column], *view.shape

    return _create_row(
        op,
        [source, "index", "index", "index"],
        ["i32", "index", "index"],
        f"""{body}
        %r0 = memref.load %view[%c, %d] : {view_type}
        %r1 = memref.dim %view, %c0 : {view_type}
        %r2 = memref.dim %view, %c1 : {view_type}""",
        read_view,
        variant,
        [None, domain, range(4), range(4)],
        max_cases=16 * len(domain),
    )


def _create_reshape_row(element, variant, conversion):
    """`conversion` defines %view from %a and from %shape, which holds %b and 24 / %b."""
    shape = f"memref<2x{element}>"
    return _create_view_row(
        "reshape",
        variant,
        "memref<?x?xi32>",
        f"""%count = arith.constant 24 : index
        %columns = arith.divui %count, %b : index
        %row_count = arith.index_cast %b : index to {element}
        %column_count = arith.index_cast %columns : index to {element}
        %shape = memref.alloca() : {shape}
        memref.store %row_count, %shape[%c0] : {shape}
        memref.store %column_count, %shape[%c1] : {shape}
        {conversion}""",
        lambda matrix, rows: matrix.reshape(rows, -1),
        [2, 3, 8],
    )


_TO_RANKED = "%view = memref.cast %unranked : memref<*xi32> to memref<?x?xi32>"
_CUBE = "memref<2x3x4xi32>"
_ANY_CUBE = "memref<2x3x4xi32, strided<[?, ?, ?], offset: ?>>"
_SLAB = "memref<2x3x?xi32, strided<[12, 4, 1]>>"
ROWS += [
    _create_view_row(
        "subview",
        "with dynamic offsets and strides",
        "memref<2x2xi32, strided<[?, ?], offset: ?>>",
        f"""%view = memref.subview %a[%c1, %b] [2, 2] [%c2, %b]
            : {_MATRIX} to memref<2x2xi32, strided<[?, ?], offset: ?>>""",
        lambda matrix, step: matrix[1::2, step::step][:, :2],
        [1, 2],
    ),
    _create_view_row(
        "subview",
        "reversed",
        "memref<4x?xi32, strided<[-6, 1], offset: 18>>",
        f"""%view = memref.subview %a[3, 0] [4, %b] [-1, 1]
            : {_MATRIX} to memref<4x?xi32, strided<[-6, 1], offset: 18>>""",
        lambda matrix, columns: matrix[::-1, :columns],
        [1, 5],
    ),
    _create_view_row(
        "subview",
        "that drops one of two unit dimensions",
        "memref<1x3xi32, strided<[?, ?], offset: ?>>",
        f"""%cube = memref.cast %a : {_CUBE} to {_ANY_CUBE}
        %view = memref.subview %cube[1, 0, %b] [1, 3, 1] [1, 1, 1]
            : {_ANY_CUBE} to memref<1x3xi32, strided<[?, ?], offset: ?>>""",
        lambda cube, index: cube[1:, :, index],
        [0, 3],
        _CUBE,
    ),
    _create_view_row(
        "expand_shape",
        "with two dynamic sizes",
        "memref<?x?xi32>",
        f"""%flat = memref.cast %a : {_VECTOR} to memref<?xi32>
        %count = arith.constant 24 : index
        %columns = arith.divui %count, %b : index
        %view = memref.expand_shape %flat [[0, 1]] output_shape [%b, %columns]
            : memref<?xi32> into memref<?x?xi32>""",
        lambda values, rows: values.reshape(rows, -1),
        [1, 3, 24],
        _VECTOR,
    ),
    _create_view_row(
        "expand_shape",
        "of a strided memref",
        "memref<3x4xi32, strided<[8, 2], offset: ?>>",
        f"""%strided = memref.subview %a[%b] [12] [2]
            : {_VECTOR} to memref<12xi32, strided<[2], offset: ?>>
        %view = memref.expand_shape %strided [[0, 1]] output_shape [3, 4]
            : memref<12xi32, strided<[2], offset: ?>>
            into memref<3x4xi32, strided<[8, 2], offset: ?>>""",
        lambda values, offset: values[offset::2].reshape(3, 4),
        [0, 1],
        _VECTOR,
    ),
    _create_view_row(
        "collapse_shape",
        "with a dynamic size that may be 1",
        "memref<2x?xi32, strided<[12, ?]>>",
        f"""%slab = memref.subview %a[0, 0, 0] [2, 3, %b] [1, 1, 1] : {_CUBE} to {_SLAB}
        %view = memref.collapse_shape %slab [[0], [1, 2]]
            : {_SLAB} into memref<2x?xi32, strided<[12, ?]>>""",
        lambda cube, size: cube[:, :, :size].reshape(2, -1),
        [1, 4],
        _CUBE,
    ),
    _create_view_row(
        "collapse_shape",
        "with the identity layout",
        "memref<?x?xi32>",
        f"""%cube = memref.cast %a : {_CUBE} to memref<?x?x?xi32>
        %view = memref.collapse_shape %cube [[0, 1], [2]]
            : memref<?x?x?xi32> into memref<?x?xi32>""",
        lambda cube, _: cube.reshape(6, 4),
        [0],
        _CUBE,
    ),
    _create_view_row(
        "transpose",
        "",
        "memref<6x4xi32, strided<[1, 6]>>",
        f"""%view = memref.transpose %a (i, j) -> (j, i)
            : {_MATRIX} to memref<6x4xi32, strided<[1, 6]>>""",
        lambda matrix, _: matrix.T,
        [0],
    ),
    _create_view_row(
        "reinterpret_cast",
        "to the type of its source",
        "memref<2x2xi32, strided<[?, ?]>>",
        f"""%first = memref.reinterpret_cast %a to offset: [0], sizes: [2, 2], strides: [%c2, %c1]
            : {_VECTOR} to memref<2x2xi32, strided<[?, ?]>>
        %view = memref.reinterpret_cast %first to offset: [0], sizes: [2, 2], strides: [%c1, %b]
            : memref<2x2xi32, strided<[?, ?]>> to memref<2x2xi32, strided<[?, ?]>>""",
        lambda values, stride: values[np.array([[0, stride], [1, stride + 1]])],
        [0, 7],
        _VECTOR,
    ),
    _create_view_row(
        "cast",
        "through an unranked memref",
        "memref<?x?xi32>",
        f"%unranked = memref.cast %a : {_MATRIX} to memref<*xi32>\n{_TO_RANKED}",
        lambda matrix, _: matrix,
        [0],
    ),
    _create_view_row(
        "memory_space_cast",
        "",
        "memref<4x6xi32, 1>",
        f"%view = memref.memory_space_cast %a : {_MATRIX} to memref<4x6xi32, 1>",
        lambda matrix, _: matrix,
        [0],
    ),
    _create_view_row(
        "assume_alignment",
        "",
        _MATRIX,
        f"%view = memref.assume_alignment %a, 4 : {_MATRIX}",
        lambda matrix, _: matrix,
        [0],
    ),
    _create_reshape_row(
        "i32",
        "with a shape of i32",
        f"%view = memref.reshape %a(%shape) : ({_MATRIX}, memref<2xi32>) -> memref<?x?xi32>",
    ),
    _create_reshape_row(
        "i64",
        "to an unranked memref",
        f"""%unranked = memref.reshape %a(%shape) : ({_MATRIX}, memref<2xi64>) -> memref<*xi32>
        {_TO_RANKED}""",
    ),
    _create_reshape_row(
        "i16",
        "with a shape of dynamic length",
        f"""%sizes = memref.cast %shape : memref<2xi16> to memref<?xi16>
        %unranked = memref.reshape %a(%sizes) : ({_MATRIX}, memref<?xi16>) -> memref<*xi32>
        {_TO_RANKED}""",
    ),
    _create_row(
        "view",
        ["memref<16xi8>", "index", "index"],
        ["i16"],
        """%view = memref.view %a[%b][%c2] : memref<16xi8> to memref<2x?xi16>
        %r = memref.load %view[%c1, %c] : memref<2x?xi16>""",
        lambda data, shift, column: (
            data[shift + 4 + 2 * column] + 256 * data[shift + 5 + 2 * column]
        ),
        domains=[None, [0, 2, 8], [0, 1]],
    ),
    _create_row(
        "distinct_objects",
        [_VECTOR, _VECTOR],
        ["i32", "i32"],
        f"""%x, %y = memref.distinct_objects %a, %b : {_VECTOR}, {_VECTOR}
        %r0 = memref.load %x[%c1] : {_VECTOR}
        %r1 = memref.load %y[%c2] : {_VECTOR}""",
        lambda x, y: (x[1], y[2]),
    ),
    _create_row(
        "dim",
        [_CUBE, "index"],
        ["index", "index", "index"],
        f"""%global = memref.memory_space_cast %a : {_CUBE} to memref<2x3x4xi32, 1>
        %unranked = memref.cast %global : memref<2x3x4xi32, 1> to memref<*xi32, 1>
        %r0 = memref.dim %a, %b : {_CUBE}
        %r1 = memref.dim %unranked, %b : memref<*xi32, 1>
        %r2 = memref.rank %unranked : memref<*xi32, 1>""",
        lambda cube, dimension: (cube.shape[dimension], cube.shape[dimension], 3),
        domains=[None, range(3)],
        covers=["memref.rank"],
    ),
    _create_row(
        "extract_strided_metadata",
        [_MATRIX, "index"],
        ["index"] * 6,
        f"""%view = memref.subview %a[%b, %c1] [%c2, %c3] [%c1, %c2] : {_MATRIX} to {_ANY_MATRIX}
        %base, %r0, %r1, %r2, %r3, %r4 = memref.extract_strided_metadata %view
            : {_ANY_MATRIX} -> memref<i32>, index, index, index, index, index
        %first = memref.extract_aligned_pointer_as_index %a : {_MATRIX} -> index
        %second = memref.extract_aligned_pointer_as_index %view : {_ANY_MATRIX} -> index
        %r5 = arith.subi %second, %first : index""",
        lambda _, row: (6 * row + 1, 2, 3, 6, 2, 0),
        domains=[None, range(3)],
        covers=["memref.extract_aligned_pointer_as_index"],
    ),
]


# Copies.


def _create_strided_copy_row(element, unranked_operands=()):
    """Copies every second column of %a to the transpose of %b."""
    types = [f"memref<2x3x{element}, strided<{strides}>>" for strides in ("[6, 2]", "[1, 2]")]
    body = f"""%source = memref.subview %a[0, 0] [2, 3] [1, 2] : memref<2x6x{element}> to {types[0]}
        %target = memref.transpose %b (i, j) -> (j, i) : memref<3x2x{element}> to {types[1]}\n"""
    names = ["%source", "%target"]
    for index in unranked_operands:
        unranked = f"memref<*x{element}>"
        # The select hides the rank.
        body += f"""%cast{index} = memref.cast {names[index]} : {types[index]} to {unranked}
            %other{index} = memref.cast %a : memref<2x6x{element}> to {unranked}
            %operand{index} = arith.select %c, %cast{index}, %other{index} : {unranked}\n"""
        names[index], types[index] = f"%operand{index}", unranked

    def copy_columns(source, target, _):
        target[:] = source[:, ::2].T

    return _create_row(
        "copy",
        [f"memref<2x6x{element}>", f"memref<3x2x{element}>", "i1"],
        [],
        body + f"memref.copy {names[0]}, {names[1]} : {types[0]} to {types[1]}",
        copy_columns,
        f"strided, {len(unranked_operands)} unranked",
        [None, None, [1]],
    )


def _create_overlapping_copy_row(step):
    view = f"memref<8xi32, strided<[{step}], offset: ?>>"

    def move_elements(values, source, target):
        values[target::step][:8] = values[source::step][:8].copy()

    return _create_row(
        "copy",
        [_VECTOR, "index", "index"],
        [],
        f"""%source = memref.subview %a[%b] [8] [{step}] : {_VECTOR} to {view}
        %target = memref.subview %a[%c] [8] [{step}] : {_VECTOR} to {view}
        memref.copy %source, %target : {view} to {view}""",
        move_elements,
        f"overlapping, with the stride {step}",
        [None, [0, 2, 4], [0, 2, 3]],
        note="Operands with equal strides may overlap.",
    )


def _copy_elements(source, target):
    target[:] = source


ROWS += [
    *map(_create_strided_copy_row, ["i1", "i4", "i24", "f32"]),
    _create_strided_copy_row("i16", [1]),
    _create_strided_copy_row("i64", [0, 1]),
    *map(_create_overlapping_copy_row, [1, 2]),
    _create_row(
        "copy",
        ["memref<5xi24>"] * 2,
        [],
        """%global = memref.memory_space_cast %b : memref<5xi24> to memref<5xi24, 1>
        memref.copy %a, %global : memref<5xi24> to memref<5xi24, 1>""",
        _copy_elements,
        "between memory spaces",
    ),
]


# Allocations.


def _create_allocation_row(op, memref, sizes="", attributes="", **options):
    release = f"memref.dealloc %buffer : {memref}" if op == "alloc" else ""
    return _create_row(
        op,
        ["memref<4xi32>", "index"],
        ["i32"],
        f"""%c4 = arith.constant 4 : index
        %buffer = memref.{op}({sizes}) {attributes} : {memref}
        scf.for %i = %c0 to %c4 step %c1 {{
          %element = memref.load %a[%i] : memref<4xi32>
          memref.store %element, %buffer[%i] : {memref}
        }}
        %r = memref.load %buffer[%b] : {memref}
        {release}""",
        lambda values, index: values[index],
        f"{memref} {attributes}".rstrip(),
        [None, range(4)],
        covers=["memref.dealloc"] if release else [],
        **options,
    )


def _create_reversal_row(op, memref, sizes=""):
    """Reverses the values of the threads, in a buffer that each iteration of a loop allocates."""
    return _create_row(
        op,
        ["i32"],
        ["i32"],
        f"""%thread = gpu.thread_id x
        %last = arith.constant 63 : index
        %c64 = arith.constant 64 : index
        %opposite = arith.subi %last, %thread : index
        %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%value = %a) -> i32 {{
          %buffer = memref.{op}({sizes}) : {memref}
          memref.store %value, %buffer[%thread] : {memref}
          gpu.barrier
          %next = memref.load %buffer[%opposite] : {memref}
          gpu.barrier
          scf.yield %next : i32
        }}""",
        lambda _, values: values[::-1],
        memref,
        block=(64, 1, 1),
    )


ROWS += [
    _create_allocation_row("alloc", "memref<4xi32>"),
    _create_allocation_row("alloc", "memref<4xi32, strided<[3], offset: 2>>"),
    _create_allocation_row(
        "alloc",
        "memref<?xi32, 1>",
        "%c4",
        "{alignment = 64}",
        targets=NVIDIA + CPUS,
        note="On AMD the heap is ROCm's, which the interpreter cannot run.",
    ),
    _create_allocation_row("alloc", "memref<4xi32, #gpu.address_space<private>>", targets=GPUS),
    _create_allocation_row("alloc", "memref<4xi32, 5>"),
    _create_allocation_row("alloca", "memref<4xi32>", attributes="{alignment = 1}"),
    _create_allocation_row("alloca", "memref<?xi32>", "%c4"),
    _create_allocation_row("alloca", "memref<4xi32, #gpu.address_space<private>>", targets=GPUS),
    _create_allocation_row(
        "alloc", "memref<?xi32, 3>", "%b", targets=GPUS, refusals=refuse("static size", GPUS)
    ),
    _create_reversal_row("alloc", f"memref<64xi32, {_WORKGROUP}>"),
    _create_reversal_row("alloca", "memref<?xi32, 3>", "%c64"),
    _create_row(
        "alloca_scope",
        ["index", "index"],
        ["index"],
        """%r = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %a) -> index {
          %next = memref.alloca_scope -> index {
            %buffer = memref.alloca(%b) : memref<?xindex>
            scf.for %j = %c0 to %b step %c1 {
              %value = arith.addi %sum, %j : index
              memref.store %value, %buffer[%j] : memref<?xindex>
            }
            %element = memref.load %buffer[%i] : memref<?xindex>
            memref.alloca_scope.return %element : index
          }
          scf.yield %next : index
        }""",
        lambda start, _: start + 3,
        domains=[None, [3]],
        covers=["memref.alloca_scope.return"],
    ),
    _create_row(
        "realloc",
        ["memref<4xi32>", "index"],
        ["i32"],
        """%small = memref.alloc() : memref<4xi32>
        memref.copy %a, %small : memref<4xi32> to memref<4xi32>
        %large = memref.realloc %small : memref<4xi32> to memref<9xi32>
        %final = memref.realloc %large : memref<9xi32> to memref<3xi32>
        %r = memref.load %final[%b] : memref<3xi32>
        memref.dealloc %final : memref<3xi32>""",
        lambda values, index: values[index],
        domains=[None, range(3)],
    ),
]


# Globals.


def _create_global_row(element, initializer, values):
    memref = f"memref<3x{element}>"
    return _create_row(
        "global",
        ["index"],
        [element],
        f"%table = memref.get_global @$table : {memref}\n%r = memref.load %table[%a] : {memref}",
        lambda index: values[index],
        initializer,
        [range(3)],
        declarations=f'memref.global "private" constant @$table : {memref} = {initializer}',
        covers=["memref.get_global"],
    )


ROWS += [
    _create_global_row("i1", "dense<[true, false, true]>", [1, 0, 1]),
    _create_global_row("i4", "dense<[1, -2, 7]>", [1, -2, 7]),
    _create_global_row("i24", "dense<[1, -2, 7]>", [1, -2, 7]),
    _create_global_row("index", "dense<[-1, 4294967297, 0]>", [-1, 2**32 + 1, 0]),
    _create_global_row("bf16", "dense<[1.5, -0.0, 0x7F80]>", [1.5, -0.0, math.inf]),
    _create_global_row("f32", "dense<-0.0>", [-0.0] * 3),
    _create_global_row("i32", "sparse<[[1]], [7]>", [0, 7, 0]),
    _create_row(
        "global",
        ["index"],
        ["i32"],
        """%table = memref.get_global @$table : memref<40xi32, 3>
        %r = memref.load %table[%a] : memref<40xi32, 3>""",
        lambda _, indices: [index + 1 for index in indices],
        "with an initial value in workgroup memory",
        [range(40)],
        declarations='memref.global "private" @$table : memref<40xi32, 3> = '
        + f"dense<{list(range(1, 41))}>",
        block=(8, 2, 1),
    ),
]


# Atomics.


def _create_atomic_row(kind, element, combine):
    memref = f"memref<2x{element}>"

    def update_element(values, initial, operand):
        values[1] = combine(initial, operand)
        return initial

    return _create_row(
        "atomic_rmw",
        [memref, element, element],
        [element],
        f"""memref.store %b, %a[%c1] : {memref}
        %r = memref.atomic_rmw {kind} %c, %a[%c1] : ({element}, {memref}) -> {element}""",
        update_element,
        kind,
        max_cases=100,
    )


def _choose_signed(choose, element):
    bits = parse_type(element).element.bits
    return lambda x, y: choose(x, y, key=lambda value: to_signed(value, bits))


def _choose_float(choose, propagates_nan):
    def combine(x, y):
        if math.isnan(x) or math.isnan(y):
            return math.nan if propagates_nan else y if math.isnan(x) else x
        if x == y and not propagates_nan:
            return OneOf(x, y)
        return choose(x, y, key=lambda value: (value, math.copysign(1, value)))

    return combine


def _subtract_absolute(values, operand):
    old = values[1]
    values[1] = abs(old - operand)
    return old


def _multiply_all(_, values, factors):
    values[0] *= math.prod(factors)


ROWS += [
    *(_create_atomic_row("addi", element, operator.add) for element in ("i1", "i8", "i24", "i64")),
    *(_create_atomic_row("addf", element, operator.add) for element in ("f16", "f32", "f64")),
    _create_atomic_row("muli", "i32", operator.mul),
    _create_atomic_row("mulf", "f32", operator.mul),
    _create_atomic_row("andi", "i16", operator.and_),
    _create_atomic_row("ori", "i32", operator.or_),
    _create_atomic_row("xori", "i64", operator.xor),
    _create_atomic_row("assign", "f64", lambda old, new: new),
    _create_atomic_row("assign", "i4", lambda old, new: new),
    _create_atomic_row("maxs", "i8", _choose_signed(max, "i8")),
    _create_atomic_row("mins", "i32", _choose_signed(min, "i32")),
    _create_atomic_row("maxu", "i64", max),
    _create_atomic_row("minu", "i16", min),
    _create_atomic_row("maximumf", "f32", _choose_float(max, propagates_nan=True)),
    _create_atomic_row("minimumf", "bf16", _choose_float(min, propagates_nan=True)),
    _create_atomic_row("maxnumf", "f64", _choose_float(max, propagates_nan=False)),
    _create_atomic_row("minnumf", "f32", _choose_float(min, propagates_nan=False)),
    _create_row(
        "atomic_rmw",
        ["memref<2xi128>", "i128"],
        [],
        "%old = memref.atomic_rmw addi %b, %a[%c1] : (i128, memref<2xi128>) -> i128",
        refusals=refuse("has elements of 128 bits"),
    ),
    _create_row(
        "atomic_rmw",
        ["memref<1xi32>", "i32"],
        [],
        "%old = memref.atomic_rmw muli %b, %a[%c0] : (i32, memref<1xi32>) -> i32",
        _multiply_all,
        "muli, by all threads",
        [None, [3, 5, -1]],
        block=(40, 1, 1),
    ),
    _create_row(
        "generic_atomic_rmw",
        ["memref<2xf32>", "f32"],
        ["f32"],
        """%r = memref.generic_atomic_rmw %a[%c1] : memref<2xf32> {
        ^update(%old: f32):
          %is_less = arith.cmpf olt, %old, %b : f32
          %new = scf.if %is_less -> f32 {
            %difference = arith.subf %b, %old : f32
            scf.yield %difference : f32
          } else {
            %difference = arith.subf %old, %b : f32
            scf.yield %difference : f32
          }
          memref.atomic_yield %new : f32
        }""",
        _subtract_absolute,
        covers=["memref.atomic_yield"],
    ),
    _create_row(
        "dma_start",
        [_VECTOR, _VECTOR, "memref<1xi32>"],
        [],
        f"memref.dma_start %a[%c0], %b[%c0], %c1, %c[%c0] : {_VECTOR}, {_VECTOR}, memref<1xi32>",
        refusals=refuse("'memref.dma_start' op cannot be lowered"),
    ),
    _create_row(
        "dma_wait",
        ["memref<1xi32>"],
        [],
        "memref.dma_wait %a[%c0], %c1 : memref<1xi32>",
        refusals=refuse("'memref.dma_wait' op cannot be lowered"),
    ),
]
