"""Reads the values that a case states in its comment: "x=1, n=4294967296 gives 0"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.ptx_runner import Call, Module

_VALUE = r"(?:-?\d+|\[[-\d, ]+\])"
_INTEGER_TYPE = r"(?:i\d+|index|vector<\d+xi\d+>)"
_CASE = re.compile(
    rf"^//.*?(?P<arguments>(?:\w+={_VALUE},? )+)gives (?P<result>{_VALUE}).*\n"
    rf"func\.func @(?P<name>\w+)\((?P<signature>.*)\) -> (?P<type>{_INTEGER_TYPE}) ",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Integers:
    """A scalar or a vector."""

    lanes: tuple[int, ...]
    width: int

    @staticmethod
    def parse(value: str, mlir_type: str) -> "Integers":
        width = 64 if mlir_type == "index" else int(re.findall(r"i(\d+)", mlir_type)[0])
        return Integers(tuple(int(n) % 2**width for n in re.findall(r"-?\d+", value)), width)

    @property
    def lane_stride(self) -> int:
        """The bits from one lane to the next, in memory."""
        return (self.width + 7) // 8 * 8

    def to_bits(self) -> int:
        return sum(lane << index * self.lane_stride for index, lane in enumerate(self.lanes))


@dataclass(frozen=True)
class Witness:
    function: str
    arguments: tuple[Integers, ...]
    result: Integers

    @property
    def has_wide_argument(self) -> bool:
        return any(argument.width > 32 for argument in self.arguments)


def find_violated_witnesses(witnesses: Sequence[Witness], ptx: str) -> list[Witness]:
    """Runs `ptx`, so that "stock is wrong" is a result and not an assumption."""
    calls = [
        Call(witness.function, tuple(argument.to_bits() for argument in witness.arguments))
        for witness in witnesses
    ]
    return [
        witness
        for witness, result in zip(witnesses, Module(ptx).run_calls(calls), strict=True)
        if result.value % 2 ** (len(witness.result.lanes) * witness.result.lane_stride)
        != witness.result.to_bits()
    ]


def parse_witnesses(mlir: str) -> Iterator[Witness]:
    """One for each integer function whose comment gives a value to every argument."""
    for case in _CASE.finditer(mlir):
        values = dict(re.findall(rf"(\w+)=({_VALUE})", case["arguments"]))
        types = dict(re.findall(rf"%(\w+): ({_INTEGER_TYPE})", case["signature"]))
        if values.keys() == types.keys() and len(types) == case["signature"].count("%"):
            arguments = tuple(Integers.parse(values[name], types[name]) for name in types)
            yield Witness(case["name"], arguments, Integers.parse(case["result"], case["type"]))
