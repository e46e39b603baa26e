"""From users' files to the pairs that every system learns from: read, audit, split, normalise."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.records import Pair, text_of
from fairseq_lowres.encoding.cleaning import Cleaner
from fairseq_lowres.encoding.protection import Protector
from fairseq_lowres.errors import UserError
from fairseq_lowres.evaluation.novelty import TrainingSources
from fairseq_lowres.factors import classes
from fairseq_lowres.factors.tagger_folder import TaggerFolder
from fairseq_lowres.factors.tagging import shuffle_tags
from fairseq_lowres.preparation.audit import Audit, audit_corpus
from fairseq_lowres.preparation.reading import count_tags, read_corpus, read_pairs, written_factors
from fairseq_lowres.preparation.settings import DataSettings
from fairseq_lowres.preparation.splitting import assign_splits
from fairseq_lowres.progress import tracked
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
    side_constraints: Sequence[str] = ()  # of each training pair, if there are any
    # The chance that an epoch has each training pair, if they do not all count alike.
    weights: Sequence[float] = ()
    protector: Protector | None = None  # if other systems must see the text in the same way


def read_and_audit(
    corpora: dict[str, Corpus], settings: DataSettings
) -> tuple[Audit, dict[str, list[Pair]], tuple[str, ...]]:
    """Also returns the valid and test sets that are given, and the factors that were read."""
    corpus, named = corpora["train"], written_factors(settings.factors_to_read)
    train, left_out = read_corpus(corpus, named)
    factors = _name_factors(train, corpus, named)
    if settings.shuffle_tags and not (factors or settings.factors or settings.tagger):
        raise UserError(f"{corpus} has no tags for --shuffle-tags; add --factors or --tagger")
    held_out = {
        split: read_pairs(other, factors) for split, other in corpora.items() if split != "train"
    }
    audit = audit_corpus(corpus, train, held_out, settings.clean, left_out)
    audit.summary["seen_in_training"] = _count_seen(train, held_out, settings.source_lang)
    return audit, held_out, factors


def load_corpus(corpora: dict[str, Corpus], settings: DataSettings) -> LoadedCorpus:
    corpus = corpora["train"]
    tagger = TaggerFolder(settings.tagger) if settings.tagger else None
    audit, held_out, factors = read_and_audit(corpora, settings)
    train, audit.kept = audit.kept, []  # the pairs as written would double the memory
    if tagger:
        tagger.require_script((pair.source for pair in train), corpus)
    clean = Cleaner(settings.source_lang, settings.profile).pair
    cleaned = list(map(clean, tracked(train, "normalising")))
    wanted = dict(zip(("valid", "test"), settings.split[1:] or [None], strict=False))
    if missing := {split: percent for split, percent in wanted.items() if split not in held_out}:
        homes = assign_splits([text_of(pair.source) for pair in cleaned], missing)
        held_out |= {split: _select(train, homes, split) for split in missing}
        train, cleaned = _select(train, homes, "train"), _select(cleaned, homes, "train")
        logger.info("held out %s from the training pairs", " and ".join(missing))
    if settings.shuffle_tags:  # those of training wait until a tagger has learned from them
        for pairs in held_out.values():
            for pair, source in zip(pairs, shuffle_tags([p.source for p in pairs]), strict=True):
                pair.source = source
    precomposed = precomposed_habits(pair.target for pair in train)
    train = _apply_profile(cleaned, settings.profile)
    if not train or not all(held_out.values()):
        rejected = audit.describe_rejected()
        mend = f" (left out: {rejected}); add more, or --no-clean" if rejected else "; add more"
        raise UserError(f"{corpus}: no sentence pair is left to train on{mend}")
    return LoadedCorpus(settings, train, held_out, factors, tagger, precomposed, audit)


def _name_factors(
    train: Sequence[Pair], corpus: Corpus, named: tuple[str, ...] | None
) -> tuple[str, ...]:
    found = count_tags(train)
    if named and not found:
        absent = f"{corpus.beside(named[0])} does not exist"
        if not corpus.is_line_aligned:
            absent = f"no column is headed {named[0]}"
        raise UserError(
            f"{absent} and {corpus} has no inline tags; "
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


def _select(pairs: Sequence[Pair], homes: Sequence[str], split: str) -> list[Pair]:
    return [pair for pair, home in zip(pairs, homes, strict=True) if home == split]


def _apply_profile(pairs: Sequence[Pair], name: str) -> list[Pair]:
    profile = PROFILES[name]
    kept = [pair for pair in pairs if pair.source and pair.target]
    if limit := profile.max_words:
        kept = [pair for pair in kept if max(len(pair.source), len(pair.target.split())) <= limit]
    if profile.drop_duplicates:
        kept = list({(text_of(pair.source), pair.target): pair for pair in kept}.values())
    if len(kept) < len(pairs):
        logger.info("the profile %s leaves out %d training pairs", name, len(pairs) - len(kept))
    return kept
