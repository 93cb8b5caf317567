"""Checks the race detector, the alignment checks and the memory counters.

Usage: check_memory.py SUBJECT [FILE...]
"""

import json
import os
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel, run_kernel

NO_FENCE, BLOCK_FENCE, DEVICE_FENCE = range(3)
OTHER_BLOCK = "of another block [race]"


def create_zeros(*sizes):
    return [np.zeros(size, np.int32) for size in sizes]


def get_arguments(file, kernel, grid, block, arguments):
    return [file, "--kernel", kernel, "--grid", grid, "--block", block, *arguments]


def expect_result(file, kernel, grid, block, arguments, expected):
    """Expects no report, and the values `expected` in the last array."""
    actual = run_kernel(*get_arguments(file, kernel, grid, block, arguments))[-1]
    assert actual.tolist() == list(expected), f"{kernel}: {actual}, expected {expected}"


def expect_report(file, kernel, grid, block, arguments, *messages):
    result = launch_kernel(*get_arguments(file, kernel, grid, block, arguments))
    assert result.exit_status == 1 and all(text in result.output for text in messages), (
        f"{result.command}\nexpected {messages}\n{result.output}"
    )


def check_idioms(file, unoptimized_file):
    result, report = partial(expect_result, file), partial(expect_report, file)
    result("reverse", 1, 64, [*create_zeros(64, 64), 1], range(64, 0, -1))
    race = "reads byte 252 of argument 0, which races with a write by thread 63 [race]"
    report("reverse", 1, 64, [*create_zeros(64, 64), 0], race, "no barrier orders the two")
    result("store_by_block", 3, 2, [*create_zeros(2), 0], [7, 7])
    report("store_by_block", 3, 2, [*create_zeros(2), 1], "a write by thread 0 " + OTHER_BLOCK)
    result("shift", 2, 1, [*create_zeros(4), 2], [1, 1, 0, 0])
    report("shift", 2, 1, [*create_zeros(4), 1], "a read by thread 0 " + OTHER_BLOCK)
    result("count", 3, 64, [*create_zeros(1), 0], [192])
    result("count", 1, 64, [*create_zeros(1), 1], [64])
    report("count", 2, 64, [*create_zeros(1), 1], "the scope of one atomic access excludes")
    result("clear_and_count", 1, 64, [*create_zeros(1), 1], [64])
    report("clear_and_count", 1, 64, [*create_zeros(1), 0], "a write by thread 0 [race]")
    report("clear_and_count", 2, 64, [*create_zeros(1), 1], OTHER_BLOCK)
    report("index_null", 1, 1, [0, *create_zeros(1), 256], "0x400, which is in no buffer")

    for fences_first in 0, 1:
        arrays = create_zeros(320, 1, 1)
        result("last_block", 5, 64, [*arrays, DEVICE_FENCE, fences_first], [15 * 64])
        for fence in NO_FENCE, BLOCK_FENCE:
            report("last_block", 5, 64, [*arrays, fence, fences_first], OTHER_BLOCK)
    result("last_thread", 5, 64, [*create_zeros(320, 1, 1), DEVICE_FENCE], [320])
    result("last_thread", 1, 64, [*create_zeros(64, 1, 1), BLOCK_FENCE], [64])
    report("last_thread", 1, 64, [*create_zeros(64, 1, 1), NO_FENCE], "[race]")
    report("late_store", 2, 1, create_zeros(1, 1, 1), OTHER_BLOCK)
    result("locked_sum", 3, 64, [*create_zeros(1, 1), DEVICE_FENCE], [12])
    report("locked_sum", 3, 64, [*create_zeros(1, 1), BLOCK_FENCE], OTHER_BLOCK)
    result("packed_look_back", 5, 1, create_zeros(5, 5), [0, 1, 3, 6, 10])
    result("look_back", 5, 1, [*create_zeros(5, 5), DEVICE_FENCE], [1, 2, 4, 8, 16])
    report("look_back", 5, 1, [*create_zeros(5, 5), NO_FENCE], OTHER_BLOCK)
    result("shared_flag", 1, 64, [*create_zeros(1), BLOCK_FENCE], [42])
    report("shared_flag", 1, 64, [*create_zeros(1), NO_FENCE], "[race]")
    result("warp_synchronous", 1, 32, [*create_zeros(32), 1], np.arange(32) ^ 1)
    report("warp_synchronous", 1, 32, [*create_zeros(32), 0], "[race]")
    result("load_vector", 1, 1, [np.arange(8, dtype=np.int32), *create_zeros(1), 4], [22])
    misaligned = "at offset 8 of argument 0; the address must be a multiple of 16 [misaligned]"
    report("load_vector", 1, 1, [*create_zeros(8, 1), 2], misaligned)

    result("swap_loop", 2, 3, [np.ones(1, np.int32)], [64])
    result("broadcast_first", 1, 32, [*create_zeros(32), 0], [9] * 32)
    result = partial(expect_result, unoptimized_file)
    report = partial(expect_report, unoptimized_file)
    result("swap_loop", 2, 3, [np.ones(1, np.int32)], [64])
    result("broadcast_first", 1, 32, [*create_zeros(32), 1], [9] * 32)
    undefined = "is uninitialized, but its parameter is 'noundef'"
    report("broadcast_first", 1, 32, [*create_zeros(32), 0], undefined, "threads 1-31")
    result("stored_pointer", 1, 1, [*create_zeros(1), 3], [3])
    report("stored_pointer", 1, 1, [*create_zeros(1), 600], "at offset 2400 of", "has 16 bytes")


