"""What every part does, and the records that pass between parts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from fairseq_lowres.corpus.records import Sentence
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.terms import Term
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.errors import UserError

if TYPE_CHECKING:
    from fairseq_lowres.adaptation.phrase_index import ApprovedPair, Phrases
    from fairseq_lowres.arrays.ragged import Array
    from fairseq_lowres.parts.job import TrainingJob
    from fairseq_lowres.parts.tuning_set import TuningSet

Features = Mapping[str, float]
# The place of a word in a request's sentence, and that of a word in a candidate's text.
Link = tuple[int, int]


class Request(NamedTuple):
    """A sentence to translate, with everything that steers its translation."""

    sentence: Sentence  # with its tags and placeholders
    style: Array | None = None  # the probability of each of the model's styles
    drafts: tuple[str, ...] = ()  # the other parts' translations, for a part that reads them
    terms: tuple[Term, ...] = ()  # of the glossary, with their translations as a part writes them
    phrases: Phrases | None = None  # from approved translations
    near_match: ApprovedPair | None = None


class Candidate(NamedTuple):
    text: str  # with the request's placeholders
    features: Features
    # Few candidates are ever asked for their links, so those are worked out on demand.
    find_links: Callable[[], list[Link]] | None = None
    # Likewise for the finer scores from which its confidence may be estimated.
    find_details: Callable[[], Features] | None = None

    @property
    def links(self) -> list[Link] | None:
        """None if the part does not know which words translate which."""
        return self.find_links() if self.find_links else None


class PartFolder(NamedTuple):
    own: Path  # MODEL/parts/NAME
    model: Path  # MODEL, for the few files that users name or edit


class DecodingOptions(NamedTuple):
    beam: int | None = None
    cpu: bool = False
    int8: bool = True
    # Whether the user named this part with --system, and so knows whose beam it is.
    named: bool = True


class Part(ABC):
    """One way to translate. Threads may call `propose` and `score` at the same time."""

    # The one that it was given, unless it has learned its own.
    codec: Codec
    # What the manifest should say about its training.
    details: Mapping[str, Any] = {}
    # Training is not begun with less time than this.
    min_seconds = 0

    reads_styles = False
    reads_drafts = False
    reads_phrases = False
    # If it works on tokens of its own. Approved translations are then cut into the same.
    tokenizer: Tokenizer | None = None

    # Whether `--system best` tries it together with other parts, and with how many candidates.
    combines = True
    candidates = 1
    # The features that a combination weighs, with the weights from which their tuning starts.
    # `missing` is 1 for a text that the part did not propose.
    first_weights: ClassVar[Features] = {"score": 1.0, "missing": -10.0}
    # The features that `score` gives, each with how far it can differ between two good texts.
    scored_features: ClassVar[Features] = {}

    @classmethod
    def suits(cls, job: TrainingJob) -> bool:
        """Whether `--system best` should train it. Asked of all parts before any is trained.

        A part raises a `UserError` here for a mistake that should not wait for its turn.
        """
        return True

    @classmethod
    @abstractmethod
    def train(cls, job: TrainingJob) -> Self: ...

    def tuned(self, tuning: TuningSet) -> Part:
        """A copy for requests with styles or drafts, if the part has weights for those."""
        return self

    def adapt(self, codec: Codec) -> Codec:
        """A codec that shows the part more of the text. It is made at each load, and not saved."""
        return codec

    @abstractmethod
    def propose(self, requests: Sequence[Request], count: int) -> list[list[Candidate]]:
        """From one to `count` translations of each request, best first."""

    def score(
        self, requests: Sequence[Request], texts: Sequence[Sequence[str]]
    ) -> list[list[Features]]:
        """The `scored_features` of each request's texts, whichever part proposed them."""
        return [[{} for _ in own] for own in texts]

    def explain(self, request: Request) -> list[tuple[str, str, str]]:
        """The steps of its translation: some source words, what they became, and by which rule."""
        raise UserError("this model is not rule-based; --explain needs --system rules")

    @abstractmethod
    def save(self, folder: PartFolder) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: PartFolder, codec: Codec, options: DecodingOptions) -> Self: ...
