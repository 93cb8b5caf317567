"""What a PyTorch user would call in place of each kernel.

A function takes the kernel's named parameters that it needs, and returns the new content of the
kernel's output. PyTorch has no product of i8 matrices of every size, so `matmul_i8` has none.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

_BLOCK_SIZE = 256


def _split_into_blocks(x: Any) -> Any:
    padding = -len(x) % _BLOCK_SIZE
    return (functional.pad(x, (0, padding)) if padding else x).view(-1, _BLOCK_SIZE)


def _dequantize(q: Any, scales: Any, group_size: int) -> Any:
    padding = -len(q) % group_size
    groups = (functional.pad(q, (0, padding)) if padding else q).view(-1, group_size)
    return (groups * scales[:, None]).view(-1)[: len(q)]


def _count_bytes(x: Any, bins: Any) -> Any:
    # torch.bincount waits for the device, so a graph cannot hold it.
    return bins + torch.histc(x.view(torch.uint8).float(), 256, 0, 256).int()


def _convolve_nhwc(x: Any, filter: Any, out: Any) -> Any:
    result = functional.conv2d(x.permute(0, 3, 1, 2), filter.permute(3, 2, 0, 1))
    return out + result.permute(0, 2, 3, 1)


def _pool_nhwc(x: Any, out: Any) -> Any:
    return torch.maximum(out, functional.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1))


REFERENCES: dict[str, Callable[..., Any]] = {
    "add_f32": lambda a, b: a + b,
    "all_reduce_sum": lambda x, out: out + x.sum(),
    "atomic_sum": lambda x, out: out + x.sum(),
    "bias_relu_f16": lambda x, bias: (x.view(-1, len(bias)) + bias).relu_().view(-1),
    "block_scan": lambda x: _split_into_blocks(x).cumsum(1, dtype=x.dtype).view(-1)[: len(x)],
    "dequantize_i8": _dequantize,
    "histogram": _count_bytes,
    "layer_norm_tree": lambda x: functional.layer_norm(x, x.shape[1:]),
    "matmul_linalg": lambda a, b, c: torch.addmm(c, a, b),
    "matvec_f16": lambda x, v: torch.mv(x, v),
    "rms_norm_f16": lambda x, weight: functional.rms_norm(x, x.shape[1:], weight, 1e-5),
    "row_sum_linalg": lambda x, out: out + x.sum(1),
    "softmax_rows": lambda x: x.softmax(1),
    "tree_sum": lambda x: _split_into_blocks(x).sum(1),
    "add_2d_f32": lambda a, b: a + b,
    "batch_matmul_f16": lambda a, b, out: out + torch.bmm(a, b),
    "batch_norm_f32": lambda x, scales, offsets: torch.addcmul(
        offsets[:, None], x, scales[:, None]
    ),
    "bias_add_bf16": lambda x, bias: x + bias,
    "broadcast_f16": lambda x, out: out.copy_(x),
    "cast_f32_f16": lambda x: x.half(),
    "clamp_i32": lambda x: x.clamp(-50, 50),
    "column_sum_f32": lambda x, out: out + x.sum(0),
    "conv_2d_f32": lambda x, filter, out: out + functional.conv2d(x[None], filter[None, None])[0],
    "conv_nhwc_f32": _convolve_nhwc,
    "fill_f32": lambda value, out: out.fill_(value),
    "gather_rows_f32": lambda table, indices: table.index_select(0, indices),
    "gelu_f32": lambda x: functional.gelu(x),
    "matmul_f32": lambda a, b, out: torch.addmm(out, a, b),
    "matvec_f32": lambda a, v, out: torch.addmv(out, a, v),
    "max_i8": lambda a, b: torch.maximum(a, b),
    "max_pool_f32": _pool_nhwc,
    "mul_3d_f16": lambda a, b: a * b,
    "pad_f32": lambda x: functional.pad(x, (1, 1, 1, 1)),
    "quantize_i8": lambda x, scale: (x * scale).clamp_(-127, 127).round_().to(torch.int8),
    "relu_4d_f32": lambda x: x.relu(),
    "row_max_f32": lambda x, out: torch.maximum(out, x.amax(1)),
    "saxpy_f32": lambda alpha, x, y: y.add_(x, alpha=alpha),
    "scale_rows_f32": lambda x, scales: x * scales[:, None],
    "softmax_divide_f32": lambda x, maxima, sums: (x - maxima[:, None]).exp_().div_(sums[:, None]),
    "softmax_sum_f32": lambda x, maxima, out: out + (x - maxima[:, None]).exp_().sum(1),
    "sub_f64": lambda a, b: a - b,
    "swap_heads_f16": lambda x: x.transpose(0, 1).contiguous(),
    "total_i32": lambda x, out: out + x.sum(dtype=x.dtype),
    "transpose_f32": lambda x: x.t().contiguous(),
}
