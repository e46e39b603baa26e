"""Pairs made by quick statistical models: through a related language, or from target text."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.records import Pair, text_of
from fairseq_lowres.encoding.cleaning import Cleaner
from fairseq_lowres.factors.formats import untagged
from fairseq_lowres.parts.job import TrainingJob
from fairseq_lowres.parts.smt.part import SmtPart
from fairseq_lowres.preparation.audit import audit_corpus
from fairseq_lowres.preparation.reading import read_corpus
from fairseq_lowres.preparation.training_data import TrainingData
from fairseq_lowres.text.languages import same_language
from fairseq_lowres.training.selection import minutes_for, valid_scores
from fairseq_lowres.training.weighting import weigh_sources
from fairseq_lowres.translation.combination import Combination
from fairseq_lowres.translation.translator import Translator

logger = logging.getLogger(__name__)

# Of each related corpus and of the untranslated text, for each minute of the time that is given.
# A count, unlike a clock, gives a resumed run the same pairs.
WORDS_PER_MINUTE = 30_000
BEAM = 10

Texts = list[tuple[str, str]]


def read_related(corpus: Corpus, data: TrainingData) -> Texts:
    """Audited, and turned so that a language which it shares with ours is on the same side."""
    pairs, left_out = read_corpus(corpus, ())
    texts = _texts(audit_corpus(corpus, pairs, {}, data.settings.clean, left_out).kept)
    source, target = data.settings.source_lang, data.settings.target_lang
    if same_language(corpus.langs[0], target) or same_language(corpus.langs[1], source):
        texts = _turned(texts, -1)
    # Related corpora often translate the same sentences, and these would flatter the scores.
    held_out = {
        side for own in data.corpus.held_out.values() for one in _texts(own) for side in one
    }
    return [one for one in texts if held_out.isdisjoint(one)]


def add_related(job: TrainingJob) -> TrainingJob:
    """Each related corpus stays only if the statistical system gains by it on the valid set."""
    corpora = [(corpus, read_related(corpus, job.data)) for corpus in job.settings.related]
    job, reached = _tried(job)
    for corpus, texts in corpora:
        data = job.data.with_added({str(corpus): _pairs(_pivoted(job, corpus.langs, texts))})
        trial, quality = _tried(replace(job, data=data, weights=weigh_sources(data)))
        verdict = "it is used" if quality > reached else "it is left out"
        logger.info("%s changes BLEU plus chrF by %+.1f, so %s", corpus, quality - reached, verdict)
        if quality > reached:
            job, reached = trial, quality
    return job


def _tried(job: TrainingJob) -> tuple[TrainingJob, float]:
    part = SmtPart.train(job)
    return replace(job, trained={"smt": part}), sum(valid_scores(_alone(part), job.data))


def _pivoted(job: TrainingJob, related: Sequence[str], texts: Texts) -> Texts:
    """The related pairs, with the side that is not in our language rewritten into ours.

    For de-dsb with de-hsb: a de-hsb model translates our German. That gives hsb-dsb pairs, and a
    model of those rewrites the related corpus's hsb. With no shared language, nothing changes.
    """
    data = job.data
    ours = data.settings.source_lang, data.settings.target_lang
    foreign = [lang for lang in related if not any(same_language(lang, own) for own in ours)]
    if len(foreign) != 1:
        return texts
    # The shared side goes first.
    way = 1 if any(same_language(lang, ours[0]) for lang in related) else -1
    (shared, own), texts = ours[::way], _turned(texts, way)
    bridge = _train(job, texts, [], (shared, foreign[0]))
    train, valid = (
        _rewritten(bridge, _turned(_texts(pairs), way))
        for pairs in (_sample(job, data.corpus.train[: data.corpus_size]), data.valid)
    )
    step = _train(job, train, valid, (foreign[0], own))
    return _turned(_rewritten(step, _turned(_texts(_sample(job, _pairs(texts))), -1)), -way)


def back_translate(job: TrainingJob) -> list[Pair]:
    """Real targets with made-up sources, which teach a network to write its language."""
    data, settings = job.data, job.data.settings
    known = {pair.target for pairs in data.corpus.held_out.values() for pair in pairs}
    known = {*map(data.codec.cleaner.target, known), *(pair.target for pair in data.corpus.train)}
    lines = dict.fromkeys(one for text in data.monolingual for one in text if one not in known)
    if not lines:
        return []
    train, valid = (_turned(_texts(pairs), -1) for pairs in (data.corpus.train, data.valid))
    reverse = _train(job, train, valid, (settings.target_lang, settings.source_lang))
    chosen = _sample(job, _pairs([(line, line) for line in lines]))
    return _pairs(_rewritten(reverse, _texts(chosen)))


def _train(job: TrainingJob, train: Texts, valid: Texts, langs: tuple[str, str]) -> Translator:
    logger.info("training a helping model from %s to %s", *langs)
    cleaned = map(Cleaner(langs[0], "default").pair, _pairs(train))
    data = job.data.for_pairs(
        [one for one in cleaned if one.source and one.target], _pairs(valid), langs
    )
    part = SmtPart.train(
        replace(job, data=data, settings=replace(job.settings, lm=()), weights=None, styles=None)
    )
    return _alone(replace(part, beam=BEAM))


def _alone(part: SmtPart) -> Translator:
    return Translator(part.codec, Combination({"smt": part}))


def _rewritten(translator: Translator, texts: Texts) -> Texts:
    """With each first side translated."""
    name = f"{translator.source_lang} to {translator.target_lang}"
    output = translator.translate([first for first, _ in texts], name=name)
    return [*zip(output, (second for _, second in texts), strict=True)]


def _sample(job: TrainingJob, pairs: list[Pair]) -> list[Pair]:
    words = WORDS_PER_MINUTE * minutes_for(job)
    share, generator = words / max(sum(len(pair.source) for pair in pairs), 1), random.Random(0)
    return [pair for pair in pairs if generator.random() < share]


def _texts(pairs: Sequence[Pair]) -> Texts:
    return [(text_of(pair.source), pair.target) for pair in pairs]


def _pairs(texts: Texts) -> list[Pair]:
    return [Pair(untagged(source), target) for source, target in texts]


def _turned(texts: Texts, way: int) -> Texts:
    return texts if way > 0 else [(second, first) for first, second in texts]
