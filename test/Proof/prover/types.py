"""MLIR types, seen as a flat row of scalar lanes."""

import math
import re
from dataclasses import dataclass
from functools import cache

from .errors import UnsupportedError
from .formats import FORMATS, Format
from .text import split_list


@dataclass(frozen=True)
class Scalar:
    name: str
    width: int

    @property
    def is_float(self) -> bool:
        return self.name in FORMATS

    @property
    def format(self) -> Format:
        return FORMATS[self.name]


I1 = Scalar("i1", 1)


def get_member_types(type: str) -> list[str]:
    """The types directly inside an LLVM struct or array."""
    if match := re.fullmatch(r"(?:!llvm\.)?struct<\((.*)\)>", type):
        return split_list(match[1])
    if match := re.fullmatch(r"(?:!llvm\.)?array<(\d+) x (.*)>", type):
        return [match[2]] * int(match[1])
    raise UnsupportedError(f"unknown type {type}")


def get_shape(type: str) -> list[int]:
    """The dimensions of a vector or tensor; none for a scalar."""
    match = re.match(r"(?:vector|tensor)<((?:\d+x)*)", type)
    return [int(size) for size in re.findall(r"\d+", match[1])] if match else []


@cache
def get_lane_types(type: str, index_width: int) -> tuple[Scalar, ...]:
    if type == "index":
        return (Scalar(type, index_width),)
    if type in FORMATS:
        return (Scalar(type, FORMATS[type].width),)
    if re.fullmatch(r"i[1-9]\d*", type):
        return (Scalar(type, int(type[1:])),)
    if match := re.fullmatch(r"(?:vector|tensor)<(?:\d+x)*(\w+)>", type):
        return get_lane_types(match[1], index_width) * math.prod(get_shape(type))
    return tuple(
        lane for member in get_member_types(type) for lane in get_lane_types(member, index_width)
    )
