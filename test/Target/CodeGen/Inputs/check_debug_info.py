"""Checks the line table and the DWARF of LLVM IR that is compiled in partitions.

usage: check_debug_info.py OUTPUT_DIRECTORY
"""

import re
import subprocess
import sys
from pathlib import Path

KERNEL_COUNT = 4
# The module needs 2,000 ops for two partitions. The optimiser removes these.
PADDING_OP_COUNT = 500
TRIPLES = {"sm_90": "nvptx64-nvidia-cuda", "gfx942": "amdgcn-amd-amdhsa"}
CONVENTIONS = {"sm_90": "ptx_kernel", "gfx942": "amdgpu_kernel"}


def run_command(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def generate_kernel(index, target):
    """Kernel N is in kN.c. It stores at line 100 + N of shared.h, inlined at line 10 + N."""
    file, function, call, store = (f"!{100 + 4 * index + offset}" for offset in range(4))
    padding = "\n".join(f"  %p{i + 1} = fneg float %p{i}" for i in range(PADDING_OP_COUNT))
    return f"""
define {CONVENTIONS[target]} void @k{index}(ptr addrspace(1) %out, float %p0) !dbg {function} {{
{padding}
  store float %p{PADDING_OP_COUNT}, ptr addrspace(1) %out, !dbg {store}
  ret void, !dbg {call}
}}
{file} = !DIFile(filename: "k{index}.c", directory: "/source")
{function} = distinct !DISubprogram(name: "k{index}", scope: {file}, file: {file}, line: 1,
  type: !4, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
{call} = distinct !DILocation(line: {10 + index}, scope: {function})
{store} = !DILocation(line: {100 + index}, scope: !5, inlinedAt: {call})
"""


def write_module(path, target, emission_kind, extra_file_count=0):
    kernels = "".join(generate_kernel(index, target) for index in range(KERNEL_COUNT))
    for index in range(extra_file_count):
        kernels += f"""
define internal void @unused{index}() !dbg !{1000 + index} {{ ret void }}
!{1000 + index} = distinct !DISubprogram(name: "unused", spFlags: DISPFlagDefinition, unit: !0,
  file: !DIFile(filename: "unused{index}.c", directory: ""))"""
    path.write_text(f"""target triple = "{TRIPLES[target]}"
{kernels}
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2, !3}}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, isOptimized: true,
  emissionKind: {emission_kind})
!1 = !DIFile(filename: "shared.h", directory: "/source")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = !{{i32 7, !"Dwarf Version", i32 {2 if target == "sm_90" else 5}}}
!4 = !DISubroutineType(types: !{{null}})
!5 = distinct !DISubprogram(name: "store", scope: !1, file: !1, line: 99, type: !4,
  spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
""")


def check_line_directives(assembly, case):
    declarations = re.findall(r'\.file\s+(\d+) .*?([\w.]+)"$', assembly, re.MULTILINE)
    files = dict(declarations)
    assert len(files) == len(declarations) == KERNEL_COUNT + 1, f"{case}: {declarations}"
    lines = {(files[n], int(line)) for n, line in re.findall(r"\.loc\s+(\d+) (\d+)", assembly)}
    for index in range(KERNEL_COUNT):
        expected = {("shared.h", 100 + index), (f"k{index}.c", 10 + index)}
        assert expected <= lines, f"{case}: {sorted(lines)} lacks {expected - lines}"


def check_dwarf(object_path):
    dump = run_command("llvm-dwarfdump", "--debug-info", object_path)
    assert dump.count("DW_TAG_compile_unit") == 2, f"{object_path}: expected 2 compile units"
    calls = re.findall(r'call_file\s+\(".*?(k\d+\.c)"\)\s+DW_AT_call_line\s+\((\d+)\)', dump)
    expected = [(f"k{index}.c", str(10 + index)) for index in range(KERNEL_COUNT)]
    assert calls == expected, f"{object_path} has the call sites {calls}"


def check_module(directory, target, emission_kind):
    source = directory / f"{emission_kind}-{target}.ll"
    write_module(source, target, emission_kind)
    command = ["gpusafe", "compile", source, f"--target={target}"]
    assembly = run_command(*command, "--threads=1")
    assert assembly == run_command(*command, "--threads=2"), f"{source} depends on --threads"
    check_line_directives(assembly, source)
    assembly_path, object_path = source.with_suffix(".s"), source.with_suffix(".o")
    assembly_path.write_text(assembly)
    if target == "sm_90":
        if emission_kind == "DebugDirectivesOnly":
            run_command("ptxas", "-arch=sm_90", "-lineinfo", assembly_path, "-o", object_path)
            return
        run_command(*command, "--emit=bin", "-o", object_path)
        # ptxas keeps the DWARF sections only in code that is not optimised.
        run_command(*command, "--emit=bin", "-O0", "-o", object_path)
    else:
        run_command(*command, "--emit=bin", "-o", source.with_suffix(".hsaco"))
        check_dwarf(source.with_suffix(".hsaco"))
        options = [f"-triple={TRIPLES[target]}", f"-mcpu={target}", "-filetype=obj"]
        run_command("llvm-mc", *options, assembly_path, "-o", object_path)
    check_dwarf(object_path)


def check_file_limit(directory):
    source = directory / "many-files.ll"
    write_module(source, "sm_90", "FullDebug", extra_file_count=256)
    assembly = run_command("gpusafe", "compile", source, "--target=sm_90")
    assert assembly.count(".section\t.debug_info") == 1, f"{source} is partitioned"


def main():
    directory = Path(sys.argv[1])
    check_module(directory, "sm_90", "DebugDirectivesOnly")
    check_module(directory, "sm_90", "FullDebug")
    check_module(directory, "gfx942", "LineTablesOnly")
    check_file_limit(directory)


main()
