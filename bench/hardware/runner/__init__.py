"""Runs on the GPU's host, which has gpusafe.runtime and bench.markdown, but no LLVM or NumPy."""
