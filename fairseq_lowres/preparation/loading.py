"""From users' files to the pairs that every system learns from: read, audit, split, normalise."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.records import Pair, shared_word, text_of
from fairseq_lowres.encoding.cleaning import Cleaner
from fairseq_lowres.errors import UserError
from fairseq_lowres.evaluation.novelty import TrainingSources
from fairseq_lowres.factors import classes
from fairseq_lowres.factors.tagging import TaggerFolder
from fairseq_lowres.preparation.audit import Audit, audit_corpus
from fairseq_lowres.preparation.reading import read_pairs
from fairseq_lowres.preparation.settings import DataSettings
from fairseq_lowres.preparation.splitting import hold_out
from fairseq_lowres.text.normalization import precomposed_habits
from fairseq_lowres.text.profiles import PROFILES

logger = logging.getLogger(__name__)


@dataclass
class LoadedCorpus:
    settings: DataSettings
    train: list[Pair]  # normalised
    held_out: dict[str, list[Pair]]  # as written
    given_factors: tuple[str, ...]
    tagger: TaggerFolder | None
    precomposed: dict[str, str]
    audit: Audit


def given_factors(settings: DataSettings) -> tuple[str, ...] | None:
    """Those to be read with the corpus, which a tagger's and the induced classes are not."""
    if settings.tagger or settings.factors is not None:
        return tuple(name for name in settings.factors or () if name != classes.FACTOR)
    return None


def load_corpus(corpora: dict[str, Corpus], settings: DataSettings) -> LoadedCorpus:
    corpus = corpora["train"]
    train = read_pairs(corpus, given_factors(settings))
    factors = name_factors(train, corpus, given_factors(settings))
    held_out = {
        split: read_pairs(other, factors) for split, other in corpora.items() if split != "train"
    }
    tagger = TaggerFolder(settings.tagger) if settings.tagger else None
    if tagger:
        tagger.require_script([text_of(pair.source) for pair in train], corpus)
    audit = audit_corpus(corpus, train, held_out, settings.clean)
    audit.summary["seen_in_training"] = _count_seen(train, held_out, settings.source_lang)
    train, cleaner = audit.kept, Cleaner(settings.source_lang, settings.profile)
    wanted = dict(zip(("valid", "test"), settings.split[1:] or [None], strict=False))
    if missing := {split: percent for split, percent in wanted.items() if split not in held_out}:
        train, taken = hold_out(train, cleaner, missing)
        if settings.clean:  # the same sets with and without tags, which tell duplicates apart
            taken = {split: _distinct(pairs) for split, pairs in taken.items()}
        logger.info("held out %s from the training pairs", " and ".join(taken))
        held_out |= taken
    if settings.shuffle_tags:
        for pairs in (train, *held_out.values()):
            _shuffle_tags(pairs)
    precomposed = precomposed_habits(pair.target for pair in train)
    train = _apply_profile(train, cleaner, settings.profile)
    if not train or not all(held_out.values()):
        raise UserError(f"{corpus}: no sentence pair is left to train on; add more, or --no-clean")
    audit.kept = []  # the pairs as written would double the memory
    return LoadedCorpus(settings, train, held_out, factors, tagger, precomposed, audit)


def name_factors(
    train: Sequence[Pair], corpus: Corpus, named: tuple[str, ...] | None
) -> tuple[str, ...]:
    found = next((len(pair.source[0].tags) for pair in train if pair.source), 0)
    if named and not found:
        raise UserError(
            f"{corpus.beside(named[0])} does not exist and {corpus} has no inline tags; "
            f"supply one of them, or use --tagger or --factors {classes.FACTOR}"
        )
    if named is None and not found and (unused := corpus.extra_files(["pos"])):
        logger.info("%s is not used; add --factors pos if it tags the source", unused["pos"])
    return named or tuple(f"factor{at + 1}" if at else "pos" for at in range(found))


def _count_seen(
    train: Sequence[Pair], held_out: dict[str, list[Pair]], lang: str
) -> dict[str, int]:
    if not held_out:
        return {}
    sources = TrainingSources((text_of(pair.source) for pair in train), lang)
    counts = {}
    for split, pairs in held_out.items():
        counts[split] = sources.count_seen([text_of(pair.source) for pair in pairs])
        logger.info("%s: %d of %d sources are also in training", split, counts[split], len(pairs))
    return counts


def _distinct(pairs: Sequence[Pair]) -> list[Pair]:
    return list({(text_of(pair.source), pair.target): pair for pair in pairs}.values())


def _shuffle_tags(pairs: Sequence[Pair]) -> None:
    """A control: the tags keep their frequencies and lose their meaning."""
    tags = [word.tags for pair in pairs for word in pair.source]
    random.Random(0).shuffle(tags)
    for pair in pairs:
        pair.source = [shared_word(word.text, tags.pop()) for word in pair.source]


def _apply_profile(pairs: Sequence[Pair], cleaner: Cleaner, name: str) -> list[Pair]:
    profile = PROFILES[name]
    kept = [pair for pair in map(cleaner.pair, pairs) if pair.source and pair.target]
    if limit := profile.max_words:
        kept = [pair for pair in kept if max(len(pair.source), len(pair.target.split())) <= limit]
    if profile.drop_duplicates:
        kept = _distinct(kept)
    if len(kept) < len(pairs):
        logger.info("the profile %s leaves out %d training pairs", name, len(pairs) - len(kept))
    return kept
