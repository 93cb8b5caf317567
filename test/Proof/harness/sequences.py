"""Uses of the GpuSafe ops that between them reach every sequence of every target."""

import itertools
import re
from collections.abc import Callable, Iterator

from .builder import Function, Operand, Type, Value

_SHIFTS = ("shli", "shrui", "shrsi")
_INTEGERS = ("i1", "i8", "i16", "i24", "i32", "i64", "i128", "index")
_FLOATS = ("f16", "bf16", "f32", "f64")
_FLAGS = ("nsz", "nnan", "ninf", "contract", "nsz,contract", "fast")
_MODES = ("preserve-sign,preserve-sign", "preserve-sign,ieee", "ieee,positive-zero", "dynamic")
_FACTORS = (0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5)
_F32 = Type("f32")


def _create_function(*name_parts: object, attributes: str = "") -> Function:
    name = "_".join(str(part).replace("-", "m") for part in name_parts if part != "")
    return Function(re.sub(r"\W+", "_", name).rstrip("_"), attributes)


def _emit_shift(builder: Function, op: str, x: Value, n: Value) -> Value:
    return builder.emit(f"gpusafe.{op} {x}, {n} : {x.type}, {n.type}", x.type)


def _parse_type_pairs(shape: tuple[int, ...], *pairs: str) -> list[tuple[Type, Type]]:
    split = (pair.split(" by ") for pair in pairs)
    return [(Type(value, shape), Type(amount, shape)) for value, amount in split]


def plain_shifts() -> Iterator[Function]:
    types = [(Type(x), Type(n)) for x, n in itertools.product(_INTEGERS, repeat=2)]
    types += _parse_type_pairs(
        (2,), "i8 by i8", "i16 by i16", "i16 by i32", "i32 by i32", "i32 by i64"
    )
    types += _parse_type_pairs((2,), "i64 by i64", "i16 by i8", "i32 by index")
    types += (
        _parse_type_pairs((1,), "i32 by i32")
        + _parse_type_pairs((3,), "i16 by i16")
        + _parse_type_pairs((4,), "i8 by i8")
    )
    types += _parse_type_pairs((4,), "i32 by i32") + _parse_type_pairs((2, 2), "i16 by i16")
    for op, (value, amount) in itertools.product(_SHIFTS, types):
        builder = _create_function(op, value, "by", amount)
        yield builder.set_results(
            _emit_shift(
                builder, op, builder.add_argument("x", value), builder.add_argument("n", amount)
            )
        )


def mask_shifts() -> Iterator[Function]:
    # Each mask is `finish(shli(shifted, n), operand)`. The last is a near miss.
    masks = ((1, "subi", 1), (1, "addi", -1), (-1, "xori", -1), (2, "subi", 1))
    types = _parse_type_pairs((), "i8 by i8", "i16 by i32", "i32 by i8", "i32 by i32", "i32 by i64")
    types += _parse_type_pairs((), "i64 by i32") + _parse_type_pairs((2,), "i32 by i32")
    for (shifted, finish, operand), (value, amount) in itertools.product(masks, types):
        for use in ("mask", "masked"):
            builder = _create_function(use, shifted, finish, value, "by", amount)
            bit = _emit_shift(
                builder,
                "shli",
                builder.get_value(shifted, value),
                builder.add_argument("n", amount),
            )
            mask = builder.emit_op(f"arith.{finish}", bit, operand)
            yield builder.set_results(
                mask
                if use == "mask"
                else builder.emit_op("arith.andi", builder.add_argument("x", value), mask)
            )


