"""Word lists as people type them."""

import logging
import re
from collections.abc import Iterator, Sequence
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
_GLOSS = re.compile(r"\S+?-\s?\S{0,5}?[^\x00-\x7f](?:[०o0O.]\s| \()")
_ALTERNATIVES = re.compile(r"\s{2,}|\s*[,;/،](?:\s|$)")
_LISTED_LINES = 10


class Entry(NamedTuple):
    source: str
    target: str
    origin: str


def typed_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Columns are apart by tabs, or by runs of spaces in a line with no tab. # starts a comment."""
    for number, line in enumerate(read_lines(path), 1):
        if "\r" in line.strip():
            raise UserError(f"{path}, line {number}: a lone CR does not end a line; use LF or CRLF")
        cells = line.split("\t") if "\t" in line.strip() else re.split(r"\s{2,}", line)
        cells = [cell.strip() for cell in cells if normalize(cell)]
        if cells and not cells[0].startswith("#"):
            yield number, cells


def _rows(path: Path, langs: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """A source first, then its translations."""
    rows = (
        []
        if is_table(path) and ending(path) not in (".txt", ".tsv", ".tab")
        else [*typed_rows(path)]
    )
    headings = [normalize(cell.strip('"')).casefold() for _, cells in rows[:1] for cell in cells]
    columns = [at for lang in langs for at, name in enumerate(headings) if name in names_of(lang)]
    if is_table(path) and (len(columns) == 2 or not rows):
        table = Corpus.locate([path], langs[0], langs[1]).read()
        for number, *cells in zip(table.lines, table.source.cells, table.target.cells, strict=True):
            yield number, list(filter(None, cells))
    elif len(columns) == 2:
        for number, cells in rows[1:]:
            yield number, [cells[at] for at in columns if at < len(cells)]
    else:
        for number, cells in rows:
            numbered = len(cells) > 2 and cells[0].rstrip(".").isdecimal()
            yield number, [cell.strip('"') for cell in cells[numbered:]]


def read_dictionary(path: Path, langs: Sequence[str]) -> tuple[list[Entry], list[list[object]]]:
    """The entries, a word's first translation first; and the line, reason and text of the rest."""
    entries: list[Entry] = []
    skipped: list[list[object]] = []
    for number, cells in _rows(path, langs):
        line = normalize(" ".join(cells))
        if _GLOSS.match(line):
            skipped.append([number, "a gloss, not a translation", line])
        elif len(cells) < 2:
            skipped.append([number, "one column", line])
        else:
            targets = (normalize(part) for cell in cells[1:] for part in _ALTERNATIVES.split(cell))
            origin = f"{path.name}:{number}"
            entries += [Entry(normalize(cells[0]), text, origin) for text in targets if text]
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
