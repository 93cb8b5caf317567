"""The vector ops that compute: products, reductions and scans, with and without vector.mask."""

import functools
import math

import numpy as np

from ...rows import UNDEFINED, OneOf, Row, refuse
from ...types import parse_type, to_signed
from .common import (
    FLOAT_KINDS,
    INTEGER_KINDS,
    draw_vectors,
    fuse_multiply_add,
    get_combiner,
    spell_mask,
    spell_vector,
    tabulate,
)

ROWS = []


def _spell_operand(shape, element):
    return spell_vector(shape, element) if shape else element


def _add_maskable(op, operands, result, text, oracle, variant, mask_shape=None, **options):
    """With a `mask_shape`, `text` is in a vector.mask, and the mask is the last operand."""
    if mask_shape:
        mask_type, name = spell_mask(mask_shape), "abcd"[len(operands)]
        text = f"vector.mask %{name} {{ {text} }} : {mask_type} -> {result}"
        operands, variant = [*operands, mask_type], f"{variant}, masked"
        options["covers"] = ["vector.yield"]
    ROWS.append(Row(op, operands, [result], f"%r = {text}", oracle, variant, **options))


def _reduce(kind, element, values):
    """Combines `values` from left to right."""
    result = functools.reduce(get_combiner(kind, element), values)
    # minnumf and maxnumf may return either zero.
    return OneOf(0.0, -0.0) if "numf" in kind and result == 0 else result


def _add_reduction(kind, element, lane_count, has_accumulator=False, is_masked=False):
    source = spell_vector((lane_count,), element)

    def reduce(a, *others):
        lanes = a[others[-1] == 1] if is_masked else a
        values = [*others[:has_accumulator], *lanes]
        return _reduce(kind, element, values) if values else UNDEFINED

    domains = ()
    if element[0] in "fb" and kind == "add":
        # Most sums of boundary values are infinite or NaN.
        lanes = draw_vectors((lane_count,), [-0.0, 0.1, 1.0, -3.0, 2049.0, 2.0**24], 8)
        domains = [[[-0.0] * lane_count, *lanes], *[[-0.0, 2.0**24]] * has_accumulator]
        domains += [None] * is_masked
    _add_maskable(
        "vector.reduction",
        [source, *[element] * has_accumulator],
        element,
        f"vector.reduction <{kind}>, %a{', %b' * has_accumulator} : {source} into {element}",
        reduce,
        kind,
        (lane_count,) if is_masked else None,
        domains=domains,
    )


for kind in INTEGER_KINDS:
    _add_reduction(kind, "i32", 4, has_accumulator=True)
    _add_reduction(kind, "i1", 3)
    _add_reduction(kind, "i8", 5, is_masked=True)
for kind in FLOAT_KINDS:
    _add_reduction(kind, "f32", 4)
    _add_reduction(kind, "f16", 3, has_accumulator=True)
    _add_reduction(kind, "f64", 3, has_accumulator=True, is_masked=True)
for kind in ("add", "maximumf"):
    _add_reduction(kind, "bf16", 4)
    _add_reduction(kind, "f8E5M2", 3, has_accumulator=True)
for kind in ("minsi", "maxsi"):
    _add_reduction(kind, "index", 3, is_masked=True)
    _add_reduction(kind, "i4", 3)
_add_reduction("mul", "i24", 3)
ROWS.append(
    Row(
        "vector.reduction",
        ["vector<f32>"],
        ["f32"],
        "%r = vector.reduction <add>, %a : vector<f32> into f32",
        lambda a: a[()],
        "add",
    )
)


def _add_multi_reduction(kind, element, shape, axes, is_masked=False):
    kept_axes = [axis for axis in range(len(shape)) if axis not in axes]
    kept_shape = [shape[axis] for axis in kept_axes]
    source, result = spell_vector(shape, element), _spell_operand(kept_shape, element)

    def reduce(a, accumulator, mask=None):
        if not axes:
            return a
        accumulator = np.array(accumulator, object)
        order = kept_axes + sorted(axes)
        lanes = a.transpose(order)
        enabled = np.ones(lanes.shape, bool) if mask is None else mask.transpose(order) == 1

        def reduce_element(position):
            elements = np.ravel(lanes[position])[np.ravel(enabled[position])].tolist()
            return _reduce(kind, element, [accumulator[position], *elements])

        return tabulate(kept_shape, reduce_element)[()]

    _add_maskable(
        "vector.multi_reduction",
        [source, result],
        result,
        f"vector.multi_reduction <{kind}>, %a, %b {axes} : {source} to {result}",
        reduce,
        f"{kind} {axes}",
        shape if is_masked else None,
    )


