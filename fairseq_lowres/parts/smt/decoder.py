"""From the translation options of many sentences to their n-best lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairseq_lowres.adaptation.cache_model import CacheModel
from fairseq_lowres.arrays.ragged import (
    Array,
    Ragged,
    best_first,
    concatenated_ranges,
    even_stretches,
    span_sums,
)
from fairseq_lowres.arrays.trie import find_ngrams
from fairseq_lowres.cores import map_on_cores, usable_cores
from fairseq_lowres.jit import compiled
from fairseq_lowres.parts.smt.language_model import LanguageModel, score_rows
from fairseq_lowres.parts.smt.phrase_table import ORIENTATIONS, SCORES, PhraseTable, scores_of
from fairseq_lowres.parts.smt.stack_search import (
    FIRST_JOINT,
    ScoredOptions,
    SearchSettings,
    orientation_of,
    search_all,
)

# Every feature, with the weight from which tuning starts.
WEIGHTS = {
    **dict(zip(SCORES, (0.3, 0.2, 0.2, 0.2, -0.3), strict=True)),
    **dict.fromkeys(ORIENTATIONS, 0.3),
    "phrases": 0.0,
    "words": 0.8,
    "letters": 0.0,
    # For a word that the table lacks or hardly knows.
    "guessed": -4.0,
    "guessed_known": -2.0,
    "copied": 0.0,
    "dropped": -2.0,
    "inflected": 1.0,
    "inflection": 0.5,
    "respelled": 1.5,
    "respelling": 0.5,
    "borrowed": -2.0,
    "similarity": 1.0,
    # For a phrase that the translations of similar sentences have.
    "precedent_words": 0.5,
    "precedent_pairs": 0.3,
    # For a phrase of another system's translation.
    "drafted": 0.2,
    "drafted_pairs": 0.15,
    "drafted_joints": 0.4,
    "lent": -1.0,
    "lent_likeness": 1.0,
    # For a corpus of several styles.
    "style": 1.5,
    "style_choice": 0.3,
    "provenance": 0.3,
    "language": 1.0,
    "distortion": 0.3,
}
STRETCHES_PER_CORE = 4  # so that the cores finish together
NO_CACHE = CacheModel.empty()
COLUMN = {name: at for at, name in enumerate(WEIGHTS)}
_IN_CONTEXT = "language", "distortion", "drafted_joints"
_ORIENTATIONS = slice(COLUMN[ORIENTATIONS[0]], COLUMN[ORIENTATIONS[-1]] + 1)


class Options(NamedTuple):
    """Ways to translate stretches of a text. Starts are places among all its words."""

    starts: Array
    sizes: Array
    targets: Ragged
    features: Array

    @classmethod
    def join(cls, parts: Sequence["Options"]) -> "Options":
        starts, sizes, targets, features = zip(*parts, strict=True)
        joined = Ragged.join(targets)
        return cls(np.concatenate(starts), np.concatenate(sizes), joined, np.concatenate(features))

    def select(self, rows: Array) -> "Options":
        return Options(
            self.starts[rows],
            self.sizes[rows],
            self.targets.select(rows),
            self.features.take(rows, 0),
        )


def _counted(starts: Array, sizes: Array, targets: Ragged) -> Options:
    features = np.zeros((len(starts), len(WEIGHTS)), np.float32)
    features[:, COLUMN["phrases"]], features[:, COLUMN["words"]] = 1, targets.sizes
    return Options(starts, sizes, targets, features)


def in_place(starts: Array, sizes: Array, targets: Ragged) -> Options:
    """Options that the table lacks, which are taken to keep their place."""
    options = _counted(starts, sizes, targets)
    options.features[:, _ORIENTATIONS] = np.log([0.7, 0.05, 0.25])
    return options


def one_for_one(starts: Array, targets: Ragged) -> Options:
    return in_place(starts, np.ones_like(starts), targets)


class Nbest(NamedTuple):
    sizes: Array  # how many translations each sentence has; the rest has a row for each of those
    targets: Ragged
    features: Array
    phrases: Ragged  # each value is a `PhraseSpan`


def look_up(table: PhraseTable, slots: Array, text: Ragged, longest: int) -> tuple[Options, Array]:
    """Also returns the entry of each option."""
    nodes = find_ngrams(slots, table.keys, text, longest)
    extras, starts = np.nonzero(nodes > 0)
    firsts = table.firsts[nodes[extras, starts]]
    counts = table.firsts[nodes[extras, starts] + 1] - firsts
    entries = concatenated_ranges(firsts, counts)
    options = _counted(
        starts.repeat(counts), extras.repeat(counts) + 1, table.targets.select(entries)
    )
    options.features[:, : table.codes.shape[1]] = scores_of(table.codes.take(entries, 0))
    return options, entries


def decode(
    text: Ragged,
    options: Options,
    model: LanguageModel,
    weights: Array,
    count: int,
    beam: int,
    distortion_limit: int,
    cache: CacheModel = NO_CACHE,
    joints: Array | None = None,
) -> Nbest:
    """Up to `count` distinct translations of each sentence, best first. No sentence is empty."""
    language, distortion, joint = (float(weights[COLUMN[name]]) for name in _IN_CONTEXT)
    joints = np.zeros((len(options.starts), 2), np.int64) if joints is None else joints
    orientations = options.features[:, _ORIENTATIONS] * weights[_ORIENTATIONS]
    scores = (np.einsum("of,f->o", options.features, weights) - orientations.sum(1))[
        :, None
    ] + orientations
    estimates = scores[:, 0] + language * score_rows(model, cache, options.targets, False)
    order = best_first(options.starts * (options.sizes.max() + 1) + options.sizes, estimates)
    starts, sizes, targets = options.starts[order], options.sizes[order], options.targets
    scored = ScoredOptions(
        starts, sizes, targets.select(order), scores[order], estimates[order], joints[order]
    )
    bounds = np.searchsorted(starts, text.starts)
    settings = SearchSettings(beam, distortion_limit, language, distortion, joint)

    def paths_of(rows: tuple[int, int]) -> tuple[Array, Ragged]:
        own = slice(rows[0], rows[1] + 1)
        return search_all(scored, bounds[own], text.starts[own], model, cache, settings, count)

    found = map_on_cores(paths_of, even_stretches(text.sizes, STRETCHES_PER_CORE * usable_cores()))
    counts, paths = (
        np.concatenate([own[0] for own in found]),
        Ragged.join([own[1] for own in found]),
    )
    paths = paths._replace(values=order[paths.values])
    phrases = options.targets.select(paths.values)
    translations = Ragged(phrases.values, phrases.starts[paths.starts])
    firsts = text.starts[:-1].repeat(counts)
    features = _add_features(paths, firsts, options, _ORIENTATIONS.start, COLUMN["distortion"])
    features[:, COLUMN["language"]] = score_rows(model, cache, translations, True)
    used = paths.values
    before = np.roll(joints[used, 1], 1)
    before[paths.starts[:-1]] = FIRST_JOINT
    met = before & joints[used, 0] != 0
    features[:, COLUMN["drafted_joints"]] = span_sums(met, paths.starts[:-1], paths.starts[1:])
    within = options.starts[used] - firsts[paths.row_numbers]
    spans = np.column_stack([within, options.sizes[used], phrases.sizes])
    return Nbest(counts, translations, features, Ragged(spans, paths.starts))


@compiled
def _add_features(
    paths: Ragged, firsts: Array, options: Options, orientations: int, jumps: int
) -> Array:
    totals = np.zeros((len(firsts), options.features.shape[1]))
    for path in range(len(firsts)):
        last_start, last_end = -1, firsts[path]
        for option in paths.values[paths.starts[path] : paths.starts[path + 1]]:
            start, end = options.starts[option], options.starts[option] + options.sizes[option]
            orientation = orientations + orientation_of(start, end, last_start, last_end)
            for column in range(totals.shape[1]):
                if column == orientation or not orientations <= column < orientations + 3:
                    totals[path, column] += options.features[option, column]
            totals[path, jumps] -= abs(start - last_end)
            last_start, last_end = start, end
    return totals
