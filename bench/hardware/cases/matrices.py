"""NVIDIA's matrix instructions, one in each kernel of hand-written PTX.

A kernel loads each operand's registers from its own array, which has one row for each thread, and
stores the result's registers likewise. The inputs therefore assume no layout. Float elements are
small integers, so that every order of accumulation gives the same bits.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.hardware.suite import Array, Kernel, Module, Options, Run, create_output

ELEMENT_BITS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16}
ELEMENT_BITS |= {"bf16": 16, "tf32": 32, "f32": 32, "s32": 32, "f64": 64}
# A `wgmma` has A in the first half of workgroup memory, and B in the second.
TILE_BYTES = 32768
_B_START = TILE_BYTES // 2
_EXPONENT_BITS = {"e4m3": 4, "e5m2": 5, "f16": 5, "bf16": 8, "tf32": 8, "f32": 8, "f64": 11}
_SWIZZLE_MODES = {0: 0, 128: 1, 64: 2, 32: 3}

Words = NDArray[np.uint32]


def pack_elements(values: NDArray[Any], element: str) -> Words:
    """Encodes the integers `values` as `element`, and packs the last axis into 32-bit words."""
    bits, codes = ELEMENT_BITS[element], values.astype(np.int64)
    if exponent_bits := _EXPONENT_BITS.get(element):
        fraction_bits = bits - 1 - exponent_bits
        significand, exponent = np.frexp(np.abs(values).astype(np.float64))
        biased = exponent.astype(np.int64) + 2 ** (exponent_bits - 1) - 2
        fraction = np.ldexp(2 * significand - 1, fraction_bits).astype(np.int64)
        sign = (values < 0).astype(np.int64) << bits - 1
        codes = np.where(values == 0, 0, sign | biased << fraction_bits | fraction)
    planes = (codes[..., None] >> np.arange(bits) & 1).astype(np.uint8)
    packed = np.packbits(planes.reshape(*values.shape[:-1], -1), axis=-1, bitorder="little")
    return np.ascontiguousarray(packed).view(np.uint32)


def draw_elements(rng: np.random.Generator, shape: Sequence[int], element: str) -> NDArray[Any]:
    if element in _EXPONENT_BITS:
        return rng.choice([-3, -2, -1, 1, 2, 3], shape)
    count = 2 ** ELEMENT_BITS[element]
    lowest = -count // 2 if element[0] == "s" else 0
    return rng.integers(lowest, lowest + count, shape)


@dataclass
class KernelWriter:
    """Collects the parameters and the body of the kernel `matrix`."""

    threads: int = 32
    arrays: list[Words] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def add_array(self, words: Words) -> str:
        """Returns the register with the address of a new parameter."""
        index = len(self.arrays)
        self.arrays.append(words)
        self.lines += [f".reg .b64 a{index};", f"ld.param.u64 a{index}, [p{index}];"]
        return f"a{index}"

    def _declare_registers(self, words: Words, element: str) -> tuple[str, list[tuple[str, str]]]:
        """Returns a register type, and the name and the address of each of a thread's registers."""
        base = self.add_array(words)
        register_type = element if element in ("f32", "f64") else "b32"
        size = 8 if element == "f64" else 4
        count = words.shape[1] * 4 // size
        self.lines += [
            f".reg .{register_type} {base}r<{count}>;",
            f"mad.wide.u32 {base}, thread, {count * size}, {base};",
        ]
        return register_type, [(f"{base}r{i}", f"[{base}+{i * size}]") for i in range(count)]

    def load_registers(self, words: Words, element: str = "b32") -> str:
        """Loads a row of `words` in each thread, and returns the registers as a vector."""
        register_type, registers = self._declare_registers(words, element)
        self.lines += [f"ld.global.{register_type} {name}, {at};" for name, at in registers]
        return "{" + ", ".join(name for name, _ in registers) + "}"

    def store_result(self, template: str, initial: Words | int, element: str = "b32") -> None:
        """Executes `template`, whose `@D` holds `initial` or that many words, and stores `@D`."""
        is_read = not isinstance(initial, int)
        if isinstance(initial, int):
            initial = create_output((self.threads, initial), np.uint32).data
        register_type, registers = self._declare_registers(initial, element)
        if is_read:
            self.lines += [f"ld.global.{register_type} {name}, {at};" for name, at in registers]
        self.lines.append(template.replace("@D", "{" + ", ".join(r for r, _ in registers) + "}"))
        self.lines += [f"st.global.{register_type} {at}, {name};" for name, at in registers]

    def copy_tile(self, array: str, size: int, is_to_shared: bool) -> None:
        """Copies `size` bytes between the address `array` and the start of workgroup memory."""
        self.lines += [
            "bar.sync 0;",
            f"mad.wide.u32 pointer, thread, 16, {array};",
            "mad.lo.u32 offset, thread, 16, base;",
        ]
        for start in range(0, size, 16 * self.threads):
            sides = [("global", f"[pointer+{start}]"), ("shared", f"[offset+{start}]")]
            (source, source_at), (target, target_at) = sides if is_to_shared else sides[::-1]
            self.lines.append(f"ld.{source}.v4.b32 {{w0, w1, w2, w3}}, {source_at};")
            self.lines.append(f"st.{target}.v4.b32 {target_at}, {{w0, w1, w2, w3}};")
        self.lines += ["fence.proxy.async;", "bar.sync 0;"]

    def format(self) -> str:
        parameters = ", ".join(f".param .u64 p{i}" for i in range(len(self.arrays)))
        prologue = [
            f".shared .align 1024 .b8 tile[{TILE_BYTES}];",
            ".reg .b32 thread, base, offset, w<4>;",
            ".reg .b64 pointer, descriptor<2>;",
            "mov.u32 thread, %tid.x;",
            "mov.u32 base, tile;",
        ]
        header = ".version 8.7\n.target sm_90a\n.address_size 64\n"
        body = "\n  ".join([*prologue, *self.lines, "ret;"])
        return f"{header}.visible .entry matrix({parameters}) {{\n  {body}\n}}\n"


