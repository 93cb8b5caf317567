"""Compares a buffer from the GPU with the expected one."""

import math
import struct

from bench.hardware.runner.manifest import Tolerance


def _are_equivalent(actual: float, expected: float, rule: Tolerance) -> bool:
    if isinstance(expected, int):
        return actual == expected
    if math.isnan(actual) or math.isnan(expected):
        return math.isnan(actual) and math.isnan(expected)
    if actual == expected == 0 and rule.signed_zeros:
        return math.copysign(1, actual) == math.copysign(1, expected)
    return math.isclose(actual, expected, rel_tol=rule.relative, abs_tol=rule.absolute)


def _unpack_elements(data: bytes, rule: Tolerance) -> tuple[float, ...]:
    return struct.unpack(f"<{len(data) // struct.calcsize(rule.element)}{rule.element}", data)


def _format_value(value: float) -> str:
    return hex(value) if isinstance(value, int) else repr(value)


def find_difference(
    actual: bytes | bytearray, expected: bytes | bytearray, rule: Tolerance
) -> str | None:
    """Describes the first element of `actual` that is wrong. `expected` repeats as needed."""
    accepted = expected
    for start in range(0, len(actual), len(expected)):
        # Comparing elements is slow, and a chunk that is within tolerance usually repeats.
        if actual.startswith(accepted, start):
            continue
        chunk = bytes(actual[start : start + len(expected)])
        pairs = zip(
            _unpack_elements(chunk, rule), _unpack_elements(bytes(expected), rule), strict=False
        )
        for index, (actual_value, expected_value) in enumerate(
            pairs, start // struct.calcsize(rule.element)
        ):
            if not _are_equivalent(actual_value, expected_value, rule):
                values = _format_value(actual_value), _format_value(expected_value)
                return f"element {index} is {values[0]}, not {values[1]}"
        accepted = chunk
    return None
