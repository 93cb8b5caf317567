"""Reads the comment above each function of a case file: its expected outcome and values."""

import re
from dataclasses import dataclass
from enum import Enum


class FoldExpectation(Enum):
    FOLDS = "folds"
    STAYS = "stays"
    EITHER = "either"


@dataclass(frozen=True)
class ExpectedValue:
    """`x=1, n=32 gives 0`. Each argument and the results are rows of literals, one a lane."""

    text: str
    arguments: list[list[str]]
    results: list[str]
    denormal_mode: str | None


@dataclass(frozen=True)
class Case:
    expectation: FoldExpectation
    expected_values: list[ExpectedValue]


_CASE = re.compile(r"((?:^//.*\n)+)\w+\.func @(\w+)\(([^)]*)\)", re.MULTILINE)
_LITERAL = r"\[[^]]*\]|\([^)]*\)|a zero|(?:quiet )?NaN|[-+]?(?:inf|\d+(?:\.\d+)?(?:e-?\d+)?)"
_CLAIM = re.compile(rf"((?:\w+=(?:{_LITERAL}),? )+)(?:the rest ({_LITERAL}) )?gives ({_LITERAL})")
_MODES = {
    "with only outputs flushed": "preserve-sign,ieee",
    "with flushed inputs": "ieee,preserve-sign",
}

# Expectations with a condition leave the choice to the pass. The proof then checks the condition.
_EXPECTATIONS = {
    r"Must fold": FoldExpectation.FOLDS,
    r"Must not fold:|Folds only .*, so not here": FoldExpectation.STAYS,
    r"Must not (fold|merge) |Folds only if|May fold": FoldExpectation.EITHER,
}


def _parse_row(literal: str) -> list[str]:
    return [
        item.strip().removeprefix("quiet ").lstrip("+") for item in literal.strip("[]()").split(",")
    ]


def _parse_expected_values(comment: str, parameters: list[str]) -> list[ExpectedValue]:
    mode = next((mode for phrase, mode in _MODES.items() if phrase in comment), None)
    expected_values = []
    argument_literals: dict[str, str] = {}
    for match in _CLAIM.finditer(comment):
        # A later expected value in a comment names only the arguments that change.
        argument_literals |= dict(re.findall(rf"(\w+)=({_LITERAL})", match[1]))
        arguments = [_parse_row(argument_literals.get(name, match[2])) for name in parameters]
        expected_values.append(ExpectedValue(match[0], arguments, _parse_row(match[3]), mode))
    if len(expected_values) != len(re.findall(r"(?<!a clamped shift) gives ", comment)):
        raise ValueError(f"cannot read the values in: {comment}")
    return expected_values


def _parse_expectation(comment: str) -> FoldExpectation:
    for pattern, expectation in _EXPECTATIONS.items():
        if re.match(pattern, comment):
            return expectation
    raise ValueError(f"expected `Must fold`, `Must not fold` or `May fold` in: {comment}")


def read_cases(text: str) -> dict[str, Case]:
    cases = {}
    for lines, name, signature in _CASE.findall(text):
        comment = " ".join(line.removeprefix("//").strip() for line in lines.splitlines())
        cases[name] = Case(
            _parse_expectation(comment),
            _parse_expected_values(comment, re.findall(r"%(\w+)", signature)),
        )
    return cases