@dataclass(frozen=True)
class Multiply:
    """The form of an `mma`, `wmma.mma` or `wgmma`. `types` lists those of D, A, B and C."""

    m: int
    n: int
    k: int
    types: Sequence[str]
    layouts: str = "row.col"
    # Modifiers that precede the types, and those that follow them.
    prefix: str = ""
    suffix: str = ""
    # The sparsity selector, if A is sparse.
    selector: int | None = None

    @property
    def shape(self) -> str:
        return f"m{self.m}n{self.n}k{self.k}"

    @property
    def stored_k(self) -> int:
        return self.k if self.selector is None else self.k // 2

    def format_mma(self) -> str:
        opcode = "mma" if self.selector is None else "mma.sp::ordered_metadata"
        modifiers = f"{self.shape}.{self.layouts}{self.prefix}"
        return f"{opcode}.sync.aligned.{modifiers}.{'.'.join(self.types)}{self.suffix}"


@dataclass(frozen=True)
class Tile:
    """The fields of a `wgmma` descriptor in bytes. `start` is relative to workgroup memory."""

    start: int
    leading: int
    stride: int
    swizzle: int = 0
    is_transposed: bool = False
    base_offset: int = 0

    def format_descriptor(self, register: str) -> list[str]:
        fields = self.start >> 4 | self.leading >> 4 << 16 | self.stride >> 4 << 32
        fields |= self.base_offset << 49 | _SWIZZLE_MODES[self.swizzle] << 62
        return [
            "bfe.u32 offset, base, 4, 14;",
            f"cvt.u64.u32 {register}, offset;",
            f"add.u64 {register}, {register}, {fields:#x};",
        ]


@dataclass(frozen=True)
class Wgmma:
    form: Multiply
    # None if A is in registers.
    a: Tile | None
    b: Tile
    scales: tuple[int, int, int] = (1, 1, 1)

    @property
    def mnemonic(self) -> str:
        form = self.form
        opcode = "wgmma.mma_async" + ("" if form.selector is None else ".sp")
        types = ".".join(form.types[:3])
        return f"{opcode}.sync.aligned.{form.shape}{form.prefix}.{types}{form.suffix}"


def _list_types(element: str) -> list[tuple[str, ...]]:
    """Combinations of D, A, B and C whose A is `element`."""
    partner = {"s8": "u8", "u8": "s8", "s4": "u4", "u4": "s4", "e4m3": "e5m2", "e5m2": "e4m3"}
    accumulators = {"f16": ["f32", "f16"], "e4m3": ["f32", "f16"], "f64": ["f64"]}.get(
        element, ["f32" if element in _EXPONENT_BITS else "s32"]
    )
    return [(d, element, partner.get(element, element), d) for d in accumulators]


