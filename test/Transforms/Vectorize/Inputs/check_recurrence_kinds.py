"""Checks that each kind of loop in docs/tails.md is vectorized, and matches its scalar form.

usage: check_recurrence_kinds.py OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

from loop_generator import ARRAY_COUNT, FLOAT_TYPES, RandomLoop
from native_runner import check_loops


class ExplicitLoop(RandomLoop):
    """A loop with a given `body`, which computes %s0, %s1... from the iter_args %r0, %r1...

    The body may use %index, its i32 cast %j, the loaded elements %x and %y, and
    the constant %k. T stands for the element type, and M for the memref type.
    """

    def __init__(self, name, element, body, carried="T", **overrides):
        self.description = name, element, body, carried, overrides
        super().__init__(0)

    def _generate_function(self):
        name, element, _, _, overrides = self.description
        self.name, self.element_types = f"{name}_{element}", [element] * ARRAY_COUNT
        self.induction_type, self.step, self.is_affine, self.is_unsigned = "index", 1, False, False
        self.is_strided, self.max_offsets = [False] * ARRAY_COUNT, [0] * ARRAY_COUNT
        vars(self).update(overrides)
        return super()._generate_function()

    def _emit_statements(self, carried):
        _, element, body, carried_types, _ = self.description
        for name, array in (("%x", 0), ("%y", 1)):
            self.lines.append(
                f"{name} = memref.load %a{array}[%index] : {self.get_memref_type(array)}"
            )
        self.lines.append(
            f"%k = arith.constant {'3.0' if element in FLOAT_TYPES else 3} : {element}"
        )
        self.lines.append("%j = arith.index_cast %index : index to i32")
        for placeholder, mlir_type in (("T", element), ("M", self.get_memref_type(2))):
            body = body.replace(f": {placeholder}", f": {mlir_type}").replace(
                f"-> {placeholder}", f"-> {mlir_type}"
            )
        self.lines += body.split("; ")
        for index, mlir_type in enumerate(carried_types.split()):
            carried.append(
                (
                    f"%r{index}",
                    element if mlir_type == "T" else mlir_type,
                    f"%s{index}",
                    "numf" in body,
                )
            )


def format_reduction(op, flags=""):
    return f"%s0 = arith.{op} %r0, %x {flags} : T"


def format_compare_select(compare, predicate):
    return f"%p = arith.{compare} {predicate}, %x, %r0 : T; %s0 = arith.select %p, %x, %r0 : T"


def format_guarded_division(op):
    """The divisor is 0 in many of the lanes that do not take the branch."""
    return (
        "%none = arith.constant 0 : T; %p = arith.cmpi sgt, %y, %none : T; "
        f"%s0 = scf.if %p -> T {{; %q = arith.{op} %x, %y : T; %t = arith.addi %r0, %q : T; "
        "scf.yield %t : T } else { scf.yield %r0 : T }"
    )


REASSOC = "fastmath<reassoc>"
EXCEEDS_KEY = "%p = arith.cmpi sgt, %x, %k : T; "
SELECT_INDEX = "; %s1 = arith.select %p, %j, %r1 : i32"
WIDENING_DOT = (
    "%u = arith.extsi %x : T to i32; %v = arith.extui %y : T to i32; "
    "%p = arith.muli %u, %v : i32; %s0 = arith.addi %r0, %p : i32"
)
SIGN = "%unit = arith.constant 1.0 : T; %sign = math.copysign %unit, %x : T; "
INTEGER_OPS = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
FLOAT_MIN_MAX_OPS = ["minimumf", "maximumf", "minnumf", "maxnumf"]
DIVISION_OPS = ["divsi", "divui", "remsi", "floordivsi", "ceildivsi"]
OVERWRITTEN = "%s0 = memref.load %a2[%index] : M; memref.store %x, %a2[%index] : M"
ADD_AND_STORE = (
    format_reduction("addi") + "; %t = arith.xori %x, %y : T; memref.store %t, %a2[%index] : M"
)

LOOPS = [
    *(ExplicitLoop(op, "i32", format_reduction(op)) for op in INTEGER_OPS),
    *(
        ExplicitLoop(op, mlir_type, format_reduction(op))
        for op in ("addi", "minsi")
        for mlir_type in ("i8", "i64")
    ),
    *(ExplicitLoop(op, "f32", format_reduction(op, REASSOC)) for op in ("addf", "subf")),
    *(ExplicitLoop(op, "f32", format_reduction(op)) for op in FLOAT_MIN_MAX_OPS),
    ExplicitLoop("mulf", "f64", SIGN + format_reduction("mulf", REASSOC).replace("%x", "%sign")),
    ExplicitLoop("fma", "f64", f"%s0 = math.fma %x, %y, %r0 {REASSOC} : T"),
    ExplicitLoop("select", "i16", format_compare_select("cmpi", "ult")),
    ExplicitLoop("select", "f32", format_compare_select("cmpf", "olt")),
    ExplicitLoop("first_best", "f32", format_compare_select("cmpf", "ogt") + SELECT_INDEX, "T i32"),
    ExplicitLoop("last_best", "i8", format_compare_select("cmpi", "sge") + SELECT_INDEX, "T i32"),
    *(ExplicitLoop("dot", mlir_type, WIDENING_DOT, "i32") for mlir_type in ("i8", "i16")),
    ExplicitLoop("any_of", "i32", EXCEEDS_KEY + "%s0 = arith.select %p, %k, %r0 : T"),
    ExplicitLoop("all_of", "i8", EXCEEDS_KEY + "%s0 = arith.andi %p, %r0 : i1", "i1"),
    ExplicitLoop("last_index", "i32", EXCEEDS_KEY + "%s0 = arith.select %p, %j, %r0 : T"),
    ExplicitLoop("last_value", "i64", EXCEEDS_KEY + "%s0 = arith.select %p, %y, %r0 : T"),
    ExplicitLoop("live_out", "f32", "%s0 = arith.mulf %x, %y : T"),
    ExplicitLoop(
        "induction", "i32", format_reduction("xori") + "; %s1 = arith.addi %r1, %k : T", "T T"
    ),
    ExplicitLoop("by_index", "i32", "%p = arith.muli %j, %x : T; %s0 = arith.addi %p, %r0 : T"),
    ExplicitLoop(
        "several", "i16", format_reduction("addi") + "; %s1 = arith.maxui %y, %r1 : T", "T T"
    ),
    ExplicitLoop("stored", "i32", format_reduction("addi") + "; memref.store %s0, %a2[%zero] : M"),
    ExplicitLoop(
        "in_memory",
        "i32",
        "%old = memref.load %a2[%zero] : M; %new = arith.addi %old, %x : T; "
        "memref.store %new, %a2[%zero] : M",
        "",
    ),
    ExplicitLoop(
        "elementwise", "f64", "%t = arith.negf %x : T; memref.store %t, %a2[%index] : M", ""
    ),
    ExplicitLoop(
        "store_if", "i16", EXCEEDS_KEY + "scf.if %p {; memref.store %y, %a2[%index] : M }", ""
    ),
    ExplicitLoop("overwritten", "i32", OVERWRITTEN),
    *(ExplicitLoop(op, "i32", format_guarded_division(op)) for op in DIVISION_OPS),
    ExplicitLoop("affine", "i32", ADD_AND_STORE, is_affine=True),
    ExplicitLoop("step", "i32", ADD_AND_STORE, step=7),
    ExplicitLoop("narrow", "i32", ADD_AND_STORE, counter="i16"),
    ExplicitLoop("unsigned", "i32", ADD_AND_STORE, counter="i32", is_unsigned=True, step=5),
    ExplicitLoop("strided", "i32", ADD_AND_STORE, is_strided=[True, False, True]),
]

vectorized_count = check_loops(LOOPS, Path(sys.argv[1]))
assert vectorized_count == len(LOOPS), f"only {vectorized_count} of {len(LOOPS)} are vectorized"
