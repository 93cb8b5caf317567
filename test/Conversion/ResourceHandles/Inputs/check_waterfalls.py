"""Random kernels that index a table of buffers have the same results after each lowering.

usage: check_waterfalls.py FIRST_SEED SEED_COUNT OUTPUT_DIRECTORY
"""

import random
import re
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench.tools import run_command

ROWS, THREADS, COLUMNS = 8, 256, 4
# A thread writes only its own elements of a row. The other elements are only read.
OWNED = THREADS * COLUMNS
LENGTH = OWNED + 64
TARGETS = [("gfx942", 64, ""), ("gfx1100", 32, ""), ("gfx1100", 64, "+wavefrontsize64")]


class KernelGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.chip, self.subgroup_size, features = TARGETS[seed % len(TARGETS)]
        self.block = self.random.choice([(64, 1), (128, 1), (100, 1), (64, 2), (32, 4), (48, 2)])
        self.row = self.random.choice([f"memref<{LENGTH}xi32>", "memref<?xi32>"])
        self.table = f"memref<{ROWS}x{self.row}>"
        self.lines = []
        self.value_count = 0
        size = ", ".join(map(str, self.block))
        size_attribute = f"attributes {{known_block_size = array<i32: {size}, 1>}}"
        self.lines += [
            f'gpu.module @m [#rocdl.target<chip = "{self.chip}", features = "{features}">] {{',
            f"gpu.func @k(%table: {self.table}, %data: memref<{THREADS}x4xi32>,",
            f"  %out: memref<{THREADS}xi32>, %n: i32) kernel",
            size_attribute * (self.random.random() < 0.7) + "{",
        ]
        self.x, self.y, width, self.group = (
            self.emit_op(f"arith.index_cast {self.emit_op(op)} : index to i32")
            for op in ("gpu.thread_id x", "gpu.thread_id y", "gpu.block_dim x", "gpu.block_id x")
        )
        self.local = self.emit_binary("addi", self.emit_binary("muli", self.y, width), self.x)
        self.thread = self.emit_binary(
            "addi", self.emit_binary("muli", self.group, 128), self.local
        )
        self.slot = self.emit_index_cast(self.thread)
        self.emit_output_store(self.emit_statements(self.thread, [], [], depth=0))
        self.lines += ["gpu.return", "}", "}"]

    def emit_op(self, text):
        self.value_count += 1
        self.lines.append(f"%v{self.value_count} = {text}")
        return f"%v{self.value_count}"

    def emit_constant(self, value):
        return self.emit_op(f"arith.constant {value} : i32") if isinstance(value, int) else value

    def emit_binary(self, name, a, b):
        return self.emit_op(f"arith.{name} {self.emit_constant(a)}, {self.emit_constant(b)} : i32")

    def emit_index_cast(self, value):
        return self.emit_op(f"arith.index_cast {self.emit_constant(value)} : i32 to index")

    def emit_data_load(self):
        column = self.emit_index_cast(self.random.randrange(4))
        return self.emit_op(f"memref.load %data[{self.slot}, {column}] : memref<{THREADS}x4xi32>")

    def emit_output_store(self, value):
        self.lines.append(f"memref.store {value}, %out[{self.slot}] : memref<{THREADS}xi32>")

    def emit_row_index(self, counters):
        """Returns a row index that is subgroup-uniform, divergent, or nearly subgroup-uniform."""
        divisor = self.random.choice([16, 32, 48, 64, 64, 128])
        base = self.random.choice([self.x, self.local, self.thread])
        shifted = self.random.choice([8, 64, -64, 2**31 - 32])
        emitters = [
            self.emit_data_load,
            self.emit_data_load,
            lambda: "%n",
            lambda: self.y,
            lambda: self.emit_binary("divui", base, divisor),
            lambda: self.emit_binary("divsi", self.emit_binary("addi", base, shifted), divisor),
            lambda: self.emit_binary("divui", self.emit_binary("addi", base, "%n"), divisor),
            lambda: self.random.choice([self.group, *counters]),
        ]
        value = self.random.choice(emitters)()
        if counters and self.random.random() < 0.3:
            value = self.emit_binary("addi", value, counters[-1])
        return self.emit_binary("andi", value, ROWS - 1)

    def emit_buffer(self, counters):
        index = self.emit_index_cast(self.emit_row_index(counters))
        row = self.emit_op(f"memref.load %table[{index}] : {self.table}")
        if self.random.random() < 0.75:
            return row, None
        fat = self.row.replace(">", ", #amdgpu.address_space<fat_raw_buffer>>")
        return self.emit_op(f"amdgpu.fat_raw_buffer_cast {row} : {self.row} to {fat}"), fat

    def emit_owned_offset(self):
        start = self.emit_binary("muli", self.thread, COLUMNS)
        return self.emit_binary("addi", start, self.random.randrange(COLUMNS))

    def emit_load(self, buffer, total):
        row, fat = buffer
        if fat:
            return self.emit_op(
                f"memref.load {row}[{self.emit_index_cast(self.emit_owned_offset())}] : {fat}"
            )
        # Half of the shared elements are past the end, and read as zero.
        source = self.random.choice([None, self.thread, self.thread, self.thread, total])
        offset = (
            self.emit_binary("addi", self.emit_binary("andi", source, 127), OWNED)
            if source
            else None
        )
        offset = offset or self.emit_owned_offset()
        return self.emit_op(f"amdgpu.raw_buffer_load {row}[{offset}] : {self.row}, i32 -> i32")

    def emit_store(self, buffer, value):
        row, fat = buffer
        offset = self.emit_owned_offset()
        if fat:
            self.lines.append(
                f"memref.store {value}, {row}[{self.emit_index_cast(offset)}] : {fat}"
            )
        else:
            types = f"i32 -> {self.row}, i32"
            self.lines.append(f"amdgpu.raw_buffer_store {value} -> {row}[{offset}] : {types}")

    def emit_if(self, total, buffers, counters, depth):
        bit = self.emit_binary("andi", self.random.choice([self.emit_data_load(), self.thread]), 3)
        condition = self.emit_op(f"arith.cmpi ne, {bit}, {self.emit_constant(0)} : i32")
        result = self.emit_op(f"scf.if {condition} -> i32 {{")
        inner = self.emit_statements(total, buffers, counters, depth)
        self.lines += [f"scf.yield {inner} : i32", "} else {", f"scf.yield {total} : i32", "}"]
        return result

    def emit_loop(self, total, buffers, counters, depth):
        """Returns the total and the last counter, which is temporally divergent."""
        trip_count = self.random.choice([self.emit_constant(3), "%n", self.emit_data_load()])
        trip_count = self.emit_binary("andi", trip_count, 3)
        zero, one = self.emit_constant(0), self.emit_constant(1)
        counter, carried = f"%i{self.value_count}", f"%carried{self.value_count}"
        name = f"%loop{self.value_count}"
        self.lines.append(
            f"{name}:2 = scf.for {counter} = {zero} to {trip_count} step {one} iter_args("
            f"{carried} = {total}, {carried}_last = {zero}) -> (i32, i32) : i32 {{"
        )
        inner = self.emit_statements(carried, buffers, [*counters, counter], depth)
        self.lines += [f"scf.yield {inner}, {counter} : i32, i32", "}"]
        return f"{name}#0", f"{name}#1"

    def emit_statements(self, total, buffers, counters, depth):
        buffers = [*buffers[-1:], self.emit_buffer(counters)]
        for _ in range(self.random.randint(3, 10)):
            kind = self.random.random()
            if kind < 0.6:
                loaded = self.emit_load(self.random.choice(buffers), total)
                total = self.emit_binary("addi", self.emit_binary("muli", total, 33), loaded)
            elif kind < 0.75:
                buffer = self.random.choice(buffers)
                for _ in range(self.random.randint(1, 3)):
                    self.emit_store(buffer, self.random.choice([total, self.thread]))
            elif kind < 0.8:
                self.emit_output_store(total)
            elif depth < 2 and kind < 0.9:
                total = self.emit_if(total, buffers, counters, depth + 1)
            elif depth < 2:
                total, last = self.emit_loop(total, buffers, counters, depth + 1)
                buffers[0] = self.emit_buffer([*counters, last])
        return total


