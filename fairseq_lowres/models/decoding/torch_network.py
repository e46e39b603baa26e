"""A fairseq model as a `Network`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from fairseq.models import BaseFairseqModel

from fairseq_lowres.models.base import EncoderDecoder
from fairseq_lowres.models.decoding.network import PAD, Advance, Floats, Ints, Item, Network, Result
from fairseq_lowres.models.decoding.numpy_transformer import NumpyTransformer
from fairseq_lowres.models.transformer import SmallTransformer


def as_network(model: BaseFairseqModel) -> Network:
    if isinstance(model, SmallTransformer) and next(model.parameters()).is_cpu:
        return NumpyTransformer(transformer_arrays(model))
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
        best = self._log_probs.topk(min(count, self._log_probs.size(1)), sorted=False)
        return best.values.cpu().numpy(), best.indices.cpu().numpy()


class TorchNetwork:
    batch_tokens = 15_000

    def __init__(self, model: BaseFairseqModel) -> None:
        self._model = model

    def run(self, work: Callable[[Item], Result], batches: Sequence[Item]) -> Iterable[Result]:
        with torch.inference_mode():
            return list(map(work, batches))

    def start(self, sources: Ints, rows: int, steps: int) -> Advance:
        model, device = self._model, next(self._model.parameters()).device
        source = torch.as_tensor(sources, device=device)
        encoded = model.encoder(source, src_lengths=(source != PAD).sum(1))
        prefixes = source[:, :0]
        # fairseq's own decoders assume equal beams when they reorder, so they read all again.
        state: dict[Any, Any] | None = None
        if isinstance(model, EncoderDecoder):
            encoded, state = encoded | {"beam": 1}, {}

        def advance(parents: Ints, tokens: Ints) -> _Prediction:
            nonlocal encoded, prefixes
            order, last = (torch.as_tensor(part, device=device) for part in (parents, tokens))
            encoded = model.encoder.reorder_encoder_out(encoded, order)
            if state:
                model.decoder.reorder_incremental_state_scripting(state, order)
            prefixes = torch.column_stack([prefixes[order], last])
            logits, _ = model.decoder(prefixes, encoder_out=encoded, incremental_state=state)
            return _Prediction(logits[:, -1])

        return advance
