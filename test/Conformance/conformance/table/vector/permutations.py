"""The vector ops that create, move and reinterpret lanes."""

import numpy as np

from ...rows import ANY, CPUS, GPUS, TARGETS, HostRow, Row, refuse
from ...types import parse_type, to_signed
from .common import get_shape, spell_mask, spell_vector, tabulate

ROWS = []


def _add_conversion(op, source, result, oracle, attributes="", variant=""):
    body = f"%r = {op} %a{attributes} : {source} to {result}"
    ROWS.append(Row(op, [source], [result], body, oracle, variant or attributes.strip(", ")))


for source, result in [
    ("f32", "vector<f32>"),
    ("i1", "vector<2x3xi1>"),
    ("vector<bf16>", "vector<2x2xbf16>"),
    ("vector<2x1xi4>", "vector<2x2x3xi4>"),
    ("vector<1x3xindex>", "vector<2x3xindex>"),
]:
    _add_conversion(
        "vector.broadcast",
        source,
        result,
        lambda a, shape=get_shape(result): np.broadcast_to(np.array(a, object), shape),  # noqa: B008
    )

for source, result in [
    ("vector<f16>", "vector<1x1xf16>"),
    ("vector<1xi8>", "vector<i8>"),
    ("vector<3x4xi1>", "vector<2x6xi1>"),
    ("vector<2x3x2xi24>", "vector<4x3xi24>"),
]:
    _add_conversion("vector.shape_cast", source, result, lambda a: a)

for shape, element, order in [((2, 3), "i1", [1, 0]), ((2, 3, 2), "f16", [1, 2, 0])]:
    _add_conversion(
        "vector.transpose",
        spell_vector(shape, element),
        spell_vector([shape[axis] for axis in order], element),
        lambda a, order=order: a.transpose(order),
        f", {order}",
    )


def _add_bitcast(source, result):
    source_element, result_type = parse_type(source).element, parse_type(result)

    def reinterpret(a):
        if any(each != each for each in a.flat):
            return ANY
        bits = sum(
            source_element.encode(each) << lane * source_element.bits
            for lane, each in enumerate(a.flat)
        )
        element = result_type.element
        return [
            element.decode(bits >> lane * element.bits) for lane in range(result_type.element_count)
        ]

    _add_conversion("vector.bitcast", source, result, reinterpret)


for source, result in [
    ("i32", "f32"),
    ("8xi1", "1xi8"),
    ("1xi16", "16xi1"),
    ("6xi1", "2xi3"),
    ("4xi4", "2xi8"),
    ("2x2xi8", "2x8xi2"),
    ("4xi24", "3xi32"),
    ("3xi16", "2xi24"),
    ("4xbf16", "1xi64"),
    ("2xindex", "4xi32"),
]:
    _add_bitcast(f"vector<{source}>", f"vector<{result}>")


def _add_shuffle(first, second, result, mask):
    def shuffle(a, b):
        rows = np.concatenate([np.atleast_1d(a), np.atleast_1d(b)])
        return [np.full(rows.shape[1:], ANY).tolist() if i < 0 else rows[i] for i in mask]

    body = f"%r = vector.shuffle %a, %b {mask} : {first}, {second}"
    ROWS.append(Row("vector.shuffle", [first, second], [result], body, shuffle, str(mask)))


_add_shuffle("vector<f32>", "vector<f32>", "vector<3xf32>", [1, 0, 1])
_add_shuffle("vector<4xi1>", "vector<4xi1>", "vector<5xi1>", [7, -1, 0, 4, 3])
_add_shuffle("vector<3xi8>", "vector<2xi8>", "vector<4xi8>", [4, 2, -1, 3])
_add_shuffle("vector<2x2xi32>", "vector<1x2xi32>", "vector<3x2xi32>", [2, -1, 1])

for half, whole in [("i16", "2xi16"), ("3xi1", "6xi1"), ("2x2xindex", "2x4xindex")]:
    half, whole = f"vector<{half}>", f"vector<{whole}>"
    body = f"%r = vector.interleave %a, %b : {half} -> {whole}"
    ROWS.append(
        Row("vector.interleave", [half, half], [whole], body, lambda a, b: np.stack([a, b], -1))
    )
    if get_shape(half):
        body = f"%r0, %r1 = vector.deinterleave %a : {whole} -> {half}"
        ROWS.append(
            Row(
                "vector.deinterleave",
                [whole],
                [half, half],
                body,
                lambda a: (a[..., 0::2], a[..., 1::2]),
            )
        )