def check_compiled(file):
    result, report = partial(expect_result, file), partial(expect_report, file)
    padded = [0, 0, 0x40000000, 0x30003, 3]
    result("copy_padded", 1, 2, [*create_zeros(12), 2], [2, *padded, 1, *padded])
    report("copy_padded", 1, 2, [*create_zeros(12), 1], "[unwritten-read]")
    result("prefetch", 2, 1, [*create_zeros(4), 0], [0] * 4)
    result("prefetch", 1, 4, [*create_zeros(4), 2], [6, 5, 0, 0])
    unwritten = "reads unwritten workgroup memory, at byte 12 of"
    report("prefetch", 1, 4, [*create_zeros(4), 3], unwritten, "the value reaches a store")

    result("release_tile", 1, 64, [*create_zeros(32), 1], np.arange(32) ^ 1)
    report("release_tile", 1, 64, [*create_zeros(32), 0], "races with a read by thread 1")
    report("release_tile", 1, 64, [*create_zeros(32), 2], "races with a write by thread 1")

    result("read_total", 3, 64, [*create_zeros(1, 1), 1], [192])
    result("read_total", 1, 64, [*create_zeros(1, 1), 0], [64])
    report("read_total", 3, 64, [*create_zeros(1, 1), 0], OTHER_BLOCK)

    result("increment_cg", 2, 1, [*create_zeros(2), 1], [1, 1])
    result("store_cg", 2, 1, [*create_zeros(2), 1], [1, 2])
    for kernel in "increment_cg", "store_cg":
        report(kernel, 2, 1, [*create_zeros(2), 0], OTHER_BLOCK)
    result("poll_cg", 2, 1, create_zeros(1, 1, 1), [42])

    lost_update = "starts a non-atomic update of byte 0 of argument 0"
    result("increment_volatile", 2, 2, [*create_zeros(4), 1], [1] * 4)
    report("increment_volatile", 1, 2, [*create_zeros(4), 0], lost_update, "thread 0 [race]")
    report("increment_volatile", 2, 1, [*create_zeros(4), 0], lost_update, OTHER_BLOCK)
    result("ticket_lock", 5, 1, create_zeros(1, 1, 1), [10])
    result("ticket_lock", 2, 4, create_zeros(1, 1, 1), [16])
    result("volatile_maximum", 1, 128, [*create_zeros(1), 1], [127])
    report("volatile_maximum", 1, 128, [*create_zeros(1), 0], "[race]")


