"""A neural model folder that searches and scores. Transformers on a CPU need no torch."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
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
from fairseq_lowres.models.decoding.numpy_transformer import NumpyTransformer, laid_out_for_speed
from fairseq_lowres.systems.neural.compiled import CompiledSearch

ARRAYS_FILE = "model.npz"
SYMBOLS_FILE = "symbols.json"
# Importing torch to ask for a GPU takes a second, so that is done only where a driver is loaded.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")


class Engine:
    """Sources are tokens as `Codec.encode` gives them. Targets are pieces, without an end mark."""

    def __init__(self, folder: Path, search: BeamSearch, cpu: bool, int8: bool) -> None:
        self._folder, self._search, self._cpu = folder, search, cpu
        symbols = read_json(folder / SYMBOLS_FILE)
        self._pieces = symbols["target"]
        self._words, self._piece_ids, *self._tags = (
            {symbol: index for index, symbol in enumerate(names)}
            for names in (symbols["source"], self._pieces, *symbols["tags"])
        )
        self._source_id = lru_cache(maxsize=2**16)(self._pack)
        self._compiled = None
        if cpu and (folder / ARRAYS_FILE).is_file():
            sizes = [len(ids) for ids in (self._words, *self._tags)]
            self._compiled = CompiledSearch(folder, sizes, int8)
        elif int8:
            raise UserError(f"{folder} holds no Transformer; only those run in 8 bits")

    @cached_property
    def _network(self) -> Network:
        if self._compiled:
            with np.load(self._folder / ARRAYS_FILE, allow_pickle=False) as arrays:
                return NumpyTransformer(laid_out_for_speed(arrays))
        # Importing fairseq turns on debug logging for the whole program, unless it has a handler.
        guard = logging.NullHandler()
        logging.root.addHandler(guard)
        try:
            from fairseq_lowres.systems.neural.checkpoints import load_network
        finally:
            logging.root.removeHandler(guard)
        return load_network(self._folder, self._cpu)

    def search(self, sources: Sequence[Sequence[str]], nbest: int = 1) -> list[list[list[str]]]:
        """Each source's translations, best first. The beam is widened to `nbest` if need be."""
        search = replace(self._search, beam=max(self._search.beam, nbest))
        ids = self._source_ids(sources)
        # CTranslate2 draws twice the beam from the vocabulary.
        fits = 2 * search.beam <= len(self._pieces)
        found = self._compiled(search, ids) if self._compiled and fits else {}
        if left := [at for at in range(len(ids)) if at not in found]:
            for at, some in zip(left, search(self._network, [ids[at] for at in left]), strict=True):
                found[at] = [one.tokens[:-1].tolist() for one in some]
        return [
            [[self._pieces[index] for index in target] for target in found[at][:nbest]]
            for at in range(len(ids))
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


def open_engine(
    folder: Path, codec: Codec, beam: int | None = None, cpu: bool = False, int8: bool = False
) -> Engine:
    """`int8` searches on the CPU with weights of 8 bits, which changes some translations."""
    if beam is not None and beam < 1:
        raise UserError(f"the beam must be at least 1, not {beam}")
    search = BeamSearch(beam or DEFAULT_BEAM, codec.lengths.target_ratio, LENGTH_SLACK)
    cpu = cpu or int8 or not any(Path(driver).exists() for driver in _GPU_DRIVERS)
    return Engine(folder, search, cpu, int8)
