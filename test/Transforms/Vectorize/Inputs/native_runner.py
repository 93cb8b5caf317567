"""Compiles loops for the host CPU, and runs them on arrays between guard pages."""

import ctypes
import mmap
import os
from dataclasses import dataclass

import numpy as np
from loop_generator import ARRAY_COUNT, FLOAT_TYPES, get_bit_width

from bench.tools import run_command

# The options of --gpusafe-fold-tails, and the level at which its output is compiled.
PASS_CONFIGURATIONS = [
    ("", "-O1"),
    ("shape=masked lanes=8 latch-select=keep", "-O1"),
    ("shape=masked lanes=4 latch-select=drop", "-O0"),
    ("shape=loop lanes=4 unroll=3", "-O1"),
    ("shape=overlap lanes=8 unroll=2", "-O1"),
    ("target=host", "-O3"),
]
TRIP_COUNTS = [*range(-1, 70), 127, 128, 129, 255, 256, 257, 300, 515]
BUFFER_BYTES = 4 * mmap.PAGESIZE
RESULT_COUNT = 16


@dataclass
class ArrayLayout:
    buffer_index: int
    byte_offset: int
    element_count: int
    stride: int


class GuardedBuffers:
    """One buffer for each array, with an inaccessible page on both sides."""

    def __init__(self):
        stride = BUFFER_BYTES + mmap.PAGESIZE
        self.memory = np.frombuffer(mmap.mmap(-1, ARRAY_COUNT * stride + mmap.PAGESIZE), np.uint8)
        self.buffers = [
            self.memory[mmap.PAGESIZE + index * stride :][:BUFFER_BYTES]
            for index in range(ARRAY_COUNT)
        ]
        for index in range(ARRAY_COUNT + 1):
            guard_page = ctypes.c_void_p(self.memory.ctypes.data + index * stride)
            assert ctypes.CDLL(None).mprotect(guard_page, mmap.PAGESIZE, 0) == 0

    def call_function(self, function, contents, layouts, scalars):
        """Returns the bytes of the results and of each buffer after calling `function`."""
        for buffer, content in zip(self.buffers, contents, strict=True):
            buffer[:] = content
        results = np.zeros(RESULT_COUNT, np.int64)
        arguments = []
        for layout in layouts:
            address = self.buffers[layout.buffer_index].ctypes.data + layout.byte_offset
            arguments += [address, address, 0, layout.element_count, layout.stride]
        arguments += [results.ctypes.data, results.ctypes.data, 0, RESULT_COUNT, 1]
        function(*map(ctypes.c_int64, arguments + scalars))
        return [results.tobytes(), *(buffer.tobytes() for buffer in self.buffers)]


def generate_elements(element_type, count, rng):
    """Floats are small integers, signed zeros, infinities or NaN, so that sums are exact."""
    bit_width = get_bit_width(element_type)
    if element_type not in FLOAT_TYPES:
        magnitude = rng.choice([2, 40, 2 ** (bit_width - 1)])
        return rng.integers(-magnitude, magnitude, count).astype(f"int{bit_width}")
    values = [[-0.0], [-0.0, 0.0], [-2, -1, -0.0, 0.0], range(-30, 30)][rng.integers(4)]
    elements = rng.choice(values, count).astype(f"float{bit_width}")
    is_special = rng.random(count) < rng.choice([0, 0, 0.03, 1])
    special_values = [np.nan, np.inf, -np.inf][: rng.integers(1, 4)]
    elements[is_special] = rng.choice(special_values, is_special.sum())
    return elements


def generate_array_layouts(loop, trip_count, rng):
    """Most arrays end at a guard page. Arrays of one element type may overlap."""
    layouts = []
    for index, element_type in enumerate(loop.element_types):
        element_bytes = get_bit_width(element_type) // 8
        element_count = trip_count + loop.max_offsets[index] if trip_count > 0 else 0
        stride = int(rng.choice([1, 1, 2])) if loop.is_strided[index] else 1
        span_bytes = max((element_count - 1) * stride + 1, 0) * element_bytes
        buffer_index = index
        byte_offset = BUFFER_BYTES - span_bytes if rng.random() < 0.8 else 0
        same_type = [other for other in range(index) if loop.element_types[other] == element_type]
        if same_type and rng.random() < 0.3:
            buffer_index = int(rng.choice(same_type))
            shift = int(rng.choice([0, 0, 1, 3, 7, 8, 15, 16, 63, 64])) * element_bytes
            byte_offset = byte_offset - shift if byte_offset else shift
            if rng.random() < 0.5:
                aliased = layouts[buffer_index]
                aliased.byte_offset += 16 if aliased.byte_offset < 16 else -16
        layouts.append(ArrayLayout(buffer_index, byte_offset, element_count, stride))
    return layouts


