"""Prints the device code of a CUDA file as LLVM IR.

Usage: emit_cuda.py SOURCE [CLANG FLAG...]
"""

import sys
from pathlib import Path

from bench import cuda

print(cuda.emit_device_ir(Path(sys.argv[1]), "sm_90", *sys.argv[2:]))
