"""Random spellings of guarded shifts, and near misses."""

import random

from .builder import Function, Value
from .random_guard import RandomGuard, Test

_FAULTS = ("tight", "loose", "half", "fallback", "other amount", "signed", "truncated")
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


class RandomShift(RandomGuard):
    def __init__(self, name: str, rng: random.Random) -> None:
        super().__init__(name, rng, _FAULTS)
        self.type = self.sample_type("i8", "i16", "i24", "i32", "i32", "i32", "i64", "i64", "i128")
        self.width = self.type.width
        amounts = [self.type.element] * 6 + ["i16", "i32", "i64", "index"]
        self.x = self.builder.add_argument("x", self.type)
        self.n = self.builder.add_argument("n", self.type.with_element(rng.choice(amounts)))
        self._other = self.builder.add_argument("m", self.n.type)
        self._is_power_of_two = self.width.bit_count() == 1

    def _compare(self, predicate: str, n: Value, bound: int) -> Value:
        if self.sample_bool(0.25):
            return self.builder.compare(predicate[0] + _SWAPPED[predicate[1:]], bound, n)
        return self.builder.compare(predicate, n, bound)

    def _emit_bound_test(self, n: Value, bound: int, sign: str) -> Test:
        spellings = [("lt", 0, True), ("le", -1, True), ("ge", 0, False), ("gt", -1, False)]
        predicate, offset, is_positive = self.rng.choice(spellings)
        return self._compare(sign + predicate, n, bound + offset), is_positive

    def _emit_range_test(self) -> Test:
        builder, n = self.builder, self._other if self.injected_fault == "other amount" else self.n
        offsets: dict[str | None, int] = {"tight": -1, "loose": 1, "half": -self.width // 2}
        bound = self.width + offsets.get(self.injected_fault, 0)
        if self.injected_fault == "truncated":
            return self._emit_bound_test(builder.resize(n, n.type.with_element("i8")), bound, "u")
        if self.injected_fault == "signed":
            return self._emit_bound_test(n, bound, "s")
        spelling = self.rng.choice(["unsigned"] * 4 + ["signed pair", "high bits", "shifted out"])
        if spelling == "signed pair":
            test, is_positive = self._emit_bound_test(n, bound, "s")
            if is_positive:
                return self.emit_and(self._compare("sge", n, 0), test), True
            return self.emit_or(self._compare("slt", n, 0), test), False
        if spelling == "unsigned" or bound.bit_count() != 1:
            return self._emit_bound_test(n, bound, "u")
        if spelling == "high bits":
            return builder.compare("eq", builder.emit_op("arith.andi", n, -bound), 0), True
        return builder.compare(
            "ne", builder.emit_op("arith.shrui", n, bound.bit_length() - 1), 0
        ), False

    def _emit_shift(self, op: str, x: Value, test: Test) -> Value:
        builder, n = self.builder, self.builder.resize(self.n, self.type)
        spelling = self.rng.choice(["plain", "plain", "plain", "masked", "limited", "selected"])
        if self._is_power_of_two and (spelling == "masked" or self.injected_fault == "signed"):
            n = builder.emit_op("arith.andi", n, self.width - 1)
        elif spelling == "limited":
            n = builder.emit_op("arith.minui", n, self.width - 1)
        elif spelling == "selected":
            n = builder.select(test[0], n, 0) if test[1] else builder.select(test[0], 0, n)
        flags = self.rng.choice(["overflow<nuw>", "overflow<nsw>"]) if op == "shli" else "exact"
        return builder.emit_op(f"arith.{op}", x, n, flags=flags if self.sample_bool(0.1) else "")

    def _emit_fill(self, op: str, x: Value) -> Value:
        builder = self.builder
        if self.injected_fault == "fallback":
            return self.emit_one_of(
                lambda: x, lambda: builder.get_value(-1 if op != "shrsi" else 0, self.type)
            )
        if op != "shrsi":
            return builder.get_value(0, self.type)
        return self.emit_one_of(
            lambda: builder.emit_op("arith.shrsi", x, self.width - 1),
            lambda: builder.select(
                builder.compare("slt", x, 0), builder.get_value(-1, self.type), 0
            ),
            lambda: builder.cast("arith.extsi", builder.compare("slt", x, 0), self.type),
        )

    def _emit_guarded_shift(self) -> Value:
        op, test = self.rng.choice(["shli", "shrui", "shrsi"]), self._emit_range_test()
        x = self.x
        if self.sample_bool(0.15):
            x = self.builder.emit_op("arith.addi", x, 1, flags="overflow<nsw>")
        return self.choose(
            test, lambda: self._emit_shift(op, x, test), lambda: self._emit_fill(op, x)
        )

    def _emit_masked_shift(self) -> Value:
        builder, test = self.builder, self._emit_range_test()
        keep = builder.cast(
            "arith.extsi", test[0] if test[1] else builder.invert(test[0]), self.type
        )
        return builder.emit_op(
            "arith.andi", self._emit_shift(self.rng.choice(["shli", "shrui"]), self.x, test), keep
        )

    def _emit_low_bits(self) -> Value:
        builder, test, applied = self.builder, self._emit_range_test(), self.sample_bool(0.5)

        def in_range() -> Value:
            shifted, finish, operand = self.rng.choice(
                [(1, "subi", 1), (1, "addi", -1), (-1, "xori", -1)]
            )
            bit = self._emit_shift("shli", builder.get_value(shifted, self.type), test)
            mask = builder.emit_op(f"arith.{finish}", bit, operand)
            return builder.emit_op("arith.andi", self.x, mask) if applied else mask

        all_bits = self.x if applied else builder.get_value(-1, self.type)
        fallback = (
            builder.get_value(0, self.type) if self.injected_fault == "fallback" else all_bits
        )
        return self.choose(test, in_range, lambda: fallback)

    def _emit_complement_shift(self) -> Value:
        builder, n = self.builder, self.builder.resize(self.n, self.type)
        op = self.rng.choice(["shli", "shrui", "shrsi"])
        total = self.width - (self.injected_fault not in (None, "fallback"))
        test = (
            (builder.compare("ne", n, 0), True)
            if self.sample_bool(0.5)
            else (builder.compare("eq", n, 0), False)
        )
        return self.choose(
            test,
            lambda: builder.emit_op(f"arith.{op}", self.x, builder.emit_op("arith.subi", total, n)),
            lambda: self._emit_fill(op, self.x),
        )

    def generate(self) -> Function:
        rare_forms = (
            self._emit_masked_shift,
            self._emit_low_bits,
            self._emit_low_bits,
            self._emit_complement_shift,
        )
        return self.builder.set_results(
            self.emit_one_of(*[self._emit_guarded_shift] * 7, *rare_forms)
        )
