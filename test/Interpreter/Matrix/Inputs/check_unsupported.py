"""Checks the error for each invalid or unsupported matrix instruction."""

import sys
from pathlib import Path

from Interpreter.Inputs.launcher import launch_kernel

KERNEL = """.version 8.8
.target sm_100a
.address_size 64
.visible .entry kernel() {{
  .reg .b32 r;
  .reg .b64 p;
  {}
  ret;
}}
"""
MMA = "mma.sync.aligned."
WGMMA = "wgmma.mma_async.sync.aligned."
OPERANDS = " {r, r, r, r}, {r, r, r, r}, {r, r}, {r, r, r, r}"
CASES = [
    (f"{MMA}m16n8k64.row.col.f32.f16.f16.f32{OPERANDS};", "the shape m16n8k64"),
    (f"{MMA}m16n8k16.row.col.f32.f16.bf16.f32{OPERANDS};", "the types f32 = f16 * bf16 + f32"),
    (f"{MMA}m16n8k16.col.col.f32.f16.f16.f32{OPERANDS};", "layouts other than 'row' and 'col'"),
    (f"{MMA}m16n8k8.row.col.f32.f16.f16.f32{OPERANDS};", "operand C of"),
    (f"{MMA}m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32{OPERANDS};", "'.kind::f8f6f4'"),
    (f"mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32{OPERANDS}, r, 2;", "constant below 2"),
    ("wmma.load.a.sync.aligned.col.m8n8k32.s4 {r}, [p];", "a transposed matrix of s4"),
    ("wmma.load.a.sync.aligned.row.m16n16k16.f16 {r, r}, [p];", "64 bits instead of 256"),
    ("ldmatrix.sync.aligned.m16n16.x1.trans.b8 {r, r}, [p];", "'.b8'"),
    (f"{WGMMA}m64n12k16.f32.f16.f16 {{r, r}}, p, p, 1, 1, 1, 0, 0;", "the shape m64n12k16"),
    (f"{WGMMA}m64n8k16.f16.f16.f16 {{r, r}}, p, p, 1, 2, 1, 0, 0;", "other than 1 or -1"),
    (f"{WGMMA}m64n8k32.f16.e4m3.e4m3 {{r, r}}, p, p, 1, 1, 1, 0, 1;", "transposed matrix of e4m3"),
    ("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;", "tcgen05.relinquish"),
]

path = Path(sys.argv[1], "kernel.ptx")
path.parent.mkdir()
for instruction, cause in CASES:
    path.write_text(KERNEL.format(instruction))
    result = launch_kernel(path, "--grid=1", "--block=128")
    first_line = result.output.partition("\n")[0]
    is_located = first_line.startswith(f"{path}:7:")
    assert result.exit_status == 2 and is_located and cause in first_line, (instruction, result)
