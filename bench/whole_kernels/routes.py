"""The stock pass pipelines that turn a linalg op on memrefs into a kernel and its launch."""

from dataclasses import dataclass

from bench.tools import run_command

_OUTLINE = "canonicalize,gpu-launch-sink-index-computations,gpu-kernel-outlining,canonicalize,cse"

_FORALL_SCRIPT = """
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.readonly}}) {{
    %op = transform.structured.match interface{{LinalgOp}} in %root
        : (!transform.any_op) -> !transform.any_op
    %tile, %blocks = transform.structured.tile_using_forall %op tile_sizes {tile_sizes}
        (mapping = [{block_mapping}])
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %element, %threads = transform.structured.tile_using_forall %tile num_threads {tile_sizes}
        (mapping = [{thread_mapping}])
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %function = transform.structured.match ops{{["func.func"]}} in %root
        : (!transform.any_op) -> !transform.any_op
    %launch = transform.gpu.map_forall_to_blocks %function generate_gpu_launch
        : (!transform.any_op) -> !transform.any_op
    transform.gpu.map_nested_forall_to_threads %launch block_dims = {block_size}
        sync_after_distribute = false : (!transform.any_op) -> !transform.any_op
    transform.yield
  }}
}}
"""


@dataclass(frozen=True)
class Route:
    """A pass pipeline, and the transform script that it interprets, if any."""

    name: str
    passes: str
    script: str = ""

    def generate_module(self, linalg_source: str) -> str:
        """Returns the host function, which ends in a gpu.launch_func, and the gpu.module."""
        return run_command(
            "mlir-opt",
            f"--pass-pipeline=builtin.module({self.passes})",
            stdin=self._attach_script(linalg_source),
        )

    def _attach_script(self, linalg_source: str) -> str:
        if not self.script:
            return linalg_source
        return self.script.replace("{\n", "{\n" + linalg_source, 1)


def map_parallel_loops(*tile_sizes: int, innermost_first: bool = False, fold: bool = True) -> Route:
    """Maps parallel loops to blocks, and the loops within a tile to threads.

    Without `tile_sizes`, each block has one thread. By default upstream maps the outermost loop to
    the x axis, which is uncoalesced; `innermost_first` selects its other policy. Without `fold`,
    the loops' constant bounds and steps become parameters of the kernel.
    """
    passes = ["convert-linalg-to-parallel-loops"]
    name = "parallel"
    if tile_sizes:
        sizes = ",".join(map(str, tile_sizes))
        passes.append(
            f"scf-parallel-loop-tiling{{parallel-loop-tile-sizes={sizes} no-min-max-bounds=true}}"
        )
        name = f"tiled {'x'.join(map(str, tile_sizes))}"
    policy = "innermost-first" if innermost_first else "outermost-first"
    passes += [
        f"gpu-map-parallel-loops{{mapping-policy={policy}}}",
        "convert-parallel-loops-to-gpu",
    ]
    name += ", innermost first" * innermost_first + ", unfolded" * (not fold)
    return Route(
        name, f"func.func({','.join(passes)}),{_OUTLINE if fold else 'gpu-kernel-outlining'}"
    )


def map_affine_loops(block_loop_count: int, thread_loop_count: int) -> Route:
    """Maps the outermost affine loops to blocks, and the next ones to threads."""
    options = f"gpu-block-dims={block_loop_count} gpu-thread-dims={thread_loop_count}"
    passes = f"convert-linalg-to-affine-loops,convert-affine-for-to-gpu{{{options}}},lower-affine"
    return Route("affine", f"func.func({passes}),{_OUTLINE}")


def map_forall(*tile_sizes: int) -> Route:
    """Maps tiles to blocks and elements to threads with the transform dialect, innermost on x.

    Upstream supports this only for static shapes.
    """
    axes = "zyx"[-len(tile_sizes) :]
    script = _FORALL_SCRIPT.format(
        tile_sizes=list(tile_sizes),
        block_mapping=", ".join(f"#gpu.block<{axis}>" for axis in axes),
        thread_mapping=", ".join(f"#gpu.thread<{axis}>" for axis in axes),
        block_size=[*reversed(tile_sizes), 1, 1][:3],
    )
    passes = (
        "transform-interpreter,test-transform-dialect-erase-schedule,"
        f"func.func(convert-linalg-to-loops),{_OUTLINE}"
    )
    return Route(f"forall {'x'.join(map(str, tile_sizes))}", passes, script)