def computed_shifts() -> Iterator[Function]:
    """Amounts and values whose form a target may exploit."""
    for op, element in itertools.product(_SHIFTS, ("i16", "i32", "i64")):
        type = Type(element)
        amounts = {
            "complement_nuw": ("subi", type.width, "overflow<nuw>"),
            "complement": ("subi", type.width, ""),
            "near_complement_nuw": ("subi", type.width + 1, "overflow<nuw>"),
            "below_width": ("andi", type.width - 1, ""),
            "up_to_width": ("minui", type.width, ""),
            "below_twice_the_width": ("andi", 2 * type.width - 1, ""),
        }
        for name, (compute, constant, flags) in amounts.items():
            builder = _create_function(op, element, name)
            x, n = builder.add_argument("x", type), builder.add_argument("n", type)
            yield builder.set_results(
                _emit_shift(
                    builder, op, x, builder.emit_op(f"arith.{compute}", constant, n, flags=flags)
                )
            )
        for constant in (0, type.width - 1, type.width, 2**32 + 1):
            builder = _create_function(op, element, "by", constant)
            yield builder.set_results(
                _emit_shift(
                    builder,
                    op,
                    builder.add_argument("x", type),
                    builder.get_value(constant, Type("i64")),
                )
            )
        for constant in (1, -1):
            builder = _create_function(op, element, "of", constant)
            yield builder.set_results(
                _emit_shift(
                    builder, op, builder.get_value(constant, type), builder.add_argument("n", type)
                )
            )
        for extend in ("extui", "extsi"):
            builder = _create_function(op, element, "by", extend)
            x, n = builder.add_argument("x", type), builder.add_argument("n", Type("i32"))
            yield builder.set_results(
                _emit_shift(builder, op, x, builder.cast(f"arith.{extend}", n, Type("i64")))
            )


def _generate_product(
    op: str,
    type: Type,
    flags: str = "",
    mode: str = "",
    factor: float | str = "",
    addend: float | str = "",
) -> Function:
    """`factor` and `addend` are constants, or empty for arguments. `factor` may be `square`."""
    attributes = f'denormal_fp_math = "{mode}"' if mode else ""
    plus = "" if addend == "" else f"plus_{addend}"
    builder = _create_function(op, type, flags, mode, factor, plus, attributes=attributes)
    a = builder.add_argument("a", type)
    b = factor if isinstance(factor, float) else a if factor else builder.add_argument("b", type)
    operands: list[Operand] = [a, b]
    if op == "fma":
        operands.append(addend if isinstance(addend, float) else builder.add_argument("c", type))
    fast_math = f"fastmath<{flags}>" if flags else ""
    return builder.set_results(builder.emit_op(f"gpusafe.{op}_legacy", *operands, flags=fast_math))


def products() -> Iterator[Function]:
    vectors = [Type("f32", (2,)), Type("f16", (2,)), Type("f32", (1,)), Type("f32", (2, 1))]
    for op in ("mul", "fma"):
        for type in [*map(Type, _FLOATS), *vectors]:
            yield _generate_product(op, type)
            yield _generate_product(op, type, factor="square")
        for element, flags in itertools.product(_FLOATS, _FLAGS):
            if element == "f32" or flags in ("nsz", "contract"):
                yield _generate_product(op, Type(element), flags)
        for mode in _MODES:
            yield _generate_product(op, Type("f16"), mode=mode)
            yield _generate_product(op, _F32, "contract", mode)
            for factor in ("", "square", -2.0, 1e-40):
                yield _generate_product(op, _F32, mode=mode, factor=factor)
        for constant, flags in itertools.product((*_FACTORS, 1e-40, 1e39), ("", "nsz")):
            yield _generate_product(op, _F32, flags, factor=constant)
    for addend in (0.0, -0.0, 1.0):
        yield _generate_product("fma", _F32, addend=addend)


def products_in_sums() -> Iterator[Function]:
    """A target may fuse these only where both ops say `contract`."""
    flag_sets = ("", "fastmath<contract>")
    for name, inner, outer in itertools.product(("addf", "subf"), flag_sets, flag_sets):
        builder = _create_function(name, outer, "of_product", inner)
        a, b, c = (builder.add_argument(name, _F32) for name in "abc")
        product = builder.emit_op("gpusafe.mul_legacy", a, b, flags=inner)
        yield builder.set_results(builder.emit_op(f"arith.{name}", c, product, flags=outer))


FAMILIES: dict[str, Callable[[], Iterator[Function]]] = {
    family.__name__.replace("_", "-"): family
    for family in (plain_shifts, mask_shifts, computed_shifts, products, products_in_sums)
}
