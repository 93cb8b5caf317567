"""The fields of a row of the conformance table.

    Row("arith.divui", ["i32", "i32"], ["i32"], "%r = arith.divui %a, %b : i32",
        lambda a, b: a // b if b else UNDEFINED)

Values, as an oracle takes and returns them:

- An integer or an index is an unsigned Python int; see `to_signed`. A result wraps to its type.
- A float of a format in `FORMATS` is a Python float. A result may also be an int or a Fraction,
  and is rounded once, to nearest even. Any two NaNs are equal, and the two zeros are not. A float
  of another format is its bit pattern.
- A complex number is a Python complex. A result may also be a pair of such results.
- A vector or a memref is a NumPy array of dtype object. A result may be any array of its shape.
  A memref operand has a static shape and the identity layout. The oracle updates it in place, and
  its final contents are compared too.
- Several results are a tuple. `ANY` and `OneOf` stand for a result or for one of its elements.

`python -m conformance --help` shows how to run some rows; see docs/conformance.md.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

NVIDIA = ("sm_80", "sm_90")
AMD = ("gfx942", "gfx1100")
GPUS = NVIDIA + AMD
CPUS = ("x86-64",)
TARGETS = GPUS + CPUS

# Returned by an oracle for a case with undefined behaviour or a poison result, which is not run.
UNDEFINED = object()
# An element that is poison or unspecified.
ANY = object()


class OneOf:
    """An element that may have any of several values."""

    def __init__(self, *values):
        self.values = values

    def __repr__(self):
        return f"OneOf{self.values}"


def refuse(pattern, targets=TARGETS):
    """Returns `refusals` for `targets`, whose error message must match the regex `pattern`."""
    return dict.fromkeys(targets, pattern)


@dataclass(frozen=True)
class Launch:
    """The first argument of the oracle of a row that has a `block`."""

    block: tuple[int, int, int]
    # Each case is one block of a one-dimensional grid.
    block_index: int
    subgroup_size: int


@dataclass(eq=False)
class Row:
    op: str
    operands: Sequence[str]
    results: Sequence[str]
    # MLIR that uses the operands %a, %b, %c and so on, and defines %r, or %r0, %r1 and so on. The
    # harness's own values start with an underscore.
    body: str
    oracle: Callable | None = None
    # The attributes or the form, which the row's name shows after its types.
    variant: str = ""
    # For each operand its values, or None for the default; the cases are their product, or a seeded
    # sample of it. The default is the type's boundary values, and distinct numbers in a memref.
    domains: Sequence[Sequence | None] = ()
    # Tuples of operands, in place of `domains`.
    cases: Sequence[Sequence] | None = None
    # 500 by default, or 24 with a vector or memref operand, or 3 with a `block`.
    max_cases: int | None = None
    # The permitted error of a finite float, in units in the last place. For a complex number it is
    # the unit of the larger component. An expected zero that comes out as zero must keep its sign.
    ulps: float = 0
    # Ops at the level of the module. `@$` in them and in `body` starts a symbol of this row alone.
    declarations: str = ""
    # The targets on which the row runs, or is refused.
    targets: Sequence[str] = TARGETS
    # From a target to a regex that its located error must match; see `refuse`.
    refusals: Mapping[str, str] = field(default_factory=dict)
    # Makes `body` that of a gpu.func with this block size. Each operand and result but a memref is
    # then a list with a value for each thread, and the oracle's first argument is a `Launch`.
    block: tuple[int, int, int] | None = None
    # Whether that gpu.func has `known_block_size`, and its `workgroup(...)` or `private(...)`.
    is_block_known: bool = True
    attributions: str = ""
    # The bytes of dynamic workgroup memory.
    shared_bytes: int = 0
    # Other ops that the row tests, such as terminators.
    covers: Sequence[str] = ()
    # A remark for the page of supported ops.
    note: str = ""

    @property
    def name(self):
        signature = f"({', '.join(self.operands)}) -> ({', '.join(self.results)})"
        return f"{self.op} {signature} {self.variant}".rstrip()


@dataclass(eq=False)
class HostRow:
    """An op of host code, or one that the interpreter cannot run. It is compiled, and not run."""

    op: str
    # A whole module.
    source: str
    variant: str = ""
    # Whether `gpusafe compile` takes it. Otherwise the target's pipeline of `gpusafe-opt` does.
    is_device_code: bool = False
    targets: Sequence[str] = GPUS
    refusals: Mapping[str, str] = field(default_factory=dict)
    # A regex that the output must match.
    output_pattern: str = ""
    covers: Sequence[str] = ()
    note: str = ""

    @property
    def name(self):
        return f"{self.op} {self.variant}".rstrip()
