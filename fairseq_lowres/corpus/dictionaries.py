"""Word lists as people type them."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_lowres.corpus.lines import read_lines
from fairseq_lowres.corpus.parallel import Corpus
from fairseq_lowres.corpus.tables import ending, is_table
from fairseq_lowres.errors import UserError
from fairseq_lowres.text.languages import names_of
from fairseq_lowres.text.normalization import normalize

logger = logging.getLogger(__name__)

# A printed dictionary's entry: the headword, a hyphen, an abbreviated word class, a gloss.
_GLOSS = re.compile(r"\S+?-\s?\S{1,6}?[००o0O.]\s|\S+-\S+ \(")
_ALTERNATIVES = re.compile(r"\s{2,}|\s*[,;/،](?:\s|$)")
_LISTED_LINES = 10


class Entry(NamedTuple):
    source: str
    target: str
    origin: str


def cells_of(line: str) -> list[str]:
    """Columns are apart by tabs, or by runs of spaces in a line that has no tab."""
    cells = line.split("\t") if "\t" in line.strip() else re.split(r"\s{2,}", line)
    return [cell.strip() for cell in cells if normalize(cell)]


def read_dictionary(path: Path, langs: Sequence[str]) -> tuple[list[Entry], list[list[object]]]:
    """The entries, a word's first translation first; and the line, reason and text of the rest."""
    if is_table(path) and ending(path) not in (".txt", ".tsv", ".tab"):
        table = Corpus.locate([path], *langs).read()
        rows = zip(table.source.cells, table.target.cells, strict=True)
        lines = list(zip(table.lines, map("\t".join, rows), strict=True))
    else:
        lines = list(enumerate(read_lines(path), 1))
    entries: list[Entry] = []
    skipped: list[list[object]] = []
    backwards = False
    for number, line in lines:
        cells = list(
            filter(
                None, (normalize(cell.strip('"')) and cell.strip('"') for cell in cells_of(line))
            )
        )
        if not cells or cells[0].startswith("#"):
            continue
        if not entries and (order := _header_order(cells, langs)):
            backwards = order < 0
        elif _GLOSS.match(normalize(line)):
            skipped.append([number, "a gloss, not a translation", line])
        elif len(cells) < 2:
            skipped.append([number, "one column", line])
        else:
            source, *targets = cells[1::-1] if backwards else cells
            alternatives = (part for target in targets for part in _ALTERNATIVES.split(target))
            origin = f"{path.name}:{number}"
            entries += [
                Entry(normalize(source), text, origin)
                for text in map(normalize, alternatives)
                if text
            ]
    if not entries:
        raise UserError(
            f"{path} has no entries; write a word, a tab and its translation on each line"
        )
    if skipped:
        numbers = ", ".join(str(row[0]) for row in skipped[:_LISTED_LINES])
        more = " and others" * (len(skipped) > _LISTED_LINES)
        logger.warning(
            "%s: skipped %d lines that are no entry: %s%s", path, len(skipped), numbers, more
        )
    return entries, skipped


def _header_order(cells: Sequence[str], langs: Sequence[str]) -> int:
    """1 for a header that names the source first, -1 for the reverse, 0 for any other line."""
    for order in (1, -1):
        named = zip(cells, langs[::order], strict=False)
        if len(cells) > 1 and all(
            normalize(cell).casefold() in names_of(lang) for cell, lang in named
        ):
            return order
    return 0
