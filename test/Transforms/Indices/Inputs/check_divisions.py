"""Compares the divisions that gpusafe-reduce-divisions rewrites with Python's.

usage: check_divisions.py OUTPUT_DIRECTORY
"""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np

OPERATORS = ["divui", "remui", "ceildivui", "divsi", "remsi", "ceildivsi", "floordivsi"]
THREAD_COUNT = 64


def divide(operator, dividend, divisor, width):
    """The operands and the result are unsigned integers of `width` bits."""
    if operator.endswith("si"):
        dividend, divisor = (x - (x >> (width - 1) << width) for x in (dividend, divisor))
    floor, ceiling = dividend // divisor, -(-dividend // divisor)
    truncated = floor if floor >= 0 else ceiling
    results = {
        "div": truncated,
        "rem": dividend - truncated * divisor,
        "ceildiv": ceiling,
        "floordiv": floor,
    }
    return results[operator[:-2]] % 2**width


def list_divisors(width):
    """Omits -1, by which the most negative dividend overflows."""
    half = 2 ** (width - 1)
    root = 2 ** (width // 2)
    return [1, 2, 3, 7, root - 1, root + 1, half - 1, half, half + 1, 2 * half - 7, 2 * half - 2]


def list_dividends(width):
    """Returns the limits of the type, and the neighbors of each divisor's largest multiples."""
    half = 2 ** (width - 1)
    values = {0, 1, half - 1, half, half + 1, 2 * half - 1}
    for divisor in list_divisors(width):
        for limit in (half - 1, 2 * half - 1):
            values |= {limit // divisor * divisor, (limit // divisor * divisor - 1) % (2 * half)}
    generator = random.Random(width)
    while len(values) < THREAD_COUNT:
        values.add(generator.getrandbits(generator.randint(1, width)))
    return sorted(values)


def run_gpusafe(*arguments):
    result = subprocess.run(["gpusafe", *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, f"gpusafe {arguments}: {result.stderr}"
    return result


def generate_stores(type_name, divisor, row):
    """Divides %x by `divisor` with each operator, and stores the results at `row` of %out."""
    return "".join(
        f"""
    %{operator}{row} = arith.{operator} %x, {divisor} : {type_name}
    %{operator}_index{row} = arith.constant {index} : index
    memref.store %{operator}{row}, %out[%row{row}, %{operator}_index{row}, %i]
      : memref<?x7x{THREAD_COUNT}x{type_name}>"""
        for index, operator in enumerate(OPERATORS)
    )


def write_kernel(path, type_name, parameters, body):
    path.write_text(f"""gpu.module @m {{
  gpu.func @divide(%in: memref<?x{type_name}>, %out: memref<?x7x{THREAD_COUNT}x{type_name}>,
                   {parameters}) kernel
      attributes {{known_block_size = array<i32: {THREAD_COUNT}, 1, 1>}} {{{body}
    gpu.return
  }}
}}
""")


def check_kernel(source, width, divisor_arguments, remark, target, has_variants):
    """Runs `source`, which must equal Python's division and its own compiled code."""
    directory, dtype = source.with_suffix(""), f"uint{width}"
    directory.mkdir()
    dividends, divisors = list_dividends(width), list_divisors(width)
    expected = [[[divide(o, n, d, width) for n in dividends] for o in OPERATORS] for d in divisors]
    np.save(directory / "in.npy", np.array(dividends, dtype))
    np.save(directory / "out.npy", np.zeros_like(expected, dtype))

    compiled = directory / ("compiled.ptx" if target == "sm_90" else "compiled.ll")
    options = ["--target", target, "--remarks", "-o", compiled]
    options += ["--emit", "llvm"] * (target != "sm_90")
    options += ["--manifest", directory / "manifest.json"] * has_variants
    remarks = run_gpusafe("compile", source, *options).stderr
    expected_count = len(OPERATORS) * (len(divisors) if has_variants else 1)
    assert remarks.count(remark) >= expected_count, f"{source}: {remarks}"

    comparison = ["--against-compiled"] if has_variants else ["--against", compiled]
    arrays = [directory / "in.npy", directory / "out.npy"]
    options = ["--target", target, "--grid", 1, "--save", directory, *comparison]
    run_gpusafe("run", source, *options, *arrays, *divisor_arguments)
    actual = np.load(directory / "arg1.npy").astype(dtype)
    assert actual.tolist() == expected, f"{source} differs from Python's division"


def check_host_multipliers(directory, type_name, width, target):
    """Each divisor is a parameter."""
    divisors = list_divisors(width)
    body = f"""
    %i = gpu.thread_id x
    %x = memref.load %in[%i] : memref<?x{type_name}>"""
    for row in range(len(divisors)):
        body += f"\n    %row{row} = arith.constant {row} : index"
        # A divisor that is used directly is assumed not to be negative.
        body += f"\n    %zero{row} = arith.constant 0 : {type_name}"
        body += f"\n    %divisor{row} = arith.subi %zero{row}, %negated{row} : {type_name}"
        body += generate_stores(type_name, f"%divisor{row}", row)
    parameters = ", ".join(f"%negated{row}: {type_name}" for row in range(len(divisors)))
    source = directory / f"host-{type_name}-{target}.mlir"
    write_kernel(source, type_name, parameters, body)
    arguments = [hex(-divisor % 2**width) for divisor in divisors]
    check_kernel(source, width, arguments, "that the host computes", target, has_variants=True)


def check_loop_multipliers(directory, type_name, width, target):
    """Each thread loads its divisor. That of the other threads is 0, and they skip the loop."""
    body = f"""
    %row0 = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : {type_name}
    %divisor = memref.load %divisors[%row0] : memref<?x{type_name}>
    %is_zero = arith.cmpi eq, %divisor, %zero : {type_name}
    %size = memref.dim %in, %c0 : memref<?x{type_name}>
    %count = arith.select %is_zero, %c0, %size : index
    scf.for %i = %c0 to %count step %c1 {{
    %x = memref.load %in[%i] : memref<?x{type_name}>
    {generate_stores(type_name, "%divisor", 0)}
    }}"""
    source = directory / f"loop-{type_name}-{target}.mlir"
    write_kernel(source, type_name, f"%divisors: memref<?x{type_name}>", body)
    divisors = np.zeros(THREAD_COUNT, f"uint{width}")
    divisors[: len(list_divisors(width))] = list_divisors(width)
    np.save(source.with_suffix(".npy"), divisors)
    arguments = [source.with_suffix(".npy")]
    check_kernel(source, width, arguments, "before the loop", target, has_variants=False)


def main():
    directory = Path(sys.argv[1])
    cases = [("i8", 8, "sm_90"), ("i32", 32, "sm_90"), ("i64", 64, "sm_90"), ("i32", 32, "gfx942")]
    for case in cases:
        check_host_multipliers(directory, *case)
    for case in [("i64", 64, "sm_90"), ("index", 64, "gfx1100")]:
        check_loop_multipliers(directory, *case)


main()
