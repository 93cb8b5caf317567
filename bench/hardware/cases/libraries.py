"""The cost of protection, on those kernels of bench/sources whose blocks are independent."""

from dataclasses import replace

import numpy as np

from bench import cuda, paths
from bench.hardware.suite import Argument, Array, Count, Kernel, Module, Options, Run

# As in tile.h.
_THREADS, _ITEMS = 256, 4
_BLOCKS, _COPIES = 4, 16384
# Without LLVM's passes, protection comes before all inlining and optimisation.
_FORMS = {"optimised": (), "unoptimised": ("-Xclang", "-disable-llvm-passes")}


def _generate_arguments(rng: np.random.Generator) -> dict[str, dict[str, list[Argument]]]:
    threads = _BLOCKS * _THREADS
    integers = rng.integers(-(2**20), 2**20, threads * _ITEMS, dtype=np.int32)
    tiles: list[Argument] = [Array(integers), Count(len(integers))]
    floats = rng.normal(size=len(integers)).astype(np.float32)
    heads = Array((rng.random(threads) < 0.2).astype(np.int32))
    one_per_thread = Array(integers[:threads])
    return {
        "cub_block": {
            "scan_raking": tiles,
            "scan_warps": tiles,
            "radix_sort": tiles,
            "merge_sort": [Array(floats), Count(len(floats))],
            "exchange": tiles,
            "flag_heads": tiles,
        },
        "cub_warp": {
            "reduce": [Array(rng.normal(size=threads)), np.int32(27)],
            "reduce_seven_lanes": [one_per_thread],
            "segmented_reduce": [Array(floats[:threads]), heads],
            "scan": [one_per_thread, Count(threads)],
            "merge_sort": tiles,
            "exchange": tiles,
        },
        "cooperative_groups": {"multi_warp_scan": [one_per_thread]},
    }


def create_modules(options: Options) -> list[Module]:
    result_modules = []
    for form, flags in _FORMS.items():
        for stem, launches in _generate_arguments(options.create_rng()).items():
            text = cuda.emit_device_ir(paths.SOURCES / f"{stem}.cu", options.target, *flags)
            kernels = [
                Kernel(name, [Run(_BLOCKS, _THREADS, integers, _COPIES)], f"{stem}: {name}, {form}")
                for name, integers in launches.items()
            ]
            module = Module(f"{stem}-{form}", text, kernels, ".ll", is_third_party=True)
            result_modules.append(
                replace(module, ours=["ours"], baselines=["stock", "unprotected"])
            )
    return result_modules
