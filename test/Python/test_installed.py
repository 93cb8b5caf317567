"""Tests of the package that pip installs, with its `nvidia` extra."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

from kernels import DIVERGENT

import gpusafe
from gpusafe.dialects import amdgpu, gpu, llvm, nvgpu  # noqa: F401


def test_system_llvm_is_not_loaded():
    assert Path(gpusafe.__file__).is_relative_to(sys.prefix)
    loaded = set(re.findall(r"/\S+", Path("/proc/self/maps").read_text()))
    outside = [path for path in loaded if not path.startswith(sys.prefix)]
    assert any("libGpuSafe" in path for path in loaded)
    assert not [path for path in outside if re.search("llvm|mlir|z3|gpusafe", path, re.IGNORECASE)]


def test_nvidias_wheels_are_found():
    source = "func.func @f(%x: f32) -> f32 { %y = math.sin %x : f32 return %y : f32 }"
    assert gpusafe.compile(source, "sm_90", "bin").startswith(b"\x7fELF")


def test_exit_statuses_and_help():
    def run_command(*arguments):
        return subprocess.run(arguments, input=DIVERGENT, capture_output=True, text=True)

    assert run_command("gpusafe", "check", "-").returncode == 1
    assert run_command("gpusafe", "check", "missing.mlir").returncode == 2
    assert "SUBCOMMANDS" in run_command("gpusafe", "--help").stdout
    assert "SUBCOMMANDS" not in run_command("gpusafe-opt", "--help").stdout


def test_the_version():
    assert importlib.metadata.version("gpusafe") == gpusafe.__version__
