"""What makes training fast on the machine at hand."""

import torch


def has_fast_bfloat16(device: torch.device) -> bool:
    """Without instructions for it, bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()
