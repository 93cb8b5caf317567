"""Parses the attributes that affect the semantics of an op."""

import re

from .errors import UnsupportedError
from .ir import Op
from .types import Scalar

_FAST = frozenset({"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})

# Any other attribute might change the meaning in a way that is not modelled.
_KNOWN = frozenset(
    [
        "asm_dialect",
        "asm_string",
        "bit",
        "constraints",
        "fastmath",
        "fastmathFlags",
        "intrin",
        "isDisjoint",
        "isExact",
        "mask",
        "nonNeg",
        "op_bundle_sizes",
        "operandSegmentSizes",
        "overflowFlags",
        "position",
        "predicate",
        "static_position",
        "tail_call_kind",
        "value",
    ]
)


def reject_unknown(op: Op) -> None:
    if unknown := op.attributes.keys() - _KNOWN:
        raise UnsupportedError(f"unknown attribute {min(unknown)} on {op.name}")


def _parse_flag_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.partition("<")[2])) - {"none"}


def get_fast_math_flags(op: Op) -> frozenset[str]:
    flags = _parse_flag_names(
        op.attributes.get("fastmath") or op.attributes.get("fastmathFlags", "")
    )
    return _FAST if "fast" in flags else flags


def get_overflow_flags(op: Op) -> frozenset[str]:
    text = op.attributes.get("overflowFlags", "")
    if not text[:1].isdigit():
        return _parse_flag_names(text)
    mask = get_integer(op, "overflowFlags")
    return frozenset(flag for bit, flag in ((1, "nsw"), (2, "nuw")) if mask & bit)


def get_integer(op: Op, name: str) -> int:
    return int(op.attributes[name].split()[0])


def get_integers(op: Op, name: str) -> list[int]:
    """The elements of an `array<i32: ...>`."""
    return [int(n) for n in re.findall(r"-?\d+", op.attributes[name].partition(":")[2])]


def encode_literal(literal: str, type: Scalar) -> int:
    if literal in ("true", "false"):
        return int(literal == "true")
    if type.is_float and not literal.startswith("0x"):
        return type.format.encode(literal)
    return int(literal, 0) % (1 << type.width)


def get_constant_bits(op: Op, types: tuple[Scalar, ...]) -> list[int]:
    text = op.attributes["value"].partition(" : ")[0].removeprefix("dense")
    literals = re.findall(r"[^][<>, ]+", text)
    if len(literals) == 1:
        literals *= len(types)
    if '"' in text or len(literals) != len(types):
        raise UnsupportedError(f"unknown constant {text}")
    return [encode_literal(literal, type) for literal, type in zip(literals, types, strict=True)]
