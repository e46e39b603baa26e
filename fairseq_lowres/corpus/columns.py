"""Finding the two languages' columns in a table."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_lowres.corpus.tables import KEYS_LINE, Grid, Row, read_grids
from fairseq_lowres.errors import UserError
from fairseq_lowres.text.languages import LANGUAGES, names_of

logger = logging.getLogger(__name__)

# How many rows of titles and notes may stand above the header.
MAX_TITLE_ROWS = 20
_MAX_HEADING_WORDS = 3
_ROLES = (
    {"source", "src", "original", "input"},
    {"target", "tgt", "trg", "translation", "reference", "output"},
)
_KNOWN_HEADINGS = set().union(*_ROLES, *(names_of(language.code) for language in LANGUAGES))
_NAME_THEM = "name the two with --columns"


class Layout(NamedTuple):
    header: Row | None
    sides: Sequence[int]
    rows: list[Row]


def columns_headed(header: Row, names: set[str]) -> list[int]:
    """`Kannada` wins over `Kannada sentence`, and that over nothing."""
    cells = [cell.casefold() for cell in header.cells]
    words = (re.findall(r"[^-\s_()\[\]/:.,*]+", cell) for cell in cells)
    return [at for at, cell in enumerate(cells) if cell in names] or [
        at
        for at, parts in enumerate(words)
        if len(parts) <= _MAX_HEADING_WORDS and names.intersection(parts)
    ]


def _find_header(rows: list[Row], names: Sequence[set[str]], where: str) -> Layout | None:
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        source, target = (columns_headed(row, side) for side in names)
        # A cell that names both languages is a title.
        source, target = sorted({*source} - {*target}), sorted({*target} - {*source})
        if not source or not target:
            continue
        sides = source[0], target[0]
        neighbours = rows[max(index - 1, 0) : index] + rows[index + 1 : index + 2]
        if any(all(other.cell(at) == row.cell(at) for at in sides) for other in neighbours):
            continue  # columns that give the language codes on every row
        for found in (source, target):
            if len(found) > 1:
                both = " and ".join(f"{row.cells[at]!r} (column {at + 1})" for at in found[:2])
                raise UserError(f"{where}: the headings {both} both fit; {_NAME_THEM}")
        return Layout(row, sides, rows[index + 1 :])
    return None


def _by_position(rows: list[Row], numbers: Sequence[int], where: str) -> Layout:
    start = next((at for at, row in enumerate(rows) if len(row.filled) > 1), None)
    if start is None:
        raise UserError(f"{where} has no two columns; give a table, or two line-aligned files")
    first = rows[start]
    # One short code, such as `hi` or `or`, may well be a word.
    known = [cell for cell in first.cells if cell.casefold() in _KNOWN_HEADINGS]
    is_header = first.line == KEYS_LINE or len("".join(known)) > 2
    if not numbers and (is_header or len(first.filled) > 2):
        shown = ", ".join(repr(first.cells[at][:20]) for at in first.filled[:6])
        raise UserError(f"{where}: no header names both languages among {shown}; {_NAME_THEM}")
    if numbers and max(numbers) > len(first.cells):
        raise UserError(f"{where} has no column {max(numbers)}; count from 1")
    sides = [number - 1 for number in numbers] or first.filled
    return Layout(first if is_header else None, sides, rows[start + is_header :])


def _lay_out(rows: list[Row], langs: Sequence[str], chosen: Sequence[str], where: str) -> Layout:
    if chosen and all(map(str.isdecimal, chosen)):
        return _by_position(rows, [*map(int, chosen)], where)
    if chosen:
        if layout := _find_header(rows, [{name.casefold()} for name in chosen], where):
            return layout
        raise UserError(
            f"{where} has no header with both {chosen[0]!r} and {chosen[1]!r}; mend --columns"
        )
    own = [names_of(lang) for lang in langs]
    either = [role | side for role, side in zip(_ROLES, own, strict=True)]
    return (
        _find_header(rows, own, where)
        or _find_header(rows, either, where)
        or _by_position(rows, (), where)
    )


def _read_grid(grid: Grid, langs: Sequence[str], chosen: Sequence[str]) -> Layout:
    header, sides, rows = _lay_out(grid.rows, langs, chosen, grid.name)
    width = len((header or rows[0]).cells)
    for row in rows:
        # A note beside a sheet's table cannot be half of a sentence.
        if grid.delimited and any(row.cells[width:]):
            raise UserError(
                f"{grid.name}, line {row.line}: more cells than the table has columns; "
                "quote a sentence that holds the delimiter"
            )
    if header:  # tables that were joined repeat it
        rows = [row for row in rows if row.cells != header.cells]
    return Layout(header, sides, rows)


def find_columns(path: Path, langs: Sequence[str], chosen: Sequence[str]) -> Layout:
    """`chosen` is empty, or the source's and the target's heading or number."""
    grids = sorted(read_grids(path), key=lambda grid: -len(grid.rows))
    fitting, failures = {}, []
    for grid in grids:
        try:
            fitting[grid.name] = _read_grid(grid, langs, chosen)
        except UserError as failure:
            failures.append(failure)
    headed = {name: layout for name, layout in fitting.items() if layout.header}
    # Two columns of notes do not stand in for a larger sheet that cannot be read.
    if not headed and grids[0].name not in fitting:
        raise failures[0]
    (name, layout), *others = (headed or fitting).items()
    if others:
        raise UserError(f"{name} and {others[0][0]} both hold a corpus; keep one sheet in the file")
    if not layout.header or len(grids) > 1:
        columns = (f"{at + 1} as {lang}" for at, lang in zip(layout.sides, langs, strict=True))
        logger.info("%s: read column %s and column %s", name, *columns)
    return layout
