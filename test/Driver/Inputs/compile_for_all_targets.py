"""Compiles one file in each output form for each documented target."""

import subprocess
import sys

EM_X86_64, EM_AARCH64, EM_CUDA, EM_AMDGPU = 62, 183, 190, 224
NVIDIA = "75 80 86 87 89 90 90a 100 100a 100f 103 103a 110 110a 120 120a 121"
AMD = "90a 942 950 1030 1100 1201"
TARGETS = {
    **{f"sm_{chip}": ("nvptx64", f".target sm_{chip}\n", EM_CUDA) for chip in NVIDIA.split()},
    **{f"gfx{chip}": ("amdgcn", f"amdhsa--gfx{chip}", EM_AMDGPU) for chip in AMD.split()},
    **dict.fromkeys(["x86-64", "x86-64-v4", "znver4"], ("x86_64", "retq", EM_X86_64)),
    **dict.fromkeys(["aarch64", "neoverse-v2"], ("aarch64", "\tret\n", EM_AARCH64)),
}


def compile_file(target, emit):
    command = ["gpusafe", "compile", sys.argv[1], "--target", target, "--emit", emit]
    result = subprocess.run(command, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b""), (command, result.stderr)
    return result.stdout


for target, (arch, expected_assembly, machine) in TARGETS.items():
    assert f'llvm.target_triple = "{arch}-'.encode() in compile_file(target, "mlir"), target
    assert f'target triple = "{arch}-'.encode() in compile_file(target, "llvm"), target
    assert expected_assembly.encode() in compile_file(target, "asm"), target
    binary = compile_file(target, "bin")
    assert binary[:4] == b"\x7fELF" and binary[18] == machine, target
    assert b"every_op" in binary and b"elsewhere" in binary, target
