"""Rules from an aligned corpus. A longer rule is kept only where the shorter ones go wrong."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from operator import itemgetter

import numpy as np

from fairseq_lowres.alignment.phrase_extraction import Extractor
from fairseq_lowres.arrays.numbering import pair_keys, split_keys
from fairseq_lowres.arrays.ragged import Array
from fairseq_lowres.arrays.trie import number_ngrams, words_of
from fairseq_lowres.caches import word_cache
from fairseq_lowres.cores import map_on_cores
from fairseq_lowres.encoding.conventions import MIN_SYMBOL_COUNT
from fairseq_lowres.encoding.word_tokens import is_word
from fairseq_lowres.parts.rules.syntax import ANY_STEM, Rule, Tokens, is_plain
from fairseq_lowres.parts.rules.transfer import Transfer
from fairseq_lowres.preparation.aligned_corpus import AlignedCorpus
from fairseq_lowres.progress import tracked
from fairseq_lowres.text.numbers import in_digits

MAX_COLLOCATION_WORDS = 4
# The share of a phrase's occurrences that must have the one translation.
MIN_COLLOCATION_SHARE = 0.4
# A word is left out only if it is unaligned this many times as often as its best translation.
DELETION_ODDS = 3
_CONSERVED = re.compile(r"\d+|[()]")


@word_cache
def _conserved(token: str) -> list[str]:
    return _CONSERVED.findall(in_digits(token))


def _sound(source: Tokens, target: Tokens, count: int) -> bool:
    """A rule keeps numbers and brackets, and needs many examples to turn a sign into a word."""
    kept = [sorted(chain.from_iterable(map(_conserved, side))) for side in (source, target)]
    alike = not target or any(map(is_word, source)) == any(map(is_word, target))
    whole = not any(unicodedata.category(token[0])[0] == "M" for token in target)
    sound = kept[0] == kept[1] and whole and (alike or count >= MIN_SYMBOL_COUNT)
    return sound and is_plain((*source, *target))


def _spelled(keys: Array, words: list[str], node: int) -> Tokens:
    return tuple(map(words.__getitem__, words_of(keys, node)))


def _tally(sources: Array, targets: Array) -> Array:
    """A row for each distinct pair of nodes, with its count. A -1 on either side is skipped."""
    known = (sources >= 0) & (targets >= 0)
    keys, counts = np.unique(pair_keys(sources[known], targets[known]), return_counts=True)
    return np.stack([*split_keys(keys), counts], 1, dtype=np.int32)


def _gains(contexts: Array, outcomes: Array, usual: Array) -> Array:
    """The `_tally` of each context's main outcome, with its lead over the word's usual one."""
    found, room = _tally(contexts, outcomes), contexts.max() + 2
    totals = np.bincount(found[:, 0], found[:, 2])[found[:, 0]]
    as_usual = np.bincount(contexts[(outcomes == usual) & (outcomes >= 0)] + 1, minlength=room)[1:]
    gains = found[:, 2] - as_usual[found[:, 0]]
    # A context never leaves a word out.
    kept = (gains > 0) & (found[:, 1] > 0) & (2 * found[:, 2] >= totals)
    return np.column_stack([found[kept], gains[kept]])


class Induction:
    """A phrase, or what a word became, is a node of its side's trie. Node 0 is no words."""

    def __init__(self, aligned: AlignedCorpus) -> None:
        self._aligned = aligned
        text, links = aligned.text, aligned.links
        spans = Extractor(text.source, text.target, links).spans(MAX_COLLOCATION_WORDS, loose=False)
        (source_keys, nodes), (target_keys, target_nodes) = map_on_cores(
            lambda side: number_ngrams(side, MAX_COLLOCATION_WORDS), text[:2]
        )
        self._source, self._target = (
            word_cache(partial(_spelled, keys, text.words)) for keys in (source_keys, target_keys)
        )
        translations = target_nodes[spans.target_sizes - 1, spans.target_starts]
        del target_nodes
        single = spans.source_sizes == 1
        # What each word of the corpus became, or -1 if it cannot be told from its neighbours.
        outcomes = np.zeros(len(text.source.values), np.int32)
        outcomes[links[:, 0]] = -1
        outcomes[spans.source_starts[single]] = translations[single]

        self._collocations_by_size = []
        for size in range(2, MAX_COLLOCATION_WORDS + 1):
            own, uses = spans.source_sizes == size, np.bincount(nodes[size - 1].clip(0))
            found = _tally(nodes[size - 1, spans.source_starts[own]], translations[own])
            self._collocations_by_size.append(
                found[found[:, 2] >= MIN_COLLOCATION_SHARE * uses[found[:, 0]]]
            )
        lexicon = dict(self._lexicon(_tally(nodes[0], outcomes)))
        self._fixed = [*self._inflection(), *lexicon.values()]
        usual = np.full(nodes[0].max() + 1, -1, np.int32)
        for word, outcome in lexicon:
            usual[word] = outcome
        usual, pairs = usual[nodes[0]], nodes[1]
        outcomes[usual < 0] = -1
        self._contexts = [_gains(own, outcomes, usual) for own in (np.roll(pairs, 1), pairs)]

    def rules(self, min_gain: int) -> list[Rule]:
        """A context or collocation must get `min_gain` more occurrences right than wrong."""
        rules = [*self._fixed, *self._find_contexts(min_gain)]
        transfer = Transfer(rules, self._aligned.transliteration, self._aligned.readable)
        for found in self._collocations_by_size:
            longer = [*self._collocations(found[found[:, 2] >= min_gain], min_gain, transfer)]
            transfer.add_patterns(longer)
            rules += longer
        return rules

    def _inflection(self) -> Iterator[Rule]:
        stems, suffixes = self._aligned.inflection
        for stem, (target, count) in stems.items():
            if is_word(stem) and is_word(target):
                yield Rule((), (stem + ANY_STEM,), (), (target + ANY_STEM,), count)
        for suffix, (target, count) in suffixes.items():
            yield Rule((), (ANY_STEM + suffix,), (), (ANY_STEM + target,), count)

    def _lexicon(self, outcomes: Array) -> Iterator[tuple[tuple[int, int], Rule]]:
        """Each rule, after the nodes of its two sides."""
        partners = dict(self._aligned.word_pairs)
        outcomes = outcomes[(outcomes[:, 1] > 0) | (outcomes[:, 2] > DELETION_ODDS)]
        weights = outcomes[:, 2] / np.where(outcomes[:, 1], 1, DELETION_ODDS)
        heaviest = np.zeros(outcomes[:, 0].max(initial=0) + 1)
        np.maximum.at(heaviest, outcomes[:, 0], weights)
        tied = outcomes[weights == heaviest[outcomes[:, 0]]].tolist()
        for node, rows in groupby(tied, itemgetter(0)):
            word = self._source(node)
            *_, target, count, outcome = max(
                (target == (partners.get(*word),), -len(target), target, count, outcome)
                for _, outcome, count in rows
                for target in [self._target(outcome)]
            )
            if _sound(word, target, count):
                yield (node, outcome), Rule((), word, (), target, count)

    def _find_contexts(self, min_gain: int) -> Iterator[Rule]:
        """A neighbour beside which a word takes another translation. The count is the gain."""
        for after, found in enumerate(self._contexts):
            for pair, outcome, count, gain in found[found[:, 3] >= min_gain].tolist():
                word, neighbour = self._source(pair)[:: 1 if after else -1]
                if is_plain([neighbour]) and _sound(
                    (word,), target := self._target(outcome), count
                ):
                    yield Rule(
                        (neighbour,) * (not after), (word,), (neighbour,) * after, target, gain
                    )

    def _collocations(self, found: Array, min_gain: int, transfer: Transfer) -> Iterator[Rule]:
        seen: dict[int, dict[Tokens, int]] = defaultdict(dict)
        for phrase, translation, count in found.tolist():
            seen[phrase][self._target(translation)] = count
        for phrase, targets in tracked(seen.items(), "inducing rules"):
            source, (target, count) = self._source(phrase), max(targets.items(), key=itemgetter(1))
            gain = count - targets.get(tuple(transfer.translate(source)), 0)
            if gain >= min_gain and _sound(source, target, count):
                yield Rule((), source, (), target, count)
