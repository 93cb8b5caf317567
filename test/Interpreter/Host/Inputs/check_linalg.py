"""Runs layer.mlir after each of several pipelines of mlir-opt, and compares it with NumPy."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

OP = "!transform.any_op"
# The function of each op to tile, with its numbers of parallel and of reduction dimensions.
TILED_FUNCTIONS = {"matmul": (2, 1), "activate": (2, 0), "reduce": (1, 1)}


def create_schedule(function, *, maps_to_gpu, vectorizes):
    """Returns the transform ops that tile the op in `function` for blocks and for threads."""
    parallel_count, reduction_count = TILED_FUNCTIONS[function]

    def get_mapping(kind):
        return ", ".join(f"#gpu.{kind}<{axis}>" for axis in "yx"[-parallel_count:])

    schedule = f"""
      %op = transform.structured.match interface{{LinalgOp}} in %function : ({OP}) -> {OP}
      %block, %blocks = transform.structured.tile_using_forall %op
          tile_sizes {[4] * parallel_count} (mapping = [{get_mapping("block")}])
          : ({OP}) -> ({OP}, {OP})
      %tile, %threads = transform.structured.tile_using_forall %block
          num_threads {[2] * parallel_count} (mapping = [{get_mapping("thread")}])
          : ({OP}) -> ({OP}, {OP})"""
    if vectorizes and reduction_count:
        schedule += f"""
      %step, %loop = transform.structured.tile_using_for %tile
          tile_sizes {[0] * parallel_count + [4]} : ({OP}) -> ({OP}, {OP})
      transform.structured.vectorize %step vector_sizes {[2] * parallel_count + [4]} : {OP}"""
    elif vectorizes:
        schedule += f"\ntransform.structured.vectorize %tile vector_sizes [2, 2] : {OP}"
    if maps_to_gpu:
        schedule += f"""
      %launch = transform.gpu.map_forall_to_blocks %function generate_gpu_launch : ({OP}) -> {OP}
      transform.gpu.map_nested_forall_to_threads %launch
          block_dims = [2, {parallel_count}, 1] : ({OP}) -> {OP}"""
    return f"""
    %{function} = transform.structured.match attributes {{sym_name = "{function}"}} in %root
        : ({OP}) -> {OP}
    transform.foreach %{function} : {OP} {{
    ^bb0(%function: {OP}):{schedule}
    }}"""


def create_script(**options):
    body = "".join(create_schedule(function, **options) for function in TILED_FUNCTIONS)
    return f"""module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: {OP} {{transform.readonly}}) {{{body}
    transform.yield
  }}
}}"""


def main():
    directory = Path(sys.argv[1])
    directory.mkdir(exist_ok=True)
    dynamic = Path(__file__).with_name("layer.mlir").read_text()
    # Upstream maps an scf.forall to blocks only if its bounds are static.
    static = dynamic.replace("!matrix = memref<?x?xf32>", "!matrix = memref<7x7xf32>")
    static = static.replace("%convolved: !matrix", "%convolved: memref<6x6xf32>")
    static = static.replace("%convolved : !matrix", "%convolved : memref<6x6xf32>")
    static = static.replace("alloc(%rows, %columns)", "alloc()").replace("<?xf32>", "<7xf32>")
    transform = "--transform-interpreter"
    parallel = "--convert-linalg-to-parallel-loops"
    tile = "--scf-parallel-loop-tiling='parallel-loop-tile-sizes=4,2 no-min-max-bounds'"
    to_gpu = "--gpu-map-parallel-loops --convert-parallel-loops-to-gpu"
    outline = "--gpu-kernel-outlining --canonicalize"
    pipelines = {
        "linalg": (dynamic, ""),
        "forall": (dynamic + create_script(maps_to_gpu=False, vectorizes=False), transform),
        "launch": (static + create_script(maps_to_gpu=True, vectorizes=False), transform),
        "vector": (static + create_script(maps_to_gpu=True, vectorizes=True), transform),
        "masks": (
            static + create_script(maps_to_gpu=True, vectorizes=True),
            f"{transform} --lower-vector-mask {outline}",
        ),
        "parallel": (dynamic, f"{parallel} {to_gpu}"),
        "tiled": (dynamic, f"{parallel} {tile} {to_gpu} {outline}"),
        "affine": (dynamic, "--convert-linalg-to-affine-loops --affine-parallelize"),
    }

    generator = np.random.default_rng(0)
    for name, (source, passes) in pipelines.items():
        rows, inner, columns = (7, 7, 7) if source.startswith(static) else (7, 5, 6)
        a, b, bias, weights = (
            generator.integers(-4, 5, shape).astype(np.float32)
            for shape in ((rows, inner), (inner, columns), (columns,), (2, 2))
        )
        product = np.maximum(a @ b + bias, 0)
        windows = np.lib.stride_tricks.sliding_window_view(product, (2, 2))
        expected = [product, product.sum(axis=1), (windows * weights).sum(axis=(2, 3))]
        path = directory / f"{name}.mlir"
        command = ["mlir-opt", *shlex.split(passes), "-o", path]
        subprocess.run(command, input=source, text=True, check=True)
        assert ("gpu.launch" in path.read_text()) == (name not in ("linalg", "forall", "affine"))
        arrays = run_kernel(path, a, b, bias, weights, *map(np.zeros_like, expected))
        for actual, reference in zip(arrays[4:], expected, strict=True):
            np.testing.assert_array_equal(actual, reference, err_msg=name)


if __name__ == "__main__":
    main()
