"""A network as a part. A Transformer on a CPU needs no torch."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import ctranslate2

from fairseq_lowres.corpus.records import texts_of, with_tag
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.lengths import LENGTH_SLACK
from fairseq_lowres.factors.packed_ids import pack_id
from fairseq_lowres.files import read_json
from fairseq_lowres.models.decoding.ctranslate import CONVERTED_FILE, CTranslate2Engine
from fairseq_lowres.models.decoding.engine import (
    DEFAULT_BEAM,
    EOS,
    UNK,
    BeamSettings,
    Engine,
    Hypothesis,
    Ids,
)
from fairseq_lowres.parts.interface import (
    Candidate,
    DecodingOptions,
    Features,
    Link,
    Part,
    PartFolder,
    Request,
)
from fairseq_lowres.text.subwords import UNKNOWN

if TYPE_CHECKING:
    from fairseq_lowres.parts.job import TrainingJob

SYMBOLS_FILE = "symbols.json"
# The search is widened to this when more candidates are wanted than its beam holds.
WIDEST_BEAM = 6
# A network writes in one style or in none.
MIN_STYLE_PROBABILITY = 0.4
_AMD_DRIVER = Path("/dev/kfd")


class NeuralPart(Part):
    min_seconds = 30
    first_weights: ClassVar[Features] = {"log_prob": 1.0, "pieces": 0.5}
    scored_features: ClassVar[Features] = {"log_prob": 8.0, "pieces": 0.0}

    def __init__(self, folder: PartFolder, codec: Codec, options: DecodingOptions) -> None:
        self.codec, self._model_folder = codec, folder.model
        self.reads_styles = any(map(str.isdecimal, codec.side_constraints))
        self._settings = BeamSettings(
            options.beam or DEFAULT_BEAM, codec.lengths.target_ratio, LENGTH_SLACK
        )
        symbols = read_json(folder.own / SYMBOLS_FILE)
        self._pieces = symbols["target"]
        pieces, self._piece_ids, *tags = (
            {symbol: index for index, symbol in enumerate(names)}
            for names in (symbols["source"], self._pieces, *symbols["tags"])
        )
        self._source_id = lru_cache(2**16)(partial(pack_id, pieces=pieces, tags=tags, unknown=UNK))
        self._engine = _open_engine(folder, [len(ids) for ids in (pieces, *tags)], options)

    @classmethod
    def suits(cls, job: TrainingJob) -> bool:
        if job.settings.pretrained:  # which then gets the time
            return False
        if job.settings.parent:
            from fairseq_lowres.parts.neural.training import open_parent

            open_parent(job)
        return True

    @classmethod
    def train(cls, job: TrainingJob) -> Self:
        from fairseq_lowres.parts.neural.training import train_network

        data, checkpoint, plan = train_network(job)
        part = cls.from_checkpoints(data, [checkpoint], job.output.scratch("neural"), rounded=True)
        part.details = {**part.details, "plan": plan}
        return part

    @classmethod
    def from_checkpoints(
        cls, data: Path, checkpoints: Sequence[Path], scratch: Path, rounded: bool = False
    ) -> Self:
        """Their weights are averaged. `data` is the binarized corpus that they were trained on."""
        from fairseq_lowres.parts.neural.checkpoints import write_network

        codec, folder = Codec.load(data), PartFolder(scratch, scratch)
        codec.save(scratch)
        details = write_network(data, checkpoints, folder, rounded)
        part = cls(folder, codec, DecodingOptions())
        part.details = details
        return part

    def propose(self, requests: Sequence[Request], count: int) -> list[list[Candidate]]:
        settings = replace(self._settings, beam=max(self._settings.beam, min(count, WIDEST_BEAM)))
        found = self._engine.search(list(map(self._source, requests)), settings)
        return [
            [self._candidate(request, hypothesis) for hypothesis in own[:count]]
            for request, own in zip(requests, found, strict=True)
        ]

    def _candidate(self, request: Request, hypothesis: Hypothesis) -> Candidate:
        pieces = map(self._pieces.__getitem__, hypothesis.ids)
        text = self.codec.network_text(pieces, request.sentence)
        links = partial(self._placeholder_links, request, text)
        return Candidate(text, {"score": hypothesis.score}, links)

    def _placeholder_links(self, request: Request, text: str) -> list[Link]:
        """Attention is too vague to link words, but it tells a few placeholders apart."""
        sides = (
            (texts_of(request.sentence), self.codec.source_units),
            (text.split(), self.codec.target_units),
        )
        # For each placeholder, the place of its piece and that of its word.
        sources, targets = (
            [
                (at, word)
                for at, (word, piece) in enumerate(
                    (word, piece) for word, own in enumerate(words) for piece in units.split(own)
                )
                if piece == UNKNOWN
            ]
            for words, units in sides
        )
        if len(sources) < 2 or not targets:
            return []
        if not (weights := self._engine.attention(self._source(request), self._target(text))):
            return []
        pairs = sorted(product(sources, targets), key=lambda pair: -weights[pair[1][0]][pair[0][0]])
        links: dict[tuple[int, int], tuple[int, int]] = {}
        for source, target in pairs:
            if source not in links and target not in links.values():
                links[source] = target
        return sorted((source[1], target[1]) for source, target in links.items())

    def score(
        self, requests: Sequence[Request], texts: Sequence[Sequence[str]]
    ) -> list[list[Features]]:
        sources = zip(map(self._source, requests), texts, strict=True)
        repeated = [source for source, own in sources for _ in own]
        targets = [self._target(text) for own in texts for text in own]
        scored = iter(self._engine.score(repeated, targets))
        return [
            [{"log_prob": sum(row), "pieces": len(row) - 1} for row in islice(scored, len(own))]
            for own in texts
        ]

    def _source(self, request: Request) -> Ids:
        sentence = request.sentence
        style = request.style if self.reads_styles else None
        if style is not None and style.max() >= MIN_STYLE_PROBABILITY:
            sentence = with_tag(sentence, str(style.argmax()))
        return [*map(self._source_id, self.codec.source_tokens(sentence)), EOS]

    def _target(self, text: str) -> Ids:
        return [self._piece_ids.get(piece, UNK) for piece in self.codec.target_tokens(text)]

    def save(self, folder: PartFolder) -> None:
        from fairseq_lowres.parts.neural.checkpoints import CHECKPOINT_FILE, write_network

        write_network(self._model_folder, [self._model_folder / CHECKPOINT_FILE], folder)

    @classmethod
    def load(cls, folder: PartFolder, codec: Codec, options: DecodingOptions) -> Self:
        return cls(folder, codec, options)


def _open_engine(folder: PartFolder, table_sizes: list[int], options: DecodingOptions) -> Engine:
    cpu = options.cpu or not _has_gpu()
    in_torch = partial(_torch_engine, folder.model, "cpu" if cpu else "cuda")
    if cpu and (folder.own / CONVERTED_FILE).is_file():
        return CTranslate2Engine(folder.own, table_sizes, options.int8, in_torch)
    return in_torch()


def _has_gpu() -> bool:
    """torch takes seconds to import, so it is asked only once a driver has offered a card."""
    if not (ctranslate2.get_cuda_device_count() or _AMD_DRIVER.exists()):
        return False
    from fairseq_lowres.optim.hardware import has_usable_gpu

    return has_usable_gpu()


def _torch_engine(folder: Path, device: str) -> Engine:
    # Importing fairseq turns on debug logging for the whole program, unless it has a handler.
    guard = logging.NullHandler()
    logging.root.addHandler(guard)
    try:
        from fairseq_lowres.models.decoding.torch_engine import TorchEngine
        from fairseq_lowres.parts.neural.checkpoints import load_model
    finally:
        logging.root.removeHandler(guard)
    return TorchEngine(load_model(folder).to(device))
