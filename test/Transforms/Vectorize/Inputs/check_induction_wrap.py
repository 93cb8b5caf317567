"""Runs loops whose induction variable would wrap after the last iteration, in each pipeline.

The trip count of scf.for is ceil((upper - lower) / step) in unbounded arithmetic. Each loop sums
its induction values, and the oracle is Python's `range`.

usage: check_induction_wrap.py OUTPUT_DIRECTORY RUNNER_COMMAND...
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel

output_directory = Path(sys.argv[1])
output_directory.mkdir(exist_ok=True)


def get_range(bits, is_unsigned):
    minimum = 0 if is_unsigned else -(1 << bits - 1)
    return minimum, minimum + (1 << bits) - 1


def to_signed(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def create_cpu_program():
    functions, calls, expected = [], [], []
    for bits, is_unsigned in [(8, False), (8, True), (32, False), (32, True), (64, True)]:
        name, int_type = f"sum_{bits}_{is_unsigned}", f"i{bits}"
        keyword, extension = ("unsigned", "extui") if is_unsigned else ("", "extsi")
        widened = (
            f"arith.{extension} %i : {int_type} to i64" if bits < 64 else "arith.ori %i, %i : i64"
        )
        functions.append(f"""
            func.func @{name}(%lower: {int_type}, %upper: {int_type}, %step: {int_type}) {{
              %zero = arith.constant 0 : i64
              %total = scf.for {keyword} %i = %lower to %upper step %step
                  iter_args(%sum = %zero) -> i64 : {int_type} {{
                %wide = {widened}
                %next = arith.addi %sum, %wide : i64
                scf.yield %next : i64
              }}
              vector.print %total : i64
              return
            }}""")
        minimum, maximum = get_range(bits, is_unsigned)
        for bounds in [
            (maximum - 100, maximum, 7),
            (maximum - 1, maximum, maximum),
            (minimum, maximum, maximum // 3 + 1),
            (minimum, maximum, maximum - 1),
            (maximum, minimum, 1),
        ]:
            operands = [f"%c{len(expected)}_{index}" for index in range(3)]
            for operand, bound in zip(operands, bounds, strict=True):
                calls.append(f"{operand} = arith.constant {to_signed(bound, bits)} : {int_type}")
            signature = f"({int_type}, {int_type}, {int_type}) -> ()"
            calls.append(f"call @{name}({', '.join(operands)}) : {signature}")
            expected.append(str(to_signed(sum(range(*bounds)), 64)))
    return "\n".join([*functions, "func.func @main() {", *calls, "return\n}"]), expected


def run_command(command, text=None):
    return subprocess.check_output(command, input=text, text=True, timeout=120)


def check_cpu_pipelines(runner):
    source, expected = create_cpu_program()
    (output_directory / "sums.mlir").write_text(source)
    vectorized = run_command(["gpusafe-opt", "--gpusafe-fold-tails"], source)
    assert vectorized.count("vector.reduction") >= 5, vectorized
    interpret = ["gpusafe", "run", "-", "--kernel=main", "--grid=1", "--block=1"]
    for name, text in {"scalar": source, "vectorized": vectorized}.items():
        assert run_command(interpret, text).split() == expected, f"{name} loops in the interpreter"
        lowered = run_command(["gpusafe-opt", "--gpusafe-lower-to-llvm=fold-tails=false"], text)
        assert run_command(runner, lowered).split() == expected, f"{name} loops on the CPU"


def check_gpu_pipelines():
    """32 threads sum a row up to index 32767, the maximum of their i16 induction variable."""
    source = output_directory / "row.mlir"
    source.write_text("""
        gpu.module @kernels {
          gpu.func @sum_row(%row: memref<32768xi32>, %lower: i16, %upper: i16, %out: memref<1xi32>)
              kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
            %c0 = arith.constant 0 : index
            %zero = arith.constant 0 : i32
            %step = arith.constant 32 : i16
            %thread = gpu.thread_id x
            %lane = arith.index_cast %thread : index to i16
            %first = arith.addi %lower, %lane : i16
            %partial = scf.for %i = %first to %upper step %step
                iter_args(%sum = %zero) -> i32 : i16 {
              %index = arith.index_cast %i : i16 to index
              %value = memref.load %row[%index] : memref<32768xi32>
              %next = arith.addi %sum, %value : i32
              scf.yield %next : i32
            }
            %total = gpu.subgroup_reduce add %partial uniform : (i32) -> i32
            memref.store %total, %out[%c0] : memref<1xi32>
            gpu.return
          }
        }""")
    versions = [source]
    for option in ["--remarks", "--no-fold-tails"]:
        versions.append(output_directory / f"row{option}.ll")
        command = ["gpusafe", "compile", source, "--target=sm_90", "--emit=llvm", option]
        run_command([*command, "-o", versions[-1]])
    assert "load <4 x i32>" in versions[1].read_text()
    row = np.arange(32768, dtype=np.int32)
    for lower in [32001, 32700]:
        for version in versions:
            arguments = [row, lower, 32767, np.zeros(1, np.int32)]
            result = launch_kernel(version, "--grid=1", "--block=32", *arguments)
            assert result.exit_status == 0, result.output
            assert result.arrays[-1][0] == row[lower:32767].sum(), (version, lower)


check_cpu_pipelines(sys.argv[2:])
check_gpu_pipelines()