_add_multi_reduction("add", "f32", (2, 2, 2), [2, 0])
_add_multi_reduction("add", "i32", (2, 3), [])
_add_multi_reduction("maxnumf", "f32", (2, 3), [1])
_add_multi_reduction("minimumf", "f16", (2, 2), [0, 1], is_masked=True)
_add_multi_reduction("maximumf", "f32", (2, 1), [1], is_masked=True)
_add_multi_reduction("maxsi", "i8", (3, 2, 2), [1], is_masked=True)
_add_multi_reduction("add", "f8E4M3", (2, 2), [1])
_add_multi_reduction("or", "i1", (3, 2), [0])
_add_multi_reduction("mul", "index", (3,), [0])
ROWS.append(
    Row(
        "vector.multi_reduction",
        ["vector<2xf32>", "f32"],
        ["f32"],
        "%r = vector.multi_reduction <maxsi>, %a, %b [0] : vector<2xf32> to f32",
        variant="an integer kind",
        refusals=refuse("kind 'maxsi', which is not defined for 'f32'"),
    )
)


def _add_scan(kind, element, shape, axis, is_inclusive):
    source = spell_vector(shape, element)
    initial = spell_vector(shape[:axis] + shape[axis + 1 :], element)

    def scan(a, b):
        def scan_element(position):
            others = position[:axis] + position[axis + 1 :]
            line = np.moveaxis(a, axis, -1)[others][: position[axis] + is_inclusive]
            return _reduce(kind, element, [*line] if is_inclusive else [b[others], *line])

        result = tabulate(shape, scan_element)
        return result, np.moveaxis(result, axis, -1)[..., -1]

    attributes = f"inclusive = {str(is_inclusive).lower()}, reduction_dim = {axis}"
    body = f"%r0, %r1 = vector.scan <{kind}>, %a, %b {{{attributes}}} : {source}, {initial}"
    note = "An inclusive scan ignores the initial value." if is_inclusive else ""
    variant = f"{kind}, {attributes}"
    ROWS.append(
        Row("vector.scan", [source, initial], [source, initial], body, scan, variant, note=note)
    )


_add_scan("add", "f32", (4,), 0, False)
_add_scan("xor", "i1", (4,), 0, True)
_add_scan("minsi", "i16", (2, 3), 1, False)
_add_scan("maximumf", "f16", (2, 3, 2), 1, True)


def _draw_fused_operands(shape, element):
    """Returns factors, and addends that cancel their rounded products."""
    ulp = 2.0 ** -parse_type(element).element.format.fraction_bits
    factors = draw_vectors(shape, [1 + ulp, 1 - ulp, -0.0, 1 + 3 * ulp], 3)
    return factors, [-1.0, -1 - 2 * ulp, -0.0, ulp**4, math.inf]


def _add_fma(shape, element):
    vector = spell_vector(shape, element)
    factors, addends = _draw_fused_operands(shape, element)

    def fuse(a, b, c):
        return tabulate(shape, lambda i: fuse_multiply_add(element, a[i], b[i], c[i]))

    body = f"%r = vector.fma %a, %b, %c : {vector}"
    domains = [factors, factors, draw_vectors(shape, addends, 6)]
    ROWS.append(Row("vector.fma", [vector] * 3, [vector], body, fuse, domains=domains))


_add_fma((), "f64")
_add_fma((4,), "f32")
_add_fma((2, 2), "f16")
_add_fma((3,), "bf16")
_add_fma((2,), "f8E4M3")


def _add_outer_product(kind, element, right_shape, is_masked=False):
    """A `kind` of None has no accumulator."""
    shape = (2, *right_shape)
    operands = [spell_vector((2,), element), _spell_operand(right_shape, element)]
    result = spell_vector(shape, element)
    is_fused = kind == "add" and element[0] == "f"

    def multiply(a, b, accumulator=None, mask=None):
        def get_element(position):
            left, right = a[position[0]], np.array(b, object)[position[1:]]
            product = get_combiner("mul", element)(left, right)
            if not kind:
                return product
            if mask is not None and not mask[position]:
                return accumulator[position]
            if is_fused:
                return fuse_multiply_add(element, left, right, accumulator[position])
            return _reduce(kind, element, [product, accumulator[position]])

        return tabulate(shape, get_element)

    domains = ()
    if is_fused:
        left_factors, addends = _draw_fused_operands((2,), element)
        right_factors = [each[()] for each in _draw_fused_operands(right_shape, element)[0]]
        domains = [left_factors, right_factors, draw_vectors(shape, addends), *[None] * is_masked]
    accumulation = f", %c {{kind = #vector.kind<{kind}>}}" if kind else ""
    _add_maskable(
        "vector.outerproduct",
        [*operands, *[result] * bool(kind)],
        result,
        f"vector.outerproduct %a, %b{accumulation} : {', '.join(operands)}",
        multiply,
        kind or "",
        shape if is_masked else None,
        domains=domains,
    )


