"""Finding the two languages' columns in a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fairseq_lowres.corpus.tables import Grid, Row, read_grids
from fairseq_lowres.errors import UserError
from fairseq_lowres.text.languages import LANGUAGES, names_of

# How many rows of titles and notes may stand above the header.
MAX_TITLE_ROWS = 20
_MAX_HEADING_WORDS = 3
_ROLES = (
    {"source", "src", "original", "input"},
    {"target", "tgt", "trg", "translation", "reference", "output"},
)
_ANY_LANGUAGE = {name for language in LANGUAGES for name in names_of(language.code)}
_NAME_THEM = "name the two with --columns"


class Layout(NamedTuple):
    header: list[str]  # in lower case; empty if there is none
    sides: tuple[int, int]
    rows: list[Row]


class Ambiguous(UserError):
    """Another sheet or delimiter may still fit."""


def _headed(cells: Sequence[str], names: set[str]) -> list[int]:
    """`Kannada` wins over `Kannada sentence`, and that over nothing."""
    exact = [at for at, cell in enumerate(cells) if cell in names]
    words = (re.findall(r"[^\W_]+", cell) for cell in cells)
    return exact or [
        at
        for at, parts in enumerate(words)
        if len(parts) <= _MAX_HEADING_WORDS and names & {*parts}
    ]


def _find_header(rows: list[Row], names: Sequence[set[str]], where: str) -> Layout | None:
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        header = [cell.casefold() for cell in row.cells]
        source, target = (_headed(header, side) for side in names)
        if not source or not target or source == target:
            continue
        for found in (source, target):
            if len(found) > 1:
                both = " and ".join(f"{row.cells[at]!r} (column {at + 1})" for at in found[:2])
                raise UserError(f"{where}, line {row.line}: {both} both fit; {_NAME_THEM}")
        above = [other for other in rows[:index] if sum(map(bool, other.cells)) > 1]
        # Below rows of sentences, short words such as "hi" are text and not a header.
        if not above or all(
            header[at] in side for at, side in zip(source + target, names, strict=True)
        ):
            return Layout(header, (source[0], target[0]), rows[index + 1 :])
    return None


def _without_header(rows: list[Row], chosen: Sequence[str], where: str) -> Layout:
    start = next((at for at, row in enumerate(rows) if sum(map(bool, row.cells)) > 1), None)
    if start is None:
        raise Ambiguous(f"{where} has no two columns; give a table, or two line-aligned files")
    first, *_ = rows = rows[start:]
    headings = [at for at, cell in enumerate(first.cells) if cell.casefold() in _ANY_LANGUAGE]
    if chosen:
        source, target = (int(number) - 1 for number in chosen)
        if max(source, target) >= max(len(row.cells) for row in rows):
            raise Ambiguous(f"{where} has no column {max(source, target) + 1}; count from 1")
        named = any(_headed([cell.casefold() for cell in first.cells], role) for role in _ROLES)
        has_header = bool(headings) or named
        return Layout(
            [""] * max(len(row.cells) for row in rows), (source, target), rows[has_header:]
        )
    filled = [at for at, cell in enumerate(first.cells) if cell]
    if len(filled) > 2 or any(len(first.cells[at]) > 2 for at in headings) or len(headings) > 1:
        shown = ", ".join(repr(first.cells[at][:20]) for at in filled[:6])
        raise Ambiguous(
            f"{where}, line {first.line}: no header names both languages among {shown}; {_NAME_THEM}"
        )
    return Layout([], (filled[0], filled[1]), rows)


def _lay_out(grid: Grid, langs: Sequence[str], chosen: Sequence[str], where: str) -> Layout:
    if chosen and not all(map(str.isdecimal, chosen)):
        layout = _find_header(grid.rows, [{name.casefold()} for name in chosen], where)
        if not layout:
            raise Ambiguous(f"{where} has no header with both {chosen[0]!r} and {chosen[1]!r}")
        return layout
    own = [names_of(lang) for lang in langs]
    for names in (own, [role | side for role, side in zip(_ROLES, own, strict=True)]):
        if not chosen and (layout := _find_header(grid.rows, names, where)):
            return layout
    return _without_header(grid.rows, chosen, where)


def _check_rows(layout: Layout, grid: Grid, where: str) -> None:
    if grid.problem:
        raise Ambiguous(f"{where}, {grid.problem}")
    if grid.name.startswith("sheet") and layout.header:
        return  # a note beside a sheet's table cannot be half of a sentence
    columns = range(len(layout.header)) or layout.sides
    for row in layout.rows:
        if any(cell and at not in columns for at, cell in enumerate(row.cells)):
            raise Ambiguous(
                f"{where}, line {row.line}: more cells than the table has columns; "
                "quote a sentence that holds the delimiter, or give the table a header"
            )


def find_columns(path: Path, langs: Sequence[str], chosen: Sequence[str]) -> Layout:
    """`chosen` is empty, or the source's and the target's heading or number."""
    grids = [grid for grid in read_grids(path) if grid.rows or grid.problem]
    fitting, failures = [], []
    for grid in grids:
        layout = None
        try:
            if not grid.rows:
                raise Ambiguous(f"{path}, {grid.problem}")
            layout = _lay_out(grid, langs, chosen, str(path))
            _check_rows(layout, grid, str(path))
            fitting.append((grid, layout))
        except Ambiguous as failure:
            if layout and any(layout.header):
                raise
            failures.append((sum(len(row.cells) > 1 for row in grid.rows), failure))
    fitting = [found for found in fitting if any(found[1].header)] or fitting
    # A delimiter that splits a few rows only is punctuation.
    split = [sum(len(row.cells) > 1 for row in layout.rows) for _, layout in fitting]
    if failures and not any(any(layout.header) for _, layout in fitting):
        rows, failure = max(failures, key=lambda found: found[0])
        if not fitting or (rows > max(split) and not grids[0].name.startswith("sheet")):
            raise failure
    if not fitting:
        raise UserError(f"{path} holds no table; give one, or two line-aligned files")
    if not grids[0].name.startswith("sheet"):
        fitting = [found for found, rows in zip(fitting, split, strict=True) if rows == max(split)]
    if len(fitting) > 1:
        raise UserError(
            f"{path} is a corpus both {fitting[0][0].name} and {fitting[1][0].name}; "
            "keep one table in it, with a header that names the languages"
        )
    return fitting[0][1]
