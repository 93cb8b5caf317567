"""Reads the small functions of test/Inputs/arith, and knows the boundary values of their types."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FUNCTION = re.compile(
    r"^(?P<comment>//.*\n)?func\.func (?P<rest>@(?P<name>\w+)\((?P<parameters>.*?)\) -> "
    r"\(?(?P<results>.*?)\)? \{\n(?:.+\n)*?\})$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Type:
    name: str

    @property
    def storage_type(self) -> str:
        """The type that represents this type in memory."""
        return {"index": "i64", "i1": "i8"}.get(self.name, self.name)

    @property
    def bits(self) -> int:
        return int(re.findall(r"[if](\d+)", self.storage_type)[0])

    @property
    def lanes(self) -> int:
        return int((re.findall(r"<(\d+)x", self.name) or [1])[0])

    @property
    def is_float(self) -> bool:
        return "f" in self.name

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{'f' if self.is_float else 'u'}{min(self.bits, 64) // 8}")

    def create_array(self, patterns: Sequence[int]) -> NDArray[Any]:
        """The elements that have these bits. An i128 takes two."""
        data = b"".join(pattern.to_bytes(self.bits // 8, "little") for pattern in patterns)
        return np.frombuffer(data, self.dtype)

    def decode(self, pattern: int) -> float:
        return float(self.create_array([pattern])[0]) if self.is_float else pattern

    def get_boundary_values(self, is_amount: bool) -> list[int]:
        """The bits of the values at which a shift or a product changes its behaviour."""
        sign = 1 << self.bits - 1
        if self.is_float:
            limits = np.finfo(self.dtype)
            sizes = [0, 1, 2.5, 1 / 3, np.inf, np.nan, limits.max, limits.tiny]
            positive = np.array(sizes, self.dtype).view(f"u{self.bits // 8}").tolist()
            # The least and the greatest denormal, and a signalling NaN.
            positive += [1, positive[7] - 1, positive[4] + 1]
            return [pattern | negative for pattern in positive for negative in (0, sign)]
        if is_amount:
            powers = [2**power for power in (7, 8, 15, 16, 31, 32, 33, 63, 64, 96, 127)]
            values = [*range(67), -1, -31, -(2**32)]
            values += [power + step for power in powers for step in (-1, 0, 1, 3)]
        else:
            values = [0, 1, -1, -8, sign, sign - 1, 3**80, -(5**55)]
        return sorted({value % 2**self.bits for value in values})


@dataclass(frozen=True)
class Function:
    name: str
    parameters: dict[str, Type]
    results: list[Type]
    # A private definition, so that both compilers inline it.
    text: str
    must_fold: bool

    def format_call(self, result: str, operands: Sequence[str]) -> str:
        parameter_types = ", ".join(value_type.name for value_type in self.parameters.values())
        result_types = ", ".join(value_type.name for value_type in self.results)
        values = ", ".join(f"%{operand}" for operand in operands)
        signature = f"({parameter_types}) -> ({result_types})"
        return f"%{result} = func.call @{self.name}({values}) : {signature}"


def parse_functions(mlir: str) -> Iterator[Function]:
    for match in _FUNCTION.finditer(mlir):
        parameters = re.findall(r"%(\w+): ([^,]+)", match["parameters"])
        yield Function(
            match["name"],
            {name: Type(value_type) for name, value_type in parameters},
            [Type(value_type) for value_type in match["results"].split(", ")],
            f"func.func private {match['rest']}",
            "Must fold" in (match["comment"] or ""),
        )
