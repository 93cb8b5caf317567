"""The paths of the inputs and of the vendors' toolkits."""

import os
from pathlib import Path

from bench.tools import Unavailable

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "test" / "Inputs" / "arith"
KERNELS = ROOT / "test" / "Inputs" / "kernels"
EXAMPLES = ROOT / "examples"
MEASUREMENTS = ROOT / "docs" / "measurements.md"
SOURCES = ROOT / "bench" / "sources"
# CUDA equivalents of the MLIR examples.
CUDA_REFERENCES = SOURCES / "cuda_references"


def _find_toolkit(variable: str, name: str, required_file: str) -> Path:
    """The toolkit that `variable` names, or else the one that ./dev installed."""
    root = Path(os.environ.get(variable) or ROOT / "build" / name)
    if not (root / required_file).exists():
        raise Unavailable(f"set {variable} to a directory that holds {required_file}")
    return root


def find_cuda_root(required_file: str) -> Path:
    """The CUDA toolkit, which must hold the file `needed`."""
    return _find_toolkit("CUDA_HOME", "cuda", required_file)


def find_libdevice() -> Path:
    library = "nvvm/libdevice/libdevice.10.bc"
    return find_cuda_root(library) / library


def find_rocm_bitcode() -> Path:
    return _find_toolkit("ROCM_PATH", "rocm", "amdgcn/bitcode") / "amdgcn" / "bitcode"


def is_amd_only(source: Path) -> bool:
    return "amdgpu." in source.read_text()
