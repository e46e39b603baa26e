"""A fairseq model as a `Network`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from fairseq.models import BaseFairseqModel
from torch.nn.functional import pad

from fairseq_lowres.models.base import EncoderDecoder
from fairseq_lowres.models.decoding.cpu_transformer import CpuTransformer
from fairseq_lowres.models.decoding.network import (
    EOS,
    PAD,
    Advance,
    Floats,
    Ints,
    Item,
    Network,
    Result,
)
from fairseq_lowres.models.transformer import SmallTransformer

BATCH_TOKENS = 10_000


def as_network(model: BaseFairseqModel) -> Network:
    if isinstance(model, SmallTransformer) and next(model.parameters()).is_cpu:
        return CpuTransformer(transformer_arrays(model))
    return TorchNetwork(model)


def transformer_arrays(model: SmallTransformer) -> dict[str, np.ndarray]:
    arrays = {name: weights.float().numpy() for name, weights in model.state_dict().items()}
    for side, stack in model.named_children():
        arrays[f"{side}.layers"] = np.array(len(stack.attention))
        arrays[f"{side}.heads"] = np.array(stack.attention[0].shape.heads)
    return arrays


class _Prediction:
    def __init__(self, logits: torch.Tensor) -> None:
        self._log_probs = logits.log_softmax(1, dtype=torch.float32)

    def of(self, rows: Ints, tokens: Ints) -> Floats:
        return self._log_probs[rows, tokens].cpu().numpy()

    def best(self, count: int) -> tuple[Floats, Ints]:
        pieces = self._log_probs[:, EOS + 1 :]
        best = pieces.topk(min(count, pieces.size(1)), sorted=False).indices
        tokens = pad(best + EOS + 1, (1, 0), value=EOS)
        return self._log_probs.gather(1, tokens).cpu().numpy(), tokens.cpu().numpy()


class TorchNetwork:
    def __init__(self, model: BaseFairseqModel) -> None:
        self._model = model

    def batch_tokens(self, total: int) -> int:
        return BATCH_TOKENS

    def run(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        with torch.inference_mode():
            return list(map(work, batches))

    def start(self, sources: Ints, rows: int) -> Advance:
        kind = _OurDecoding if isinstance(self._model, EncoderDecoder) else _Decoding
        return kind(self._model, sources).advance


class _Decoding:
    """fairseq's own decoders assume equal beams when they reorder, so they read all again."""

    def __init__(self, model: BaseFairseqModel, sources: Ints) -> None:
        self._model, self._device = model, next(model.parameters()).device
        source = self._tensor(sources)
        self._encoded = model.encoder(source, src_lengths=(source != PAD).sum(1))
        self._prefixes = source[:, :0]
        self._state: dict[Any, Any] | None = None

    def _tensor(self, array: Ints) -> torch.Tensor:
        return torch.as_tensor(array, device=self._device)

    def _reorder(self, parents: Ints) -> None:
        encoder = self._model.encoder
        self._encoded = encoder.reorder_encoder_out(self._encoded, self._tensor(parents))

    def advance(self, parents: Ints, tokens: Ints) -> _Prediction:
        self._reorder(parents)
        self._prefixes = torch.column_stack([self._prefixes[parents], self._tensor(tokens)])
        logits, _ = self._model.decoder(
            self._prefixes, encoder_out=self._encoded, incremental_state=self._state
        )
        return _Prediction(logits[:, -1])


class _OurDecoding(_Decoding):
    """Where all sentences have equally many rows, those share one copy of their source."""

    def __init__(self, model: EncoderDecoder, sources: Ints) -> None:
        super().__init__(model, sources)
        self._state = {}
        # The sentence of each row, and of each entry in the encoder's output.
        self._owners = self._held = np.arange(len(sources))

    def _reorder(self, parents: Ints) -> None:
        if self._state:
            order = self._tensor(parents)
            self._model.decoder.reorder_incremental_state_scripting(self._state, order)
        self._owners = self._owners[parents]
        going, counts = np.unique(self._owners, return_counts=True)
        wanted = going if counts.min() == counts.max() else self._owners
        if not np.array_equal(wanted, self._held):
            kept = self._tensor(self._held.searchsorted(wanted))
            self._encoded = {key: part.index_select(0, kept) for key, part in self._encoded.items()}
            self._held = wanted
