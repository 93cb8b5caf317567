"""usage: generate_nested_ir.py CONSTRUCT DEPTH FILE

Writes a kernel in which CONSTRUCT is nested DEPTH levels deep.
"""

import itertools
import sys


def build_mlir_module(body, prefix="", attribute="unit"):
    return f"""{prefix}
module attributes {{test.deep = {attribute}}} {{ gpu.module @m {{
gpu.func @k(%c: i1) kernel {{
{body}
gpu.barrier
gpu.return
}}}}}}"""


def build_llvm_module(prefix, body=""):
    return f"{prefix}\ndefine ptx_kernel void @k(i1 %c) {{\n{body}\nret void\n}}\n"


def build_alias_chain(first, template, count):
    return "\n".join([first] + [template.format(i, i - 1) for i in range(1, count)])


def build_affine_operators(count):
    return "".join(itertools.islice(itertools.cycle(AFFINE_OPERATORS), count))


AFFINE_OPERATORS = [" * 3", " floordiv 2", " + d", " mod 7", " ceildiv 5", " - d"]
construct, depth, path = sys.argv[1], int(sys.argv[2]), sys.argv[3]
generators = {
    "regions": lambda: build_mlir_module(
        "scf.if %c {\n" * (depth - 3) + "gpu.barrier\n" + "}\n" * (depth - 3)
    ),
    "brackets": lambda: build_mlir_module("", attribute="[\n" * (depth - 1) + "]" * (depth - 1)),
    "aliases": lambda: build_mlir_module(
        "", build_alias_chain("!t0 = i8", "!t{} = tuple<!t{}>", depth - 2), f"!t{depth - 3}"
    ),
    "locations": lambda: build_mlir_module(
        f"gpu.barrier loc(#l{depth - 1})",
        build_alias_chain('#l0 = loc("a":1:1)', '#l{} = loc("b"(#l{}))', depth),
    ),
    "affine": lambda: build_mlir_module(
        "%t = gpu.thread_id x\n"
        f"%x = affine.apply affine_map<(d) -> (d{build_affine_operators(depth)})>(%t)\n"
        'gpu.printf "%d", %x : index'
    ),
    "affine-signs": lambda: build_mlir_module(
        "", attribute="affine_set<(d) : (" + "- " * depth + "d >= 0)>"
    ),
    "affine-index": lambda: build_mlir_module(
        "%d = gpu.thread_id x\n%m = memref.alloca() : memref<1xi1>\n"
        f"affine.store %c, %m[{' + '.join(['(%d floordiv 2)'] * (depth // 2 + 1))}] : memref<1xi1>"
    ),
    # Brackets in comments and strings, and operators that belong to separate expressions.
    "unmatched": lambda: build_mlir_module(
        "// " + "{-" * depth,
        attribute=f'["\\"{"{" * depth}", affine_set<(d) : ({", ".join(["d - 1 <= 0"] * depth)})>]',
    ),
    "llvm-brackets": lambda: build_llvm_module(
        "@g = external global " + "{\n" * depth + "}" * depth
    ),
    "llvm-types": lambda: build_llvm_module(
        build_alias_chain("%t0 = type {}", "%t{} = type {{%t{}}}", depth), f"alloca %t{depth - 1}"
    ),
    "llvm-metadata": lambda: build_llvm_module(
        build_alias_chain("!0 = !{}", "!{} = !{{!{}}}", depth) + f"\n!deep = !{{!{depth - 1}}}"
    ),
    "llvm-prefixes": lambda: build_llvm_module("@g = global ptr " + "no_cfi " * depth + "@k"),
    "llvm-unmatched": lambda: build_llvm_module(
        f'source_filename = "\\"\n; {"(" * depth}\n!0 = !{{!"{"(" * depth}"}}'
    ),
}
with open(path, "w") as file:
    file.write(generators[construct]())
