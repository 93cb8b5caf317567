"""The whole-kernel benchmark: its kernels, their sizes, and the counts of what they execute."""
