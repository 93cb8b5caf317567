"""Compiles a shader for Vulkan, validates it, and prints which accesses are decorated NonUniform.

usage: check_spirv.py OUTPUT FILE [COMPILE_OPTION...]
"""

import re
import sys

from bench.tools import run_command

ACCESS = re.compile(r"(OpStore|OpImageWrite) (%\d+)|(OpLoad|OpAtomic\w+|OpImage\w+) %\d+ (%\d+)")
CHAIN = re.compile(r"(%\d+) = Op(?:\w*AccessChain|Load|CopyObject|ImageTexelPointer) %\d+ (%\d+)")


def compile_and_validate(output_path, *arguments):
    """Returns the disassembly of the module, which is written to `output_path`."""
    run_command(
        "gpusafe", "compile", "--target=vulkan", "--emit=bin", "-o", output_path, *arguments
    )
    run_command("spirv-val", "--target-env", "vulkan1.3", output_path)
    return run_command("spirv-dis", "--raw-id", output_path)


def find_accesses(text):
    decorated = set(re.findall(r"OpDecorate (%\d+) NonUniform", text))
    bindings = dict(re.findall(r"OpDecorate (%\d+) Binding (\d+)", text))
    for result, base in CHAIN.findall(text):
        if base in bindings:
            bindings[result] = bindings[base]
    for match in ACCESS.finditer(text):
        opcode, pointer = filter(None, match.groups())
        if pointer in bindings:
            yield opcode, bindings[pointer], "marked" if pointer in decorated else "plain"


if __name__ == "__main__":
    listing = compile_and_validate(*sys.argv[1:])
    capabilities = re.findall(r"OpCapability (\w*NonUniform\w*)", listing)
    print("capabilities:", *sorted(capabilities), end=";\n")
    for opcode, binding, mark in find_accesses(listing):
        print(opcode, "binding", binding, mark)
