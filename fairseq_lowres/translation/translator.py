"""The way of a line: read, cut and protect it, steer it, translate it and restore it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, count, groupby, islice, repeat
from operator import length_hint
from typing import TYPE_CHECKING

from fairseq_lowres.caches import trim_word_caches
from fairseq_lowres.cores import usable_cores
from fairseq_lowres.corpus.records import Pair, Sentence, text_of
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.passage import Passage, is_shown
from fairseq_lowres.encoding.wordlists import WORD
from fairseq_lowres.errors import UserError
from fairseq_lowres.factors.formats import format_inline
from fairseq_lowres.parts.interface import Request
from fairseq_lowres.progress import progress
from fairseq_lowres.text.normalization import PLACEHOLDER
from fairseq_lowres.translation.combination import Combination
from fairseq_lowres.translation.learner import Learner, steer
from fairseq_lowres.translation.ranking import Ranked, Ranker, restore

if TYPE_CHECKING:
    from fairseq_lowres.adaptation.memory import Memory
    from fairseq_lowres.adaptation.recording import TextPair
    from fairseq_lowres.adaptation.styles import StyleClassifier
    from fairseq_lowres.translation.suggestions import Suggestion

# Enough lines to batch by length, and few enough to keep memory flat. Context ends with a chunk.
CHUNK_LINES = 2000
# While one batch is in Python, the other keeps the engines busy.
BATCHES_AT_ONCE = 2
MAX_ALTERNATIVES = 20


class Translator:
    def __init__(
        self,
        codec: Codec,
        combination: Combination,
        styles: StyleClassifier | None = None,
        context: bool = True,
    ) -> None:
        self.codec = self.learned_codec = combination.codec(codec)
        for part in combination.parts.values():
            self.codec = part.adapt(self.codec)
        self.combination, self.styles, self.context = combination, styles, context
        self.confidence_weights: Mapping[str, float] | None = None
        self.source_lang, self.target_lang = codec.source_lang, codec.target_lang
        self.factors = self.codec.factor_names
        self.learner = Learner(self.codec, combination)

    def learn(self, pairs: Iterable[TextPair] = (), *, terms: Iterable[TextPair] = ()) -> None:
        """Approved translations and glossary terms, in force from the next line on."""
        memory = self.learner.memory
        memory.recorder.learn(memory.store, pairs, terms)

    def forget(self, pairs: Iterable[TextPair]) -> int:
        """Undoes the learning of these pairs or terms, and returns how many had been learned."""
        memory = self.learner.memory
        return memory.recorder.forget(memory.store, pairs)

    def translate(
        self,
        lines: Iterable[str],
        *,
        name: str = "input",
        first_line: int = 1,
        lengths: Sequence[int] = (),
    ) -> list[str]:
        """One translation for each line, in order. `name` and `first_line` are for messages.

        If the lines are several texts that must not be each other's context, `lengths` has the
        number of lines of each.
        """
        return [line for chunk in self.stream(lines, name, first_line, lengths) for line in chunk]

    def suggest(
        self,
        lines: Iterable[str],
        alternatives: int = 3,
        *,
        name: str = "input",
        first_line: int = 1,
        lengths: Sequence[int] = (),
    ) -> list[Suggestion]:
        """Likewise, each with its confidence, its origin and up to so many alternatives."""
        chunks = self.stream_suggestions(lines, alternatives, name, first_line, lengths)
        return [suggestion for chunk in chunks for suggestion in chunk]

    def select(self, lines: Sequence[str], count: int, *, name: str = "input") -> list[int]:
        """The places of the lines that are most worth translating by hand, best first."""
        from fairseq_lowres.adaptation.selecting import select_lines

        words: list[list[str]] = []
        for at in range(0, len(lines), CHUNK_LINES):
            with self.learner.refreshed(True) as (memory, recall):
                passage = Passage(lines[at : at + CHUNK_LINES], self.codec, name, at + 1, recall)
            for pieces in passage.pieces():
                shown = (text_of(one.sentence) for one in pieces if not isinstance(one, str))
                words.append(WORD.findall(" ".join(shown).lower()))

        def is_new(word: str) -> bool:
            return self.codec.protector.is_new(word) and not (memory and memory.has_word(word))

        return select_lines(words, [len(line.split()) for line in lines], is_new, count)

    def source_lines(self, pairs: Iterable[Pair]) -> list[str]:
        """A model that reads no tags is not shown the corpus's."""
        show = format_inline if self.factors else text_of
        return [show(pair.source) for pair in pairs]

    def translate_sources(self, pairs: Iterable[Pair], name: str) -> list[str]:
        return self.translate(self.source_lines(pairs), name=name)

    def stream(
        self, lines: Iterable[str], name: str, first_line: int = 1, lengths: Sequence[int] = ()
    ) -> Iterator[list[str]]:
        """The translations, in chunks."""
        for passage, ranked in self.rank(lines, 1, name, first_line, lengths):
            yield restore(passage, ranked, self.codec)

    def stream_suggestions(
        self,
        lines: Iterable[str],
        alternatives: int,
        name: str,
        first_line: int = 1,
        lengths: Sequence[int] = (),
    ) -> Iterator[list[Suggestion]]:
        from fairseq_lowres.translation.confidence import CANDIDATES
        from fairseq_lowres.translation.suggestions import suggestions

        if not 0 <= alternatives <= MAX_ALTERNATIVES:
            raise UserError(f"ask for 0 to {MAX_ALTERNATIVES} alternatives, not {alternatives}")
        for passage, ranked in self.rank(
            lines, max(alternatives + 2, CANDIDATES), name, first_line, lengths
        ):
            yield suggestions(passage, ranked, self.codec, self.confidence_weights, alternatives)

    def rank(
        self,
        lines: Iterable[str],
        candidates: int,
        name: str,
        first_line: int = 1,
        lengths: Sequence[int] = (),
    ) -> Iterator[tuple[Passage, list[Ranked]]]:
        """Each chunk with its sentences' candidates. The next is begun first, so no core waits."""
        if isinstance(lines, str):
            raise TypeError("give a list of sentences, not one string")
        total, lines = length_hint(lines) or None, iter(lines)
        texts = chain(*(repeat(*numbered) for numbered in enumerate(lengths)), repeat(-1))
        earlier: tuple[Passage, Callable[[], list[Ranked]]] | None = None
        with ExitStack() as stack:
            pool = ThreadPoolExecutor(min(BATCHES_AT_ONCE, usable_cores()))
            stack.callback(pool.shutdown, cancel_futures=True)
            done = stack.enter_context(progress(f"translating {name}", total))
            ranker = Ranker(self.codec, self.combination, self.learner, pool, candidates)
            for first in count(first_line, CHUNK_LINES):
                passage, requests = self._read(list(islice(lines, CHUNK_LINES)), name, first, texts)
                begun = passage, ranker.begin(passage, requests, done)
                if earlier:
                    ranked = earlier[1]()
                    done(0)  # the lines may go to the same terminal
                    yield earlier[0], ranked
                if not passage:
                    return
                earlier = begun
                trim_word_caches()

    def requests(
        self, sentences: Sequence[Sentence], memory: Memory | None = None, texts: Iterable[int] = ()
    ) -> list[Request]:
        """For protected sentences in their order. `texts` may say which text each is from."""
        requests = list(map(Request, sentences))
        if self.styles:
            approved, rest, requests = memory.recent() if memory else None, iter(sentences), []
            for _, own in groupby(list(texts) or repeat(0, len(sentences))):
                text = list(islice(rest, len(list(own))))
                requests += map(Request, text, self.styles.classify(text, self.context, approved))
        return steer(requests, memory) if memory else requests

    def explain(self, line: str, name: str, number: int) -> str:
        """The line's translation, then a line for each step: its source, result and rules."""
        explained = self.translate([line], name=name, first_line=number)
        for piece in next(self._read([line], name, number, repeat(0))[0].pieces()):
            if isinstance(piece, str):
                explained.append(f"\t\t{piece}\tan approved translation")
                continue
            hidden = iter(piece.hidden)
            for part in self.combination.parts.values():
                for before, after, rules in part.explain(Request(piece.sentence)):
                    for span in islice(hidden, before.count(PLACEHOLDER)):
                        before = before.replace(PLACEHOLDER, span.text, 1)
                        after = after.replace(PLACEHOLDER, span.text, 1)
                    explained.append(f"\t{before}\t{after}\t{rules}")
        return "\n".join(explained)

    def _read(
        self, lines: list[str], name: str, first_line: int, texts: Iterator[int]
    ) -> tuple[Passage, list[Request]]:
        with self.learner.refreshed(bool(lines)) as (memory, recall):
            find_terms = memory.find_terms if memory else None
            passage = Passage(lines, self.codec, name, first_line, recall, find_terms)
            self.codec.warn_of_unknown_tags(passage.sentences if self.factors else (), name)
            numbered = zip(passage.pieces(), texts, strict=False)
            owners = (text for pieces, text in numbered for one in pieces if is_shown(one))
            return passage, self.requests(passage.sentences, memory, owners)
