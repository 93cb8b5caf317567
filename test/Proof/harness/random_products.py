"""Random spellings of zero-guarded products, and near misses."""

import random

from .builder import Function, Value
from .random_guard import RandomGuard, Test

_FAULTS = ("one-sided", "both", "unordered", "negative zero", "other value", "scaled", "at most")
_FLAGS = ("",) * 6 + ("nsz", "nsz", "nnan", "ninf", "contract", "contract", "nnan,ninf,nsz")


class RandomProduct(RandomGuard):
    def __init__(self, name: str, rng: random.Random) -> None:
        super().__init__(name, rng, _FAULTS)
        self.type = self.sample_type("f16", "f32", "f32", "f32", "f64")
        self.a, self.b, self.c = (self.builder.add_argument(name, self.type) for name in "abc")
        flags = rng.choice(_FLAGS)
        self._flags = f"fastmath<{flags}>" if flags else ""

    def _emit_zero(self) -> Value:
        return self.builder.get_value(
            -0.0 if self.injected_fault == "negative zero" else 0.0, self.type
        )

    def _change_sign(self, x: Value) -> Value:
        builder = self.builder
        while self.sample_bool(0.25):
            name = self.rng.choice(["arith.negf", "math.absf", "math.copysign"])
            operands = (x, self.c) if name == "math.copysign" else (x,)
            x = builder.emit_op(
                name, *operands, flags="fastmath<nnan>" if self.sample_bool(0.1) else ""
            )
        return x

    def _emit_zero_test(self, x: Value, is_zero: bool) -> Value:
        """Spells `x == 0`, or its opposite. Faults are injected into the test of `b`."""
        builder, injected_fault = self.builder, self.injected_fault if x == self.b else None
        if injected_fault in ("one-sided", "other value"):
            x = self.a if injected_fault == "one-sided" else self.c
        predicates = {None: ("une", "oeq"), "unordered": ("one", "ueq"), "at most": ("ugt", "ole")}
        predicate = predicates.get(injected_fault, predicates[None])[is_zero]
        if injected_fault is None and self.sample_bool(0.1):
            bits = builder.cast("arith.bitcast", x, self.type.with_element(f"i{self.type.width}"))
            magnitude = builder.emit_op("arith.andi", bits, (1 << self.type.width - 1) - 1)
            return builder.compare("eq" if is_zero else "ne", magnitude, 0)
        x, zero = self._change_sign(x), self.rng.choice([0.0, 0.0, -0.0])
        return builder.compare(predicate, *((zero, x) if self.sample_bool(0.2) else (x, zero)))

    def _emit_any_zero_test(self) -> Test:
        is_zero = self.sample_bool(0.6)
        tests = [self._emit_zero_test(x, is_zero) for x in self.rng.sample([self.a, self.b], 2)]
        combine = self.emit_or if is_zero != (self.injected_fault == "both") else self.emit_and
        return combine(*tests), is_zero

    def _emit_factors(self) -> tuple[Value, Value]:
        # Halving is not a sign change: it can turn the smallest denormal into a zero.
        b = (
            self.builder.emit_op("arith.mulf", self.b, 0.5)
            if self.injected_fault == "scaled"
            else self.b
        )
        return self._change_sign(self.a), self._change_sign(b)

    def _multiply(self, a: Value, b: Value) -> Value:
        return self.builder.emit_op("arith.mulf", *self.rng.sample([a, b], 2), flags=self._flags)

    def _emit_product(self) -> Value:
        return self._multiply(*self._emit_factors())

    def _emit_product_or_fma(self, a: Value, b: Value) -> Value:
        addend = self.rng.choice([None, None, self.c, self.builder.get_value(0.0, self.type)])
        if addend is None:
            return self._multiply(a, b)
        return self.builder.emit_op("math.fma", a, b, addend, flags=self._flags)

    def _emit_guarded(self) -> Value:
        return self.choose(self._emit_any_zero_test(), self._emit_zero, self._emit_product)

    def _emit_nested(self) -> Value:
        outer, inner = self.rng.sample([self.a, self.b], 2)
        is_zero = self.sample_bool(0.5)
        return self.choose(
            (self._emit_zero_test(outer, is_zero), is_zero),
            self._emit_zero,
            lambda: self.choose(
                (self._emit_zero_test(inner, True), True), self._emit_zero, self._emit_product
            ),
        )

    def _emit_both_cleared(self) -> Value:
        test, (a, b) = self._emit_any_zero_test(), self._emit_factors()
        left = self.choose(test, lambda: self.builder.get_value(0.0, self.type), lambda: a)
        return self._emit_product_or_fma(left, self.choose(test, self._emit_zero, lambda: b))

    def _emit_cross_selected(self) -> Value:
        a, b = self._emit_factors()
        left = self.choose((self._emit_zero_test(self.b, True), True), self._emit_zero, lambda: a)
        return self._emit_product_or_fma(
            left,
            self.choose((self._emit_zero_test(self.a, True), True), self._emit_zero, lambda: b),
        )

    def _emit_one_test(self) -> Value:
        builder, constant = self.builder, self.rng.choice([None, 2.0, -2.0, 0.5, -0.5, -0.0])
        other = (
            self._change_sign(self.b)
            if constant is None
            else builder.get_value(constant, self.type)
        )
        test = self._emit_zero_test(self.b, True), True
        return self.choose(test, self._emit_zero, lambda: self._multiply(self.b, other))

    def _emit_addend_selected(self) -> Value:
        builder = self.builder
        return self.choose(
            self._emit_any_zero_test(),
            lambda: (
                self.c
                if self.sample_bool(0.5)
                else builder.emit_op("arith.addf", self.c, self._emit_zero())
            ),
            lambda: builder.emit_op("math.fma", *self._emit_factors(), self.c, flags=self._flags),
        )

    def generate(self) -> Function:
        builder = self.builder
        rare_forms = (
            self._emit_both_cleared,
            self._emit_cross_selected,
            self._emit_one_test,
            self._emit_addend_selected,
        )
        product = self.emit_one_of(*[self._emit_guarded] * 5, *[self._emit_nested] * 2, *rare_forms)
        return builder.set_results(
            self.emit_one_of(
                *[lambda: product] * 6,
                lambda: builder.emit_op("arith.negf", product),
                lambda: builder.emit_op("arith.addf", product, 0.0),
                lambda: builder.emit_op("arith.addf", product, self.c, flags=self._flags),
                lambda: builder.emit_op("arith.subf", self.c, product, flags=self._flags),
            )
        )
