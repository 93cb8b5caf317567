"""Computes the expected buffers of a launch with the interpreter."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.hardware.suite import Array, Count, Run
from bench.tools import BenchError


class UnsupportedKernelError(BenchError):
    """The interpreter does not support an op or type of the kernel."""


class UndefinedResultError(BenchError):
    """The interpreter reports an error in the launch, or its results are unspecified."""


def _execute(source: Path, kernel: str, run: Run, *options: str) -> dict[int, bytes]:
    with tempfile.TemporaryDirectory() as directory:
        command = ["gpusafe", "run", str(source), f"--kernel={kernel}", f"--save={directory}"]
        command += [f"--grid={run.blocks}", "--block={},{},{}".format(*run.block), *options]
        array_indices = []
        for index, argument in enumerate(run.arguments):
            if isinstance(argument, Array):
                array_indices.append(index)
                path = f"{directory}/input{index}.npy"
                np.save(path, np.resize(argument.data, argument.shape(1)))
                if argument.tensor_map:
                    path = f"tensormap:{argument.tensor_map.format_parameters()}:{path}"
                command.append(path)
            else:
                command.append(str(argument.value if isinstance(argument, Count) else argument))
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            error = UnsupportedKernelError if result.returncode == 2 else UndefinedResultError
            raise error(f"cannot interpret {kernel} of {source}:\n{result.stderr.rstrip()}")
        return {index: np.load(f"{directory}/arg{index}.npy").tobytes() for index in array_indices}


def interpret(source: Path, kernel: str, run: Run, has_cfg: bool) -> dict[int, bytes]:
    """The content of each array afterwards, by its position among the arguments."""
    if run.results is not None:
        return {
            index: run.results.get(index, argument.data).tobytes()
            for index, argument in enumerate(run.arguments)
            if isinstance(argument, Array)
        }
    results = _execute(source, kernel, run)
    if has_cfg and results != _execute(source, kernel, run, "--meet-early"):
        raise UndefinedResultError(
            f"the results of {kernel} of {source} depend on where threads reconverge"
        )
    return results
