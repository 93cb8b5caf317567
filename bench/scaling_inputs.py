"""Generates MLIR of any size for the checker, clean or with one fault.

In each kernel `%n` and `%m` are uniform and `%tid` is not. `%bound` is the block id, or for the
fault the thread id.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

Lines = Iterator[str]


def _emit_guarded_barrier(value: str, barrier: str = "gpu.barrier") -> Lines:
    yield f"%guard = arith.cmpi eq, {value}, %m : index"
    yield f"scf.if %guard {{\n{barrier}\n}}"


def _emit_chain(start: str, size: int) -> Lines:
    """Defines `%v{size}`. Each value is used twice, so paths to the start are many."""
    yield f"%v0 = arith.addi {start}, %one : index"
    yield "%v1 = arith.muli %v0, %n : index"
    for i in range(2, size + 1):
        op = ("addi", "xori", "subi")[i % 3]
        yield f"%v{i} = arith.{op} %v{i - 1}, %v{i - 2} : index"


def _emit_uniform_chain(size: int) -> Lines:
    yield from _emit_chain("%bound", size)
    yield from _emit_guarded_barrier(f"%v{size}")


def _emit_cancelling_chain(size: int) -> Lines:
    """Each link depends on the thread id, which cancels at the end."""
    yield "%v0 = arith.addi %tid, %bound : index"
    for i in range(size):
        yield f"%v{i + 1} = arith.addi %v{i}, {'%n' if i % 2 else '%one'} : index"
    yield f"%rest = arith.subi %v{size}, %tid : index"
    yield from _emit_guarded_barrier("%rest")


def _emit_divergent_chain(size: int) -> Lines:
    """A reduction makes the end of the chain uniform again. The fault adds `%bound` after it."""
    yield from _emit_chain("%tid", size)
    yield f"%word = arith.index_cast %v{size} : index to i32"
    yield "%total = gpu.all_reduce add %word {} : (i32) -> i32"
    yield "%wide = arith.index_cast %total : i32 to index"
    yield "%sum = arith.addi %wide, %bound : index"
    yield from _emit_guarded_barrier("%sum")


def _emit_warp_chain(size: int) -> Lines:
    """The chain starts from a warp's number and controls a warp-level barrier."""
    yield "%width = arith.constant 32 : index\n%warp = arith.divui %tid, %width : index"
    yield "%start = arith.addi %warp, %bound : index\n%mask = arith.constant -1 : i32"
    yield from _emit_chain("%start", size)
    yield from _emit_guarded_barrier(f"%v{size}", "nvvm.bar.warp.sync %mask : i32")


def _emit_branch_chain(size: int) -> Lines:
    """Each diamond has a barrier, and chooses the value that controls the next."""
    yield "cf.br ^join0(%n : index)"
    for i in range(size):
        yield f"^join{i}(%v{i}: index):\n%c{i} = arith.cmpi ult, %v{i}, %one : index"
        yield f"cf.cond_br %c{i}, ^then{i}, ^join{i + 1}(%n : index)"
        yield f"^then{i}:\ngpu.barrier\ncf.br ^join{i + 1}(%zero : index)"
    yield f"^join{size}(%last: index):\n%sum = arith.addi %last, %bound : index"
    yield from _emit_guarded_barrier("%sum")


def _emit_scf_nest(size: int) -> Lines:
    for i in range(size):
        yield f"scf.for %i{i} = %zero to {'%n' if i else '%bound'} step %one {{\ngpu.barrier"
    yield "}" * size


def _emit_scf_nest_with_results(size: int) -> Lines:
    """The innermost count passes out through every loop, to control a barrier after them."""
    for i in range(size):
        limit, start = "%bound" if i == size - 1 else "%n", f"%a{i - 1}" if i else "%zero"
        yield f"%r{i} = scf.for %i{i} = %zero to {limit} step %one"
        yield f"iter_args(%a{i} = {start}) -> index {{"
    yield f"%r{size} = arith.addi %a{size - 1}, %one : index"
    for i in reversed(range(size)):
        yield f"scf.yield %r{i + 1} : index\n}}"
    yield from _emit_guarded_barrier("%r0")


