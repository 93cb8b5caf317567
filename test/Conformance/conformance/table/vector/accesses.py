"""The vector accesses that are not transfers."""

import math

import numpy as np

from ...rows import Row, refuse
from ...types import parse_type, to_signed
from .common import define_indices, draw_vectors, spell_mask, spell_memref, spell_vector
from .views import View

ROWS = []


def _add_access(op, view, shape, attributes=""):
    """The operands are the memref, the stored value or passthru, a mask and the indices."""
    is_load = op.endswith("load")
    is_compressed = op in ("expandload", "compressstore")
    has_mask = op not in ("load", "store")
    vector, view_type, mask = (
        spell_vector(shape, view.element),
        view.spell_type(),
        spell_mask(shape),
    )
    extents = (1,) * (len(view.shape) - len(shape)) + shape
    names = ", ".join(f"%{letter}" for letter in "cdef"[has_mask:][: len(view.shape)])

    def access(memory, value, *operands):
        enabled = operands[0] if has_mask else np.ones(shape, int)
        start = np.array(operands[has_mask:], int)
        for position in np.ndindex(*shape):
            if not enabled[position]:
                continue
            distance = [0] * (len(start) - len(shape)) + list(position)
            if is_compressed:
                distance[-1] = enabled[position[:-1]][: position[-1]].sum()
            if is_load:
                value[position] = view.select(memory)[tuple(start + distance)]
            else:
                view.select(memory)[tuple(start + distance)] = value[position]
        return value if is_load else None

    if has_mask:
        text = f"%view[{names}], %c, %b {attributes} : {view_type}, {mask}, {vector}"
        text += f" into {vector}" * is_load
    else:
        text = f"{'' if is_load else '%b, '}%view[{names}] {attributes} : {view_type}, {vector}"
    starts = [range(size - extent + 1) for size, extent in zip(view.shape, extents, strict=True)]
    ROWS.append(
        Row(
            f"vector.{op}",
            [view.spell_source_type(), vector, *[mask] * has_mask, *["index"] * len(starts)],
            [vector] * is_load,
            f"{view.define()}\n{'%r = ' * is_load}vector.{op} {text}",
            access,
            f"{view.describe()} {attributes}".strip(),
            domains=[view.draw_contents(), None, *[None] * has_mask, *starts],
        )
    )


for op in ("load", "store"):
    _add_access(op, View((3,), "f32", steps=(2,)), ())
    _add_access(op, View((7,), "f32"), (4,), "{nontemporal = true}")
    _add_access(op, View((9,), "i8"), (4,), "{alignment = 1}")
    _add_access(op, View((3, 4), "bf16", steps=(2, 1)), (2, 3))
    _add_access(op, View((2, 9), "i1"), (8,))
    for element in ("i2", "i24", "i72", "f4E2M1FN"):
        _add_access(op, View((4,), element), (3,))

for op in ("maskedload", "maskedstore", "expandload", "compressstore"):
    _add_access(op, View((6,), "f32"), (4,))
    _add_access(op, View((5,), "i16", steps=(3,)), (4,))
    _add_access(op, View((9,), "i1"), (8,))
    _add_access(op, View((4,), "i24"), (3,))
    _add_access(op, View((3, 4), "index"), (2, 3))


ROWS.append(
    Row(
        "vector.load",
        ["vector<2x3xi8>"],
        ["vector<2x3xi8>"],
        """%one = arith.constant 1 : index
        %memory = memref.alloca() : memref<2x2xvector<2x3xi8>>
        vector.store %a, %memory[%one, %one] : memref<2x2xvector<2x3xi8>>, vector<2x3xi8>
        %r = vector.load %memory[%one, %one] : memref<2x2xvector<2x3xi8>>, vector<2x3xi8>""",
        lambda a: a,
        "of a memref of vectors",
        max_cases=2,
    )
)


