"""Proves with z3 that one MLIR function refines another. See docs/proofs.md."""
