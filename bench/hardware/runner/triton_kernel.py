"""`add` of launching.mlir in Triton, whose launch time is the baseline."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def add(a, b, out, count, block_size: tl.constexpr):  # type: ignore[no-untyped-def]
    indices = tl.program_id(0) * block_size + tl.arange(0, block_size)
    in_bounds = indices < count
    total = tl.load(a + indices, in_bounds) + tl.load(b + indices, in_bounds)
    tl.store(out + indices, total, in_bounds)
