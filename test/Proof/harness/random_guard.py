"""The base class of the generators of random guarded shifts and products."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable

from .builder import Arm, Function, Type, Value

# A condition, and whether it has the requested polarity.
Test = tuple[Value, bool]


class RandomGuard(ABC):
    """Generates one function. A near miss has exactly one fault from the list `faults`."""

    def __init__(self, name: str, rng: random.Random, faults: tuple[str, ...]) -> None:
        self.builder = Function(name)
        self.rng = rng
        self.injected_fault = rng.choice(faults) if self.sample_bool(0.4) else None
        self._form = rng.choice(["select", "select", "scf.if", "diamond", "triangle"])

    @abstractmethod
    def generate(self) -> Function: ...

    def sample_bool(self, probability: float) -> bool:
        return self.rng.random() < probability

    def emit_one_of(self, *spellings: Arm) -> Value:
        return self.rng.choice(spellings)()

    def sample_type(self, *elements: str) -> Type:
        element = self.rng.choice(elements)
        return Type(element, self.rng.choice([(), (), (), (), (), (), (2,), (3,), (4,)]))

    def emit_or(self, a: Value, b: Value) -> Value:
        builder = self.builder
        return self.emit_one_of(
            lambda: builder.emit_op("arith.ori", a, b), lambda: builder.select(a, 1, b)
        )

    def emit_and(self, a: Value, b: Value) -> Value:
        builder = self.builder
        return self.emit_one_of(
            lambda: builder.emit_op("arith.andi", a, b), lambda: builder.select(a, b, 0)
        )

    def choose(self, test: Test, then: Arm, otherwise: Arm) -> Value:
        condition, is_positive = test
        if self.sample_bool(0.15):
            condition, is_positive = self.builder.invert(condition), not is_positive
        if not is_positive:
            then, otherwise = otherwise, then
        if self._form == "select" or condition.type.shape:
            return self.builder.select(condition, then(), otherwise())
        forms: dict[str, Callable[[Value, Arm, Arm], Value]] = {
            "scf.if": self.builder.emit_structured_if,
            "diamond": self.builder.emit_diamond,
            "triangle": self.builder.emit_triangle,
        }
        return forms[self._form](condition, then, otherwise)
