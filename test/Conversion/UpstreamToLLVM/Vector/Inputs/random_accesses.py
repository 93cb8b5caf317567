"""Checks seeded random transfers against NumPy: compiled for a CPU and a GPU, and as source."""

import random
import sys
from pathlib import Path

from conformance.execute import execute, interpret
from conformance.runner import Runner
from conformance.table.vector.transfers import Transfer
from conformance.table.vector.views import View


def generate_transfer(generator, is_read):
    def generate_bool(probability=0.5):
        return generator.random() < probability

    memref_shape = tuple(generator.randint(1, 4) for _ in range(generator.randint(1, 3)))
    steps = tuple(generator.choice([1, 2]) for _ in memref_shape) if generate_bool(0.3) else None
    element = generator.choice(["i1", "i4", "i8", "i24", "i32", "f16", "f32", "index"])
    view = View(memref_shape, element, steps, is_dynamic=generate_bool())
    dimensions = generator.sample(range(len(memref_shape)), generator.randint(1, len(memref_shape)))
    if is_read and generate_bool(0.3):
        dimensions.insert(generator.randint(0, len(dimensions)), None)
    shape = tuple(generator.randint(1, 3) for _ in dimensions)
    in_bounds = tuple(
        (dimension is None or size <= memref_shape[dimension]) and generate_bool()
        for size, dimension in zip(shape, dimensions, strict=True)
    )
    has_mask_region = generate_bool(0.3)
    has_passthru = is_read and has_mask_region and generate_bool()
    return Transfer(
        view, shape, tuple(dimensions), in_bounds, generate_bool(), has_mask_region, has_passthru
    )


def interpret_source(source, batch, level):
    return interpret(source, batch)


def main(directory, seed, count):
    generator = random.Random(seed)
    rows = []
    for index in range(int(count)):
        is_read = index % 2 == 0
        rows.append(generate_transfer(generator, is_read).create_row(is_read))
    Path(directory).mkdir(parents=True, exist_ok=True)
    failures = []
    for target, level, run in [
        ("sm_80", 1, interpret_source),
        ("x86-64", 0, execute),
        ("sm_90", 3, execute),
    ]:
        runner = Runner(Path(directory).resolve(), target, level, run)
        runner.check_rows(rows)
        failures += [f"{target} {row.name}\n{message}" for row, message in runner.failures]
    sys.exit("\n".join(failures) or None)


main(*sys.argv[1:])
