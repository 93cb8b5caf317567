"""Checks the values, the remarks and the number of global atomics of kernels with atomics.

usage: check_atomics.py OUTPUT_DIRECTORY GROUP [CASE...]
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ELEMENT_COUNT = 2500
DTYPES = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64, "f32": np.float32}
BLOCK, SUBGROUP = "atomics of each block", "atomics of each subgroup"
HOISTED, PRIVATIZED = "hoisted an atomic", "privatized an array"


@dataclass
class Case:
    name: str
    body: str
    # Text that the remarks must have. After "!", text that they must not have.
    remarks: tuple[str, ...]
    # The most global atomics for ELEMENT_COUNT elements.
    max_atomics: int | None = None
    type: str = "i32"
    out_shape: str = "?"
    out_size: tuple[int, ...] = (4,)
    # 20 blocks cover the input. A kernel with a loop gets 2.
    grid: int = 20
    block: str = "128,1,1"
    declares_block: bool = True
    targets: tuple[str, ...] = ("sm_90",)
    has_variants: bool = True
    element_counts: tuple[int, ...] = (ELEMENT_COUNT,)
    attributes: str = ""


def update(kind, indices="%c0", value="%v", attributes="", result="%old"):
    operands = f"{value}, %out[{indices}] {attributes}"
    return f"{result} = memref.atomic_rmw {kind} {operands} : (T, OUT) -> T\n"


def guard(body):
    return f"scf.if %in_bounds {{\n%v = memref.load %x[%i] : memref<?xT>\n{body}}}\n"


def loop(body):
    return f"scf.for %j = %i to %n step %step {{\n%v = memref.load %x[%j] : memref<?xT>\n{body}}}\n"


REASSOCIATE = "{gpusafe.reassociate}"
BOTH = ("sm_90", "gfx942")
BIN = "%byte = arith.trunci %v : i32 to i6\n%bin = arith.index_castui %byte : i6 to index\n"
DYNAMIC_BIN = (
    "%size = memref.dim %out, %c0 : OUT\n%wide = arith.index_castui %v : i32 to index\n"
    "%bin = arith.remui %wide, %size : index\n"
)
FLOAT_BIN = "%int = arith.fptosi %v : f32 to i32\n" + BIN.replace("%v", "%int")
ROW = "%row = arith.divui %i, %width : index\n"
COPY_OUT = "%seen = memref.load %out[%c1] : OUT\nmemref.store %seen, %out[%c2] : OUT\n"

AGGREGATION = [
    Case(
        "sum",
        guard(update("addf", attributes=REASSOCIATE)),
        (BLOCK,),
        3,
        "f32",
        targets=(*BOTH, "gfx1100"),
        element_counts=(0, 1, ELEMENT_COUNT),
    ),
    Case(
        "sum_original",
        guard(update("addf")),
        (BLOCK,),
        20,
        "f32",
        has_variants=False,
        attributes="gpusafe.reassociate",
    ),
    Case(
        "sum_unknown_block",
        guard(update("addi")),
        (BLOCK,),
        32,
        grid=32,
        block="80,1,1",
        declares_block=False,
        targets=BOTH,
    ),
    Case("float_maximum", guard(update("maxnumf")), (BLOCK,), type="f32", has_variants=False),
    Case("narrow_minimum", guard(update("mins")), (BLOCK,), type="i16", has_variants=False),
    Case(
        "two_operators",
        guard(update("minu") + update("maxs", "%c1", result="%other")),
        (BLOCK,),
        6,
        "i64",
    ),
    Case(
        "generic",
        guard(
            "%old = memref.generic_atomic_rmw %out[%c0] : OUT {\n"
            "^bb0(%current: i32):\n"
            "%new = arith.xori %current, %v : i32\n"
            "memref.atomic_yield %new : i32\n"
            "}\n"
        ),
        (BLOCK,),
        has_variants=False,
    ),
    # No thread is in bounds, so the empty buffer must not be accessed.
    Case(
        "empty_output",
        guard(update("maxnumf")),
        (BLOCK,),
        0,
        "f32",
        out_size=(0,),
        element_counts=(0,),
    ),
    Case(
        "block_address",
        guard(update("addf", "%block", attributes=REASSOCIATE)),
        (SUBGROUP,),
        80,
        "f32",
        out_size=(20,),
        has_variants=False,
        targets=BOTH,
    ),
    Case(
        "row_address",
        guard(ROW + update("addf", "%row", attributes=REASSOCIATE)),
        (SUBGROUP,),
        type="f32",
        out_size=(25,),
        has_variants=False,
    ),
    # The load of another element allows the delay, and that of a possibly equal one does not.
    Case(
        "later_other_element",
        guard(update("addi")) + "scf.if %is_first {\n" + COPY_OUT + "}\n",
        (BLOCK,),
        has_variants=False,
    ),
    Case(
        "later_load",
        guard(update("addi", "%block")) + "gpu.barrier\n"
        "%seen = memref.load %out[%block] : OUT\n"
        "scf.if %in_bounds {\n"
        "memref.store %seen, %x[%i] : memref<?xT>\n"
        "}\n",
        (SUBGROUP, "!" + BLOCK),
        type="i64",
        out_size=(20,),
        has_variants=False,
    ),
    Case(
        "fence",
        guard(update("addi")) + "llvm.fence release\n",
        ("may order memory", "!" + BLOCK),
        has_variants=False,
    ),
    Case(
        "no_reassociation",
        guard(update("addf")),
        ("requires the attribute gpusafe.reassociate", "!combined"),
        type="f32",
    ),
    Case(
        "used_result",
        guard(update("maxs", "%c3") + "%unused = arith.addi %old, %old : i32\n"),
        ("its result is used", "!combined"),
        has_variants=False,
    ),
    Case(
        "partial_barrier",
        guard("gpu.barrier\n" + update("addi")),
        ("some threads may skip a barrier", "!" + BLOCK),
        has_variants=False,
        element_counts=(256,),
    ),
    Case(
        "dynamic_memory",
        "%memory = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>\n"
        + guard(update("addi")),
        ("!" + BLOCK,),
        has_variants=False,
    ),
]

PRIVATIZATION = [
    # 4,700 subgroups of 128 elements each would need 588 blocks of 8.
    Case(
        "large_grid",
        guard(update("addi")),
        (HOISTED, BLOCK),
        256,
        grid=4700,
        element_counts=(601_001,),
    ),
    Case(
        "loop_sum",
        loop(update("addf", attributes=REASSOCIATE)),
        (HOISTED, BLOCK),
        2,
        "f32",
        grid=2,
        targets=BOTH,
    ),
    Case(
        "loop_sum_original", loop(update("addi")), (HOISTED, BLOCK), 2, grid=2, has_variants=False
    ),
    Case(
        "loop_own_address",
        loop(update("ori", "%thread")),
        (HOISTED,),
        8,
        out_size=(128,),
        grid=2,
        has_variants=False,
    ),
    Case(
        "while_loop",
        "%end = scf.while (%j = %i) : (index) -> index {\n"
        "%more = arith.cmpi ult, %j, %n : index\n"
        "scf.condition(%more) %j : index\n"
        "} do {\n"
        "^bb0(%j: index):\n"
        "%v = memref.load %x[%j] : memref<?xT>\n"
        + update("addi")
        + "%next = arith.addi %j, %step : index\nscf.yield %next : index\n}\n",
        (HOISTED,),
        2,
        grid=2,
    ),
    Case(
        "loop_reads_output",
        loop(
            update("addi", "%i") + "%seen = memref.load %out[%i] : OUT\n"
            "memref.store %seen, %x[%j] : memref<?xT>\n"
        ),
        ("may access the same address", "!" + HOISTED),
        out_size=(256,),
        grid=2,
    ),
    Case(
        "loop_mixed_operators",
        loop(update("addi", "%i") + update("maxs", "%i", result="%other")),
        ("may access the same address", "!" + HOISTED),
        out_size=(256,),
        grid=2,
    ),
    Case(
        "histogram",
        loop(BIN + update("addi", "%bin")),
        (PRIVATIZED,),
        10,
        out_shape="64",
        out_size=(64,),
        targets=BOTH,
        element_counts=(0, 33, ELEMENT_COUNT),
    ),
    Case(
        "histogram_original",
        loop(BIN + update("addi", "%bin")),
        (PRIVATIZED,),
        4,
        out_size=(64,),
        grid=2,
        has_variants=False,
        element_counts=(140, ELEMENT_COUNT),
    ),
    Case(
        "histogram_no_loop",
        guard(BIN + update("maxs", "%bin")),
        (PRIVATIZED,),
        21,
        out_size=(64,),
        targets=BOTH,
    ),
    Case(
        "histogram_unknown_block",
        loop(BIN + update("addi", "%bin")),
        (PRIVATIZED,),
        4,
        out_size=(64,),
        grid=2,
        block="72,1,1",
        has_variants=False,
        declares_block=False,
    ),
    Case(
        "dynamic_size",
        loop(DYNAMIC_BIN + update("addi", "%bin")),
        (PRIVATIZED,),
        10,
        out_size=(37,),
    ),
    Case(
        "dynamic_size_too_large",
        loop(DYNAMIC_BIN + update("addi", "%bin")),
        (PRIVATIZED,),
        out_size=(5000,),
        grid=2,
    ),
    Case(
        "float_table",
        loop(FLOAT_BIN + update("addf", "%bin", attributes=REASSOCIATE)),
        (PRIVATIZED,),
        type="f32",
        out_size=(64,),
        grid=2,
    ),
    Case(
        "table_of_each_block",
        loop(BIN + update("addi", "%block, %bin")),
        (PRIVATIZED,),
        4,
        out_shape="?x64",
        out_size=(2, 64),
        has_variants=False,
        grid=2,
    ),
    Case(
        "two_dimensions",
        loop(BIN + "%parity = arith.remui %j, %c3 : index\n" + update("addi", "%parity, %bin")),
        (PRIVATIZED,),
        12,
        out_shape="3x70",
        out_size=(3, 70),
        grid=2,
    ),
    Case(
        "table_too_large",
        loop(DYNAMIC_BIN + update("addi", "%bin")),
        ("does not fit", "!" + PRIVATIZED),
        out_shape="9000",
        out_size=(9000,),
        grid=2,
    ),
    Case(
        "table_is_read",
        loop(BIN + update("addi", "%block, %bin")) + "gpu.barrier\n"
        "%seen = memref.load %out[%block, %c1] : OUT\n"
        "memref.store %seen, %x[%i] : memref<?xT>\n",
        ("may access the same address", "!" + PRIVATIZED),
        out_shape="?x64",
        out_size=(2, 64),
        grid=2,
    ),
]


def generate_source(case):
    attributes = [case.attributes] if case.attributes else []
    if case.declares_block:
        attributes.append(f"known_block_size = array<i32: {case.block}>")
    source = f"""gpu.module @m {{
  gpu.func @kernel(%x: memref<?xT>, %out: OUT, %width: index) kernel
      attributes {{{", ".join(attributes)}}} {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %block = gpu.block_id x
    %thread = gpu.thread_id x
    %block_size = gpu.block_dim x
    %grid_size = gpu.grid_dim x
    %base = arith.muli %block, %block_size : index
    %i = arith.addi %base, %thread : index
    %step = arith.muli %grid_size, %block_size : index
    %n = memref.dim %x, %c0 : memref<?xT>
    %in_bounds = arith.cmpi ult, %i, %n : index
    %is_first = arith.cmpi eq, %i, %c0 : index
    {case.body}
    gpu.return
  }}
}}
"""
    return source.replace("OUT", f"memref<{case.out_shape}xT>").replace("T", case.type)


def run_gpusafe(*arguments):
    result = subprocess.run(["gpusafe", *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, f"gpusafe {' '.join(map(str, arguments))}: {result.stderr}"
    return result


def check_case(case, target, directory):
    directory.mkdir(parents=True)
    source, profile = directory / "kernel.mlir", directory / "profile.json"
    source.write_text(generate_source(case))
    compiled = directory / ("compiled.ptx" if target == "sm_90" else "compiled.ll")
    manifest = ["--manifest", directory / "manifest.json"] if case.has_variants else []
    remarks = run_gpusafe(
        "compile", source, "--target", target, "--remarks", "-o", compiled, *manifest,
        "--emit", "asm" if target == "sm_90" else "llvm",
    ).stderr  # fmt: skip
    for text in case.remarks:
        is_present = text.lstrip("!") in remarks
        assert is_present != text.startswith("!"), f"{source}: expected {text!r} in:\n{remarks}"

    generator = np.random.default_rng(1)
    dtype = DTYPES[case.type]
    # Floats are small integers, so every order of a sum gives the same bits.
    np.save(directory / "out.npy", generator.integers(-9, 9, case.out_size).astype(dtype))
    for count in case.element_counts:
        np.save(directory / "x.npy", generator.integers(-999, 999, count).astype(dtype))
        run_gpusafe(
            "run", source, directory / "x.npy", directory / "out.npy", 100, "--target", target,
            "--grid", case.grid, "--block", case.block, "--profile", profile,
            *(["--against-compiled"] if case.has_variants else ["--against", compiled]),
        )  # fmt: skip
        atomic_count = json.loads(profile.read_text())["atomics"]
        if case.max_atomics is not None and count == case.element_counts[-1]:
            assert atomic_count <= case.max_atomics, f"{source}: {atomic_count} atomics"


def main():
    directory, group, *names = sys.argv[1:]
    for case in {"aggregation": AGGREGATION, "privatization": PRIVATIZATION}[group]:
        if not names or case.name in names:
            for target in case.targets:
                check_case(case, target, Path(directory) / f"{case.name}.{target}")


if __name__ == "__main__":
    main()
