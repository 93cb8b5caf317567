"""Compiles a batch and runs it: natively, in the interpreter, or in the evaluator of GCN."""

import ctypes
import mmap
import os
import re
import signal
import subprocess

import numpy as np
from Evaluators.gcn import UnsupportedError

from .gcn import evaluate_gcn, is_evaluated
from .rows import AMD, GPUS, NVIDIA

_TIMEOUT_SECONDS = 300
# The CUDA driver defines these.
_DRIVER_SYMBOLS = {"__assertfail", "free", "malloc", "vprintf"}


class CommandError(Exception):
    def __init__(self, message, status=None):
        super().__init__(message)
        self.status = status


def run_command(*arguments):
    """Returns the standard output of a command, which must succeed."""
    arguments = list(map(str, arguments))
    try:
        process = subprocess.run(
            arguments, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise CommandError(str(error)) from None
    if process.returncode:
        summary = f"`{' '.join(arguments)}` exited with {process.returncode}"
        raise CommandError(f"{summary}\n{process.stderr[:1500]}", process.returncode)
    return process.stdout


def get_output_path(source, target, level, kind):
    extension = {"llvm": "ll", "asm": "ptx" if target in NVIDIA else "s"}.get(kind, kind)
    return source.with_suffix(f".{target}.O{level}.{extension}")


def compile_file(source, target, level, kind):
    """Runs `gpusafe compile` with `--emit kind`, and returns the path of its output."""
    output = get_output_path(source, target, level, kind)
    options = ("--target", target, f"-O{level}", "--emit", kind, "--threads", 1)
    run_command("gpusafe", "compile", source, *options, "-o", output)
    return output


def compile_device_code(source, target, level):
    """Runs the GPU's back end, and returns the path of its assembly, with no undefined symbol."""
    output = compile_file(source, target, level, "asm")
    if target in AMD:
        code_object = output.with_suffix(".o")
        options = ("-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj")
        run_command("llvm-mc", *options, output, "-o", code_object)
        symbols = set(run_command("llvm-nm", "--undefined-only", "-j", code_object).split())
    else:
        declarations = re.findall(r"\.extern \.func\s*(?:\(.*?\))?\s*(\w+)", output.read_text())
        symbols = set(declarations) - _DRIVER_SYMBOLS
    if symbols:
        raise CommandError(f"{output} has undefined symbols: {', '.join(sorted(symbols))}")
    return output


def interpret(code, batch):
    directory = code.with_suffix(".arrays")
    directory.mkdir(exist_ok=True)
    arrays = [directory / "arg0.npy", directory / "arg1.npy"]
    np.save(arrays[0], batch.words)
    np.save(arrays[1], batch.memory)
    for launch in batch.get_launches():
        options = ["--kernel", launch.kernel, "--grid", launch.grid_size]
        options += ["--block", ",".join(map(str, launch.block))]
        options += ["--subgroup-size", batch.subgroup_size, "--shared-bytes", launch.shared_bytes]
        run_command("gpusafe", "run", code, *options, "--save", directory, *arrays)
    return [np.load(path).tobytes() for path in arrays]


def _call_rows(library, buffers, batch):
    function = ctypes.CDLL(library).run_rows
    arguments = []
    for buffer, array in zip(buffers, (batch.words, batch.memory), strict=True):
        address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
        arguments += map(ctypes.c_int64, (address, address, 0, len(array), 1))
    for case in range(max(each.case_count for each in batch.placements)):
        function(*arguments, ctypes.c_int64(case))


def _run_natively(object_file, batch):
    library = object_file.with_suffix(".so")
    run_command("cc", "-shared", "-Wl,-z,defs", object_file, "-lm", "-o", library)
    buffers = []
    for array in (batch.words, batch.memory):
        buffers.append(mmap.mmap(-1, array.nbytes))
        buffers[-1][:] = array.tobytes()
    # Wrong code may crash or hang, so it runs in a child process.
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(_TIMEOUT_SECONDS)
            _call_rows(library, buffers, batch)
            os._exit(0)
        finally:
            os._exit(1)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        raise CommandError(f"the code in {library} ended with status {status}")
    return [buffer[:] for buffer in buffers]


def interpret_source(source, batch, level):
    """Returns the two buffers after a run of the batch's MLIR."""
    return interpret(source, batch)


def execute(source, batch, level):
    """Returns the two buffers after a run of the compiled batch."""
    if batch.target not in GPUS:
        return _run_natively(compile_file(source, batch.target, level, "bin"), batch)
    assembly = compile_device_code(source, batch.target, level)
    if batch.target in NVIDIA:
        # PTX has no poison, so only LLVM IR shows that a lowering introduced some.
        if batch.target == NVIDIA[0] and level > 0:
            interpret(compile_file(source, batch.target, level, "llvm"), batch)
        return interpret(assembly, batch)
    if not all(is_evaluated(each.row, batch.target, level) for each in batch.placements):
        return interpret(compile_file(source, batch.target, level, "llvm"), batch)
    try:
        return evaluate_gcn(assembly, batch)
    except UnsupportedError as error:
        raise CommandError(f"cannot evaluate {assembly}: {error}") from None