def generate_scalar_arguments(loop, trip_count, rng):
    """Returns the lower bound, the upper bound and the key."""
    span = trip_count
    if trip_count > 0:
        span = (trip_count - 1) * loop.step + 1 + int(rng.integers(loop.step))
    bit_width = 62 if loop.induction_type == "index" else get_bit_width(loop.induction_type)
    limit = 2 ** (bit_width - 1)
    # With the last lower bound, the loop ends as close to the type's maximum as the step allows.
    lower_bounds = [0, 0, 5, -7, -limit + 1, limit - 1 - span - loop.step - 1]
    if loop.is_unsigned:
        lower_bounds = [1, 5, limit - 9]
    lower_bound = lower_bounds[rng.integers(len(lower_bounds))]
    return [lower_bound, lower_bound + span, int(rng.integers(-3, 40))]


def build_library(source, opt_level):
    """Compiles the MLIR file `source` to a shared library beside it, and loads that."""
    object_file, library = source.with_suffix(".o"), source.with_suffix(".so")
    run_command(
        "gpusafe", "compile", source, "--target=host", opt_level, "--emit=bin", "-o", object_file
    )
    run_command("ld.lld", "-shared", object_file, "-o", library)
    return ctypes.CDLL(str(library.absolute()))


def matches_scalar_loop(loop, scalar_library, vector_libraries, buffers):
    rng = np.random.default_rng(loop.rng.getrandbits(32))
    for trip_count in TRIP_COUNTS:
        contents = [
            generate_elements(element_type, BUFFER_BYTES * 8 // get_bit_width(element_type), rng)
            for element_type in loop.element_types
        ]
        layouts = generate_array_layouts(loop, trip_count, rng)
        scalars = generate_scalar_arguments(loop, trip_count, rng)
        inputs = [content.view(np.uint8) for content in contents], layouts, scalars
        expected = buffers.call_function(scalar_library[loop.name], *inputs)
        for (options, _), library in zip(PASS_CONFIGURATIONS, vector_libraries, strict=True):
            if buffers.call_function(library[loop.name], *inputs) != expected:
                print(
                    f"{loop.name} differs from the scalar loop with options '{options}', trip "
                    f"count {trip_count}, arrays {layouts} and scalars {scalars}:\n{loop.text}",
                    flush=True,
                )
                return False
    return True


def check_in_interpreter(loop, vectorized_text, output_directory):
    """The interpreter also detects a poison result, and a division by 0 in a masked lane."""
    rng, trip_count = np.random.default_rng(0), 11
    directory = output_directory / loop.name
    directory.mkdir()
    arrays = [
        generate_elements(element_type, trip_count + max_offset, rng)
        for element_type, max_offset in zip(loop.element_types, loop.max_offsets, strict=True)
    ]
    array_files = [directory / f"{index}.npy" for index in range(ARRAY_COUNT + 1)]
    for file, array in zip(array_files, [*arrays, np.zeros(RESULT_COUNT, np.int64)], strict=True):
        np.save(file, array)
    scalar, vectorized = directory / "scalar.mlir", directory / "vectorized.mlir"
    scalar.write_text(loop.text)
    vectorized.write_text(vectorized_text)
    arguments = ["--grid=1", "--block=1", "--kernel", loop.name, *array_files]
    arguments += ["2", str(2 + trip_count * loop.step), "3"]
    run_command("gpusafe", "run", vectorized, "--against", scalar, *arguments)


def split_functions(module_text):
    """Returns the text of each function of a printed module."""
    body = module_text.rstrip().removesuffix("}")
    return [f"func.func{function}" for function in body.split("func.func")[1:]]


def check_loops(loops, output_directory):
    """Compares each loop with its scalar form in each of PASS_CONFIGURATIONS.

    Returns the number of loops that every configuration without a cost model vectorizes.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    scalar = output_directory / "scalar.mlir"
    scalar.write_text("".join(loop.text for loop in loops))
    scalar_library = build_library(scalar, "-O0")

    vector_libraries, functions_by_options = [], {}
    for index, (options, opt_level) in enumerate(PASS_CONFIGURATIONS):
        vectorized = output_directory / f"vectorized-{index}.mlir"
        pass_option = f"--gpusafe-fold-tails={options}"
        run_command(
            "gpusafe-opt", scalar, pass_option, "--mlir-print-local-scope", "-o", vectorized
        )
        vector_libraries.append(build_library(vectorized, opt_level))
        if "target" not in options:
            functions_by_options[options] = split_functions(vectorized.read_text())

    buffers, failures = GuardedBuffers(), []
    for loop, vectorized_text in zip(loops, functions_by_options[""], strict=True):
        # Each loop runs in a child process, so that a segmentation fault names the loop.
        child = os.fork()
        if child == 0:
            os._exit(not matches_scalar_loop(loop, scalar_library, vector_libraries, buffers))
        _, wait_status = os.waitpid(child, 0)
        if wait_status:
            failures.append(f"{loop.name}: exit code {os.waitstatus_to_exitcode(wait_status)}")
        check_in_interpreter(loop, vectorized_text, output_directory)
    assert not failures, f"{failures}; the inputs are in {output_directory}"
    return min(
        sum("vector<" in function for function in functions)
        for functions in functions_by_options.values()
    )
