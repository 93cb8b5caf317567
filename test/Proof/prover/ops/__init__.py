"""The semantics of each op that the prover supports, in one file for each family."""

from . import data, floats, gpusafe, integers, targets
from .registry import evaluate

__all__ = ["data", "evaluate", "floats", "gpusafe", "integers", "targets"]