def _emit_cfg_nest(
    size: int, *, tests_first: bool, break_scope: str | None = None, uses_after: bool = False
) -> Lines:
    """Loops with a barrier at each level. `break_scope` is what a break exits: "loop" or "nest".

    The fault is in the innermost break, or else in the outermost loop. With `uses_after` it is in
    the innermost loop, and the only barrier follows the nest and depends on all counters.
    """
    faulty = None if break_scope else size - 1 if uses_after else 0
    yield "cf.br ^head0(%one : index)"
    for i in range(size):
        limit = "%bound" if i == faulty else "%n"
        yield f"^head{i}(%i{i}: index):\n%more{i} = arith.cmpi ult, %i{i}, {limit} : index"
        if tests_first:
            yield f"cf.cond_br %more{i}, ^body{i}, ^exit{i}(%i{i} : index)\n^body{i}:"
        if not uses_after:
            yield "gpu.barrier"
        if break_scope:
            stop, target = "%bound" if i == size - 1 else "%m", i if break_scope == "loop" else 0
            yield f"%stop{i} = arith.cmpi eq, %i{i}, {stop} : index"
            yield f"cf.cond_br %stop{i}, ^exit{target}(%i{i} : index), ^stay{i}\n^stay{i}:"
        yield f"cf.br ^{'head' if i + 1 < size else 'exit'}{i + 1}(%one : index)"
    for i in reversed(range(size)):
        yield f"^exit{i + 1}(%r{i + 1}: index):"
        step = f"%r{i + 1}" if uses_after else "%one"
        yield f"%next{i} = arith.addi %i{i}, {step} : index"
        back_edge = f"^head{i}(%next{i} : index)"
        exit_edge = f"^exit{i}(%next{i} : index)"
        yield (
            f"cf.br {back_edge}"
            if tests_first
            else f"cf.cond_br %more{i}, {back_edge}, {exit_edge}"
        )
    yield "^exit0(%r0: index):"
    yield from _emit_guarded_barrier("%r0" if uses_after else "%n")


def _emit_function(name: str, *body: str) -> Lines:
    yield f"func.func private @{name}(%x: index, %y: index) {{"
    yield from body
    yield "return\n}"


def _format_call(name: str, first: str, second: str) -> str:
    return f"func.call @{name}({first}, {second}) : (index, index) -> ()"


# Only the first argument must be uniform.
_LEAF_BODY = (
    "%limit = arith.constant 7 : index",
    "%c = arith.cmpi ult, %x, %limit : index",
    "scf.if %c {\ngpu.barrier\n}",
)


def _emit_calls(size: int) -> Lines:
    for i in range(size):
        yield _format_call(f"f{i}", "%bound" if i == size // 2 else "%n", "%tid")


def _emit_many_callees(size: int) -> Lines:
    for i in range(size):
        yield from _emit_function(f"f{i}", *_LEAF_BODY)


def _emit_many_callers(size: int) -> Lines:
    yield from _emit_function("leaf", *_LEAF_BODY)
    for i in range(size):
        yield from _emit_function(f"f{i}", _format_call("leaf", "%x", "%y"))


def _emit_first_call(size: int) -> Lines:
    yield _format_call("f0", "%bound", "%tid")


def _emit_call_chain(size: int) -> Lines:
    """Each function calls the next one twice, so the call chains are exponentially many."""
    for i in range(size):
        yield from _emit_function(
            f"f{i}", *(_format_call(f"f{i + 1}", "%x", y) for y in ("%x", "%y"))
        )
    yield from _emit_function(f"f{size}", *_LEAF_BODY)


@dataclass(frozen=True)
class Shape:
    title: str
    # The smaller of the two sizes that are compared.
    size: int
    kernel: Callable[[int], Lines]
    functions: Callable[[int], Lines] = lambda size: iter(())

    def generate_module(self, size: int, is_faulty: bool) -> str:
        bound = "gpu.thread_id x" if is_faulty else "gpu.block_id x"
        return "\n".join(
            [
                "gpu.module @kernels [#nvvm.target] {",
                *self.functions(size),
                "gpu.func @kernel(%n: index, %m: index, %out: memref<?xindex>) kernel {",
                "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index",
                f"%tid = gpu.thread_id x\n%bound = {bound}",
                *self.kernel(size),
                # Threads that skip a barrier do more than exit.
                "memref.store %one, %out[%tid] : memref<?xindex>",
                "gpu.return\n}\n}\n",
            ]
        )


_NESTS = [
    Shape(f"{loop} nest{title}", 100, partial(nest, tests_first=loop == "`while`"))
    for loop in ("`while`", "`do`")
    for title, nest in {
        "": partial(_emit_cfg_nest, break_scope=None),
        ", breaks": partial(_emit_cfg_nest, break_scope="loop"),
        ", jumps out": partial(_emit_cfg_nest, break_scope="nest"),
        ", values used after": partial(_emit_cfg_nest, uses_after=True),
    }.items()
]

SHAPES = [
    Shape("Uniform chain", 10_000, _emit_uniform_chain),
    Shape("Chain in which the thread id cancels", 10_000, _emit_cancelling_chain),
    Shape("Divergent chain", 10_000, _emit_divergent_chain),
    Shape("Chain from a warp id", 10_000, _emit_warp_chain),
    Shape("Chain of branches", 1_000, _emit_branch_chain),
    Shape("`scf.for` nest", 100, _emit_scf_nest),
    Shape("`scf.for` nest, values used after", 100, _emit_scf_nest_with_results),
    *_NESTS,
    Shape("Many callees", 1_000, _emit_calls, _emit_many_callees),
    Shape("Many callers", 1_000, _emit_calls, _emit_many_callers),
    Shape("Chain of double calls", 1_000, _emit_first_call, _emit_call_chain),
]
