"""The fast engine for Transformers on a CPU. It needs no torch."""

import ctypes
import math
import mmap
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from weakref import WeakSet

import ctranslate2

from fairseq_lowres.cores import usable_cores
from fairseq_lowres.factors.packed_ids import unpack_id
from fairseq_lowres.models.decoding.engine import (
    BOS,
    PAD,
    BeamSettings,
    Engine,
    Hypothesis,
    Ids,
    batch_by_length,
)

CONVERTED_FILE = "model.bin"
# The rows of the converted model's table of positions.
POSITIONS = 1024
# Hypotheses times their length. Larger batches fall out of the CPU's cache.
BATCH_TOKENS = 2000
_FACTOR_SEPARATOR = "￨"
_FILES = CONVERTED_FILE, "config.json", "*_vocabulary.json"

_engines: "WeakSet[CTranslate2Engine]" = WeakSet()


def _keep_inherited_translators() -> None:
    """Freeing one in a forked process would wait for its parent's threads, for ever."""
    for engine in _engines:
        for translator in engine._opened.values():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(translator))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_inherited_translators)


class CTranslate2Engine:
    # What every target begins with, and what none may have.
    _prefix: Sequence[str] = ()
    _suppressed: Sequence[Sequence[str]] = [[str(BOS)], [str(PAD)]]

    def __init__(
        self, folder: Path, table_sizes: Sequence[int], int8: bool, fallback: Callable[[], Engine]
    ) -> None:
        """`table_sizes` are those of the source's embeddings: the pieces', then each factor's.

        `fallback` makes the engine for the rare sentence that needs more than `POSITIONS`.
        """
        # A forked process needs them again, perhaps when the folder has gone.
        self._files = {path.name: _mapped(path) for kind in _FILES for path in folder.glob(kind)}
        self._precision = "int8" if int8 else "float32"
        self._opened = {os.getpid(): self._open()}
        _engines.add(self)
        self._fallback = cache(fallback)
        self._symbol = lru_cache(2**16)(
            lambda packed: _FACTOR_SEPARATOR.join(map(str, unpack_id(packed, table_sizes)))
        )

    def _open(self) -> ctranslate2.Translator:
        # It limits the threads of whichever thread makes it, and torch would obey that too.
        with ThreadPoolExecutor(1) as aside:
            return aside.submit(
                ctranslate2.Translator,
                "model",
                files={name: content[:] for name, content in self._files.items()},
                compute_type=self._precision,
                # These products are too small to share out, so each core takes a batch.
                inter_threads=usable_cores(),
                intra_threads=1,
                max_queued_batches=-1,
            ).result()

    @property
    def _translator(self) -> ctranslate2.Translator:
        """Its threads do not survive a fork, so each process has its own."""
        if (process := os.getpid()) not in self._opened:
            self._opened.setdefault(process, self._open())
        return self._opened[process]

    def search(self, sources: Sequence[Ids], settings: BeamSettings) -> list[list[Hypothesis]]:
        limits = list(map(settings.max_length, sources))
        work = {
            at: len(ids) * settings.beam
            for at, ids in enumerate(sources)
            if max(len(ids), limits[at]) < POSITIONS
        }
        batches = _share_out(work)
        found = self._search(sources, batches, settings)
        # A batch has one length limit. A sentence that ran past its own is searched again with
        # that, or its translation would depend on the rest of the batch.
        overrun: dict[int, dict[int, int]] = defaultdict(dict)
        for batch in batches:
            for at in batch:
                if limits[batch[0]] > limits[at] <= max(len(one.ids) for one in found[at]):
                    overrun[limits[at]][at] = work[at]
        again = (batch for same in overrun.values() for batch in _share_out(same))
        found |= self._search(sources, again, settings)
        if rest := [at for at in range(len(sources)) if at not in found]:
            searched = self._fallback().search([sources[at] for at in rest], settings)
            found.update(zip(rest, searched, strict=True))
        return [found[at] for at in range(len(sources))]

    def _search(
        self, sources: Sequence[Ids], batches: Iterable[list[int]], settings: BeamSettings
    ) -> dict[int, list[Hypothesis]]:
        jobs: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for batch in batches:
            limit = settings.max_length(sources[batch[0]])
            results = self._translator.translate_batch(
                self._symbols(sources[at] for at in batch),
                [self._prefix] * len(batch) if self._prefix else None,
                beam_size=settings.beam,
                num_hypotheses=settings.beam,
                length_penalty=settings.length_penalty,
                min_decoding_length=min(len(self._prefix) + settings.min_length, limit),
                max_decoding_length=limit,
                max_input_length=0,
                suppress_sequences=self._suppressed,
                return_scores=True,
                asynchronous=True,
            )
            jobs.update(zip(batch, results, strict=True))
        return {at: _hypotheses(job.result()) for at, job in jobs.items()}

    def score(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> list[list[float]]:
        lengths = enumerate(map(max, map(len, sources), map(len, targets)))
        jobs: dict[int, ctranslate2.AsyncScoringResult] = {}
        for batch in _share_out({at: length for at, length in lengths if length < POSITIONS}):
            results = self._translator.score_batch(
                self._symbols(sources[at] for at in batch),
                [list(map(str, targets[at])) for at in batch],
                max_input_length=0,
                asynchronous=True,
            )
            jobs.update(zip(batch, results, strict=True))
        found = {at: job.result().log_probs for at, job in jobs.items()}
        if rest := [at for at in range(len(sources)) if at not in found]:
            sides = ([side[at] for at in rest] for side in (sources, targets))
            found.update(zip(rest, self._fallback().score(*sides), strict=True))
        return [found[at] for at in range(len(sources))]

    def attention(self, source: Ids, target: Ids) -> list[list[float]]:
        if max(len(source), len(target)) >= POSITIONS:
            return self._fallback().attention(source, target)
        (result,) = self._translator.translate_batch(
            self._symbols([source]),
            [list(map(str, target))],
            beam_size=1,
            max_input_length=0,
            max_decoding_length=len(target),
            return_attention=True,
        )
        return result.attention[0]

    def _symbols(self, sources: Iterable[Ids]) -> list[list[str]]:
        return [list(map(self._symbol, ids)) for ids in sources]


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _share_out(work: dict[int, int]) -> list[list[int]]:
    """Batches, of which there are enough for every core."""
    share = math.ceil(sum(work.values()) / usable_cores())
    return list(batch_by_length(work, min(BATCH_TOKENS, share)))


def _hypotheses(result: ctranslate2.TranslationResult) -> list[Hypothesis]:
    found = zip(result.hypotheses, result.scores, strict=True)
    return [Hypothesis(list(map(int, symbols)), score) for symbols, score in found]
