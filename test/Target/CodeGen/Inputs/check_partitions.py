"""Checks that a partitioned module gives one valid output that is the same for any thread count.

usage: check_partitions.py OUTPUT_DIRECTORY
"""

import re
import subprocess
import sys
from pathlib import Path

KERNEL_COUNT = 16
# The module needs 8,000 ops for four partitions. These ops fold away, so they compile quickly.
PADDING_OP_COUNT = 500
WORKGROUP_TYPE = "memref<64xf32, #gpu.address_space<workgroup>>"
SHARED_SYMBOLS = f"""
memref.global "private" constant @table : memref<4xf32> = dense<[1.0, 2.0, 3.0, 5.0]>
memref.global "private" @counter : memref<1xf32> = dense<0.0>
memref.global "private" @tile : {WORKGROUP_TYPE} = uninitialized
llvm.func internal @outlined(%x: f32) -> f32 attributes {{no_inline}} {{
  %thread = gpu.thread_id x
  %other = gpu.thread_id y
  %tile = memref.get_global @tile : {WORKGROUP_TYPE}
  memref.store %x, %tile[%thread] : {WORKGROUP_TYPE}
  gpu.barrier
  %y = memref.load %tile[%other] : {WORKGROUP_TYPE}
  llvm.return %y : f32
}}
func.func @exported(%x: f32) -> f32 {{
  %y = llvm.call @outlined(%x) : (f32) -> f32
  return %y : f32
}}
func.func private @add_to_counter(%x: f32) {{
  %c0 = arith.constant 0 : index
  %counter = memref.get_global @counter : memref<1xf32>
  %old = memref.atomic_rmw addf %x, %counter[%c0] : (f32, memref<1xf32>) -> f32
  return
}}
"""
CLANG_GLOBALS = """
$outlined = comdat any
@named = internal addrspace(1) constant i32 7
@llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @named to ptr)],
  section "llvm.metadata"
"""
TARGETS = ["sm_90", "gfx942"]


def run_command(*command, stdin=None):
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def generate_kernel(index, extra_ops):
    """The first and the last kernel share a variable, so they must be in one partition."""
    update = "func.call @add_to_counter(%x) : (f32) -> ()" * (index in (0, KERNEL_COUNT - 1))
    printf = 'gpu.printf "%f\\n", %x : f32' * (index % 4 == 2)
    operation = "math.sin %product" if index % 6 == 3 else "arith.addf %product, %x"
    padding = (f"%p{i + 1} = arith.negf %p{i} : f32" for i in range(PADDING_OP_COUNT))
    return f"""
gpu.func @k{index}(%data: memref<?xf32>, %n: index) kernel {{
  %thread = gpu.thread_id x
  %step = arith.constant {index + 1} : index
  %table = memref.get_global @table : memref<4xf32>
  %x = memref.load %table[%thread] : memref<4xf32>
  {update} {printf} {extra_ops}
  %product = scf.for %i = %thread to %n step %step iter_args(%partial = %x) -> f32 {{
    memref.store %partial, %data[%i] : memref<?xf32>
    %next = arith.mulf %partial, %x : f32
    scf.yield %next : f32
  }}
  %p0 = {operation} : f32
  {" ".join(padding)}
  %y = func.call @exported(%p{PADDING_OP_COUNT}) : (f32) -> f32
  memref.store %y, %data[%thread] : memref<?xf32>
  gpu.return
}}"""


def write_module(path, extra_ops_by_kernel):
    kernels = (generate_kernel(i, extra_ops_by_kernel.get(i, "")) for i in range(KERNEL_COUNT))
    path.write_text(f"gpu.module @m {{{SHARED_SYMBOLS}{''.join(kernels)}\n}}\n")


def compile_with_thread_counts(source, *options):
    """Returns the result of the compilation, which must not depend on the thread count."""
    command = ["gpusafe", "compile", source, *options]
    results = [subprocess.run([*command, f"--threads={n}"], capture_output=True) for n in (1, 3)]
    distinct = {(result.returncode, result.stdout, result.stderr) for result in results}
    assert len(distinct) == 1, f"{source} {options}: the output depends on --threads"
    return results[0]


