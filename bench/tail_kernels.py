"""Thread-strided loops that feed a reduction across threads."""

from dataclasses import dataclass

from bench.tail_loops import LOOPS, Loop

_BY_NAME = {loop.name: loop for loop in LOOPS}
_OPERATORS = {"max_i32": "maxsi", "maximum_f32": "maximumf", "xor_i8": "xor"}
# Each defines %first and %step from the group's %begin, and names the reduction.
_DISTRIBUTIONS = {
    "block": (
        "%first = arith.addi %begin, %thread : index; %step = gpu.block_dim x",
        "gpu.all_reduce OP %last uniform {}",
    ),
    "warp": (
        "%step = gpu.subgroup_size : index; %lane = arith.remui %thread, %step : index; "
        "%first = arith.addi %begin, %lane : index",
        "gpu.subgroup_reduce OP %last uniform",
    ),
}
_GRID = (
    "%first = arith.addi %begin, %id : index; %blocks = gpu.grid_dim x; "
    "%step = arith.muli %blocks, %threads : index"
)
_DISTRIBUTIONS |= {
    "grid": (_GRID, _DISTRIBUTIONS["block"][1]),
    "grid_warp": (_GRID, _DISTRIBUTIONS["warp"][1]),
}
DISTRIBUTIONS = list(_DISTRIBUTIONS)


@dataclass(frozen=True)
class Kernel:
    """A loop of tail_loops.py, distributed over a block, a subgroup or the grid."""

    loop: Loop
    distribution: str

    @staticmethod
    def from_names(loop: str, distribution: str) -> "Kernel":
        return Kernel(_BY_NAME[loop], distribution)

    @property
    def name(self) -> str:
        return f"{self.loop.name}_{self.distribution}"

    @property
    def result(self) -> str:
        return self.loop.carried[0][0]

    def generate_function(
        self, bounds: str, finish: str, threads: int | None, subgroup: int = 0
    ) -> str:
        """`bounds` defines %begin and %end from %n, and `finish` uses the reduction %total."""
        distribution, reduce = _DISTRIBUTIONS[self.distribution]
        if threads:
            distribution = distribution.replace(
                "gpu.block_dim x", f"arith.constant {threads} : index"
            )
        if subgroup:
            distribution = distribution.replace("gpu.subgroup_size", f"arith.constant {subgroup}")
        kind, first = self.loop.carried[0]
        attributes = (
            f"attributes {{known_block_size = array<i32: {threads}, 1, 1>}}" if threads else ""
        )
        operator = _OPERATORS.get(self.loop.name, "add")
        lines = [
            f"gpu.func @{self.name}(%a: M, %b: M, %out: memref<?x{kind}>, %n: index)",
            f"kernel {attributes} {{",
            "%thread = gpu.thread_id x; %block = gpu.block_id x; %threads = gpu.block_dim x",
            "%before = arith.muli %block, %threads : index",
            "%id = arith.addi %before, %thread : index",
            f"%start = arith.constant {first} : {kind}",
            bounds,
            distribution,
            f"%last = scf.for %i = %first to %end step %step iter_args(%r0 = %start) -> {kind} {{",
            *self.loop.format_statements(),
            f"scf.yield %s0 : {kind} }}",
            f"%total = {reduce.replace('OP', operator)} : ({kind}) -> {kind}",
            finish,
            "gpu.return }\n",
        ]
        return self.loop.substitute_types("\n".join(lines).replace("; ", "\n"))

    def generate_row_kernel(self, threads: int, subgroup: int) -> str:
        """Each block has a row of %n elements, or the grid has one. Threads all store the total."""
        row = "%c0" if "grid" in self.distribution else "%block"
        bounds = (
            f"%c0 = arith.constant 0 : index; %begin = arith.muli {row}, %n : index; "
            "%end = arith.addi %begin, %n : index"
        )
        finish = f"memref.store %total, %out[%id] : memref<?x{self.result}>"
        return self.generate_function(bounds, finish, threads, subgroup)
