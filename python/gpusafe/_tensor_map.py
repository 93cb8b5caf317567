"""The argument for a kernel parameter that is a CUtensorMap."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


class TensorMap:
    """A tensor map of `array`, such as TensorMap(a, box=(64, 32), swizzle=128).

    `run` validates `parameters`, and writes `array` in place as it does any other array.
    """

    def __init__(self, array: NDArray[Any], **parameters: int | str | Iterable[int]) -> None:
        self.array = array
        self.parameters = parameters

    def format_parameters(self) -> str:
        """Returns the parameters as the command line spells them: "box=64x32,swizzle=128"."""
        entries = []
        for name, value in self.parameters.items():
            if isinstance(value, Iterable) and not isinstance(value, str):
                entries.append(f"{name}={'x'.join(map(str, value))}")
            else:
                entries.append(f"{name}={value}")
        return ",".join(entries)
