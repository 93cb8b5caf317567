"""Runs a shader on lavapipe, and prints its capabilities, its execution modes and its buffers.

usage: run_shader.py FILE [--groups COUNT] [--push ARRAY] [--disassemble] BINDING[:KIND]=ARRAY...

FILE is a SPIR-V binary, or an input that is compiled at -O0 and -O3. Both must give the same
buffers. ARRAY is a NumPy expression. A repeated BINDING is an array of descriptors.
"""

import argparse
import re
from pathlib import Path

import numpy
from vulkan_runner import Descriptor, compile_shader, run_shader, run_tool


def evaluate_array(expression):
    return numpy.ascontiguousarray(eval(expression, vars(numpy).copy()))


def parse_descriptor(argument):
    location, expression = argument.split("=", 1)
    binding, *kind = location.split(":")
    return Descriptor(int(binding), evaluate_array(expression), *kind)


def run_module(module, options):
    """Returns the lines that show the buffers after a run of `module`."""
    descriptors = [parse_descriptor(argument) for argument in options.descriptors]
    run_shader(module, descriptors, options.groups, evaluate_array(options.push).tobytes())
    return [
        f"binding {descriptor.binding}: {' '.join(map(str, descriptor.array.flat))};"
        for descriptor in descriptors
    ]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("descriptors", nargs="+")
    parser.add_argument("--groups", type=int, default=1)
    parser.add_argument("--push", default="[]")
    parser.add_argument("--disassemble", action="store_true")
    options = parser.parse_intermixed_args()
    if options.file.suffix == ".spv":
        modules = [options.file.read_bytes()]
    else:
        modules = [
            compile_shader(options.file, "-O0"),
            compile_shader(options.file, "-O3", check_assembly=True),
        ]
    results = [run_module(module, options) for module in modules]
    assert results[0] == results[-1], f"-O0 and -O3 differ: {results}"

    listing = run_tool("spirv-dis", "-", stdin=modules[-1]).decode()
    print("capabilities:", *sorted(re.findall(r"OpCapability (\w+)", listing)), end=";\n")
    modes = re.findall(r"OpExecutionMode \S+ (?!LocalSize)(.*)", listing)
    print("modes:", *sorted(modes), end=";\n")
    print(*results[-1], sep="\n")
    if options.disassemble:
        print(listing)


main()
