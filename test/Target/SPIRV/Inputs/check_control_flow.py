"""Runs shaders with random control-flow graphs, irreducible ones too, against an interpreter.

usage: check_control_flow.py FIRST_SEED COUNT

Each block updates a thread's state and chooses a successor by it. A back edge uses up a step, and
a thread that has none left goes forward.
"""

import random
import sys

import numpy
from vulkan_runner import PREAMBLE, Descriptor, compile_text, run_shader

THREAD_COUNT = 32
STEP_COUNT = 6
MULTIPLIER = 1664525


def create_graph(generator):
    """Returns the successors of each block. The first leads forward, or to the exit."""
    count = generator.randint(4, 12)
    return [
        [generator.randint(index + 1, min(index + 3, count))]
        + [generator.randint(0, count) for _ in range(generator.choice([0, 1, 1, 1, 3]))]
        for index in range(count)
    ]


def write_block(index, successors):
    cases = " ".join(f"i32 {case}, label %b{target}" for case, target in enumerate(successors))
    back_edges = sum(1 << case for case, target in enumerate(successors) if target <= index)
    return f"""b{index}:
%old{index} = load i32, ptr %state
%product{index} = mul i32 %old{index}, {MULTIPLIER}
%new{index} = add i32 %product{index}, {index + 1}
store i32 %new{index}, ptr %state
store i32 %new{index}, ptr addrspace(11) %{"even" if index % 2 == 0 else "odd"}
%high{index} = lshr i32 %new{index}, 20
%choice{index} = urem i32 %high{index}, {len(successors)}
%steps{index} = load i32, ptr %steps
%exhausted{index} = icmp eq i32 %steps{index}, 0
%case{index} = select i1 %exhausted{index}, i32 0, i32 %choice{index}
%shifted{index} = lshr i32 {back_edges}, %case{index}
%cost{index} = and i32 %shifted{index}, 1
%left{index} = sub i32 %steps{index}, %cost{index}
store i32 %left{index}, ptr %steps
switch i32 %case{index}, label %b{successors[0]} [{cases}]
"""


def write_shader(graph, attributes):
    return f"""{PREAMBLE}
define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="{THREAD_COUNT},1,1" {attributes} {{
%state = alloca i32
%steps = alloca i32
%thread = call i32 @llvm.spv.thread.id.i32(i32 0)
%next = add i32 %thread, {THREAD_COUNT}
%out = call %words @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
%even = call ptr addrspace(11) @llvm.spv.resource.getpointer(%words %out, i32 %thread)
%odd = call ptr addrspace(11) @llvm.spv.resource.getpointer(%words %out, i32 %next)
store i32 %thread, ptr %state
store i32 {STEP_COUNT}, ptr %steps
br label %b0
{"".join(write_block(index, successors) for index, successors in enumerate(graph))}
b{len(graph)}:
ret void
}}"""


def interpret(graph, thread):
    """Returns the last state that an even block stores, and the last that an odd one does."""
    state, steps, index, stored = thread, STEP_COUNT, 0, [0, 0]
    while index < len(graph):
        state = (state * MULTIPLIER + index + 1) % 2**32
        stored[index % 2] = state
        successor = graph[index][(state >> 20) % len(graph[index]) if steps else 0]
        steps -= successor <= index
        index = successor
    return stored


def check_seed(seed):
    graph = create_graph(random.Random(seed))
    attributes = '"enable-maximal-reconvergence"="true"' * (seed % 3 == 0)
    module = compile_text(write_shader(graph, attributes), "-O3" if seed % 2 else "-O0")
    output = numpy.zeros((2, THREAD_COUNT), "uint32")
    run_shader(module, [Descriptor(0, output)])
    expected = [interpret(graph, thread) for thread in range(THREAD_COUNT)]
    assert output.T.tolist() == expected, f"seed {seed} gives wrong values"


first_seed, count = map(int, sys.argv[1:])
for seed in range(first_seed, first_seed + count):
    check_seed(seed)
