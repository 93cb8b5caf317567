"""MLIR's bindings call `register_dialects` of the module of this name."""

from ._gpusafe import register_dialects as register_dialects