def _add_extract_and_insert(shape, element, position):
    """A None in `position` is a dynamic index."""
    whole = spell_vector(shape, element)
    part = spell_vector(shape[len(position) :], element) if shape[len(position) :] else element
    domains = [range(size) for size, index in zip(shape, position, strict=False) if index is None]
    variant = str(position).replace("None", "dynamic")

    def fill_position(indices):
        remaining = iter(indices)
        return tuple(next(remaining) if index is None else index for index in position)

    def spell_position(names):
        return ", ".join(map(str, fill_position(f"%{name}" for name in names)))

    def insert(a, b, *indices):
        a[fill_position(indices)] = b
        return a

    index_types = ["index"] * len(domains)
    ROWS.append(
        Row(
            "vector.extract",
            [whole, *index_types],
            [part],
            f"%r = vector.extract %a[{spell_position('bcd')}] : {part} from {whole}",
            lambda a, *indices: a[fill_position(indices)],
            variant,
            domains=[None, *domains],
        )
    )
    ROWS.append(
        Row(
            "vector.insert",
            [whole, part, *index_types],
            [whole],
            f"%r = vector.insert %b, %a[{spell_position('cde')}] : {part} into {whole}",
            insert,
            variant,
            domains=[None, None, *domains],
        )
    )


_add_extract_and_insert((), "f64", [])
_add_extract_and_insert((2, 3), "f32", [1])
_add_extract_and_insert((3, 2, 2), "i16", [None, 1])
_add_extract_and_insert((2, 3), "index", [None, None])
for lane_count, element in [(8, "i1"), (5, "i1"), (6, "i4"), (4, "i8"), (3, "i24"), (4, "bf16")]:
    _add_extract_and_insert((lane_count,), element, [None])

ROWS += [
    Row(
        "vector.extract",
        ["vector<3xi32>"],
        ["vector<1xi32>"],
        "%r = vector.extract %a[2] : vector<1xi32> from vector<3xi32>",
        lambda a: a[2:],
    ),
    Row(
        "vector.insert",
        ["f32"],
        ["vector<3xf32>"],
        """%constant = arith.constant dense<[1.0, 2.0, 3.0]> : vector<3xf32>
        %poison = ub.poison : f32
        %zero = llvm.mlir.zero : f32
        %first = vector.insert %zero, %constant[0] : f32 into vector<3xf32>
        %r = vector.insert %poison, %first[1] : f32 into vector<3xf32>""",
        lambda a: [0, ANY, 3],
        "poison into a constant",
        max_cases=1,
    ),
    Row(
        "vector.from_elements",
        ["i1", "i1"],
        ["vector<2x2xi1>"],
        "%r = vector.from_elements %a, %b, %b, %b : vector<2x2xi1>",
        lambda a, b: [a, b, b, b],
    ),
    Row(
        "vector.to_elements",
        ["vector<2x1x2xf16>"],
        ["f16"] * 4,
        "%r0, %r1, %r2, %r3 = vector.to_elements %a : vector<2x1x2xf16>",
        lambda a: tuple(a.flat),
    ),
    Row(
        "vector.step",
        [],
        ["vector<5xindex>"],
        "%r = vector.step : vector<5xindex>",
        lambda: [*range(5)],
    ),
]


def _slice(offsets, sizes):
    return tuple(slice(start, start + size) for start, size in zip(offsets, sizes, strict=True))


def _spell_insertion(name, part, whole, offsets):
    attributes = f"{{offsets = {offsets}, strides = {[1] * len(get_shape(part))}}}"
    return f"{name} = vector.insert_strided_slice %b, %a {attributes} : {part} into {whole}\n"


def _spell_extraction(name, whole, part, offsets, sizes):
    attributes = f"{{offsets = {offsets}, sizes = {sizes}, strides = {[1] * len(sizes)}}}"
    return f"%r = vector.extract_strided_slice {name} {attributes} : {whole} to {part}\n"


def _insert_slice(a, b, offsets):
    a[_slice(offsets, (1,) * (a.ndim - b.ndim) + b.shape)] = b
    return a


def _add_slices(shape, element, inserted_shape, inserted_offsets, offsets, sizes):
    whole, inserted = spell_vector(shape, element), spell_vector(inserted_shape, element)
    extracted = spell_vector([*sizes, *shape[len(sizes) :]], element)
    ROWS.append(
        Row(
            "vector.insert_strided_slice",
            [whole, inserted],
            [whole],
            _spell_insertion("%r", inserted, whole, inserted_offsets),
            lambda a, b: _insert_slice(a, b, inserted_offsets),
            f"offsets {inserted_offsets}",
        )
    )
    ROWS.append(
        Row(
            "vector.extract_strided_slice",
            [whole, inserted],
            [extracted],
            _spell_insertion("%both", inserted, whole, inserted_offsets)
            + _spell_extraction("%both", whole, extracted, offsets, sizes),
            lambda a, b: _insert_slice(a, b, inserted_offsets)[_slice(offsets, sizes)],
            f"offsets {offsets}, across an inserted slice",
        )
    )


