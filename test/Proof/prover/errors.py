"""The errors with which the prover gives no result. Neither counts as a proof."""


class UnsupportedError(Exception):
    """The input uses an op, type or attribute that the prover does not model."""


class UndecidedError(Exception):
    """z3 timed out."""
