"""Describes one launch of a kernel. It goes to the GPU's host, so it imports no other module."""

import math
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Argument:
    # MLIR's spelling of the scalar type or of the element type.
    type: str
    # None for a scalar.
    shape: tuple[int, ...] | None = None
    # A scalar's value.
    value: int | float = 0
    # Elements are drawn uniformly from [low, high).
    low: int = -1
    high: int = 1
    # The name of the parameter in the source, or empty for a size or a step that a pass has added.
    name: str = field(default="", repr=False)


@dataclass(frozen=True)
class Launch:
    kernel: str
    # One of shapes.SIZE_LABELS.
    size_label: str
    # The name of the gpu.func.
    entry: str
    # The stock pipeline that generated the kernel, or empty if it was written as a gpu.func.
    route: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: tuple[Argument, ...]

    @property
    def has_single_thread_blocks(self) -> bool:
        return math.prod(self.block) == 1

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Launch":
        """Inverts dataclasses.asdict and json.dumps."""

        def convert_lists(record: dict[str, Any]) -> dict[str, Any]:
            return {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}

        arguments = [Argument(**convert_lists(argument)) for argument in fields["arguments"]]
        return cls(**convert_lists(fields | {"arguments": arguments}))