def generate_lowerings(source, chip):
    command = ["gpusafe", "compile", source, "--target", chip, "--emit"]
    lowered = run_command(*command, "mlir")
    translated = run_command("mlir-translate", "--mlir-to-llvmir", stdin=lowered)
    yield "lowered.mlir", lowered
    yield "opt.ll", run_command("opt", "-S", "-O3", stdin=translated)
    no_triple = re.sub(r"^target triple.*", "", translated, flags=re.MULTILINE)
    yield "no-triple.ll", run_command("opt", "-S", "-O3", stdin=no_triple)
    yield "compiled.ll", run_command(*command, "llvm")


def check_seed(seed, directory):
    """Compares each lowering of the kernel of `seed` with its source, and yields its code."""
    directory.mkdir(parents=True, exist_ok=True)
    kernel = KernelGenerator(seed)
    source = directory / "source.mlir"
    source.write_text("\n".join(kernel.lines))
    generator = np.random.default_rng(seed)
    table = generator.integers(-(2**31), 2**31, (ROWS, LENGTH), dtype=np.int32)
    # Runs of equal indices, of any length.
    data = generator.integers(0, ROWS, (THREADS, 4), dtype=np.int32)
    data = np.repeat(data, generator.choice([1, 3, 40]), axis=0)[:THREADS]
    arguments = [data, np.zeros(THREADS, np.int32), int(generator.integers(0, 100))]
    launch = [
        "--grid=2",
        "--block={},{}".format(*kernel.block),
        f"--subgroup-size={kernel.subgroup_size}",
    ]
    expected = run_kernel(source, *launch, table, *arguments)
    np.save(directory / "table.npy", table)
    for name, code in generate_lowerings(source, kernel.chip):
        (directory / name).write_text(code)
        actual = run_kernel(directory / name, *launch, f"table:{directory}/table.npy", *arguments)
        for expected_array, actual_array in zip(expected, actual, strict=True):
            assert np.array_equal(expected_array, actual_array), (
                f"{directory / name} differs from {source}"
            )
        yield code


first_seed, seed_count = map(int, sys.argv[1:3])
codes = [
    code
    for seed in range(first_seed, first_seed + seed_count)
    for code in check_seed(seed, Path(sys.argv[3], f"seed-{seed}"))
]
for intrinsic in ("readlane", "readfirstlane"):
    use_count = sum(intrinsic in code for code in codes)
    assert use_count > len(codes) / 5, f"only {use_count} of {len(codes)} outputs use {intrinsic}"
