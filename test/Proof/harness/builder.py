"""Writes small MLIR functions."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias


@dataclass(frozen=True)
class Type:
    element: str
    shape: tuple[int, ...] = ()

    def __str__(self) -> str:
        dimensions = "".join(f"{size}x" for size in self.shape)
        return f"vector<{dimensions}{self.element}>" if self.shape else self.element

    @property
    def width(self) -> int:
        return 64 if self.element == "index" else int(self.element.lstrip("bfi"))

    def with_element(self, element: str) -> "Type":
        return replace(self, element=element)


@dataclass(frozen=True)
class Value:
    name: str
    type: Type

    def __str__(self) -> str:
        return self.name


# A number stands for a constant of the type of the value beside it.
Operand: TypeAlias = Value | int | float
Arm: TypeAlias = Callable[[], Value]


class Function:
    def __init__(self, name: str, attributes: str = "") -> None:
        self.name = name
        self.arguments: list[Value] = []
        self.results: tuple[Value, ...] = ()
        self._attributes = f" attributes {{{attributes}}}" if attributes else ""
        self._constants: dict[str, Value] = {}
        self._lines: list[str] = []
        self._numbers = itertools.count()

    def _create_value(self, type: Type) -> Value:
        return Value(f"%{next(self._numbers)}", type)

    def add_argument(self, name: str, type: Type) -> Value:
        self.arguments.append(Value(f"%{name}", type))
        return self.arguments[-1]

    def get_value(self, operand: Operand, type: Type) -> Value:
        if isinstance(operand, Value):
            return operand
        literal = f"{operand:.6e}" if isinstance(operand, float) else str(operand)
        text = f"dense<{literal}> : {type}" if type.shape else f"{literal} : {type}"
        if text not in self._constants:
            self._constants[text] = self._create_value(type)
        return self._constants[text]

    def _get_values(self, *operands: Operand) -> list[Value]:
        type = next(operand.type for operand in operands if isinstance(operand, Value))
        return [self.get_value(operand, type) for operand in operands]

    def emit(self, text: str, type: Type) -> Value:
        result = self._create_value(type)
        self._lines.append(f"{result} = {text}")
        return result

    def emit_op(self, name: str, *operands: Operand, flags: str = "") -> Value:
        """An op whose operands and result have one type."""
        values = self._get_values(*operands)
        text = " ".join(filter(None, [name, ", ".join(map(str, values)), flags]))
        return self.emit(f"{text} : {values[0].type}", values[0].type)

    def compare(self, predicate: str, left: Operand, right: Operand, flags: str = "") -> Value:
        a, b = self._get_values(left, right)
        name = "arith.cmpi" if a.type.element.startswith("i") else "arith.cmpf"
        return self.emit(
            f"{name} {predicate}, {a}, {b} {flags} : {a.type}", a.type.with_element("i1")
        )

    def invert(self, condition: Value) -> Value:
        return self.emit_op("arith.xori", condition, 1)

    def cast(self, name: str, x: Value, type: Type) -> Value:
        return self.emit(f"{name} {x} : {x.type} to {type}", type)

    def resize(self, x: Value, type: Type) -> Value:
        """Zero-extends or truncates."""
        if x.type == type:
            return x
        if "index" in (x.type.element, type.element):
            return self.cast("arith.index_castui", x, type)
        return self.cast("arith.extui" if x.type.width < type.width else "arith.trunci", x, type)

    def select(self, condition: Value, then: Operand, otherwise: Operand) -> Value:
        a, b = self._get_values(then, otherwise)
        types = f"{condition.type}, {a.type}" if condition.type.shape else a.type
        return self.emit(f"arith.select {condition}, {a}, {b} : {types}", a.type)

    def emit_structured_if(self, condition: Value, then: Arm, otherwise: Arm) -> Value:
        head = len(self._lines)
        for arm, closing in ((then, "} else {"), (otherwise, "}")):
            value = arm()
            self._lines += [f"scf.yield {value} : {value.type}", closing]
        result = self._create_value(value.type)
        self._lines.insert(head, f"{result} = scf.if {condition} -> ({result.type}) {{")
        return result

    def emit_diamond(self, condition: Value, then: Arm, otherwise: Arm) -> Value:
        left, right, join = (f"^bb{next(self._numbers)}" for _ in range(3))
        self._lines.append(f"cf.cond_br {condition}, {left}, {right}")
        for arm, label in ((then, left), (otherwise, right)):
            self._lines.append(f"{label}:")
            value = arm()
            self._lines.append(f"cf.br {join}({value} : {value.type})")
        return self._emit_join(join, value.type)

    def emit_triangle(self, condition: Value, then: Arm, otherwise: Arm) -> Value:
        side, join = (f"^bb{next(self._numbers)}" for _ in range(2))
        early = otherwise()
        self._lines += [
            f"cf.cond_br {condition}, {side}, {join}({early} : {early.type})",
            f"{side}:",
        ]
        value = then()
        self._lines.append(f"cf.br {join}({value} : {value.type})")
        return self._emit_join(join, value.type)

    def _emit_join(self, label: str, type: Type) -> Value:
        result = self._create_value(type)
        self._lines.append(f"{label}({result}: {type}):")
        return result

    def set_results(self, *results: Value) -> "Function":
        self.results = results
        return self

    def __str__(self) -> str:
        parameters = ", ".join(f"{argument}: {argument.type}" for argument in self.arguments)
        types = ", ".join(str(result.type) for result in self.results)
        body = [f"{value} = arith.constant {text}" for text, value in self._constants.items()]
        body += [*self._lines, f"return {', '.join(map(str, self.results))} : {types}"]
        header = f"func.func @{self.name}({parameters}) -> ({types}){self._attributes} {{"
        return "\n  ".join([header, *body]) + "\n}\n"
