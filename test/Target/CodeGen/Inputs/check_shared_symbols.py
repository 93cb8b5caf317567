"""Checks that partitioning duplicates a symbol only if no kernel can observe the duplication.

usage: check_shared_symbols.py OUTPUT_DIRECTORY
"""

import re
import subprocess
import sys
from pathlib import Path

# Each partition has a copy of this constant, so its definitions count the partitions.
MARKER = "@marker = internal unnamed_addr addrspace(1) constant [2 x i32] [i32 5, i32 8]\n"
TABLE = "@table = internal addrspace(1) constant [2 x i32] [i32 3, i32 9]\n"
LOAD_TABLE = """%address = getelementptr i32, ptr addrspace(1) @table, i32 %x
  %value = load i32, ptr addrspace(1) %address
  store i32 %value, ptr addrspace(1) %out"""
STORE_TABLE_ADDRESS = "store ptr addrspace(1) @table, ptr addrspace(1) %out"
HELPER = "define internal void @helper() noinline { fence seq_cst\n ret void }\n"
INDIRECT_CALL = "%f = load ptr, ptr addrspace(1) %out\n call void %f()"
# Two kernels of this size exceed the threshold for partitioning.
PADDING_OP_COUNT = 1100

# Each entry has the expected numbers of partitions and of copies of @table, and the arguments of
# `generate_module`.
CASES = {
    "independent-kernels": (2, 0, []),
    "loaded-constant": (2, 2, [TABLE, LOAD_TABLE, LOAD_TABLE]),
    "escaping-constant": (1, 1, [TABLE, STORE_TABLE_ADDRESS, STORE_TABLE_ADDRESS]),
    "function-address": (1, 0, [HELPER, "store ptr @helper, ptr addrspace(1) %out"]),
    "indirect-call": (1, 0, ["", INDIRECT_CALL]),
    "defined-malloc": (1, 0, ["define ptr @malloc(i64 %size) { ret ptr null }\n"]),
    "library-control-constant": (1, 0, ["@__oclc_finite_only_opt = addrspace(4) constant i8 1\n"]),
    "library-heap": (1, 0, ["declare i64 @__ockl_dm_alloc(i64)\n"]),
    "shared-comdat": (1, 0, ["$both = comdat any\n", "", "", "comdat($both)"]),
}


def generate_kernel(name, body, attributes):
    padding = "\n".join(f"%x{i + 1} = or i32 %x{i}, %x" for i in range(PADDING_OP_COUNT))
    return f"""define amdgpu_kernel void @{name}(ptr addrspace(1) %out, i32 %x) {attributes} {{
      %element = getelementptr i32, ptr addrspace(1) @marker, i32 %x
      %x0 = load i32, ptr addrspace(1) %element
      {padding}
      store volatile i32 %x{PADDING_OP_COUNT}, ptr addrspace(1) %out
      {body}
      ret void
    }}\n"""


def generate_module(declarations="", first_body="", second_body="", attributes=""):
    first = generate_kernel("first", first_body, attributes)
    second = generate_kernel("second", second_body, attributes)
    return 'target triple = "amdgcn-amd-amdhsa"\n' + MARKER + declarations + first + second


def count_definitions(assembly, name):
    return len(re.findall(rf"^{name}\S*:", assembly, re.MULTILINE))


for case, (partition_count, table_count, arguments) in CASES.items():
    source = Path(sys.argv[1], f"{case}.ll")
    source.write_text(generate_module(*arguments))
    command = ["gpusafe", "compile", source, "--target=gfx942", "--no-check"]
    assembly = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    actual = count_definitions(assembly, "marker"), count_definitions(assembly, "table")
    expected = partition_count, table_count
    assert actual == expected, f"{source}: (partitions, tables) is {actual}, expected {expected}"
