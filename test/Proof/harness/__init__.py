"""Input generators for the prover, and wrappers of the tools under test."""
