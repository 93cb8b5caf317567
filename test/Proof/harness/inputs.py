"""Boundary and random bit patterns to run a function on."""

import random
from collections.abc import Sequence

from prover.types import Scalar


def get_boundary_floats(type: Scalar) -> list[int]:
    f = type.format
    magnitudes = [0, 1, f.smallest_normal - 1, f.smallest_normal, f.one, f.one + 1]
    magnitudes += [f.infinity - 1, f.infinity, f.infinity + 1, f.quiet_nan]
    return [sign | magnitude for magnitude in magnitudes for sign in (0, f.sign_bit)]


def _generate_float(rng: random.Random, type: Scalar) -> int:
    f = type.format
    near_one = f.one + rng.getrandbits(f.fraction_bits + 1) | rng.choice([0, f.sign_bit])
    boundary = rng.choice(get_boundary_floats(type))
    zero = rng.choice([0, f.sign_bit])
    return rng.choice([zero, boundary, boundary, boundary, near_one, rng.getrandbits(f.width)])


def _generate_integer(rng: random.Random, type: Scalar, value_width: int) -> int:
    edge = rng.choice([0, value_width // 2, value_width, value_width]) + rng.randint(-1, 1)
    small = rng.randrange(value_width)
    # High bits over a valid amount show a guard or a shift that looks at the low bits only.
    high = 1 << rng.choice([7, 8, 15, 16, 31, 32, 63, 64, type.width - 1])
    random_bits = rng.getrandbits(type.width)
    patterns = [
        edge,
        edge,
        small,
        small,
        high + small,
        high - 1,
        high,
        -small,
        random_bits,
        random_bits,
    ]
    return rng.choice(patterns) % (1 << type.width)


def generate_rows(rng: random.Random, lanes: Sequence[Scalar], count: int) -> list[list[int]]:
    """Rows of one pattern a lane. The first lane has the type of the value that is shifted."""
    return [
        [
            _generate_float(rng, x) if x.is_float else _generate_integer(rng, x, lanes[0].width)
            for x in lanes
        ]
        for _ in range(count)
    ]
