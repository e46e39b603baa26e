"""Linear layers that are quick on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

# oneDNN compiles a kernel for each shape it meets, which costs more than the product itself.
ROW_MULTIPLE = 32
HAS_ONEDNN = torch.backends.mkldnn.is_available()


def _padded_rows(tensor: Tensor, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    """(..., width) -> (rows rounded up, width)"""
    rows = tensor.numel() // tensor.size(-1)
    padded = torch.empty(rows + -rows % ROW_MULTIPLE, tensor.size(-1), dtype=dtype)
    padded[:rows].view(tensor.shape).copy_(tensor)
    padded[rows:] = 0
    return padded


def _unpadded(padded: Tensor, shape: torch.Size) -> Tensor:
    return padded[: shape.numel()].view(*shape, -1)


class _PaddedLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        rows, weight = _padded_rows(inputs), weight.bfloat16()
        ctx.save_for_backward(rows, weight)
        return _unpadded(nn.functional.linear(rows, weight, bias), inputs.shape[:-1])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        rows, weight = ctx.saved_tensors
        padded = _padded_rows(gradient)
        return (
            _unpadded(padded @ weight, gradient.shape[:-1]),
            padded.T @ rows,
            padded.sum(0) if ctx.needs_input_grad[2] else None,
        )


def is_cpu_inference(inputs: Tensor) -> bool:
    return not torch.is_grad_enabled() and inputs.is_cpu and inputs.dtype == torch.float32


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if inputs.is_cpu and torch.is_autocast_enabled("cpu"):
        return _PaddedLinear.apply(inputs, weight, bias)
    many_rows = inputs.numel() >= ROW_MULTIPLE * inputs.size(-1)
    if HAS_ONEDNN and many_rows and is_cpu_inference(inputs):
        # torch's usual product is MKL's, which runs at half this speed on AMD's processors.
        # oneDNN has only a very slow kernel for a slice of a matrix.
        rows, weight = _padded_rows(inputs, inputs.dtype), weight.contiguous()
        product = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return _unpadded(product, inputs.shape[:-1])
    return nn.functional.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)