def check_merged_output(source, target):
    """Checks the assembly and the binary of `source`, and returns the assembly."""
    case = f"{source} for {target}"
    result = compile_with_thread_counts(source, f"--target={target}")
    assert result.returncode == 0, f"{case}: {result.stderr}"
    assembly = result.stdout.decode()
    Path(f"{source}.{target}.s").write_text(assembly)
    copy_count = len(set(re.findall(r"outlined[._$]+part\d+", assembly)))
    assert copy_count >= 3, f"{case}: {copy_count} partitions, expected at least 3"
    assert "counter" in assembly, f"{case}: @counter is missing"
    assert not re.search(r"counter[._$]+part", assembly), f"{case}: @counter is renamed"
    assert re.search(r"\.globl\s+exported\s", assembly), f"{case}: @exported is not global"

    binary = compile_with_thread_counts(source, f"--target={target}", "--emit=bin")
    assert binary.returncode == 0, f"{case}: {binary.stderr}"
    object_paths = [Path(f"{source}.{target}.bin")]
    object_paths[0].write_bytes(binary.stdout)
    kernel_pattern = r"FUNC .* k(\d+)$"
    if target.startswith("gfx"):
        kernel_pattern = r"\.symbol: +k(\d+)\.kd"
        object_paths.append(f"{source}.{target}.o")
        options = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj"]
        run_command("llvm-mc", *options, "-o", object_paths[-1], stdin=assembly)
    for path in object_paths:
        symbols = run_command("llvm-readelf", "--symbols", "--notes", path)
        kernels = sorted(map(int, re.findall(kernel_pattern, symbols, re.MULTILINE)))
        assert kernels == list(range(KERNEL_COUNT)), f"{path} has the kernels {kernels}"
    return assembly


def check_llvm_ir_input(source, target):
    """Checks the same kernels as LLVM IR with the linkage that clang uses for C++."""
    lowered = run_command("gpusafe", "compile", source, f"--target={target}", "--emit=mlir")
    text = run_command("mlir-translate", "--mlir-to-llvmir", stdin=lowered)
    text = re.sub(r"define internal (.*@outlined\(.*) \{", r"define linkonce_odr \1 comdat {", text)
    llvm_source = source.with_name(f"kernels-{target}.ll")
    llvm_source.write_text(text + CLANG_GLOBALS)
    assembly = check_merged_output(llvm_source, target)
    assert re.search(r"\bnamed\b(?!\.part)", assembly), f"{llvm_source}: @named is renamed"


def check_serialization(source):
    pipeline = "--gpusafe-lower-to-nvvm=chip=sm_90 format=isa"
    parallel = run_command("gpusafe-opt", source, pipeline)
    assert "part3" in parallel, f"{pipeline} does not partition {source}"
    serial = run_command("gpusafe-opt", source, pipeline, "--mlir-disable-threading")
    assert parallel == serial, f"the output of {pipeline} depends on threading"


def check_only_first_error_is_reported(source):
    amd_ops = '%r = rocdl.workitem.id.x : i32 gpu.printf "%d", %r : i32'
    write_module(source, {6: amd_ops, 14: amd_ops})
    result = compile_with_thread_counts(source, "--target=sm_90")
    assert (result.returncode, result.stderr.count(b"error:")) == (2, 1), result.stderr


def main():
    source = Path(sys.argv[1], "kernels.mlir")
    write_module(source, {})
    for target in TARGETS:
        check_merged_output(source, target)
        check_llvm_ir_input(source, target)
    # At -O0, a table of libdevice remains a variable, which each partition must rename.
    options = ["--target=sm_90", "-O0", "--emit=bin", "-o", source.with_suffix(".O0.cubin")]
    run_command("gpusafe", "compile", source, *options)
    check_serialization(source)
    check_only_first_error_is_reported(source.with_name("errors.mlir"))


main()
