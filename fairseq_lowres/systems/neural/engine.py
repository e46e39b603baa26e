"""A neural model folder that searches and scores. Transformers on a CPU need no torch."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.lengths import LENGTH_SLACK
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.formats import split_token
from fairseq_lowres.files import read_json
from fairseq_lowres.models.decoding.beam import DEFAULT_BEAM, BeamSearch
from fairseq_lowres.models.decoding.forced import score_targets
from fairseq_lowres.models.decoding.network import EOS, UNK, Network
from fairseq_lowres.models.decoding.numpy_transformer import NumpyTransformer

ARRAYS_FILE = "model.npz"
SYMBOLS_FILE = "symbols.json"
# torch's own test takes a second to import, so it is asked only where a driver is loaded.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")


class Engine:
    """Sources are tokens as `Codec.encode` gives them. Targets are pieces, without an end mark."""

    def __init__(self, network: Network, search: BeamSearch, symbols: dict[str, list]) -> None:
        self._network, self._search = network, search
        self._pieces = symbols["target"]
        self._words, self._piece_ids, *self._tags = (
            {symbol: index for index, symbol in enumerate(names)}
            for names in (symbols["source"], self._pieces, *symbols["tags"])
        )
        self._source_id = lru_cache(maxsize=2**16)(self._pack)

    def search(self, sources: Sequence[Sequence[str]], nbest: int = 1) -> list[list[list[str]]]:
        """Each source's translations, best first. The beam is widened to `nbest` if need be."""
        search = self._search
        if nbest > 1:
            search = replace(search, beam=max(search.beam, nbest), margin=math.inf)
        return [
            [[self._pieces[index] for index in one.tokens[:-1].tolist()] for one in some[:nbest]]
            for some in search(self._network, self._source_ids(sources))
        ]

    def score(
        self, sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]
    ) -> list[float]:
        """The natural log-probability of each target with its end mark, given its source."""
        find = self._piece_ids.get
        target_ids = [[find(piece, UNK) for piece in target] + [EOS] for target in targets]
        return score_targets(self._network, self._source_ids(sources), target_ids)

    def _source_ids(self, sources: Sequence[Sequence[str]]) -> list[tuple[int, ...]]:
        return [(*map(self._source_id, source), EOS) for source in sources]

    def _pack(self, token: str) -> int:
        """As `FactoredDictionary.index` does, which cannot be imported without torch."""
        word = split_token(token, len(self._tags)) if self._tags else None
        if word is None:
            return self._words.get(token, UNK)
        packed, unit = self._words.get(word.text, UNK), len(self._words)
        for tag, ids in zip(word.tags, self._tags, strict=True):
            packed, unit = packed + unit * ids.get(tag, 0), unit * len(ids)
        return packed


def open_engine(folder: Path, codec: Codec, beam: int | None = None, cpu: bool = False) -> Engine:
    if beam is not None and beam < 1:
        raise UserError(f"the beam must be at least 1, not {beam}")
    search = BeamSearch(beam or DEFAULT_BEAM, codec.lengths.target_ratio, LENGTH_SLACK)
    return Engine(_open_network(folder, cpu), search, read_json(folder / SYMBOLS_FILE))


def _open_network(folder: Path, cpu: bool) -> Network:
    cpu = cpu or not any(Path(driver).exists() for driver in _GPU_DRIVERS)
    if cpu and (folder / ARRAYS_FILE).is_file():
        with np.load(folder / ARRAYS_FILE, allow_pickle=False) as arrays:
            return NumpyTransformer(dict(arrays))
    # Importing fairseq turns on debug logging for the whole program, unless a handler is there.
    guard = logging.NullHandler()
    logging.root.addHandler(guard)
    try:
        from fairseq_lowres.systems.neural.checkpoints import load_network
    finally:
        logging.root.removeHandler(guard)
    return load_network(folder, cpu)