def list_mma_forms() -> Iterator[Multiply]:
    for layouts, d, c in zip(
        ("row.col", "row.row", "col.col", "col.row"),
        ("f32", "f16", "f32", "f32"),
        ("f32", "f16", "f16", "f32"),
        strict=True,
    ):
        yield Multiply(8, 8, 4, (d, "f16", "f16", c), layouts)
    for m, k in ((8, 4), (16, 4), (16, 8), (16, 16)):
        yield Multiply(m, 8, k, ["f64"] * 4)
    for element in ("f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8", "s4", "u4", "b1"):
        k, is_integer = 128 // ELEMENT_BITS[element], element not in _EXPONENT_BITS
        prefix = ".satfinite" if element[0] == "u" else ""
        shapes = [(8, k)] * is_integer + [(16, k), (16, 2 * k)]
        suffixes = (".and.popc", ".xor.popc") if element == "b1" else ("",)
        for types in _list_types(element):
            for (m, depth), suffix in itertools.product(shapes, suffixes):
                yield Multiply(m, 8, depth, types, prefix=prefix, suffix=suffix)
            if element == "b1" or types[:2] == ("f16", "e4m3"):
                continue
            last_selector = 1 if ELEMENT_BITS[element] <= 8 else 3
            if element[0] != "e":
                yield Multiply(16, 8, 2 * k, types, prefix=prefix, selector=last_selector)
            yield Multiply(16, 8, 4 * k, types, prefix=prefix, selector=last_selector // 2)


def list_wmma_forms() -> Iterator[Multiply]:
    layouts = itertools.cycle(("row.col", "col.row", "row.row", "col.col", "col.row"))
    for m, n in ((16, 16), (32, 8), (8, 32)):
        for d, c in (("f32", "f32"), ("f16", "f16"), ("f32", "f16")):
            yield Multiply(m, n, 16, (d, "f16", "f16", c), next(layouts))
        for element, d in (("bf16", "f32"), ("bf16", "f32"), ("s8", "s32"), ("u8", "s32")):
            suffix = ".satfinite" if element == "u8" else ""
            yield Multiply(m, n, 16, (d, element, element, d), next(layouts), suffix=suffix)
    for layout in ("row.col", "col.row"):
        yield Multiply(16, 16, 8, ("f32", "tf32", "tf32", "f32"), layout)
        yield Multiply(8, 8, 4, ["f64"] * 4, layout)
    for element in ("s4", "u4"):
        yield Multiply(8, 8, 32, ("s32", element, element, "s32"))
    for prefix in (".and.popc", ".xor.popc"):
        yield Multiply(8, 8, 128, ("s32", "b1", "b1", "s32"), prefix=prefix)


def list_wgmma_forms() -> Iterator[Wgmma]:
    half = ("f32", "f16", "f16", "f32")
    for swizzle, is_transposed in itertools.product(_SWIZZLE_MODES, (False, True)):
        a = Tile(0, 4096 if is_transposed and swizzle else 256, 1024, swizzle, is_transposed)
        b = Tile(_B_START, a.leading, a.stride, swizzle, is_transposed)
        yield Wgmma(Multiply(64, 40 if swizzle == 32 else 80, 16, half), a, b, (1, -1, 1))
        yield Wgmma(Multiply(64, 24, 32, half, selector=1), a, b)
        if swizzle:
            b = Tile(_B_START + 128, a.leading, a.stride, swizzle, is_transposed, base_offset=1)
            yield Wgmma(Multiply(64, 16, 16, half), None, b, (0, 1, -1))
    a, b = Tile(96, 16, 1024, 128), Tile(_B_START + 32, 16, 512, 64)
    yield Wgmma(Multiply(64, 256, 16, half), a, Tile(_B_START, 16, 256, 32), (1, -1, -1))
    for element in ("f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8", "b1"):
        k, prefix = 256 // ELEMENT_BITS[element], ".satfinite" * (element == "u8")
        for types, tile in itertools.product(_list_types(element), (a, None)):
            suffix = ".and.popc" * (element == "b1")
            yield Wgmma(Multiply(64, 16, k, types, prefix=prefix, suffix=suffix), tile, b)
            if element != "b1":
                sparse = Multiply(64, 8, 2 * k, types, prefix=prefix, selector=0)
                yield Wgmma(sparse, tile, Tile(_B_START + 64, 16, 1024, 128))


def write_mma(form: Multiply, a: Words, b: Words, c: Words, metadata: Words) -> KernelWriter:
    writer = KernelWriter()
    operands = [
        writer.load_registers(*pair) for pair in zip((a, b, c), form.types[1:], strict=True)
    ]
    if form.selector is not None:
        operands += [writer.load_registers(metadata).strip("{}"), str(form.selector)]
    count = c.shape[1] * ELEMENT_BITS[form.types[0]] // ELEMENT_BITS[form.types[3]]
    writer.store_result(f"{form.format_mma()} @D, {', '.join(operands)};", count, form.types[0])
    return writer


def get_wmma_lines(form: Multiply) -> list[tuple[int, int, bool]]:
    """The number and the length of the lines of A, B and C, and whether they are columns."""
    layouts = [*form.layouts.split("."), form.layouts[:3]]
    shapes = [(form.m, form.k), (form.k, form.n), (form.m, form.n)]
    return [
        (columns, rows, True) if layout == "col" else (rows, columns, False)
        for (rows, columns), layout in zip(shapes, layouts, strict=True)
    ]


def write_wmma(form: Multiply, matrices: Sequence[Words]) -> KernelWriter:
    """Stores the fragments of `matrices` and of D, and then D itself in the last array.

    Each row of `matrices` is a line, which may be padded. D has the layout of A.
    """
    writer, fragments = KernelWriter(), []
    elements, lines = form.types[1:], get_wmma_lines(form)
    for name, words, element, (count, length, is_column) in zip(
        "abc", matrices, elements, lines, strict=True
    ):
        bits, layout = ELEMENT_BITS[element], "col" if is_column else "row"
        size = 8 if element == "f16" and name != "c" else count * length * bits // 1024
        operands = f"@D, [{writer.add_array(words)}], {words.shape[1] * 32 // bits}"
        load = f"wmma.load.{name}.sync.aligned.{layout}.{form.shape}.global.{element} {operands};"
        writer.store_result(load, size, element)
        fragments.append(_format_last_fragment(writer, element))
    d = form.types[0]
    types = f"{d}.{form.types[3]}" if elements[0] == "f16" else ".".join(form.types)
    mma = f"wmma.mma{form.prefix}.sync.aligned.{form.layouts}.{form.shape}.{types}{form.suffix}"
    size = form.m * form.n * ELEMENT_BITS[d] // 1024
    writer.store_result(f"{mma} @D, {', '.join(fragments)};", size, d)
    result = _format_last_fragment(writer, d)
    count, length, _ = lines[2]
    output = writer.add_array(
        create_output((count, length * ELEMENT_BITS[d] // 32), np.uint32).data
    )
    store = f"wmma.store.d.sync.aligned.{form.layouts[:3]}.{form.shape}.global.{d}"
    writer.lines.append(f"{store} [{output}], {result};")
    return writer


def _format_last_fragment(writer: KernelWriter, element: str) -> str:
    count = writer.arrays[-1].shape[1] // (2 if element == "f64" else 1)
    return "{" + ", ".join(f"a{len(writer.arrays) - 1}r{i}" for i in range(count)) + "}"


def write_wgmma(wgmma: Wgmma, tile: Words, a: Words, c: Words, metadata: Words) -> KernelWriter:
    """`tile` is the content of workgroup memory. `a` is ignored unless A is in registers."""
    writer, form = KernelWriter(threads=128), wgmma.form
    writer.copy_tile(writer.add_array(tile), TILE_BYTES, is_to_shared=True)
    if wgmma.a:
        writer.lines += wgmma.a.format_descriptor("descriptor0")
    writer.lines += wgmma.b.format_descriptor("descriptor1")
    operands = ["descriptor0" if wgmma.a else writer.load_registers(a), "descriptor1"]
    if form.selector is not None:
        operands += [writer.load_registers(metadata).strip("{}"), str(form.selector)]
    operands += map(str, wgmma.scales[: 1 if form.types[0] == "s32" else 3])
    if ELEMENT_BITS[form.types[1]] == 16:
        operands += [str(int(each.is_transposed)) for each in (wgmma.a, wgmma.b) if each]
    sequence = [
        "wgmma.fence.sync.aligned;",
        f"{wgmma.mnemonic} @D, {', '.join(operands)};",
        "wgmma.commit_group.sync.aligned;",
        "wgmma.wait_group.sync.aligned 0;",
    ]
    writer.store_result("\n  ".join(sequence), c, form.types[0])
    return writer


def write_tile_move(mnemonic: str, tile: Words, offsets: Words, values: Words) -> KernelWriter:
    """Executes `ldmatrix`, `stmatrix` or `movmatrix`. The last array receives the result."""
    writer = KernelWriter()
    if mnemonic.startswith("movmatrix"):
        source = writer.load_registers(values).strip("{}")
        writer.store_result(f"{mnemonic} a1r0, {source};", 1)
        return writer
    writer.copy_tile(writer.add_array(tile), tile.nbytes, is_to_shared=True)
    writer.lines.append(f"add.u32 offset, base, {writer.load_registers(offsets).strip('{}')};")
    if mnemonic.startswith("ldmatrix"):
        writer.store_result(f"{mnemonic} @D, [offset];", values.shape[1])
        return writer
    writer.lines.append(f"{mnemonic} [offset], {writer.load_registers(values)};")
    writer.copy_tile(writer.add_array(np.zeros_like(tile)), tile.nbytes, is_to_shared=False)
    return writer


def list_tile_moves() -> Iterator[tuple[str, int]]:
    """Each mnemonic, and its number of tiles."""
    yield "movmatrix.sync.aligned.m8n8.trans.b16", 1
    for opcode, count, trans in itertools.product(("ld", "st"), (1, 2, 4), ("", ".trans")):
        yield f"{opcode}matrix.sync.aligned.m8n8.x{count}{trans}.shared.b16", count


def draw_indices(rng: np.random.Generator, shape: Sequence[int], element: str) -> NDArray[Any]:
    """Valid pairs of sparse indices, each as 4 bits."""
    return rng.choice([4, 14] if element == "tf32" else [4, 8, 9, 12, 13, 14], shape)


def _draw_words(rng: np.random.Generator, rows: int, count: int, element: str) -> Words:
    """`rows` rows of `count` elements. Those of tf32 have bits that the instructions ignore."""
    words = pack_elements(draw_elements(rng, (rows, count), element), element)
    words |= rng.integers(0, 1 << 13 if element == "tf32" else 1, words.shape, np.uint32)
    return words


def _write_kernels(rng: np.random.Generator) -> Iterator[tuple[str, KernelWriter]]:
    for form in list_mma_forms():
        lanes = 8 if (form.m, form.types[1]) == (8, "f16") else 32
        counts = (form.m * form.stored_k, form.k * form.n, form.m * form.n)
        a, b, c = (
            _draw_words(rng, 32, count // lanes, element)
            for count, element in zip(counts, form.types[1:], strict=True)
        )
        metadata = pack_elements(draw_indices(rng, (32, 8), form.types[1]), "u4")
        yield form.format_mma(), write_mma(form, a, b, c, metadata)
    for form in list_wmma_forms():
        matrices = [
            _draw_words(rng, count, length + 256 // ELEMENT_BITS[element], element)
            for (count, length, _), element in zip(
                get_wmma_lines(form), form.types[1:], strict=True
            )
        ]
        title = f"wmma{form.prefix}.{form.layouts}.{form.shape}.{'.'.join(form.types)}"
        yield title, write_wmma(form, matrices)
    for wgmma in list_wgmma_forms():
        form, element = wgmma.form, wgmma.form.types[1]
        tile = np.concatenate(
            [
                _draw_words(rng, 1, TILE_BYTES * 4 // ELEMENT_BITS[half], half)
                for half in form.types[1:3]
            ]
        )
        a = _draw_words(rng, 128, form.stored_k // 2, element)
        c = _draw_words(rng, 128, form.n // 2, form.types[0])
        metadata = pack_elements(draw_indices(rng, (128, 8), element), "u4")
        title = f"{wgmma.mnemonic}, A {wgmma.a or 'in registers'}, B {wgmma.b}"
        yield title, write_wgmma(wgmma, tile, a, c, metadata)
    for mnemonic, count in list_tile_moves():
        offsets = 16 * rng.permutation(64).astype(np.uint32)[:32, None]
        tile, values = _draw_words(rng, 64, 4, "s32"), _draw_words(rng, 32, count, "s32")
        yield mnemonic, write_tile_move(mnemonic, tile, offsets, values)


def create_modules(options: Options) -> list[Module]:
    modules = []
    for index, (title, writer) in enumerate(_write_kernels(options.create_rng())):
        run = Run(1, writer.threads, [Array(words) for words in writer.arrays])
        kernels = [Kernel("matrix", [run], title)]
        modules.append(Module.from_ptx(f"matrix{index}", writer.format(), kernels))
    return modules
