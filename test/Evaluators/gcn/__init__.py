"""Evaluates the GCN assembly of a device function, for gfx9 to gfx12.

    program = Program(Path("out.s").read_text())
    v0, v1 = program.call_function("divide", [dividends, divisors], result_count=2)

Each argument and result is one 32-bit register, as a NumPy array with one element for each input.
An instruction or an operand that is not modelled raises UnsupportedError.

Limits of the model:
- Denormals are kept, rounding is to nearest even, and a signalling NaN acts as a quiet one.
- Reciprocals, square roots, exponentials and logarithms are correctly rounded. The hardware may
  differ by 1 ulp.
- v_div_fixup gives the correctly rounded quotient, regardless of the estimate in its first operand.
- There are no hazards, calls, DPP, workgroup memory or atomics.
"""

from .assembly import UnsupportedError
from .program import Program

__all__ = ["Program", "UnsupportedError"]
