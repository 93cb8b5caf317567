"""Each thread fetches from its own texture, and ptxas adds no loop inside the waterfall loop.

usage: check_textures.py OUTPUT_DIRECTORY
"""

import re
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

from bench import handles
from bench.targets import SM_90, Family
from bench.tools import run_command

# The interpreter has no textures. This stub returns the handle plus the coordinate.
FETCH = """
define { float, float, float, float } @fetch(i64 %handle, i32 %coordinate) {
  %low = trunc i64 %handle to i32
  %sum = add i32 %low, %coordinate
  %texel = sitofp i32 %sum to float
  %all = insertvalue { float, float, float, float } zeroinitializer, float %texel, 0
  ret { float, float, float, float } %all
}
"""
INTRINSIC = "llvm.nvvm.tex.unified.1d.v4f32.s32"
generator = np.random.default_rng(0)
threads = np.arange(256)


def check_values(index, load_count, directory):
    source = handles.generate_kernel(Family.NVIDIA, index, load_count)
    code = run_command("gpusafe", "compile", "-", "--target=sm_90", "--emit=llvm", stdin=source)
    assert "shfl" in code or index == "subgroup"
    code = re.sub(f"^declare .*@{INTRINSIC}.*", FETCH, code, flags=re.MULTILINE)
    (directory / "code.ll").write_text(code.replace(INTRINSIC, "fetch"))
    table = generator.integers(0, 10000, 8)
    ids = generator.integers(0, 8, 256, dtype=np.int32)
    out = run_kernel(
        directory / "code.ll", "--grid=1", "--block=256", table, ids, np.zeros(256, np.float32)
    )[-1]
    selected = table[ids if index == "thread" else threads // 64]
    np.testing.assert_array_equal(out, sum(selected + threads + 256 * i for i in range(load_count)))


for index in handles.INDICES:
    print("index per", index, flush=True)
    directory = Path(sys.argv[1], index)
    directory.mkdir(parents=True, exist_ok=True)
    check_values(index, 4, directory)
    for load_count, minimum_ratio in ((1, 1), (8, 1.5)):
        ratio = handles.count_instructions(SM_90, index, load_count).ratio
        assert ratio >= minimum_ratio, f"index per {index}, {load_count} loads: ratio {ratio}"
