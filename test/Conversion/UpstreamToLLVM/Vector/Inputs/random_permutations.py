"""Checks seeded random chains of the ops that move lanes, and so their folders, against NumPy."""

import random
import sys
from pathlib import Path

import numpy as np
from conformance.execute import execute
from conformance.rows import Row
from conformance.runner import Runner
from conformance.table.vector.common import spell_vector


def format_type(lanes):
    return spell_vector(lanes.shape, "i32") if lanes.ndim else "i32"


class OpChain:
    """Each value is a name and an array. An element is a lane of %a, or the negated constant."""

    def __init__(self, generator):
        self.generator = generator
        self.lines = []
        self.constant_count = 0
        shape = [generator.randint(1, 4) for _ in range(generator.randint(1, 3))]
        self.operand = np.arange(np.prod(shape)).reshape(shape)

    def emit(self, text, lanes):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name, lanes

    def generate_value(self, shape):
        """Returns a new constant of `shape`, or lanes of %a in that shape."""
        count = int(np.prod(shape))
        if self.generator.random() < 0.5:
            lanes = -1 - self.constant_count - np.arange(count).reshape(shape)
            self.constant_count += count
            value = f"dense<{(-lanes).tolist()}>" if lanes.ndim else -lanes
            return self.emit(f"arith.constant {value} : {format_type(lanes)}", lanes)
        positions = self.generator.choices(list(np.ndindex(self.operand.shape)), k=count)
        elements = [self.extract("%a", self.operand, position) for position in positions]
        if not len(shape):
            return elements[0]
        lanes = np.array([each for _, each in elements]).reshape(shape)
        names = ", ".join(name for name, _ in elements)
        return self.emit(f"vector.from_elements {names} : {format_type(lanes)}", lanes)

    def format_position(self, position):
        def format_index(index):
            if self.generator.random() < 0.8:
                return str(index)
            return self.emit(f"arith.constant {index} : index", None)[0]

        return ", ".join(map(format_index, position))

    def generate_position(self, shape):
        return tuple(map(self.generator.randrange, shape))

    def generate_slice(self, shape):
        offsets = self.generate_position(shape)
        sizes = [self.generator.randint(1, n - i) for n, i in zip(shape, offsets, strict=True)]
        slices = tuple(slice(i, i + n) for i, n in zip(offsets, sizes, strict=True))
        return list(offsets), sizes, slices

    def extract(self, name, lanes, position=None):
        if position is None:
            position = self.generate_position(lanes.shape[: self.generator.randrange(lanes.ndim)])
        part, indices = lanes[position], self.format_position(position)
        types = f"{format_type(part)} from {format_type(lanes)}"
        return self.emit(f"vector.extract {name}[{indices}] : {types}", part)

    def insert(self, name, lanes):
        position = self.generate_position(lanes.shape[: self.generator.randint(1, lanes.ndim)])
        part_name, part = self.generate_value(lanes.shape[len(position) :])
        result, indices = lanes.copy(), self.format_position(position)
        result[position] = part
        types = f"{format_type(part)} into {format_type(lanes)}"
        return self.emit(f"vector.insert {part_name}, {name}[{indices}] : {types}", result)

    def extract_slice(self, name, lanes):
        rank = self.generator.randint(1, lanes.ndim)
        offsets, sizes, slices = self.generate_slice(lanes.shape[:rank])
        attributes = f"{{offsets = {offsets}, sizes = {sizes}, strides = {[1] * rank}}}"
        return self.convert(f"extract_strided_slice {name} {attributes}", lanes, lanes[slices])

    def insert_slice(self, name, lanes):
        offsets, sizes, slices = self.generate_slice(lanes.shape)
        outer_rank = self.generator.randrange(lanes.ndim)
        part_name, part = self.generate_value(sizes[outer_rank:])
        result = lanes.copy()
        result[(*offsets[:outer_rank], *slices[outer_rank:])] = part
        attributes = f"{{offsets = {offsets}, strides = {[1] * part.ndim}}}"
        types = f"{format_type(part)} into {format_type(lanes)}"
        text = f"vector.insert_strided_slice {part_name}, {name} {attributes} : {types}"
        return self.emit(text, result)

    def convert(self, text, lanes, result):
        return self.emit(f"vector.{text} : {format_type(lanes)} to {format_type(result)}", result)

    def transpose(self, name, lanes):
        order = self.generator.sample(range(lanes.ndim), lanes.ndim)
        return self.convert(f"transpose {name}, {order}", lanes, lanes.transpose(order))

    def reshape(self, name, lanes):
        shape = [lanes.size]
        for _ in range(self.generator.randrange(3)):
            size = self.generator.choice([n for n in range(1, 9) if shape[0] % n == 0])
            shape[:1] = [shape[0] // size, size]
        return self.convert(f"shape_cast {name}", lanes, lanes.reshape(shape))

    def broadcast(self, name, lanes):
        shape = [self.generator.randint(1, 2) if n == 1 else n for n in lanes.shape]
        if lanes.ndim < 3 and lanes.size < 16:
            shape.insert(0, self.generator.randint(1, 2))
        return self.convert(f"broadcast {name}", lanes, np.broadcast_to(lanes, shape))

    def shuffle(self, name, lanes):
        other_name, other = self.generate_value((self.generator.randint(1, 2), *lanes.shape[1:]))
        rows = np.concatenate([lanes, other])
        mask = self.generator.choices(range(len(rows)), k=self.generator.randint(1, 3))
        types = f"{format_type(lanes)}, {format_type(other)}"
        return self.emit(f"vector.shuffle {name}, {other_name} {mask} : {types}", rows[mask])

    def create_row(self, index):
        steps = [self.extract, self.insert, self.extract_slice, self.transpose, self.reshape]
        steps += [self.insert_slice, self.insert_slice, self.broadcast, self.shuffle]
        name, lanes = "%a", self.operand
        for step in self.generator.choices(steps, k=self.generator.randint(2, 7)):
            name, lanes = step(name, lanes)
        self.lines.append(
            f"%r = vector.broadcast {name} : {format_type(lanes)} to {format_type(lanes)}"
        )
        return Row(
            f"chain {index}",
            [format_type(self.operand)],
            [format_type(lanes)],
            "\n".join(self.lines),
            lambda a: [-lane if lane < 0 else a.flat[lane] for lane in lanes.flat],
            cases=[[(1000 + self.operand).tolist()]],
        )


def main(directory, seed, count):
    generator = random.Random(seed)
    Path(directory).mkdir(parents=True, exist_ok=True)
    runner = Runner(Path(directory).resolve(), "x86-64", 0, execute)
    runner.check_rows([OpChain(generator).create_row(index) for index in range(int(count))])
    sys.exit("\n".join(f"{row.body}\n{message}" for row, message in runner.failures) or None)


main(*sys.argv[1:])
