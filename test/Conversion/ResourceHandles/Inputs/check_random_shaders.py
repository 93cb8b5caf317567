"""Shaders with random control flow are valid SPIR-V, and each access is decorated NonUniform.

usage: check_random_shaders.py FIRST_SEED SEED_COUNT OUTPUT_DIRECTORY
"""

import random
import sys
from pathlib import Path

from check_spirv import compile_and_validate, find_accesses

PROLOGUE = """\
target triple = "spirv1.6-unknown-vulkan1.3-compute"
%buffer = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)
@a = private constant [2 x i8] c"a\\00"
attributes #0 = { "hlsl.shader"="compute" "hlsl.numthreads"="64,1,1" }
define void @main() #0 {
%x = alloca i32
%t = call i32 @llvm.spv.thread.id.i32(i32 0)
store i32 %t, ptr %x"""


class ShaderGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = [PROLOGUE]
        self.name_count = 0
        self.emit_statements(depth=0, loop=None)
        self.emit_store()
        self.lines.append("ret void\n}")

    def create_name(self):
        self.name_count += 1
        return f"n{self.name_count}"

    def emit_instruction(self, text):
        name = self.create_name()
        self.lines.append(f"%{name} = {text}")
        return f"%{name}"

    def emit_element_pointer(self):
        index = self.emit_instruction(
            f"xor i32 {self.emit_instruction('load i32, ptr %x')}, {self.random.randrange(8)}"
        )
        binding = (
            f"i32 0, i32 0, i32 8, i32 {self.emit_instruction(f'add i32 {index}, %t')}, ptr @a"
        )
        handle = self.emit_instruction(
            f"call %buffer @llvm.spv.resource.handlefrombinding({binding})"
        )
        pointer = f"@llvm.spv.resource.getpointer(%buffer {handle}, i32 %t)"
        return "ptr addrspace(11) " + self.emit_instruction(f"call ptr addrspace(11) {pointer}")

    def emit_load(self):
        return self.emit_instruction(f"load i32, {self.emit_element_pointer()}")

    def emit_store(self):
        self.lines.append(f"store i32 {self.name_count}, {self.emit_element_pointer()}")

    def emit_branch(self, taken):
        """Emits a conditional branch to the label `taken`, and starts the fallthrough block."""
        condition, fallthrough = (
            self.emit_instruction(f"icmp ult i32 {self.emit_load()}, {self.name_count}"),
            self.create_name(),
        )
        self.lines += [
            f"br i1 {condition}, label %{taken}, label %{fallthrough}",
            f"{fallthrough}:",
        ]

    def emit_arms(self, labels, depth, loop):
        end = self.create_name()
        for label in labels:
            self.emit_statements(depth, loop)
            self.lines += [f"br label %{end}", f"{label}:"]
        self.lines += [f"br label %{end}", f"{end}:"]

    def emit_statements(self, depth, loop):
        for _ in range(self.random.randint(1, 3)):
            kinds = ["load", "store"] + ["if", "if", "switch", "loop", "loop"] * (depth < 3)
            kind = self.random.choice(kinds + ["jump", "jump", "return"] * bool(loop))
            first, second, third = self.create_name(), self.create_name(), self.create_name()
            if kind == "load":
                self.lines.append(f"store i32 {self.emit_load()}, ptr %x")
            elif kind == "store":
                self.emit_store()
            elif kind == "jump":
                self.emit_branch(self.random.choice(loop))
            elif kind == "return":
                self.emit_branch(first)
                self.lines += ["ret void", f"{first}:"]
            elif kind == "if":
                for _ in range(self.random.randint(1, 3)):
                    self.emit_branch(first)
                self.emit_arms([first], depth + 1, loop)
            elif kind == "switch":
                cases = f"i32 1, label %{first} i32 5, label %{second}"
                self.lines += [
                    f"switch i32 {self.emit_load()}, label %{third} [{cases}]",
                    f"{third}:",
                ]
                self.emit_arms([first, second], depth + 1, loop)
            else:
                self.lines += [f"br label %{first}", f"{first}:"]
                self.emit_store()
                self.emit_branch(second)
                self.emit_statements(depth + 1, (first, second))
                self.lines += [f"br label %{first}", f"{second}:"]


first_seed, seed_count = map(int, sys.argv[1:3])
output_directory = Path(sys.argv[3])
output_directory.mkdir(exist_ok=True)
for seed in range(first_seed, first_seed + seed_count):
    source = output_directory / f"seed-{seed}.ll"
    source.write_text("\n".join(ShaderGenerator(seed).lines) + "\n")
    level = f"-O{seed % 4}"
    accesses = list(find_accesses(compile_and_validate(source.with_suffix(".spv"), source, level)))
    assert {mark for _, _, mark in accesses} == {"marked"}, f"{source} {level}: {accesses}"
