"""Checks when the run step considers two buffers equal."""

import math
import struct

from bench.hardware.runner.compare import find_difference
from bench.hardware.runner.manifest import Tolerance

EXACT, CLOSE, ANY_ZERO = (
    Tolerance("f"),
    Tolerance("f", 1e-3, 1e-6),
    Tolerance("f", signed_zeros=False),
)


def has_difference(actual, expected, rule):
    def pack(values):
        return struct.pack(f"<{len(values)}{rule.element}", *values)

    return find_difference(pack(actual), pack(expected), rule)


assert has_difference([-math.nan, 1], [math.nan, 1], EXACT) is None
assert has_difference([math.nan], [1], CLOSE) == "element 0 is nan, not 1.0"
assert has_difference([1], [math.nan], CLOSE) == "element 0 is 1.0, not nan"
assert has_difference([1, -0.0], [1, 0.0], EXACT) == "element 1 is -0.0, not 0.0"
assert has_difference([-0.0], [0.0], ANY_ZERO) is None
assert has_difference([1e-45], [0.0], ANY_ZERO)
assert has_difference([1 + 2**-23], [1], EXACT)
assert has_difference([1.0005, 1e-7, math.inf], [1, 0, math.inf], CLOSE) is None
assert has_difference([1.002], [1], CLOSE)
assert has_difference([3e38], [math.inf], CLOSE)
# A double cannot tell these apart.
assert has_difference([2**63 + 1], [2**63], Tolerance("Q"))

# The expected elements repeat, and the last repeat may be cut short.
assert has_difference([1, 2, 1, 2, 1], [1, 2], Tolerance("B")) is None
assert has_difference([1, 2, 1, 2, 2], [1, 2], Tolerance("B")) == "element 4 is 0x2, not 0x1"
# Errors within the tolerance do not add up from one repeat to the next.
assert has_difference([1.0009, 1.0018], [1], CLOSE).startswith("element 1")
