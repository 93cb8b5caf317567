"""Runs the compilers."""

import subprocess
from pathlib import Path


class BenchError(Exception):
    """A measurement could not be made. The message says why."""


class Unavailable(BenchError):
    """A tool or a library is not installed."""


def run_command(
    *command: str | Path,
    stdin: str = "",
    timeout: float | None = None,
    statuses: tuple[int, ...] = (0,),
) -> str:
    """The standard output of a command that must exit with one of `statuses`."""
    arguments = [str(argument) for argument in command]
    try:
        result = subprocess.run(
            arguments, input=stdin, capture_output=True, text=True, check=False, timeout=timeout
        )
    except FileNotFoundError:
        raise Unavailable(f"{arguments[0]} is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise BenchError(f"`{' '.join(arguments)}` timed out after {timeout} s") from None
    if result.returncode not in statuses:
        raise BenchError(
            f"`{' '.join(arguments)}` exited with {result.returncode}:\n{result.stderr}"
        )
    return result.stdout
