"""Raw text in, raw text out, through a fairseq model."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
from omegaconf import OmegaConf

from fairseq_lowres.data.dictionary import make_encoder
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.errors import UserError
from fairseq_lowres.systems.neural.checkpoints import WEIGHTS_FILE, open_task, read_checkpoint
from fairseq_lowres.tasks.search import DEFAULT_BEAM

BATCH_TOKENS = 4096

Ids = tuple[int, ...]


class NeuralTranslator:
    def __init__(self, folder: Path, beam: int | None, cpu: bool) -> None:
        if beam is not None and beam < 1:
            raise UserError(f"the beam must be at least 1, not {beam}")
        self.codec = Codec.load(folder)
        self.source_lang, self.target_lang = self.codec.source_lang, self.codec.target_lang
        self.factors = tuple(factor.name for factor in self.codec.factors)
        self._task = open_task(folder)
        self._device = torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")
        checkpoint = read_checkpoint(folder / WEIGHTS_FILE, self._task)
        settings = checkpoint["cfg"]["model"]
        cfg = OmegaConf.create(settings) if isinstance(settings, dict) else settings
        model = self._task.build_model(cfg, from_checkpoint=True)
        model.load_state_dict(checkpoint["model"], model_cfg=cfg)
        options = Namespace(beam=beam or DEFAULT_BEAM)
        self._generator = self._task.build_generator([model.to(self._device)], options)
        self._to_ids = make_encoder(self._task.source_dictionary)

    def translate(
        self, lines: Iterable[str], *, name: str = "input", first_line: int = 1
    ) -> list[str]:
        if isinstance(lines, str):
            raise TypeError("translate() takes a list of sentences, not one string")
        codec = self.codec
        sentences = [
            codec.cleaner.source(codec.parse(line, f"{name}, line {number}"))
            for number, line in enumerate(lines, first_line)
        ]
        codec.warn_of_unknown_tags(sentences, name)
        encoded = [
            [
                (tuple(self._to_ids(tokens)), source)
                for tokens, source in map(codec.encode, codec.lengths.cut(sentence))
            ]
            for sentence in sentences
        ]
        outputs = self._search(
            {ids for parts in encoded for ids, source in parts if source.translatable}
        )
        return [
            " ".join(
                filter(None, (codec.decode(outputs.get(ids, ()), source) for ids, source in parts))
            )
            for parts in encoded
        ]

    def _search(self, sources: set[Ids]) -> dict[Ids, list[str]]:
        pad = self._task.source_dictionary.pad()
        outputs: dict[Ids, list[str]] = {}
        for batch in _batches(sorted(sources, key=lambda ids: (len(ids), ids))):
            padded = [(pad,) * (len(batch[-1]) - len(ids)) + ids for ids in batch]
            inputs = {
                "src_tokens": torch.tensor(padded, device=self._device),
                "src_lengths": torch.tensor([len(ids) for ids in batch], device=self._device),
            }
            with torch.inference_mode():
                outputs.update(
                    zip(
                        batch,
                        self._task.decode(self._generator, {"net_input": inputs}),
                        strict=True,
                    )
                )
        return outputs


def _batches(shortest_first: Sequence[Ids]) -> Iterator[list[Ids]]:
    batch: list[Ids] = []
    for ids in shortest_first:
        if batch and (len(batch) + 1) * len(ids) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(ids)
    if batch:
        yield batch
