"""Prints the device code of a CUDA file as LLVM IR, using clang and the headers in $CUDA_HOME."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from bench import paths
from bench.tools import BenchError, run_command


def emit_device_ir(source: Path, cpu: str, *flags: str) -> str:
    root = paths.find_cuda_root("include/cuda_runtime.h")
    with tempfile.TemporaryDirectory() as stub_directory:
        # clang's CUDA wrapper always includes this cuRAND header, which is a separate download.
        Path(stub_directory, "curand_mtgp32_kernel.h").touch()
        return run_command(
            "clang",
            "--cuda-device-only",
            f"--cuda-gpu-arch={cpu}",
            f"--cuda-path={root}",
            "-Wno-unknown-cuda-version",
            f"-isystem{root / 'include' / 'cccl'}",
            f"-idirafter{stub_directory}",
            "-std=c++23",
            "-O3",
            *flags,
            "-S",
            "-emit-llvm",
            source,
            "--output=-",
        )


def emit_nvcc_ptx(source: Path, cpu: str, *flags: str) -> str:
    nvcc = shutil.which("nvcc") or paths.find_cuda_root("bin/nvcc") / "bin" / "nvcc"
    with tempfile.TemporaryDirectory() as directory:
        ptx = Path(directory, "module.ptx")
        run_command(nvcc, "-O3", "-std=c++23", f"-arch={cpu}", "--ptx", *flags, source, "-o", ptx)
        return ptx.read_text()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.cuda", description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--target", default="sm_90", help="default: %(default)s")
    arguments = parser.parse_args()
    try:
        sys.stdout.write(emit_device_ir(arguments.file, arguments.target))
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
