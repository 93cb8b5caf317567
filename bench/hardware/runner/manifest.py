"""The manifest of a prepared directory. File names are relative to the directory."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

FILE_NAME = "manifest.json"


@dataclass(frozen=True)
class Tolerance:
    """How elements are compared. All NaNs are equal: neither MLIR nor PTX specifies their bits."""

    # A format character of `struct`.
    element: str
    relative: float = 0.0
    absolute: float = 0.0
    signed_zeros: bool = True


@dataclass(frozen=True)
class TensorMap:
    """The parameters of a CUtensorMap. Dimensions are listed outermost first."""

    # PTX's name of the element type.
    type: str
    shape: Sequence[int]
    # In elements.
    strides: Sequence[int]
    # For im2col, the numbers of pixels and of channels.
    box: Sequence[int]
    element_strides: Sequence[int]
    swizzle: int = 0
    fill: str = "zero"
    # The corners of im2col's bounding box. A tiled map has none.
    lower: Sequence[int] = ()
    upper: Sequence[int] = ()

    def format_parameters(self) -> str:
        """Returns the parameters as `gpusafe run` spells them."""
        values = {name: value for name, value in asdict(self).items() if value}
        if self.lower:
            values["pixels"], values["channels"] = values.pop("box")
        return ",".join(
            f"{name}={value if isinstance(value, int | str) else 'x'.join(map(str, value))}"
            for name, value in values.items()
        )


@dataclass(frozen=True)
class Buffer:
    """`content` and `expected` repeat to fill `size` bytes, so large launches need small files."""

    size: int
    content: str
    # None if the interpreter gave no result. The first baseline's result is then expected.
    expected: str | None
    # None if the kernel races on the buffer by design.
    rule: Tolerance | None
    # If not 0, the kernel gets a table of this many textures, which partition the floats.
    textures: int = 0
    # If set, the kernel gets this tensor map of the buffer, by value.
    tensor_map: TensorMap | None = None


@dataclass(frozen=True)
class Launch:
    blocks: int
    # The sizes in x, y and z.
    threads: Sequence[int]
    buffers: list[Buffer]
    # An integer denotes the address of that buffer, and a string holds bytes in hexadecimal.
    parameters: list[int | str]
    timed: bool


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    kernel: str
    # From the name of a build to its PTX. Each of ours must be right, and the first is timed.
    ours: dict[str, str]
    baselines: dict[str, str]
    launches: list[Launch]

    @property
    def builds(self) -> dict[str, str]:
        return self.ours | self.baselines

    @property
    def is_interpreted(self) -> bool:
        return all(buffer.expected for launch in self.launches for buffer in launch.buffers)


def save(directory: Path, cases: list[Case]) -> None:
    (directory / FILE_NAME).write_text(json.dumps([asdict(case) for case in cases]))


def _decode_record(values: dict[str, Any]) -> object:
    for record_type in (Tolerance, TensorMap, Buffer, Launch, Case):
        if values.keys() == {field.name for field in fields(record_type)}:
            return record_type(**values)
    return values


def load(directory: Path) -> list[Case]:
    """Raises OSError or ValueError unless the manifest and every file that it names are there."""
    try:
        cases = json.loads((directory / FILE_NAME).read_text(), object_hook=_decode_record)
        buffers = [
            buffer for case in cases for launch in case.launches for buffer in launch.buffers
        ]
        names = {name for case in cases for name in case.builds.values()}
        names |= {name for buffer in buffers for name in (buffer.content, buffer.expected) if name}
    except (AttributeError, TypeError, json.JSONDecodeError) as error:
        raise ValueError(f"{directory / FILE_NAME} is malformed: {error}") from None
    if not cases:
        raise ValueError(f"{directory / FILE_NAME} holds no case")
    for name in sorted(names):
        if not (directory / name).stat().st_size:
            raise ValueError(f"{directory / name} is empty")
    return list(cases)
