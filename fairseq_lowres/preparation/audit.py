"""What is wrong with a corpus: which training pairs to leave out, and which others to doubt."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.records import Pair, text_of, texts_of
from fairseq_lowres.corpus.tables import write_tsv
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import write_json
from fairseq_lowres.preparation.filters import EMPTY, FILTERS, Sides
from fairseq_lowres.text.languages import find_language
from fairseq_lowres.text.normalization import fold
from fairseq_lowres.text.scripts import transliteration, usual_script

if TYPE_CHECKING:
    from fairseq_lowres.alignment.drift import Drift, Stretch

logger = logging.getLogger(__name__)

AUDIT_FILE, REJECTED_FILE, SUSPECT_FILE = "audit.json", "rejected.tsv", "suspect.tsv"
MISALIGNED, NOT_A_TRANSLATION = "misaligned", "not a translation"
MIN_JUDGED_PAIRS = 100  # fewer teach too little to judge them by
LONG_STRETCH_LINES = 30


@dataclass
class Audit:
    kept: list[Pair]
    rejected: list[tuple[Pair, str]]
    suspect: list[tuple[str, Pair, str]]  # with their split
    summary: dict[str, Any]

    def save(self, folder: Path) -> None:
        def cells(pair: Pair, reason: str) -> list[object]:
            return [pair.line, reason, text_of(pair.source), pair.target]

        header = ["line", "reason", "source", "target"]
        write_tsv(folder / REJECTED_FILE, [header, *(cells(*entry) for entry in self.rejected)])
        if self.suspect:
            rows = ([split, *cells(pair, reason)] for split, pair, reason in self.suspect)
            write_tsv(folder / SUSPECT_FILE, [["split", *header], *rows])
        write_json(folder / AUDIT_FILE, self.summary)


def _sides(pairs: Sequence[Pair], training: int, langs: Sequence[str]) -> Sides:
    source, target = (
        lru_cache(2**20)(partial(fold, language=find_language(lang))) for lang in langs
    )
    return Sides(
        [" ".join(filter(None, map(source, texts_of(pair.source)))) for pair in pairs],
        [" ".join(filter(None, map(target, pair.target.split()))) for pair in pairs],
        [
            hash(tuple(word.tags for word in pair.source)) if _is_tagged(pair) else 0
            for pair in pairs
        ],
        training,
    )


def _is_tagged(pair: Pair) -> bool:
    return bool(pair.source and pair.source[0].tags)


def _find_drift(sides: Sides, unfit: Sequence[int]) -> "Drift | None":
    if sides.training - len(unfit) < MIN_JUDGED_PAIRS:
        return None
    import numpy as np

    from fairseq_lowres.alignment.drift import find_drift
    from fairseq_lowres.alignment.matching import Matcher

    learnable = np.arange(len(sides.sources)) < sides.training
    learnable[list(unfit)] = False
    matcher = Matcher(sides.sources, sides.targets, transliteration(*sides.scripts))
    return find_drift(matcher, learnable)


def _describe_offset(stretch: "Stretch") -> str:
    if stretch.offset is None:
        return ""
    where = "below" if stretch.offset > 0 else "above"
    return f", with each translation {abs(stretch.offset)} line(s) {where} its source"


def describe_first_drift(sources: Sequence[str], targets: Sequence[str]) -> str:
    """The end of a message about files of unequal length."""
    length = min(len(sources), len(targets))
    drift = _find_drift(Sides(sources[:length], targets[:length], [], length), [])
    if not drift or not drift.stretches:
        return ""
    long = [found for found in drift.stretches if found.stop - found.start >= LONG_STRETCH_LINES]
    first = (long or drift.stretches)[0]
    lines = f"lines {first.start + 1:,} to {first.stop:,}"
    return f"; they first drift apart{' for long' * bool(long)} at {lines}{_describe_offset(first)}"


def audit_corpus(
    corpus: Corpus, train: Sequence[Pair], held_out: Mapping[str, Sequence[Pair]], clean: bool
) -> Audit:
    """Without `clean`, nothing is judged and only pairs with an empty side are left out."""
    pairs = [*train, *(pair for split in held_out.values() for pair in split)]
    splits = ["train"] * len(train) + [name for name, split in held_out.items() for _ in split]
    sides = _sides(pairs, len(train), corpus.langs)
    reasons: dict[int, str] = {}
    for reason, find in FILTERS.items():
        if clean or reason == EMPTY:
            reasons = dict.fromkeys(find(sides), reason) | reasons
    stretches = []
    if clean:
        _require_direction(corpus, sides)
    if clean and (drift := _find_drift(sides, [at for at in reasons if at < len(train)])):
        if drift.throughout:
            raise UserError(
                f"{corpus} is misaligned throughout: its sources match their own targets no "
                f"better than the neighbouring ones{_describe_offset(drift.stretches[0])}; "
                "realign the two sides, or add --no-clean"
            )
        reasons = dict.fromkeys(drift.lone.nonzero()[0].tolist(), NOT_A_TRANSLATION) | reasons
        for stretch in drift.stretches:
            lines = range(stretch.start, stretch.stop)
            reasons |= {at: MISALIGNED for at in lines if reasons.get(at) != EMPTY}
            for split in dict.fromkeys(splits[at] for at in lines):
                first, last = (
                    pairs[extreme(at for at in lines if splits[at] == split)].line
                    for extreme in (min, max)
                )
                stretches.append(
                    {
                        "split": split,
                        "first_line": first,
                        "last_line": last,
                        "offset": stretch.offset,
                    }
                )
    found = sorted(reasons.items())
    rejected = [(pairs[at], reason) for at, reason in found if at < len(train)]
    suspect = [(splits[at], pairs[at], reason) for at, reason in found if at >= len(train)]
    kept = [pair for at, pair in enumerate(train) if at not in reasons]
    summary = {
        "pairs": len(train),
        "kept": len(kept),
        "rejected": dict(Counter(reason for _, reason in rejected).most_common()),
        "misaligned_stretches": stretches,
        "suspect": dict(Counter(split for split, _, _ in suspect)),
    }
    _log(summary)
    return Audit(kept, rejected, suspect, summary)


def _require_direction(corpus: Corpus, sides: Sides) -> None:
    expected = tuple(usual_script(find_language(lang)) for lang in corpus.langs)
    if expected[0] != expected[1] and sides.scripts == expected[::-1]:
        raise UserError(
            f"{corpus}: the {corpus.langs[0]} side is in the {sides.scripts[0]} script and the "
            f"{corpus.langs[1]} side in {sides.scripts[1]}; swap the two, or add --no-clean"
        )


def _log(summary: dict[str, Any]) -> None:
    if summary["rejected"]:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in summary["rejected"].items())
        logger.info("left out %s; see %s", counts, REJECTED_FILE)
    if stretches := summary["misaligned_stretches"]:
        longest = max(stretches, key=lambda found: found["last_line"] - found["first_line"])
        logger.warning(
            "%d misaligned stretches; the longest is lines %d to %d of %s",
            *(len(stretches), longest["first_line"], longest["last_line"], longest["split"]),
        )
    for split, count in summary["suspect"].items():
        logger.info("%s: %d suspect pairs are kept; see %s", split, count, SUSPECT_FILE)