_add_outer_product(None, "f32", (3,))
_add_outer_product(None, "index", ())
_add_outer_product("add", "f32", (3,))
_add_outer_product("add", "f64", (2,), is_masked=True)
_add_outer_product("minimumf", "f16", (2,))
_add_outer_product("maxui", "i8", (), is_masked=True)

_ITERATOR_SIZES = {"b": 2, "m": 2, "n": 3, "k": 3, "l": 2}


def _add_contraction(formula, kind, element, result_element=None, is_masked=False, **options):
    """`formula` is in the notation of einsum."""
    result_element = result_element or element
    subscripts = formula.replace("->", ",").split(",")
    iterators = [name for name in _ITERATOR_SIZES if name in formula]
    shapes = [tuple(_ITERATOR_SIZES[name] for name in each) for each in subscripts]
    types = list(map(_spell_operand, shapes, [element, element, result_element]))
    space = tuple(_ITERATOR_SIZES[name] for name in iterators)
    scalar = parse_type(element).element

    def promote(value):
        return value if scalar.is_float else to_signed(value, scalar.bits)

    def contract(a, b, accumulator, mask=None):
        multiply = get_combiner("mul", result_element)
        terms = {position: [] for position in np.ndindex(*shapes[2])}
        for point in np.ndindex(*space):
            left, right, output = (
                tuple(point[iterators.index(name)] for name in each) for each in subscripts
            )
            if mask is None or mask[point]:
                terms[output].append(multiply(promote(a[left]), promote(b[right])))
        accumulator = np.array(accumulator, object)
        return tabulate(
            shapes[2], lambda i: _reduce(kind, result_element, [*terms[i], accumulator[i]])
        )[()]

    maps = [f"affine_map<({', '.join(iterators)}) -> ({', '.join(each)})>" for each in subscripts]
    roles = ['"parallel"' if name in subscripts[2] else '"reduction"' for name in iterators]
    attributes = f"indexing_maps = [{', '.join(maps)}], iterator_types = [{', '.join(roles)}]"
    text = f"""vector.contract {{{attributes}, kind = #vector.kind<{kind}>}} %a, %b, %c
        : {types[0]}, {types[1]} into {types[2]}"""
    if scalar.is_float:
        values = [-0.0, -0.0, 0.1, 1.0, -3.0, 2049.0]
        options["domains"] = [
            [
                np.full(shape, value).tolist(),
                *(np.asarray(each)[()] for each in draw_vectors(shape, values)),
            ]
            for shape, value in zip(shapes, [-0.0, 1.0, -0.0], strict=True)
        ] + [None] * is_masked
    variant = f"{kind} {formula}"
    mask_shape = space if is_masked else None
    _add_maskable(
        "vector.contract", types, types[2], text, contract, variant, mask_shape, **options
    )


_add_contraction("k,k->", "add", "f32")
_add_contraction("k,k->", "add", "f16", "f32")
_add_contraction("k,k->", "maxnumf", "f32")
_add_contraction("mk,kn->mn", "add", "f32", note="The products are rounded before they are summed.")
_add_contraction("mk,kn->nm", "add", "f32", is_masked=True)
_add_contraction("km,nk->mn", "add", "i8", "i32")
_add_contraction("km,k->m", "add", "bf16", "f32")
_add_contraction("mk,k->m", "minsi", "index", is_masked=True)
_add_contraction("bmk,bk->bm", "xor", "i1")
_add_contraction("lmk,kl->m", "mul", "i16")
_add_contraction(
    "k,k->", "add", "f32", "f16", refusals=refuse("'f16' is no extension of the operands' 'f32'")
)

ROWS.append(
    Row(
        "vector.mask",
        ["vector<3xi1>", "vector<3xf32>", "vector<3xf32>"],
        ["vector<3xf32>"],
        """%r = vector.mask %a, %c { vector.yield %b : vector<3xf32> }
            : vector<3xi1> -> vector<3xf32>""",
        lambda a, b, c: np.where(a == 1, b, c),
        "empty, with a passthru",
        covers=["vector.yield"],
    )
)
