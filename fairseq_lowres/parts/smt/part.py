"""The phrase-based part: its tables, the options that they give a sentence, and n-best lists."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import islice, repeat
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from fairseq_lowres.adaptation.cache_model import CacheModel
from fairseq_lowres.arrays.numbering import Vocabulary
from fairseq_lowres.arrays.ragged import Array, Ragged, row_numbers, span_sums
from fairseq_lowres.corpus.records import text_of
from fairseq_lowres.encoding.codec import Codec
from fairseq_lowres.encoding.tokenizer import Tokenizer
from fairseq_lowres.files import read_json, write_json
from fairseq_lowres.parts.interface import (
    Candidate,
    DecodingOptions,
    Features,
    Link,
    Part,
    PartFolder,
    Request,
)
from fairseq_lowres.parts.smt.approved import add_approved, cache_for, obey_terms
from fairseq_lowres.parts.smt.arpa import write_arpa
from fairseq_lowres.parts.smt.conservation import conserving
from fairseq_lowres.parts.smt.decoder import COLUMN, NO_CACHE, WEIGHTS, Nbest, Options, decode
from fairseq_lowres.parts.smt.drafts import draft_joints, follow_drafts
from fairseq_lowres.parts.smt.phrase_model import PhraseModel
from fairseq_lowres.parts.smt.precedents import Precedents
from fairseq_lowres.parts.smt.styling import StyleTables
from fairseq_lowres.parts.smt.unknown_words import UnknownWords

if TYPE_CHECKING:
    from fairseq_lowres.parts.job import TrainingJob
    from fairseq_lowres.parts.tuning_set import TuningSet

SETTINGS_FILE, STYLES_FILE, ARPA_FILE = "settings.json", "styles.npz", "target.arpa"
PRECEDENTS_FILE = "precedents.npz"
PHRASES, CHARACTERS = "phrases", "characters"
DEFAULT_BEAM = 100
DISTORTION_LIMIT = 6
# The features of the search that a combination weighs again, beside their total.
_SHOWN = ("words", "letters", "language", "drafted", "style")


class SearchSpace(NamedTuple):
    """Sentences with their translation options, which do not depend on the weights."""

    text: Ragged
    options: Options
    vocabulary: Vocabulary
    cache: CacheModel
    beam: int
    joints: Array | None


@dataclass
class SmtPart(Part):
    codec: Codec
    tokenizer: Tokenizer = field()  # without the default that it would inherit
    model: PhraseModel
    character_model: PhraseModel | None
    unknown_words: UnknownWords
    styles: StyleTables | None
    precedents: Precedents | None
    weights: Array
    beam: int = DEFAULT_BEAM
    drafted_share: float = 1.0  # of the beam, for a search that has a draft to follow

    reads_styles = reads_drafts = reads_phrases = True
    candidates = 12
    first_weights: ClassVar[Features] = {**Part.first_weights, **dict.fromkeys(_SHOWN, 0.0)}

    @classmethod
    def train(cls, job: TrainingJob) -> SmtPart:
        from fairseq_lowres.parts.smt.training import train_smt

        return train_smt(job)

    def tuned(self, tuning: TuningSet) -> SmtPart:
        from fairseq_lowres.parts.smt.tuning import retune

        return retune(self, tuning)

    def propose(self, requests: Sequence[Request], count: int) -> list[list[Candidate]]:
        if not requests:
            return []
        text, _, vocabulary, *_ = space = self.search_space(requests)
        found = self.decode(space, self.weights, count)
        texts = map(self.tokenizer.join, vocabulary.decode(found.targets))
        shown = found.features[:, [COLUMN[name] for name in _SHOWN]]
        rows = np.column_stack([np.vecdot(found.features, self.weights), shown]).tolist()
        features = (dict(zip(("score", *_SHOWN), row, strict=True)) for row in rows)
        sentences, word = row_numbers(found.sizes), vocabulary.words.__getitem__

        def links(at: int) -> list[Link]:
            source, target = text.row(sentences[at]), found.targets.row(at)
            phrases = found.phrases.row(at).tolist()
            return self.tokenizer.word_links([*map(word, source)], [*map(word, target)], phrases)

        def details(at: int) -> Features:
            return dict(zip(WEIGHTS, found.features[at].tolist(), strict=True))

        finders = (map(partial, repeat(find), range(len(rows))) for find in (links, details))
        candidates = map(Candidate, texts, features, *finders)
        return [list(islice(candidates, size)) for size in found.sizes]

    def search_space(self, requests: Sequence[Request]) -> SearchSpace:
        vocabulary = self.model.vocabulary.extension()
        sources = (self.tokenizer.source(text_of(request.sentence)) for request in requests)
        text = vocabulary.encode(tokens or [""] for tokens in sources)
        guesses = self.unknown_words.options(text, vocabulary, self.model, self.character_model)
        options, entries = self.model.look_up(text)
        tables = None if requests[0].style is None else self.styles
        if tables:
            styles = np.array([request.style for request in requests])
            tables.score_entries(options, entries, text.row_numbers[options.starts], styles)
        corpus_say = np.zeros(len(text.values))
        if approved := [request.phrases for request in requests if request.phrases]:
            options, corpus_say = add_approved(text, options, approved, vocabulary)
        options = Options.join([options, *guesses])
        drafts = None
        if any(request.drafts for request in requests):
            texts = (" ".join(request.drafts) for request in requests)
            drafts = vocabulary.encode(map(self.tokenizer.target, texts))
            options = follow_drafts(text, options, drafts, vocabulary)
        options = options.select(conserving(text, options, vocabulary, self.codec.restorer))
        if any(request.terms for request in requests):
            options = obey_terms(text, options, requests, self.tokenizer, vocabulary)
        if self.precedents:
            self.precedents.score(text, options, vocabulary, corpus_say)
        targets = options.targets
        letters = vocabulary.measure(targets.values, len)
        options.features[:, COLUMN["letters"]] = (
            span_sums(letters, targets.starts[:-1], targets.starts[1:]) / 5
        )
        if tables:
            tables.score_words(options, text.row_numbers[options.starts], styles)
        cache = cache_for(approved, targets, vocabulary) if approved else NO_CACHE
        beam, joints = self.beam, None
        if drafts:
            beam = math.ceil(self.drafted_share * beam)
            joints = draft_joints(text, options, drafts, len(vocabulary.words))
        return SearchSpace(text, options, vocabulary, cache, beam, joints)

    def decode(self, space: SearchSpace, weights: Array, count: int) -> Nbest:
        text, options, _, cache, beam, joints = space
        model = self.model.language_model
        return decode(text, options, model, weights, count, beam, DISTORTION_LIMIT, cache, joints)

    def save(self, folder: PartFolder) -> None:
        self.tokenizer.save(folder.own)
        self.model.save(folder.own / PHRASES)
        write_arpa(folder.model / ARPA_FILE, self.model.ngrams, self.model.vocabulary.words)
        if self.character_model:
            self.character_model.save(folder.own / CHARACTERS)
        if self.styles:
            self.styles.save(folder.own / STYLES_FILE)
        if self.precedents:
            self.precedents.save(folder.own / PRECEDENTS_FILE)
        weights = dict(zip(WEIGHTS, self.weights.tolist(), strict=True))
        unknown = {one.name: getattr(self.unknown_words, one.name) for one in fields(UnknownWords)}
        settings = {
            "weights": weights,
            "unknown_words": unknown,
            "drafted_share": self.drafted_share,
        }
        write_json(folder.own / SETTINGS_FILE, settings)

    @classmethod
    def load(cls, folder: PartFolder, codec: Codec, options: DecodingOptions) -> Self:
        own = folder.own
        settings = read_json(own / SETTINGS_FILE)
        return cls(
            codec,
            Tokenizer.load(own, codec),
            PhraseModel.load(own / PHRASES),
            PhraseModel.load(own / CHARACTERS) if any(own.glob(f"{CHARACTERS}.*")) else None,
            UnknownWords(**settings["unknown_words"]),
            StyleTables.load(own / STYLES_FILE) if (own / STYLES_FILE).exists() else None,
            Precedents.load(own / PRECEDENTS_FILE) if (own / PRECEDENTS_FILE).exists() else None,
            # A feature that is newer than the model has no say.
            np.array([settings["weights"].get(name, 0.0) for name in WEIGHTS]),
            # A beam that may be meant for a network must not narrow this search.
            max(options.beam or DEFAULT_BEAM, 1 if options.named else DEFAULT_BEAM),
            settings.get("drafted_share", 1.0),
        )
