"""The kernels of the suite and their inputs, one group of them a file."""
