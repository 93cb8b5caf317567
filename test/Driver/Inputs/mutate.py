"""usage: mutate.py SEED COUNT DIRECTORY. Gives COUNT mutated inputs to each parser.

A command may accept an input or reject it with a diagnostic, but must not crash or hang. Each
failing input stays in DIRECTORY.
"""

import io
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy

seed, count, output_directory = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
output_directory.mkdir(exist_ok=True)
rng = random.Random(seed)
NUMBERS = [b"", b"0", b"-1", b"65", b"4294967296", b"9223372036854775807", b"9" * 30, b"1e999"]
ASSEMBLY = [
    b"shfl.sync.bfly.b32 $0, $1, 1, 31, -1;",
    b"{ .reg .pred p; setp.ne.u32 p, $1, 0; vote.sync.ballot.b32 $0, p, 0xffffffff; }",
    b"{ .reg .pred p; setp.eq.s32 p, $1, 3; @!p bar.sync 1, 32; selp.b32 $0, 1, 0, p; }",
    b"/* a */ L${:uid}: mov.u32 $0, %laneid; // b\n add.cc.u32 $0, $0, ${1:r};",
    b"{ .reg .b16 l, h; mov.b32 {l, h}, $1; mov.b32 $0, {h, l}; }",
    b"lop3.b32 $0, $1, 0x0f0f, 7, 0xea; prmt.b32 $0, $0, $1, 0x3210; bfe.u32 $0, $0, 4, 8;",
    b"ld.global.nc.u32 $0, [$2+4]; st.global.v2.u32 [$2], {$0, $1}; atom.add.u32 $0, [$2], 1;",
    b"cvt.rn.f32.s32 $0, $1; fma.rn.f32 $0, $0, 0f3F800000, $0; shf.l.wrap.b32 $0, $0, $1, 5;",
    b"v_readfirstlane_b32 $0, $1\ns_waitcnt vmcnt(0)\ns_barrier",
]
PTX = (Path(__file__).parents[2] / "PTX/Syntax/Inputs/directives.ptx").read_bytes()
KERNEL = """define ptx_kernel void @k{}(ptr %p) {{
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %r = call i32 asm sideeffect "{}", "=r,r,l"(i32 %t, ptr %p)
  store i32 %r, ptr %p
  ret void
}}
"""
STRUCTURED = b"""gpu.module @m { gpu.func @k(%m: memref<?xf32>, %x: f32) kernel {
  %t = gpu.thread_id x
  scf.for %i = %t to %t step %t { memref.store %x, %m[%i] : memref<?xf32> }
  gpu.barrier
  gpu.return
}}"""


def mutate_bytes(data):
    index = rng.randrange(4, len(data))
    if rng.random() < 0.15:
        return data[:index]
    return (
        data[:index]
        + bytes([data[index] ^ rng.choice([1, 2, 8, 64, 128, 255])])
        + data[index + 1 :]
    )


def mutate_tokens(data, other_inputs=()):
    tokens = re.findall(rb"(?s)\d+|[a-zA-Z_]+|.", data)
    replacements = re.findall(rb"(?s)\d+|[a-zA-Z_]+|.", b"".join([data, *other_inputs]))
    for _ in range(rng.randint(1, 2)):
        index = rng.randrange(len(tokens))
        tokens[index] = rng.choice(
            NUMBERS if tokens[index].isdigit() else [b"", *rng.sample(replacements, 2)]
        )
    return b"".join(tokens[: rng.randrange(len(tokens))] if rng.random() < 0.1 else tokens)


def write_file(name, data):
    (output_directory / name).write_bytes(data)
    return name


def run_filter(*command, source):
    return subprocess.run(command, input=source, capture_output=True, check=True).stdout


def build_assembly_kernel(text, suffix=""):
    return KERNEL.format(suffix, "".join(f"\\{byte:02X}" for byte in text)).encode()


def serialize_npy(array):
    numpy.save(stream := io.BytesIO(), array)
    return stream.getvalue()