def check_model(file, amd_file):
    result, report = partial(expect_result, file), partial(expect_report, file)
    arrays = create_zeros(1, 1, 1)
    for kernel in "release_acquire", "fences":
        result(kernel, 2, 1, arrays, [42])
    for kernel in "relaxed_store", "relaxed_load", "wrong_direction", "wrong_space":
        report(kernel, 2, 1, arrays, "reads byte 0 of argument 0", OTHER_BLOCK)
    for kernel in "group_scope", "group_acquire_fence":
        result(kernel, 1, 64, arrays, [42])
        report(kernel, 2, 1, arrays, "reads byte 0 of argument 0", OTHER_BLOCK)
    result("release_sequence", 3, 1, [*arrays, 1], [42])
    report("release_sequence", 3, 1, [*arrays, 0], OTHER_BLOCK)
    result("exchange", 1, 1, [np.int32([5]), *create_zeros(5)], [0, 5, 1, 9, 1])

    unordered = "the barrier between the two does not order this memory space"
    for kernel in "local_by_local", "global_by_global":
        result(kernel, 1, 4, create_zeros(4, 4), [4, 3, 2, 1])
    for kernel in "local_by_global", "global_by_local":
        report(kernel, 1, 4, create_zeros(4, 4), unordered)
    expect_result(amd_file, "reverse", 1, 128, [*create_zeros(128), 2], range(127, -1, -1))
    for mode in 0, 1:
        expect_report(amd_file, "reverse", 1, 128, [*create_zeros(128), mode], unordered)
    expect_result(amd_file, "previous_slot", 1, 1, create_zeros(1), [2])
    wide_arguments = [np.int64([1, 2]), np.zeros(2, np.int8)]
    value, flags = run_kernel(*get_arguments(amd_file, "swap_wide", 1, 1, wide_arguments))
    assert (value.tolist(), flags.tolist()) == ([3, 4], [0, 1]), (value, flags)


def check_alignment(mlir_file, llvm_file):
    floats, octets = np.zeros(8, np.float32), np.zeros(8, np.int8)
    for file, kernel, array, misaligned_index, message in [
        (mlir_file, "vector_load", floats, 2, "read by 'vector.load' at offset 8"),
        (mlir_file, "masked_store", floats, 1, "write by 'vector.maskedstore' at offset 4"),
        (mlir_file, "memref_load", floats, 3, "read by 'memref.load' at offset 12"),
        (mlir_file, "viewed_atomic", octets, 2, "write by 'memref.atomic_rmw' at offset 2"),
        (llvm_file, "copy_vector", floats, 2, "read by 'llvm.intr.memmove' at offset 8"),
        (llvm_file, "masked_load", floats, 1, "read by 'llvm.intr.masked.load' at offset 4"),
    ]:
        run_kernel(*get_arguments(file, kernel, 1, 1, [array, 4]))
        expect_report(file, kernel, 1, 1, [array, misaligned_index], "misaligned " + message)


def check_counters(file, profile_path):
    floats = np.zeros(2048, np.float32)
    names = "global_requests", "global_sectors", "bank_conflicts", "atomics"
    # Each launch has two subgroups.
    for kernel, arguments, expected in [
        ("strided_load", [floats, 0], [2, 2, 0, 0]),
        ("strided_load", [floats, 1], [2, 8, 0, 0]),
        ("strided_load", [floats, 16], [2, 64, 0, 0]),
        ("strided_vector_load", [floats, 4], [2, 32, 0, 0]),
        ("strided_store", [0], [0, 0, 0, 0]),
        ("strided_store", [2], [0, 0, 2, 0]),
        ("strided_store", [3], [0, 0, 0, 0]),
        ("strided_store", [32], [0, 0, 62, 0]),
        ("strided_vector_store", [4], [0, 0, 0, 0]),
        ("strided_vector_store", [8], [0, 0, 8, 0]),
        ("viewed_atomic", [np.zeros(8, np.int8), 0], [2, 2, 0, 2]),
        ("workgroup_atomic", [2], [0, 0, 4, 0]),
    ]:
        run_kernel(*get_arguments(file, kernel, 1, 64, [*arguments, "--profile", profile_path]))
        profile = json.loads(Path(profile_path).read_text())
        actual = [profile[name] for name in names]
        assert actual == expected, f"{kernel}({arguments[-1]}): {actual}, expected {expected}"


def check_scaling(file):
    """Checks that the detector's work and memory grow as the grid does, within a logarithm."""
    os.environ["GPUSAFE_STATISTICS"] = "1"

    def get_statistics(kernel, grid, arguments):
        result = launch_kernel(*get_arguments(file, kernel, grid, 32, arguments))
        assert result.exit_status == 0, result.output
        return {
            name: int(count)
            for count, name in re.findall(r"(\d+) +races +- Number of (\w+)", result.output)
        }

    assert get_statistics("count", 512, [*create_zeros(1), 0]) == {"access": 8}
    small, large = (
        get_statistics("last_thread", grid, [*create_zeros(32 * grid, 1, 1), DEVICE_FENCE])
        for grid in (64, 512)
    )
    assert large["access"] <= 8 * small["access"], (small, large)
    assert large["clock"] <= 12 * small["clock"], (small, large)


if __name__ == "__main__":
    globals()["check_" + sys.argv[1]](*sys.argv[2:])
