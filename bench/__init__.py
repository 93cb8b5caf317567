"""Measures GpuSafe against stock MLIR and LLVM. docs/measurements.md gives the method."""