bytecode = run_filter("gpusafe-opt", "--emit-bytecode", source=STRUCTURED)
bitcode = run_filter("llvm-as", source=build_assembly_kernel(ASSEMBLY[0]))
arrays = [
    serialize_npy(numpy.ones((2, 3), kind, order)) for kind in ("<i4", ">c8") for order in "CF"
]
kernel, data = (
    write_file("kernel.ll", build_assembly_kernel(ASSEMBLY[0])),
    write_file("data.npy", arrays[0]),
)
launch = ["--grid=1", "--block=32"]


def generate_mutated_assembly(suffix=""):
    return build_assembly_kernel(mutate_tokens(rng.choice(ASSEMBLY), ASSEMBLY), suffix)


def generate_mutated_ptx():
    """Mutates one line, so that most inputs get past the parser."""
    lines = PTX.split(b"\n")
    index = rng.choice([i for i, line in enumerate(lines) if len(line) > 4 and line[0] != ord("/")])
    other_index = rng.randrange(len(lines))
    match rng.randrange(5):
        case 0:
            lines[index] = mutate_bytes(lines[index])
        case 1:
            lines[index], lines[other_index] = lines[other_index], lines[index]
        case _:
            lines[index] = mutate_tokens(lines[index], [PTX])
    return b"\n".join(lines)


def generate_mutated_array():
    array = rng.choice(arrays)
    header, elements = array[10:128].rstrip(), array[128:]
    if rng.random() < 0.3:
        return mutate_bytes(array)
    return array[:10] + mutate_tokens(header).ljust(118)[:118] + rng.choice([elements, b""])


def generate_mutated_option():
    *command, name, value = rng.choice(
        [
            ["check", kernel, "--target", "gfx90a:xnack+"],
            ["check", kernel, "--block-size", "32,2,1"],
            ["compile", kernel, "--target", "sm_90a"],
            ["compile", kernel, "--target=sm_90", "--ptx-version", "8.0"],
            ["run", kernel, data, "--grid=1", "--block", "8,2,2"],
            ["run", kernel, data, *launch, "--subgroup-size", "32"],
            ["run", kernel, data, *launch, "--shared-bytes", "16"],
            ["run", kernel, data, *launch, "--ignore", "race,partial-collective"],
        ]
    )
    return [*command, f"{name}={mutate_tokens(value.encode(), [b'-.,']).decode()}"]


generators = {
    "bytecode": lambda: ["check", write_file("in.mlirbc", mutate_bytes(bytecode))],
    "bitcode": lambda: ["check", write_file("in.bc", mutate_bytes(bitcode))],
    "checked assembly": lambda: [
        "check",
        write_file("in.ll", b"".join(map(generate_mutated_assembly, range(50)))),
    ],
    "run assembly": lambda: [
        "run",
        write_file("in.ll", generate_mutated_assembly()),
        data,
        *launch,
    ],
    "checked PTX": lambda: [
        "check",
        *(write_file(f"in.{index}.ptx", generate_mutated_ptx()) for index in range(40)),
    ],
    "run PTX": lambda: [
        "run",
        write_file("in.ptx", generate_mutated_ptx()),
        write_file("output.npy", serialize_npy(numpy.zeros(32, "<i8"))),
        *("--kernel=store_values", "--grid=1", "--max-steps=10000"),
    ],
    "npy": lambda: ["run", kernel, write_file("in.npy", generate_mutated_array()), *launch],
    "options": generate_mutated_option,
}
failure_count = 0
for parser, generate_arguments in generators.items():
    statuses = Counter()
    for case in range(count):
        command = ["timeout", "60", "gpusafe", *generate_arguments()]
        result = subprocess.run(command, cwd=output_directory, capture_output=True)
        statuses[result.returncode] += 1
        if result.returncode not in (0, 1, 2) or (result.returncode and not result.stderr):
            failure_count += 1
            for path in output_directory.glob("in.*"):
                path.rename(output_directory / f"failure{failure_count}.{path.name}")
            print(f"failure {failure_count}, {parser} {case}:", *command, result.returncode)
            print(result.stderr[:1500].decode(errors="replace"))
    print(parser, dict(statuses), flush=True)
    # The checker treats assembly that it cannot parse as unknown, and rejects none.
    assert statuses[2] or parser == "checked assembly", f"{parser}: no mutation was rejected"
assert not failure_count, f"{failure_count} failures; see {output_directory}"
