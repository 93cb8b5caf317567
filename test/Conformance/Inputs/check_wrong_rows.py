"""Runs rows whose oracles disagree with their ops, and prints the first line of each failure."""

import sys
from pathlib import Path

from conformance.execute import execute
from conformance.rows import Row, refuse
from conformance.runner import Runner

ADD = "%r = arith.addi %a, %b : i32"
STORE = "affine.store %b, %a[1] : memref<2xi32>"
CALL = "%r = func.call @missing(%a) : (i32) -> i32"
ROWS = [
    Row("arith.addi", ["i32"] * 2, ["i32"], ADD, lambda a, b: a + b, "right"),
    Row("arith.addi", ["i32"] * 2, ["i32"], ADD, lambda a, b: a | b, "value"),
    Row("arith.negf", ["f32"], ["f32"], "%r = arith.negf %a : f32", lambda a: 0 - a, "zero sign"),
    Row("affine.store", ["memref<2xi32>", "i32"], [], STORE, lambda a, b: a.put(0, b), "memory"),
    Row("arith.addi", ["i32"] * 2, ["i32"], ADD, None, "accepted", refusals=refuse("never")),
    Row(
        "func.call",
        ["i32"],
        ["i32"],
        CALL,
        lambda a: a,
        "undefined symbol",
        declarations="func.func private @missing(i32) -> i32",
    ),
]

directory = Path(sys.argv[1])
directory.mkdir()
for target in ("sm_90", "x86-64"):
    runner = Runner(directory, target, 3, execute)
    runner.check_rows(ROWS)
    print(target)
    for row, message in runner.failures:
        print(f"{row.variant}: {message.splitlines()[0].replace(str(directory), '')}")
