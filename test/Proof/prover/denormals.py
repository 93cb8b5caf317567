"""A function's denormal modes, as LLVM's LangRef defines `denormal-fp-math`."""

from dataclasses import dataclass

import z3

from .errors import UnsupportedError
from .ir import Op
from .terms import FALSE, TRUE, Term, all_of, ite
from .types import Scalar


@dataclass(frozen=True)
class Mode:
    flushes: Term
    keeps_sign: Term

    def flush(self, type: Scalar, bits: Term) -> Term:
        if self.flushes is FALSE:
            return bits
        f = type.format
        denormal = all_of(self.flushes, f.is_below_normal(bits), z3.Not(f.is_zero(bits)))
        return ite(denormal, ite(self.keeps_sign, f.sign(bits), f.bits(0)), bits)


_MODES = {
    "ieee": Mode(FALSE, TRUE),
    "preserve-sign": Mode(TRUE, TRUE),
    "positive-zero": Mode(TRUE, FALSE),
}


class Denormals:
    def __init__(self, function: Op) -> None:
        self._function = function

    def _get_mode(self, type: Scalar, index: int) -> Mode:
        attribute = "denormal_fp_math"
        if type.name == "f32" and "denormal_fp_math_f32" in self._function.attributes:
            attribute = "denormal_fp_math_f32"
        if attribute not in self._function.attributes:
            return _MODES["ieee"]
        name = self._function.get_string(attribute).split(",")[index]
        if name == "dynamic":
            # A dynamic mode is unknown, but equal in the source and the target.
            prefix = f"dynamic.{type.name}.{'input' if index else 'output'}"
            return Mode(z3.Bool(f"{prefix}.flushes"), z3.Bool(f"{prefix}.keeps_sign"))
        if name not in _MODES:
            raise UnsupportedError(f"unknown denormal mode {name}")
        return _MODES[name]

    def output(self, type: Scalar) -> Mode:
        return self._get_mode(type, 0)

    def input(self, type: Scalar) -> Mode:
        return self._get_mode(type, -1)
