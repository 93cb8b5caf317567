"""Builders for the ops and attributes of the gpusafe dialect."""

from typing import Any

from .. import ir

# Importing arith lets `fastmath=` take its flags.
from . import _gpusafe_ops_gen as _generated
from . import arith as _arith  # noqa: F401
from ._gpusafe_enum_gen import *  # noqa: F403
from ._gpusafe_ops_gen import *  # noqa: F403
from ._ods_common import _cext

# The generated builders of these two take the `identity` property, which callers must not set.
_replace = _cext.register_operation(_generated._Dialect, replace=True)


@_replace
class ReconvergeOp(_generated.ReconvergeOp):
    __doc__ = _generated.ReconvergeOp.__doc__

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(None, **kwargs)


@_replace
class AssumeUniformOp(_generated.AssumeUniformOp):
    __doc__ = _generated.AssumeUniformOp.__doc__

    def __init__(self, scope: Any, value: Any, **kwargs: Any) -> None:
        super().__init__(scope, value, None, **kwargs)


def reconverge(**kwargs: Any) -> ReconvergeOp:
    return ReconvergeOp(**kwargs)


def assume_uniform(scope: Any, value: Any, **kwargs: Any) -> "ir.OpResult[Any]":
    return AssumeUniformOp(scope, value, **kwargs).result
