"""Runs our PTX on an NVIDIA GPU, beside stock's. See docs/hardware.md."""
