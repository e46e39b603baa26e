"""Reading filled sheets back, as spreadsheet programs save them."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from fairseq_lowres.corpus.tables import Grid, Row, is_table, read_grids
from fairseq_lowres.errors import UserError
from fairseq_lowres.evaluation.ratings.exporting import KEY_FILE, RATINGS_KIND, SHEETS_FOLDER, Item
from fairseq_lowres.evaluation.ratings.questions import ERROR_COLUMNS, ERRORS, ITEM, POINTS, SCALES
from fairseq_lowres.files import read_json
from fairseq_lowres.folders import read_manifest, verify_files
from fairseq_lowres.text.normalization import normalize

logger = logging.getLogger(__name__)

_COLUMNS = (ITEM, *SCALES, *ERROR_COLUMNS)
_POINT = re.compile(r"(\d)(?:[.,٫][0٠۰]*)?")  # in the digits of any script
_NO_ANSWER = ("", "-", "–", "—", "na", "n/a", "none")
_ERROR_NAMES = {
    spelling: name
    for number, name in enumerate(ERRORS, 1)
    for spelling in (name.casefold(), str(number))
}


class Rating(NamedTuple):
    points: dict[str, int]  # for the scales that were answered
    errors: frozenset[str]


@dataclass
class Ratings:
    systems: list[str]
    items: list[Item]
    by_rater: dict[Path, dict[str, Rating]]  # then by the item's code

    def of(self, item: Item) -> list[Rating]:
        return [sheet[item.code] for sheet in self.by_rater.values() if item.code in sheet]


def _plain(cell: str) -> str:
    return normalize(cell).casefold()


class _Sheet:
    """The rows below a header, whose columns are found by name wherever they have been moved."""

    def __init__(self, grid: Grid, header: Row) -> None:
        self._place = grid.name
        titles = list(map(_plain, header.cells))
        for name in _COLUMNS:
            if titles.count(name.casefold()) != 1:
                raise UserError(
                    f"{self._place}, row {header.line}: there must be one column {name!r}; "
                    "restore the header, and keep each rater in a file of their own"
                )
        self._columns = {name: titles.index(name.casefold()) for name in _COLUMNS}
        self.rows = [
            row
            for row in grid.rows
            if row.line > header.line and self.cell(row, ITEM) != ITEM.casefold()
        ]

    def cell(self, row: Row, name: str) -> str:
        return _plain(row.cell(self._columns[name]))

    def mistake(self, row: Row, name: str, problem: str) -> UserError:
        at = self._columns[name]
        found = repr(row.cells[at][:40]) if self.cell(row, name) else "an empty cell"
        return UserError(
            f"{self._place}, cell {get_column_letter(at + 1)}{row.line}: {found} {problem}"
        )

    def _point(self, row: Row, scale: str) -> int:
        digit = _POINT.fullmatch(self.cell(row, scale))
        if not digit or int(digit[1]) not in POINTS:
            mend = f"give a whole number from {POINTS[0]} to {POINTS[-1]}, or leave it empty"
            raise self.mistake(row, scale, f"is no rating of {scale.lower()}; {mend}")
        return int(digit[1])

    def _error(self, row: Row, column: str) -> str:
        if self.cell(row, column) not in _ERROR_NAMES:
            raise self.mistake(row, column, "is no kind of error; pick one from the drop-down list")
        return _ERROR_NAMES[self.cell(row, column)]

    def rating(self, row: Row) -> Rating:
        answered = {name for name in _COLUMNS if self.cell(row, name) not in _NO_ANSWER}
        return Rating(
            {scale: self._point(row, scale) for scale in SCALES if scale in answered},
            frozenset(self._error(row, column) for column in ERROR_COLUMNS if column in answered),
        )


def _find_sheets(path: Path) -> list[_Sheet]:
    if not is_table(path):
        raise UserError(f"{path} is not an xlsx, CSV or TSV file; save it as xlsx")
    sheets = []
    for grid in read_grids(path):
        for row in grid.rows:
            titles = set(map(_plain, row.cells))
            if ITEM.casefold() in titles and titles.intersection(map(_plain, SCALES)):
                sheets.append(_Sheet(grid, row))
                break
    if not sheets:
        raise UserError(f"{path} has no header with {', '.join(_COLUMNS)}; restore that row")
    return sheets


def _read_rater(path: Path, codes: set[str], key: Path) -> dict[str, Rating]:
    ratings: dict[str, Rating] = {}
    for sheet in _find_sheets(path):
        for row in sheet.rows:
            code, rating = sheet.cell(row, ITEM).upper(), sheet.rating(row)
            if not any(rating):
                continue
            if code not in codes:
                mend = "restore the code, delete the row, or name the folder of this sheet's export"
                raise sheet.mistake(row, ITEM, f"is no item of {key}; {mend}")
            if ratings.setdefault(code, rating) != rating:
                raise sheet.mistake(row, ITEM, "is rated twice, differently; delete one of the two")
    return ratings


def _files_in(path: Path) -> list[Path]:
    """Without the lock files of an open workbook, or what a file manager leaves."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.iterdir()
        if file.is_file() and not file.name.startswith((".", "~$", "Thumbs.db", "desktop.ini"))
    )


def read_ratings(folder: Path, sheets: Sequence[Path]) -> Ratings:
    """Each file is one rater. By default they are those that the export wrote."""
    verify_files(folder, read_manifest(folder, RATINGS_KIND))
    key = read_json(folder / KEY_FILE)
    ratings = Ratings(key["systems"], [Item(**item) for item in key["items"]], {})
    codes, places = {item.code for item in ratings.items}, sheets or [folder / SHEETS_FOLDER]
    files = {file.resolve(): file for place in places for file in _files_in(place)}
    found = {path: _read_rater(path, codes, folder / KEY_FILE) for path in files.values()}
    if not any(found.values()):
        raise UserError(
            f"nothing is rated in {', '.join(map(str, places))}; name the filled sheets"
        )
    for path, rated in found.items():
        if len(rated) < len(codes):
            logger.warning("%s: %d of %d translations are rated", path, len(rated), len(codes))
        for other, theirs in ratings.by_rater.items():
            if rated == theirs or (path.parent, path.stem) == (other.parent, other.stem):
                logger.warning("%s may be a copy of %s; both count as raters", path, other)
        if rated:
            ratings.by_rater[path] = rated
    return ratings
