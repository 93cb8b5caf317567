"""Translates launch expressions to Python statements.

    ["div", ["add", ["size", 0, 0], 3], 4]   ->   t0 = size0_0 + 3
                                                  t1 = t0 // 4

Values are unsigned 64-bit integers. Each operand has an upper bound, so a result is masked only
where it may wrap. Equal subexpressions are computed once, and constant ones at translation.
"""

from collections.abc import Callable
from typing import NamedTuple

from ._manifest import Expression

MAX_VALUE = 2**64 - 1


class Operand(NamedTuple):
    """A variable or a decimal constant, whose value is from 0 to `maximum`."""

    code: str
    maximum: int

    @staticmethod
    def from_constant(value: int) -> "Operand":
        return Operand(str(value), value)

    @property
    def is_constant(self) -> bool:
        return self.code.isdigit()


def _translate_operator(operator: str, left: Operand, right: Operand) -> tuple[str, int]:
    """Returns the code of a binary operator before it wraps, and an upper bound of its value."""
    x, y = left.code, right.code
    divisor = str(right.maximum or 1) if right.is_constant else f"({y} or 1)"
    amount = str(right.maximum % 64) if right.is_constant else f"({y} & 63)"
    larger = max(left.maximum, right.maximum)
    smaller = min(left.maximum, right.maximum)
    all_ones = (1 << larger.bit_length()) - 1
    return {
        "add": (f"{x} + {y}", left.maximum + right.maximum),
        # A negative difference must wrap too, so its bound is out of range.
        "sub": (f"{x} - {y}", MAX_VALUE + 1),
        "mul": (f"{x} * {y}", left.maximum * right.maximum),
        "div": (f"{x} // {divisor}", left.maximum // (int(divisor) if right.is_constant else 1)),
        "rem": (f"{x} % {divisor}", smaller),
        "shl": (f"{x} << {amount}", left.maximum << min(right.maximum, 63)),
        "shr": (f"{x} >> {amount}", left.maximum),
        "and": (f"{x} & {y}", smaller),
        "or": (f"{x} | {y}", all_ones),
        "xor": (f"{x} ^ {y}", all_ones),
        "min": (f"{x} if {x} < {y} else {y}", smaller),
        "max": (f"{x} if {x} > {y} else {y}", larger),
        "eq": (f"{x} == {y}", 1),
        "le": (f"{x} <= {y}", 1),
    }[operator]


class ExpressionWriter:
    """Passes each statement to `write_line`. `operands` has the value of every input."""

    def __init__(
        self, operands: dict[Expression, Operand], write_line: Callable[[str], None]
    ) -> None:
        self._operands = dict(operands)
        self._write_line = write_line

    def create_nested_writer(self, write_line: Callable[[str], None]) -> "ExpressionWriter":
        """Returns a writer for a conditional block, whose variables this writer does not use."""
        return ExpressionWriter(self._operands, write_line)

    def translate(self, expression: Expression) -> Operand:
        if isinstance(expression, int):
            return Operand.from_constant(expression)
        if expression not in self._operands:
            self._operands[expression] = self._translate_node(*expression)
        return self._operands[expression]

    def _translate_node(self, operator: str, *expressions: Expression) -> Operand:
        operands = [self.translate(expression) for expression in expressions]
        if operator == "bit_width":
            code, maximum = f"({operands[0].code}).bit_length()", operands[0].maximum.bit_length()
        else:
            code, maximum = _translate_operator(operator, *operands)
        if maximum > MAX_VALUE:
            code, maximum = f"({code}) & {MAX_VALUE}", MAX_VALUE
        if all(operand.is_constant for operand in operands):
            return Operand.from_constant(int(eval(code, {})))
        variable = f"t{len(self._operands)}"
        self._write_line(f"{variable} = {code}")
        return Operand(variable, maximum)