def _add_gather_and_scatter(view, shape, offset_element, start, has_mask_region=False):
    """`start` holds the constant indices. An unsigned offset is passed as a signless one."""
    vector, mask = spell_vector(shape, view.element), spell_mask(shape)
    signless_element = offset_element.removeprefix("u")
    bits = parse_type(signless_element).element.bits
    passed_offsets = spell_vector(shape, signless_element)
    offset_type = spell_vector(shape, offset_element)
    generator = np.random.default_rng(bits)
    candidates = np.arange(view.shape[-1]) - start[-1]
    offset_domain = [generator.permutation(candidates)[: math.prod(shape)] for _ in range(8)]
    definitions, indices = define_indices(start)
    definitions += f"{view.define()}\n"
    definitions += f"%offsets = vector.bitcast %d : {passed_offsets} to {offset_type}\n"
    operands = f"%view[{indices}][%offsets], %c, %b"
    operands += f" : {view.spell_type()}, {offset_type}, {mask}, {vector}"

    def list_elements(enabled, offsets):
        for position in np.ndindex(*shape):
            offset = offsets[position]
            offset = offset if offset_element != signless_element else to_signed(offset, bits)
            if enabled[position]:
                yield position, (*start[:-1], start[-1] + offset)

    def gather(memory, value, enabled, offsets, outer_mask=1):
        for position, element in list_elements(enabled & outer_mask, offsets):
            value[position] = view.select(memory)[element]
        return value

    def scatter(memory, value, enabled, offsets):
        for position, element in list_elements(enabled, offsets):
            view.select(memory)[element] = value[position]

    types = [view.spell_source_type(), vector, mask, passed_offsets]
    domains = [view.draw_contents(), None, None, [each.tolist() for each in offset_domain]]
    variant = f"{offset_element} offsets {view.describe()}".strip()
    text = f"vector.gather {operands} into {vector}"
    if has_mask_region:
        text = f"vector.mask %e {{ {text} }} : {mask} -> {vector}"
        types, domains, variant = [*types, mask], [*domains, None], f"{variant}, in vector.mask"
    else:
        body = f"{definitions}vector.scatter {operands}"
        ROWS.append(Row("vector.scatter", types, [], body, scatter, variant, domains))
    body = f"{definitions}%r = {text}"
    ROWS.append(Row("vector.gather", types, [vector], body, gather, variant, domains))


_add_gather_and_scatter(View((8,), "f32"), (4,), "i32", (3,))
_add_gather_and_scatter(View((2, 7), "f16"), (2, 3), "index", (1, 0))
_add_gather_and_scatter(View((2, 5), "i64", steps=(1, 2)), (3,), "i8", (1, 2))
_add_gather_and_scatter(View((16,), "i8"), (4,), "ui4", (0,))
_add_gather_and_scatter(View((8,), "i1"), (4,), "i16", (0,))
_add_gather_and_scatter(View((5,), "i24"), (3,), "i64", (4,))
_add_gather_and_scatter(View((8,), "i32"), (4,), "i32", (0,), has_mask_region=True)


def _add_type_cast(shape, element):
    memref, vector = spell_memref(shape, element), spell_vector(shape[1:], element)
    cast_type = spell_memref(shape[:1], vector)

    def exchange(memory, value, index):
        previous = memory[index].copy()
        memory[index] = value
        return previous

    body = f"""%cast = vector.type_cast %a : {memref} to {cast_type}
        %r = memref.load %cast[%c] : {cast_type}
        memref.store %b, %cast[%c] : {cast_type}"""
    domains = [draw_vectors(shape, [0, 1, 2, 3, 5]), None, range(shape[0])]
    ROWS.append(
        Row("vector.type_cast", [memref, vector, "index"], [vector], body, exchange, "", domains)
    )


_add_type_cast((2, 4), "f32")
_add_type_cast((2, 2, 3), "i32")
_add_type_cast((2, 8), "i1")
ROWS.append(
    Row(
        "vector.type_cast",
        ["memref<2x3xf32>"],
        [],
        """%cast = vector.type_cast %a : memref<2x3xf32> to memref<vector<2x3xf32>>
        func.call @$use(%cast) : (memref<vector<2x3xf32>>) -> ()""",
        variant="with padded rows, passed to a function",
        declarations="func.func private @$use(memref<vector<2x3xf32>>)",
        refusals=refuse("have different layouts in memory"),
    )
)
