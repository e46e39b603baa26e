"""What is wrong with a corpus: which training pairs to leave out, and which others to doubt."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.records import Pair, text_of
from fairseq_lowres.corpus.tables import write_tsv
from fairseq_lowres.errors import UserError
from fairseq_lowres.files import write_json
from fairseq_lowres.preparation.filters import FILTERS, NO_TEXT, Sides
from fairseq_lowres.progress import tracked
from fairseq_lowres.text.languages import find_language
from fairseq_lowres.text.normalization import fold
from fairseq_lowres.text.scripts import transliteration, usual_script

if TYPE_CHECKING:
    from fairseq_lowres.alignment.misalignment import Drift, Stretch

logger = logging.getLogger(__name__)

AUDIT_FILE, REJECTED_FILE, SUSPECT_FILE = "audit.json", "rejected.tsv", "suspect.tsv"
MISALIGNED, NOT_A_TRANSLATION = "misaligned", "not a translation"
MIN_JUDGED_PAIRS = 100  # fewer teach too little to judge them by
LONG_STRETCH_LINES = 30

Rejected = list[tuple[Pair, str]]  # each with the reason


@dataclass
class Audit:
    kept: list[Pair]
    rejected: Rejected
    suspect: list[tuple[str, Pair, str]]  # with their split
    summary: dict[str, Any]

    def save(self, folder: Path) -> None:
        def cells(pair: Pair, reason: str) -> list[object]:
            return [pair.line, reason, text_of(pair.source), pair.target, pair.file]

        header = ["line", "reason", "source", "target", "file"]
        write_tsv(folder / REJECTED_FILE, [header, *(cells(*entry) for entry in self.rejected)])
        if self.suspect:
            rows = ([split, *cells(pair, reason)] for split, pair, reason in self.suspect)
            write_tsv(folder / SUSPECT_FILE, [["split", *header], *rows])
        write_json(folder / AUDIT_FILE, self.summary)

    def describe_rejected(self) -> str:
        return ", ".join(f"{count:,} {why}" for why, count in self.summary["rejected"].items())


def _folded(lines: Sequence[str], lang: str) -> list[str]:
    word = lru_cache(2**20)(partial(fold, language=find_language(lang)))
    return [
        " ".join(filter(None, map(word, line.split())))
        for line in tracked(lines, f"reading {lang}")
    ]


def _find_drift(sides: Sides, unfit: Sequence[int]) -> "Drift | None":
    if sides.training - len(unfit) < MIN_JUDGED_PAIRS:
        return None
    import numpy as np

    from fairseq_lowres.alignment.misalignment import find_drift
    from fairseq_lowres.alignment.pair_scoring import PairScorer

    learnable = np.arange(len(sides.sources)) < sides.training
    learnable[list(unfit)] = False
    scorer = PairScorer(sides.sources, sides.targets, transliteration(*sides.scripts))
    return find_drift(scorer, learnable)


def _describe_offset(stretch: "Stretch") -> str:
    if stretch.offset is None:
        return ""
    where = "below" if stretch.offset > 0 else "above"
    return f", with each translation {abs(stretch.offset)} line(s) {where} its source"


def describe_first_drift(
    sources: Sequence[str], targets: Sequence[str], langs: Sequence[str]
) -> str:
    """The end of a message about files of unequal length."""
    length = min(len(sources), len(targets))
    sides = Sides(_folded(sources[:length], langs[0]), _folded(targets[:length], langs[1]), length)
    drift = _find_drift(sides, [])
    if not drift or not drift.stretches:
        return ""
    long = [found for found in drift.stretches if found.stop - found.start >= LONG_STRETCH_LINES]
    first = (long or drift.stretches)[0]
    return (
        f"; the first {'long ' if long else ''}stretch where they drift apart is lines "
        f"{first.start + 1:,} to {first.stop:,}{_describe_offset(first)}"
    )


def audit_corpus(
    corpus: Corpus,
    train: Sequence[Pair],
    held_out: Mapping[str, Sequence[Pair]],
    clean: bool,
    left_out: Sequence[tuple[Pair, str]] = (),
) -> Audit:
    """Without `clean`, nothing is judged and only pairs that lack a side's text are left out.

    `left_out` is what the training files themselves mark as no pair.
    """
    pairs = [*train, *(pair for split in held_out.values() for pair in split)]
    splits = ["train"] * len(train) + [name for name, split in held_out.items() for _ in split]
    sides = Sides(
        _folded([text_of(pair.source) for pair in pairs], corpus.langs[0]),
        _folded([pair.target for pair in pairs], corpus.langs[1]),
        len(train),
    )
    reasons: dict[int, str] = {}
    for reason, find in tracked(FILTERS.items(), "filtering"):
        if clean or reason in NO_TEXT:
            reasons = dict.fromkeys(find(sides), reason) | reasons
    stretches, drift = [], None
    if clean:
        for part in corpus.parts:
            _check_scripts(part, _sides_of(part, train, sides) if corpus.more else sides)
        drift = _find_drift(sides, [at for at in reasons if at < len(train)])
    if drift:
        if drift.throughout:
            raise UserError(
                f"{corpus} is misaligned throughout: its sources match their own targets no "
                f"better than the neighbouring ones{_describe_offset(drift.stretches[0])}; "
                "realign the two sides, or train with --no-clean"
            )
        reasons = dict.fromkeys(drift.lone.nonzero()[0].tolist(), NOT_A_TRANSLATION) | reasons
        for start, stop, offset in drift.stretches:
            reasons |= {
                at: MISALIGNED for at in range(start, stop) if reasons.get(at) not in NO_TEXT
            }
            homes = groupby(range(start, stop), lambda at: (splits[at], pairs[at].file))
            for (split, file), places in homes:
                lines = [pairs[at].line for at in places]
                stretch = {"first_line": lines[0], "last_line": lines[-1], "offset": offset}
                stretches.append({"split": split, **stretch, "file": file})
    found = sorted(reasons.items())
    rejected = [*left_out, *((pairs[at], reason) for at, reason in found if at < len(train))]
    suspect = [(splits[at], pairs[at], reason) for at, reason in found if at >= len(train)]
    kept = [pair for at, pair in enumerate(train) if at not in reasons]
    summary = {
        "pairs": len(train) + len(left_out),
        "kept": len(kept),
        "rejected": dict(Counter(reason for _, reason in rejected).most_common()),
        "alignment_checked": bool(drift),
        "misaligned_stretches": stretches,
        "suspect": dict(Counter(split for split, _, _ in suspect)),
    }
    audit = Audit(kept, rejected, suspect, summary)
    _log(audit)
    return audit


def _sides_of(part: Corpus, train: Sequence[Pair], sides: Sides) -> Sides:
    name = str(part)
    own = [at for at, pair in enumerate(train) if pair.file == name]
    return Sides([sides.sources[at] for at in own], [sides.targets[at] for at in own], len(own))


def _check_scripts(corpus: Corpus, sides: Sides) -> None:
    expected = tuple(usual_script(find_language(lang)) for lang in corpus.langs)
    if all(expected) and expected[0] != expected[1] and sides.scripts == expected[::-1]:
        raise UserError(
            f"{corpus}: the {corpus.langs[0]} side is in the {sides.scripts[0]} script and the "
            f"{corpus.langs[1]} side in {sides.scripts[1]}; swap the two"
        )
    for lang, found, usual in zip(corpus.langs, sides.scripts, expected, strict=True):
        if found and usual and found != usual:
            logger.warning(
                "%s: the %s side is in the %s script, not %s", corpus, lang, found, usual
            )


def _log(audit: Audit) -> None:
    summary = audit.summary
    if audit.rejected:
        logger.info("left out %s; see %s", audit.describe_rejected(), REJECTED_FILE)
    if stretches := summary["misaligned_stretches"]:
        longest = max(stretches, key=lambda found: found["last_line"] - found["first_line"])
        logger.warning(
            "%d misaligned stretches; the longest is lines %d to %d of %s (%s)",
            len(stretches),
            *(longest[key] for key in ("first_line", "last_line", "split", "file")),
        )
    for split, count in summary["suspect"].items():
        logger.info("%s: %d suspect pairs are kept; see %s", split, count, SUSPECT_FILE)
