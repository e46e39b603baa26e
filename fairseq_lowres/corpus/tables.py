"""The rows of a TSV, CSV, xlsx or JSON Lines file."""

import csv
import datetime
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from fairseq_lowres.corpus.lines import MAX_LINE_BYTES, check_size, open_bytes, read_lines
from fairseq_lowres.errors import UserError


class Row(NamedTuple):
    line: int
    cells: list[str]


class Grid(NamedTuple):
    """One way to read a file: a sheet, or the text split at one delimiter."""

    name: str
    rows: list[Row]  # without the empty ones
    problem: str = ""  # why the rows end early


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return ending(path) in _READERS


def read_grids(path: Path) -> list[Grid]:
    return _READERS[ending(path)](path)


def _rows(numbered: Iterable[tuple[int, Iterable[str]]]) -> Iterator[Row]:
    for line, cells in numbered:
        row = Row(line, [" ".join(cell.split()) for cell in cells])
        if any(row.cells):
            yield row


def _parse_quoted(lines: list[str], delimiter: str) -> Grid:
    csv.field_size_limit(MAX_LINE_BYTES)
    # The csv module would end a row at a lone CR.
    text = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(text, delimiter=delimiter, strict=True, skipinitialspace=True)
    numbered, start, problem = [], 1, ""
    try:
        for cells in reader:
            numbered.append((start, cells))
            start = reader.line_num + 1
    except csv.Error:
        problem = f'line {start}: a stray quotation mark; quote the cell and double each " in it'
    return Grid(f"split at {delimiter!r}", list(_rows(numbered)), problem)


def _read_csv(path: Path) -> list[Grid]:
    lines = read_lines(path)
    opening = "".join(lines[:100])
    return [_parse_quoted(lines, delimiter) for delimiter in ",;\t" if delimiter in opening]


_TSV_CELL = re.compile(r'(?:"((?:[^"]|"")*+)"|([^"\t\n]*))[\t\n]')


def _is_quoted_by_spreadsheet(lines: list[str]) -> bool:
    """A plain TSV has quotation marks too, but not just where a spreadsheet must put them."""
    text = "\n".join(lines) + "\n"
    if '"' not in text:
        return False
    quoted, bare, at = [], [], 0
    while at < len(text):
        cell = _TSV_CELL.match(text, at)
        if not cell or ("\t" in (cell[1] or "") and "\n" in cell[1]):
            return False
        if cell[1] is not None:
            quoted.append(cell[1])
        elif any(map(str.isalpha, cell[2])):
            bare.append(cell[2])
        at = cell.end()
    # Excel quotes a cell for a comma too.
    for_commas = all("," in cell for cell in quoted) and not any("," in cell for cell in bare)
    return not bare or for_commas or any(re.search('["\t\n]', cell) for cell in quoted)


def _read_tsv(path: Path) -> list[Grid]:
    lines = read_lines(path)
    if _is_quoted_by_spreadsheet(lines):
        return [_parse_quoted(lines, "\t")]
    return [Grid("", list(_rows(enumerate((line.split("\t") for line in lines), 1))))]


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)


def _read_xlsx(path: Path) -> list[Grid]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    grids = []
    with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            check_size(path, 0, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state too few rows
                values = sheet.iter_rows(values_only=True)
                cells = ([unescape(_cell_text(value)) for value in row] for row in values)
                grids.append(Grid(f"sheet {sheet.title!r}", list(_rows(enumerate(cells, 1)))))
        except (zipfile.BadZipFile, KeyError, ParseError):
            raise UserError(f"{path} is not a whole xlsx workbook; save it again as xlsx") from None
    return grids


def _flatten(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Hugging Face data sets keep the two sides inside a `translation` object."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value)
        else:
            yield key, _cell_text(value)


def _read_json_lines(path: Path) -> list[Grid]:
    keys: dict[str, None] = {}
    numbered = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            parsed = json.loads(line, strict=False)
            record = dict(_flatten(parsed))
            "".join(record.values()).encode()  # JSON can spell half a character
        except (ValueError, AttributeError, RecursionError):
            raise UserError(
                f"{path}, line {number}: not a JSON object of text; give one on each line"
            ) from None
        keys |= dict.fromkeys(record)
        numbered.append((number, [record.get(key, "") for key in keys]))
    return [Grid("", list(_rows([(0, keys), *numbered])))]


_READERS: dict[str, Callable[[Path], list[Grid]]] = {
    ".csv": _read_csv,
    ".tsv": _read_tsv,
    ".tab": _read_tsv,
    ".txt": _read_tsv,  # what Excel calls its tab-separated files
    ".xlsx": _read_xlsx,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
}


def write_tsv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """A cell that a spreadsheet would take for a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        for row in rows:
            cells = (" ".join(str(cell).split()) for cell in row)
            writer.writerow("'" * cell.startswith(tuple("=+-@")) + cell for cell in cells)
