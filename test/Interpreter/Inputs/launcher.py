"""Calls `gpusafe run` on NumPy arrays.

As a command, `python -m Interpreter.Inputs.launcher` takes the arguments of `gpusafe run`, with
each array written as `int32[4,8]` (zeros), `int32[8]=iota` or `float32=1,2,nan`. It prints the
output of `gpusafe run`, each array, and the exit status.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# lit runs a test in the directory that contains `Output`, which is the parent of `%t`.
LIT_OUTPUT_DIRECTORY = Path("Output").absolute()


@dataclass
class LaunchResult:
    exit_status: int
    output: str  # Standard output, followed by standard error.
    arrays: list  # The contents of the array arguments after the launch.
    command: str


def _launch_in_directory(directory, arguments):
    command = ["gpusafe", "run", "--save", str(directory / "out")]
    for index, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            command.append(str(directory / f"{index}.npy"))
            np.save(command[-1], argument)
        else:
            command.append(str(argument))
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    saved_paths = sorted(directory.glob("out/*.npy"), key=lambda path: int(path.stem[3:]))
    arrays = [np.load(path) for path in saved_paths]
    output = process.stdout + process.stderr
    return LaunchResult(process.returncode, output, arrays, shlex.join(command))


def launch_kernel(*arguments):
    """Runs `gpusafe run` with `arguments`, and returns its `LaunchResult` for any exit status.

    The input arrays of a launch with a nonzero exit status stay on disk, so that its `command` can
    be run again.
    """
    parent = LIT_OUTPUT_DIRECTORY if LIT_OUTPUT_DIRECTORY.is_dir() else None
    directory = Path(tempfile.mkdtemp(prefix="launch-", dir=parent))
    result = _launch_in_directory(directory, arguments)
    if result.exit_status == 0:
        shutil.rmtree(directory)
    return result


def run_kernel(*arguments):
    """Returns the arrays after a launch that must exit with status 0 and print nothing."""
    result = launch_kernel(*arguments)
    assert (result.exit_status, result.output) == (0, ""), (
        f"{result.command}\nexit status {result.exit_status}\n{result.output}"
    )
    return result.arrays


def _parse_argument(argument):
    match = re.fullmatch(r"(bool|u?int\d+|float\d+)(?:\[([\d,]*)\])?(?:=(.*))?", argument)
    if not match:
        return argument
    dtype, sizes, values = match.groups()
    shape = [-1] if sizes is None else [int(size) for size in sizes.split(",") if size]
    if values is None:
        return np.zeros(shape, dtype)
    if values == "iota":
        return np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    numbers = [float(x) if "float" in dtype else int(x, 0) for x in values.split(",")]
    return np.array(numbers, dtype).reshape(shape)


def main():
    with tempfile.TemporaryDirectory() as directory:
        result = _launch_in_directory(Path(directory), map(_parse_argument, sys.argv[1:]))
    print(result.output, end="")
    for array in result.arrays:
        print("array:", *array.flat, end=";\n")
    print("exit", result.exit_status)


if __name__ == "__main__":
    main()