_add_slices((6,), "i32", (2,), [2], [1], [3])
_add_slices((3, 4), "i1", (2, 2), [1, 1], [1], [2])
_add_slices((2, 3, 3), "f16", (2, 2), [1, 0, 1], [0, 1, 1], [2, 2, 2])

ROWS.append(
    Row(
        "vector.extract_strided_slice",
        ["vector<4xi32>", "vector<3xi32>"],
        ["vector<2xi32>"],
        _spell_insertion("%first", "vector<3xi32>", "vector<4xi32>", [0])
        + """%nine = arith.constant dense<9> : vector<1xi32>
        %second = vector.insert_strided_slice %nine, %first {offsets = [2], strides = [1]}
            : vector<1xi32> into vector<4xi32>
        """
        + _spell_extraction("%second", "vector<4xi32>", "vector<2xi32>", [1], [2]),
        lambda a, b: [b[1], 9],
        "across two inserted slices",
    )
)

MASK_BOUNDS = [0, 1, 2, 3, 4, -1, 2**31, 2**32, 2**32 + 1, 2**63 - 1, 2**63, -(2**32) + 1]


def _create_mask(shape, bounds):
    def is_enabled(position):
        pairs = zip(position or (0,), bounds, strict=True)
        return int(all(index < to_signed(bound, 64) for index, bound in pairs))

    return tabulate(shape, is_enabled)


for shape in [(), (1,), (5,), (2, 3)]:
    names = ["%a", "%b"][: len(shape) or 1]
    ROWS.append(
        Row(
            "vector.create_mask",
            ["index"] * len(names),
            [spell_mask(shape)],
            f"%r = vector.create_mask {', '.join(names)} : {spell_mask(shape)}",
            lambda *bounds, shape=shape: _create_mask(shape, bounds),
            domains=[MASK_BOUNDS] * len(names),
        )
    )

for shape, bounds in [((), [1]), ((5,), [3]), ((3, 3), [2, 1]), ((2, 2), [0, 0])]:
    ROWS.append(
        Row(
            "vector.constant_mask",
            [],
            [spell_mask(shape)],
            f"%r = vector.constant_mask {bounds} : {spell_mask(shape)}",
            lambda shape=shape, bounds=bounds: _create_mask(shape, bounds),
            str(bounds),
        )
    )

_PRINT = """func.func @print(%a: vector<2x2xi8>, %b: f16) {
  vector.print %a : vector<2x2xi8>
  vector.print %b : f16 punctuation <comma>
  vector.print str "text"
  return
}"""
ROWS += [
    HostRow("vector.print", _PRINT, "in device code", True, GPUS, note="Becomes gpu.printf."),
    HostRow(
        "vector.print",
        _PRINT,
        "on a CPU",
        True,
        CPUS,
        output_pattern="printI64",
        note="Calls MLIR's runner library.",
    ),
]

_SCALABLE = "vector<[4]xi32>"
for op, body in {
    "vector.vscale": """%scale = vector.vscale
        %result = arith.index_cast %scale : index to i32
        memref.store %result, %memory[%index] : memref<?xi32>""",
    "vector.scalable.extract": f"""%whole = vector.load %memory[%index] : memref<?xi32>, {_SCALABLE}
        %part = vector.scalable.extract %whole[2] : vector<2xi32> from {_SCALABLE}
        vector.store %part, %memory[%index] : memref<?xi32>, vector<2xi32>""",
    "vector.scalable.insert": f"""%whole = vector.load %memory[%index] : memref<?xi32>, {_SCALABLE}
        %part = arith.constant dense<1> : vector<2xi32>
        %both = vector.scalable.insert %part, %whole[2] : vector<2xi32> into {_SCALABLE}
        vector.store %both, %memory[%index] : memref<?xi32>, {_SCALABLE}""",
}.items():
    source = f"func.func @run(%memory: memref<?xi32>, %index: index) {{\n{body}\nreturn\n}}"
    ROWS.append(
        HostRow(op, source, is_device_code=True, targets=TARGETS, refusals=refuse("scalable"))
    )
