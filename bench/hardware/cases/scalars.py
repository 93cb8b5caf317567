"""PTX's scalar instructions on edge cases and random operands, one in each hand-written kernel.

An instruction writes the register `d`, and reads `a`, `b`, `c` and `e`. Each thread loads them from
a row of four 64-bit words, and stores `d` as one word.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.hardware.runner.manifest import Tolerance
from bench.hardware.suite import Array, Kernel, Module, Options, Run

SOURCE_NAMES = "abce"
BLOCK_SIZE = 128
# The numbers of exponent and of fraction bits.
FLOAT_FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
_INTEGERS = [sign + width for width in ("16", "32", "64") for sign in "us"]
_ROUNDINGS = ("rn", "rz", "rm", "rp")
_HALVES = ("f16", "f16x2", "bf16", "bf16x2")

Words = NDArray[np.uint64]


@dataclass(frozen=True)
class Form:
    """An instruction, or a sequence that may use the temporaries `t` (32 bits), `p` and `q`."""

    text: str
    # The PTX types of `d` and of the sources. An "amount" is a small u32, a "bit" is below 32, and
    # a "moderate" is an f32 of at most 4 in magnitude.
    types: str
    # The relative and absolute error of an approximate instruction.
    error: float = 0.0

    @property
    def result_type(self) -> str:
        return self.types.split()[0]

    @property
    def source_types(self) -> list[str]:
        return self.types.split()[1:]

    def format_code(self) -> str:
        """A bare mnemonic gets all the registers as its operands."""
        operands = ", ".join("d" + SOURCE_NAMES[: len(self.source_types)])
        return f"{self.text};" if " " in self.text else f"{self.text} {operands};"


def get_bit_width(type_name: str) -> int:
    if type_name in ("pred", "amount", "bit", "moderate"):
        return 1 if type_name == "pred" else 32
    element, _, count = type_name.partition("x")
    return int(element.lstrip("bfsu")) * int(count or 1)


def _draw_floats(rng: np.random.Generator, count: int, name: str) -> list[int]:
    exponent_bits, fraction_bits = FLOAT_FORMATS[name]
    bias, top = 2 ** (exponent_bits - 1) - 1, 2**exponent_bits - 1
    # The exponents are those at which a conversion overflows, underflows or rounds to an integer.
    offsets = [-149, -127, -126, -25, -24, -15, -14, -10, -9, -7, -6, 7, 8, 15, 16, 31, 32, 63, 64]
    rare: list[int] = [
        0,
        0,
        1,
        top - 1,
        top,
        top,
        *(bias + n for n in offsets if 0 < bias + n < top),
    ]
    values = []
    for _ in range(count):
        exponent = int(rng.choice(rare) if rng.random() < 0.5 else bias + rng.integers(-2, 5))
        fraction = int(rng.integers(2**fraction_bits))
        # Trailing zeros produce ties and exact results.
        zeros = int(rng.choice([0, fraction_bits, int(rng.integers(fraction_bits))]))
        fraction = 2**fraction_bits - 1 if rng.random() < 0.05 else fraction >> zeros << zeros
        values.append(
            (int(rng.integers(2)) << exponent_bits | exponent) << fraction_bits | fraction
        )
    return values


def _draw_integers(rng: np.random.Generator, count: int, width: int) -> list[int]:
    values = []
    for _ in range(count):
        uniform = int.from_bytes(rng.bytes(8)) % 2**width
        power = 2 ** int(rng.integers(width + 1)) + int(rng.integers(-1, 2))
        edge = int(rng.integers(-1, 2)) + (int(rng.integers(2)) << width - 1)
        value = (uniform, uniform >> int(rng.integers(width)), power, edge)[rng.integers(4)]
        values.append((-value if rng.random() < 0.3 else value) % 2**width)
    return values


def draw_operands(rng: np.random.Generator, count: int, type_name: str) -> Words:
    """Returns the bits of `count` values of `type_name`."""
    element, _, lanes = type_name.partition("x")
    if lanes:
        width = get_bit_width(element)
        parts = [draw_operands(rng, count, element) << i * width for i in range(int(lanes))]
        return np.array(np.bitwise_or.reduce(parts))
    if type_name in ("pred", "bit"):
        return rng.integers(0, 2 if type_name == "pred" else 32, count, np.uint64)
    if type_name == "amount":
        amounts = [*range(70), 255, 256, 257, 288, 65536, 2**31, 2**32 - 1]
        return np.array(rng.choice(amounts, count), np.uint64)
    if type_name == "moderate":
        return rng.uniform(-4, 4, count).astype(np.float32).view(np.uint32).astype(np.uint64)
    if type_name in FLOAT_FORMATS:
        return np.array(_draw_floats(rng, count, type_name), np.uint64)
    return np.array(_draw_integers(rng, count, get_bit_width(type_name)), np.uint64)


def draw_inputs(rng: np.random.Generator, forms: Sequence[Form], count: int) -> Words:
    """Returns an array that is indexed by the form, the thread and the source."""
    pool_size = 4 * count
    pools: dict[str, Words] = {}
    inputs = np.zeros((len(forms), count, len(SOURCE_NAMES)), np.uint64)
    for rows, form in zip(inputs, forms, strict=True):
        for index, type_name in enumerate(form.source_types):
            if type_name not in pools:
                pools[type_name] = draw_operands(rng, pool_size, type_name)
            rows[:, index] = rng.choice(pools[type_name], count)
    return inputs


def _format_form(form: Form) -> Iterator[str]:
    yield "{ .reg .b32 t; .reg .pred p, q;"
    for name, type_name in zip("d" + SOURCE_NAMES, form.types.split(), strict=False):
        width = get_bit_width(type_name)
        yield f".reg .{'pred' if width == 1 else f'b{width}'} {name};"
        if name != "d":
            yield f"ld.global.u64 word, [input+{8 * SOURCE_NAMES.index(name)}];"
            yield (
                f"setp.ne.u64 {name}, word, 0;" if width == 1 else f"cvt.u{width}.u64 {name}, word;"
            )
    yield form.format_code()
    width = get_bit_width(form.result_type)
    if width == 1:
        yield "selp.u64 word, 1, 0, d;"
    elif form.result_type.startswith("bf16"):
        # NumPy has no bfloat16, so each element is stored as an f32.
        yield f"cvt.u32.u{width} t, d; {{ .reg .b32 low, high; shl.b32 low, t, 16;"
        yield "and.b32 high, t, 0xffff0000; mov.b64 word, {low, high}; }"
    else:
        yield f"cvt.u64.u{width} word, d;"
    yield "st.global.u64 [output], word; }"


def format_module(forms: Sequence[Form], count: int, target: str) -> str:
    """Returns the kernel `scalars`, which `count` threads run on the array of `draw_inputs`."""
    lines = [
        f".version 9.0\n.target {target}\n.address_size 64",
        ".visible .entry scalars(.param .u64 .ptr inputs, .param .u64 .ptr outputs) {",
        ".reg .b32 block, thread; .reg .b64 input, output, word;",
        "mov.u32 block, %ctaid.x; mov.u32 thread, %tid.x;",
        f"mad.lo.u32 thread, block, {BLOCK_SIZE}, thread;",
        "ld.param.u64 input, [inputs]; mad.wide.u32 input, thread, 32, input;",
        "ld.param.u64 output, [outputs]; mad.wide.u32 output, thread, 8, output;",
    ]
    for form in forms:
        lines += _format_form(form)
        lines.append(f"add.u64 input, input, {32 * count}; add.u64 output, output, {8 * count};")
    return "\n".join([*lines, "ret;", "}", ""])


def _expand(pattern: str, types: str, error: float = 0.0, **choices: Sequence[str]) -> list[Form]:
    """Returns a form for each combination of `choices`, which `pattern` and `types` name."""
    combinations = (
        dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())
    )
    return [Form(pattern.format(**c), types.format(**c), error) for c in combinations]


def _list_integer_forms() -> list[Form]:
    words, signs = ("u32", "s32", "u64", "s64"), ("u32", "s32")
    bits, modes = ("b32", "b64"), ("wrap", "clamp")
    binary = ("add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max")
    return [
        *_expand("{op}.{t}", "{t} {t} {t}", op=binary, t=_INTEGERS),
        *_expand("mad.{part}.{t}", "{t} {t} {t} {t}", part=("lo", "hi"), t=_INTEGERS),
        *_expand("mad.wide.{s}16", "b32 b16 b16 b32", s="us"),
        *_expand("mad.wide.{s}32", "b64 b32 b32 b64", s="us"),
        *_expand("sad.{t}", "{t} {t} {t} {t}", t=_INTEGERS),
        *_expand("{op}.{t}", "{t} {t}", op=("neg", "abs"), t=("s16", "s32", "s64")),
        *_expand("{op}.s32", "b32 b32 b32", op=("add.sat", "sub.sat", "min.relu", "max.relu")),
        *_expand("{op}.{t}", "{t} {t} {t}", op=("add", "min", "max"), t=("u16x2", "s16x2")),
        *_expand("{op}.hi.sat.s32", "b32 b32 b32 b32", op=("mad", "mad24")),
        *_expand("mul24.{part}.{t}", "b32 b32 b32", part=("lo", "hi"), t=signs),
        *_expand("mad24.{part}.{t}", "b32 b32 b32 b32", part=("lo", "hi"), t=signs),
        *_expand("shl.{t}", "{t} {t} amount", t=("b16", *bits)),
        *_expand("shr.{t}", "{t} {t} amount", t=_INTEGERS),
        *_expand("shf.{side}.{mode}.b32", "b32 b32 b32 amount", side="lr", mode=modes),
        *_expand("bfe.{t}", "{t} {t} amount amount", t=words),
        *_expand("bfi.{t}", "{t} {t} {t} amount amount", t=bits),
        *_expand("{op}.{t}", "b32 {t}", op=("popc", "clz"), t=bits),
        *_expand("{op}.{t}", "{t} {t}", op=("brev", "not", "cnot"), t=bits),
        *_expand("{op}.{t}", "b32 {t}", op=("bfind", "bfind.shiftamt"), t=words),
        *_expand("bmsk.{mode}.b32", "b32 amount amount", mode=modes),
        *_expand("szext.{mode}.{t}", "b32 b32 amount", mode=modes, t=signs),
        *_expand(
            "{op}.{s}.{t}", "b32 b32 b32 b32", op=("dp4a", "dp2a.lo", "dp2a.hi"), s=signs, t=signs
        ),
        *_expand(
            "prmt.b32{mode}",
            "b32 b32 b32 b32",
            mode=("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"),
        ),
        *_expand(
            "lop3.b32 d, a, b, c, {table}", "b32 b32 b32 b32", table=("26", "128", "202", "255")
        ),
        Form("sub.s32 t, c, 16; fns.b32 d, a, b, t", "b32 b32 bit bit"),
        *_expand("cvt.{to}.{t}", "b64 {t}", to=("u8", "s8", *_INTEGERS), t=("u16", "s32", "s64")),
        *_expand("cvt.sat.{to}.s64", "b64 b64", to=("u8", "s8", "u16", "s32", "u32", "u64")),
        *_expand("cvt.sat.{to}.u32", "b64 b32", to=("u8", "s16", "s32")),
        *_expand("cvt.pack.sat.{t}.s32", "b32 b32 b32", t=("u16", "s16")),
        *_expand("cvt.pack.sat.{t}.s32.b32", "b32 b32 b32 b32", t=("u2", "s4", "u8", "s8")),
        *_expand(
            "{op}.cc.u32 t, a, b; {op}c.cc.u32 t, c, e; {op}c.u32 d, t, 0",
            "b32 b32 b32 b32 b32",
            op=("add", "sub"),
        ),
        Form("mad.lo.cc.u32 t, a, b, c; madc.hi.u32 d, a, b, e", "b32 b32 b32 b32 b32"),
        *_expand("setp.{op}.{t}", "pred {t} {t}", op=("lt", "ge", "eq"), t=_INTEGERS),
        Form("slct.b32.s32", "b32 b32 b32 b32"),
    ]


def _list_float_forms() -> list[Form]:
    flush, extrema = ("", ".ftz"), ("min", "max")
    f32_options = ("", ".ftz", ".sat")
    options = ("", ".NaN", ".xorsign.abs", ".NaN.xorsign.abs")
    arithmetic = ("add", "sub", "mul")
    comparisons = ("eq", "ne", "lt", "ge", "neu", "leu", "num", "nan")
    classes = ("finite", "infinite", "number", "notanumber", "normal", "subnormal")
    return [
        *_expand("{op}.{r}{o}.f32", "f32 f32 f32", op=arithmetic, r=_ROUNDINGS, o=f32_options),
        *_expand("{op}.{r}.f64", "f64 f64 f64", op=(*arithmetic, "div"), r=_ROUNDINGS),
        *_expand("div.{r}{o}.f32", "f32 f32 f32", r=_ROUNDINGS, o=flush),
        *_expand("fma.{r}{o}.f32", "f32 f32 f32 f32", r=_ROUNDINGS, o=f32_options),
        *_expand("fma.{r}.f64", "f64 f64 f64 f64", r=_ROUNDINGS),
        *_expand("{op}.{r}{o}.f32", "f32 f32", op=("sqrt", "rcp"), r=_ROUNDINGS, o=flush),
        *_expand("{op}.{r}.f64", "f64 f64", op=("sqrt", "rcp"), r=_ROUNDINGS),
        *_expand("{op}.rn.{t}", "{t} {t} {t}", op=arithmetic, t=_HALVES),
        *_expand("{op}.rn.{o}.f16", "f16 f16 f16", op=arithmetic, o=("ftz", "sat")),
        *_expand("fma.rn{o}.{t}", "{t} {t} {t} {t}", o=("", ".relu"), t=_HALVES),
        *_expand("{op}{o}.{t}", "{t} {t} {t}", op=extrema, o=options, t=("f32", "f16x2", "bf16")),
        *_expand("{op}.ftz.{t}", "{t} {t} {t}", op=extrema, t=("f32", "f16")),
        *_expand("{op}.f64", "f64 f64 f64", op=(*extrema, "copysign")),
        Form("copysign.f32", "b32 f32 f32"),
        *_expand("{op}{o}.f32", "b32 f32", op=("neg", "abs"), o=flush),
        *_expand("{op}.{t}", "b32 {t}", op=("neg", "abs"), t=("f16x2", "bf16x2")),
        *_expand("{op}.f64", "f64 f64", op=("neg", "abs")),
        *_expand("setp.{op}{o}.{t}", "pred {t} {t}", op=comparisons, o=flush, t=("f32", "f16")),
        *_expand("set.lt.{to}.f32", "b32 f32 f32", to=("u32", "f32")),
        *_expand("set.gt.{to}.f16x2", "b32 f16x2 f16x2", to=("u32", "f16x2")),
        *_expand("slct{o}.b32.f32", "b32 b32 b32 f32", o=flush),
        *_expand("testp.{op}.{t}", "pred {t}", op=classes, t=("f32", "f64")),
        *_expand(
            "{op}.approx{o}.f32",
            "f32 f32",
            1e-6,
            op=("rcp", "sqrt", "rsqrt", "ex2", "lg2"),
            o=flush,
        ),
        *_expand("div.{kind}{o}.f32", "f32 f32 f32", 1e-6, kind=("approx", "full"), o=flush),
        *_expand("{op}.approx.f32", "f32 moderate", 1e-5, op=("sin", "cos")),
        Form("tanh.approx.f32", "f32 f32", 1e-3),
        *_expand("{op}.approx.ftz.f64", "f64 f64", 1e-5, op=("rcp", "rsqrt")),
        *_expand("{op}.approx.f16x2", "f16x2 f16x2", 3e-3, op=("ex2", "tanh")),
        *_expand("{op}.bf16x2", "bf16x2 bf16x2", 2e-2, op=("ex2.approx.ftz", "tanh.approx")),
    ]


def _list_conversion_forms() -> list[Form]:
    floats, integral = tuple(FLOAT_FORMATS), [rounding + "i" for rounding in _ROUNDINGS]
    options, bytes_ = ("", ".relu", ".satfinite", ".relu.satfinite"), ("e4m3x2", "e5m2x2")
    targets = ("u8", "s16", "u32", "s32", "u64", "s64")
    return [
        *_expand(
            "cvt.{r}.{to}.{t}", "b64 {t}", r=("rni", "rzi"), to=targets, t=("f16", "f32", "f64")
        ),
        *_expand("cvt.{r}{o}.s32.f32", "b32 f32", r=("rmi", "rpi"), o=("", ".ftz")),
        *_expand("cvt.{r}.{t}.{t}", "{t} {t}", r=integral, t=floats),
        *_expand("cvt.{r}.{to}.{t}", "{to} {t}", r=_ROUNDINGS, to=floats, t=("s32", "u64")),
        *_expand("cvt.{r}.{to}.f64", "{to} f64", r=_ROUNDINGS, to=("f32", "f16", "bf16")),
        *_expand("cvt.{r}.{to}.f32", "b16 f32", r=_ROUNDINGS, to=("f16", "bf16")),
        *_expand("cvt.{to}.{t}", "{to} {t}", to=("f32", "f64"), t=("f16", "bf16")),
        *_expand("cvt{o}.f64.f32", "f64 f32", o=("", ".ftz")),
        *_expand("cvt.{o}.f32.f32", "f32 f32", o=("sat", "ftz")),
        *_expand(
            "cvt.{r}{o}.{to}.f32", "b32 f32 f32", r=("rn", "rz"), o=options, to=("f16x2", "bf16x2")
        ),
        *_expand("cvt.{r}.tf32.f32", "f32 f32", r=("rna", "rna.satfinite", "rn", "rz", "rn.relu")),
        *_expand("cvt.rn.satfinite{o}.{to}.f32", "b16 f32 f32", o=options[:2], to=bytes_),
        *_expand("cvt.rn.satfinite.{to}.f16x2", "b16 f16x2", to=bytes_),
        *_expand("cvt.rn{o}.f16x2.{t}", "f16x2 b16", o=options[:2], t=bytes_),
    ]


def _list_video_forms() -> list[Form]:
    words, signs = "b32 b32 b32 b32", ("u32.u32.u32", "s32.s32.s32", "u32.s32.u32")
    operations = ("vadd", "vsub", "vabsdiff", "vmin", "vmax")
    return [
        *_expand("{op}.{t}.sat d, a, b", "b32 b32 b32", op=operations, t=signs),
        *_expand("{op}.{t}.add d, a.b1, b.h1, c", words, op=operations, t=signs[:2]),
        *_expand("vsub.{t}{o} d.b2, a.h0, b.b3, c", words, t=signs, o=("", ".sat")),
        *_expand("vadd.{t}.{op} d, a, b, c", words, t=signs, op=("min", "max")),
        *_expand(
            "{op}.{t}.u32.{mode} d, a, b",
            "b32 b32 amount",
            op=("vshl", "vshr"),
            t=("u32.u32", "s32.s32"),
            mode=("wrap", "clamp", "sat.clamp"),
        ),
        *_expand("vmad.{t}{o} d, a.h0, b, c", words, t=signs, o=("", ".sat", ".po.sat.shr7")),
        Form("vmad.s32.s32.s32.sat d, -a.b0, b.h1, c", words),
        *_expand("vset{n}.{t}.lt{o}", words, n="24", t=("u32.u32", "s32.s32"), o=("", ".add")),
        *_expand(
            "{op}{n}.{t}{o}",
            words,
            op=(*operations, "vavrg"),
            n="24",
            t=signs[:2],
            o=(".sat", ".add"),
        ),
        Form("vadd4.u32.u32.u32 d.b20, a.b0145, b.b7722, c", words),
        Form("vmin2.s32.s32.s32 d.h1, a.h03, b.h21, c", words),
    ]


def list_forms() -> list[Form]:
    integer_forms = [*_list_integer_forms(), *_list_video_forms()]
    return [*integer_forms, *_list_float_forms(), *_list_conversion_forms()]


def _create_output(form: Form, count: int) -> Array:
    """Float results are compared as floats, so that all NaNs are equal."""
    element = form.result_type.partition("x")[0]
    dtype = {"f16": np.float16, "bf16": np.float32, "f32": np.float32, "f64": np.float64}
    data = np.zeros(count, np.uint64).view(dtype.get(element, np.uint64))
    return Array(
        data, rule=Tolerance(data.dtype.char, form.error, form.error) if form.error else None
    )


def create_modules(options: Options) -> list[Module]:
    count = 8 * BLOCK_SIZE
    # nvcc relies on the flag being the inverse of a borrow, which the ISA does not state.
    mixed_carries = [
        Form("sub.cc.u32 t, a, b; addc.u32 d, 0, 0", "b32 b32 b32"),
        Form("add.cc.u32 t, a, b; subc.u32 d, 0, 0", "b32 b32 b32"),
    ]
    forms = [*list_forms(), *mixed_carries]
    modules = []
    inputs = draw_inputs(options.create_rng(), forms, count)
    for index, (form, rows) in enumerate(zip(forms, inputs, strict=True)):
        run = Run(count // BLOCK_SIZE, BLOCK_SIZE, [Array(rows), _create_output(form, count)])
        text = format_module([form], count, options.target)
        modules.append(Module.from_ptx(f"form{index}", text, [Kernel("scalars", [run], form.text)]))
    return modules
