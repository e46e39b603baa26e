"""A linear layer that is quick in bfloat16 on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

# oneDNN compiles a kernel for each shape it meets, which costs more than the product itself.
ROW_MULTIPLE = 32


def _padded_rows(tensor: Tensor) -> Tensor:
    """(..., width) -> (rows rounded up, width), in bfloat16."""
    rows = tensor.numel() // tensor.size(-1)
    padded = torch.empty(rows + -rows % ROW_MULTIPLE, tensor.size(-1), dtype=torch.bfloat16)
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


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and torch.is_autocast_enabled("cpu"):
            return _PaddedLinear.apply(input, self.weight, self.bias)
        return super().forward(input)
