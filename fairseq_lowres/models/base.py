"""What all our architectures share."""

from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.models import FairseqEncoder, FairseqEncoderDecoderModel, FairseqIncrementalDecoder
from torch import Tensor

from fairseq_lowres.models.embeddings import EmbeddingConfig
from fairseq_lowres.optim.hardware import has_fast_bfloat16
from fairseq_lowres.optim.muon import mark_hidden_matrices

# No architecture has a table of positions, so the task's limits are the only real ones.
MAX_POSITIONS = 100_000

AS_ENCODER = {"help": "the encoder's, if not given"}

EncoderOutput = dict[str, Any]


@dataclass
class ModelConfig(EmbeddingConfig):
    no_cpu_bfloat16: bool = field(
        default=False,
        metadata={"help": "train in float32 even on a CPU that multiplies faster in bfloat16"},
    )


class Encoder(FairseqEncoder):
    """Its output is a dict of batch-first tensors, kept once for each sentence, not each beam."""

    def reorder_encoder_out(self, encoder_out: EncoderOutput, new_order: Tensor) -> EncoderOutput:
        sentences = len(encoder_out["visible"])
        # Beam search first calls this to repeat every sentence; later, sentences only leave.
        beam = encoder_out.get("beam") or len(new_order) // sentences
        if len(new_order) != sentences * beam:
            kept = new_order[::beam] // beam
            encoder_out = {
                key: value[kept] for key, value in encoder_out.items() if torch.is_tensor(value)
            }
        return encoder_out | {"beam": beam}

    def max_positions(self) -> int:
        return MAX_POSITIONS


class Decoder(FairseqIncrementalDecoder):
    need_attn = False

    def make_generation_fast_(self, need_attn: bool = False, **_others: Any) -> None:
        self.need_attn = bool(need_attn)

    def max_positions(self) -> int:
        return MAX_POSITIONS


class EncoderDecoder(FairseqEncoderDecoderModel):
    returns_logits = True  # a stock model may return states, for an adaptive softmax

    def __init__(self, cfg: ModelConfig, encoder: Encoder, decoder: Decoder) -> None:
        super().__init__(encoder, decoder)
        mark_hidden_matrices(self, excluding=[encoder.embedding, decoder.embedding, decoder.output])
        self._cpu_bfloat16 = not cfg.no_cpu_bfloat16 and has_fast_bfloat16(torch.device("cpu"))

    def forward(self, *inputs: Tensor, **named_inputs: Tensor) -> tuple[Tensor, dict[str, Any]]:
        """The weights stay in float32, and so does all but training."""
        weight = self.decoder.output.weight
        mixed = self._cpu_bfloat16 and self.training and weight.is_cpu
        with torch.autocast("cpu", enabled=mixed and weight.dtype == torch.float32):
            return super().forward(*inputs, **named_inputs)
