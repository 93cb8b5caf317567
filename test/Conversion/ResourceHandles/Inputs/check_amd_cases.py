"""On AMD, each thread reads the buffer that it selects, with the expected number of loops.

usage: check_amd_cases.py INPUT_DIRECTORY OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench.tools import run_command

# (loops in the machine code, loads per thread, whether a per-thread ID selects the buffer)
CASES = {
    "amdgpu_divergent_descriptor_4_loads.ll": (1, 4, True),
    "amdgpu_per_wave_descriptor.ll": (0, 4, False),
    "table_divergent_buffer_loads.mlir": (1, 2, True),
    "table_of_memrefs.mlir": (0, 1, True),
    "table_per_wave_index.mlir": (0, 2, False),
    "waterfall_equality_trap.ll": (1, 4, True),
    "waterfall_exit_trap.ll": (1, 4, True),
    "waterfall_uniform_exit.ll": (1, 4, True),
    "waterfall_uniform_exit.mlir": (1, 2, True),
}
generator = np.random.default_rng(0)
threads = np.arange(256)


def check_values(name, code, directory):
    _, load_count, has_ids = CASES[name]
    table = generator.integers(0, 1000, (8, 1024)).astype(np.float32)
    ids = generator.integers(0, 8, 256, dtype=np.int32) if has_ids else threads // 64
    takes_ids = has_ids or name.endswith(".ll")
    np.save(directory / "table.npy", table)
    (directory / "code.ll").write_text(code)
    arguments = [
        f"table:{directory}/table.npy",
        *[ids.astype(np.int32)] * takes_ids,
        np.zeros(256, np.float32),
    ]
    out = run_kernel(directory / "code.ll", "--grid=1", "--block=256", *arguments)[-1]
    np.testing.assert_array_equal(
        out, sum(table[ids, threads + 256 * i] for i in range(load_count))
    )


input_directory, output_directory = map(Path, sys.argv[1:])
for name, (loop_count, _, _) in CASES.items():
    # The uniform_exit cases take a ballot of 64 lanes.
    for chip in ("gfx942", "gfx1100")[: 1 if "uniform_exit" in name else 2]:
        print(name, chip, flush=True)
        directory = output_directory / f"{name}-{chip}"
        directory.mkdir(parents=True, exist_ok=True)
        text = (input_directory / name).read_text()
        # The cases have gfx9's descriptors. From gfx10 on, a raw buffer needs OOB_SELECT = 3.
        flags = 0x27000 if chip == "gfx942" else 0x31027000
        (directory / name).write_text(text.replace(f"i32 {0x27000})", f"i32 {flags})"))
        command = ["gpusafe", "compile", directory / name, "--target", chip]
        assert run_command(*command).count("Loop Header") == loop_count, f"{name} on {chip}"
        check_values(name, run_command(*command, "--emit=llvm"), directory)
        lowered = run_command(
            "mlir-translate", "--mlir-to-llvmir", stdin=run_command(*command, "--emit=mlir")
        )
        optimized = run_command("opt", "-S", "-O3", stdin=lowered)
        assembly = run_command("llc", stdin=optimized)
        assert assembly.count("Loop Header") == loop_count, f"{name} on {chip}, after opt -O3"
        check_values(name, optimized, directory)
