"""`lowres rate export`: blind, shuffled workbooks, and the key to them."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairseq_lowres.evaluation.inputs import Inputs
from fairseq_lowres.evaluation.ratings.questions import ITEM
from fairseq_lowres.evaluation.ratings.workbook import write_workbook
from fairseq_lowres.files import fingerprint, write_json
from fairseq_lowres.folders import OutputFolder
from fairseq_lowres.text.normalization import normalize

logger = logging.getLogger(__name__)

RATINGS_KIND = "ratings"
KEY_FILE = "key.json"
SHEETS_FOLDER = "sheets"
# No spreadsheet takes consonants for a number or a date.
_CODE_LETTERS, _CODE_LENGTH = "BCDFGHJKLMNPQRSTVWXZ", 6


class Item(NamedTuple):
    """A translation to rate. Systems that wrote the same one share it, and so its ratings."""

    code: str
    line: int
    systems: list[str]
    translation: str


def _codes(chance: random.Random) -> Iterator[str]:
    used = set()
    while True:
        code = "".join(chance.choices(_CODE_LETTERS, k=_CODE_LENGTH))
        if code not in used:
            used.add(code)
            yield code


def _items(inputs: Inputs, at: int, codes: Iterator[str]) -> list[Item]:
    writers = defaultdict(list)
    for system in inputs.systems:
        writers[normalize(system.runs[0][at])].append(system.name)
    return [Item(next(codes), at + 1, names, text) for text, names in writers.items()]


def export(inputs: Inputs, sentences: int, raters: int, seed: int, out: Path) -> None:
    assert inputs.sources
    outputs = {system.name: system.runs[0] for system in inputs.systems}
    request = {
        "data": fingerprint([inputs.sources, inputs.references, list(outputs.items())]),
        **{"sentences": sentences, "raters": raters, "seed": seed},
    }
    # A finished folder is never written again, as its sheets may hold ratings by now.
    folder = OutputFolder(out, RATINGS_KIND, request)
    if folder.is_finished():
        return
    filled = [at for at, source in enumerate(inputs.sources) if source.strip()]
    chosen = random.Random(seed).sample(filled, min(sentences, len(filled)))
    # Codes and orders depend on the data too, so a sheet fits no other export's key.
    chance = random.Random(fingerprint(request))
    codes = _codes(chance)
    groups = [_items(inputs, at, codes) for at in sorted(chosen)]
    context = [inputs.sources, *inputs.references]
    titles = [ITEM, "Source", *["Reference"] * len(inputs.references), "Translation"]

    def shuffled_rows(group: list[Item]) -> list[list[str]]:
        return [
            [item.code, *(lines[item.line - 1] for lines in context), item.translation]
            for item in chance.sample(group, len(group))
        ]

    with folder.building() as stage:
        (stage / SHEETS_FOLDER).mkdir()
        for rater in range(1, raters + 1):
            rows = list(map(shuffled_rows, chance.sample(groups, len(groups))))
            write_workbook(stage / SHEETS_FOLDER / f"rater-{rater}.xlsx", titles, rows)
        items = [item._asdict() for group in groups for item in group]
        write_json(stage / KEY_FILE, {"systems": list(outputs), "items": items})
        folder.finish(stage)
    logger.info(
        "wrote %d translations of %d sentences for each rater to %s; keep %s from the raters",
        *(len(items), len(groups), out / SHEETS_FOLDER, KEY_FILE),
    )
