"""Runs a kernel with --against-compiled, and checks the decision of --gpusafe-coarsen."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

OUTPUT_DIRECTORY = Path(sys.argv[1])
GENERATOR = np.random.default_rng(17)
# %i and %j are the global IDs on x and y.
PROLOGUE = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tx = gpu.thread_id x
  %ty = gpu.thread_id y
  %bx = gpu.block_id x
  %i = gpu.global_id x
  %j = gpu.global_id y
"""


def create_kernel(parameters, body, block=(256, 1), attributions=""):
    sizes = f"array<i32: {block[0]}, {block[1]}, 1>"
    return f"""gpu.module @module {{
gpu.func @kernel({parameters}) {attributions} kernel attributes {{known_block_size = {sizes}}} {{
{PROLOGUE}{body}
  gpu.return
}}}}
"""


def create_array(dtype, *shape, low=-9, high=9):
    if np.issubdtype(dtype, np.floating):
        return GENERATOR.uniform(low, high, shape).astype(dtype)
    return GENERATOR.integers(low, high, shape).astype(dtype)


def run_command(*command):
    environment = {**os.environ, "GPUSAFE_DEBUG": "driver,kernels"}
    result = subprocess.run(map(str, command), capture_output=True, text=True, env=environment)
    assert result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
    return result.stderr


def write_source(name, source):
    path = OUTPUT_DIRECTORY / f"{name}.mlir"
    path.write_text(source.read_text() if isinstance(source, Path) else source)
    return path


def check_launch(name, source, grid, arguments, expected, target="sm_90"):
    """`expected` matches the layout of the variant that runs, or is None if that is not coarsened.

    Also checks that the compiled code touches no more sectors than the source. Returns the log.
    """
    command = ["gpusafe", "run", write_source(name, source), "--grid", grid, "--target", target]
    for index, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            np.save(OUTPUT_DIRECTORY / f"{name}.{index}.npy", argument)
            argument = OUTPUT_DIRECTORY / f"{name}.{index}.npy"
        command.append(argument)
    profiles = [OUTPUT_DIRECTORY / f"{name}.{version}.json" for version in ("source", "compiled")]
    run_command(*command, "--profile", profiles[0])
    log = run_command(*command, "--against-compiled", "--profile", profiles[1])
    launched = re.search(r"launching (\w+)", log)
    layout = launched and re.search(rf"@{launched[1]}: coarsened: each of (.*)", log)
    case = f"{name} on {target} with the grid {grid}"
    if expected is None:
        assert not layout, f"{case} is coarsened:\n{log}"
        return log
    assert layout and re.search(expected, layout[1]), f"{case}: expected '{expected}' in\n{log}"
    before, after = (json.loads(path.read_text())["global_sectors"] for path in profiles)
    assert after <= before, f"{case} touches {after} sectors, and its source {before}"
    return log


def check_refusal(name, source, expected_reason):
    log = run_command(
        "gpusafe-opt",
        write_source(name, source),
        "--gpusafe-create-variants",
        "--gpusafe-coarsen=target=sm_90",
    )
    assert "coarsened" not in log, f"{name} is coarsened:\n{log}"
    assert expected_reason in log, f"{name}: expected '{expected_reason}' in\n{log}"
