"""The rows of a TSV, CSV, xlsx or JSON Lines file."""

import csv
import datetime
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from fairseq_lowres.corpus.lines import MAX_LINE_BYTES, check_size, open_bytes, read_records
from fairseq_lowres.errors import UserError

KEYS_LINE = 0  # of the header that is made from the keys of JSON objects
_SAMPLED_LINES = 500


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""

    @property
    def filled(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if cell]


class Grid(NamedTuple):
    """A text file, or one sheet of a workbook."""

    name: str  # for messages
    rows: list[Row]  # without the empty ones
    delimited: bool = False


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return ending(path) in _READERS


def read_grids(path: Path) -> list[Grid]:
    return _READERS[ending(path)](path)


def _rows(numbered: Iterable[tuple[int, Iterable[str]]]) -> list[Row]:
    rows = (Row(line, [" ".join(cell.split()) for cell in cells]) for line, cells in numbered)
    return [row for row in rows if any(row.cells)]


def _csv_reader(lines: list[str], delimiter: str, strict: bool) -> Any:
    csv.field_size_limit(MAX_LINE_BYTES)
    text = (f"{line}\n" for line in lines)
    return csv.reader(text, delimiter=delimiter, strict=strict, skipinitialspace=True)


def _split_quoted(path: Path, lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, start = _csv_reader(lines, delimiter, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise UserError(
            f'{path}, line {start}: a stray quotation mark; quote the cell and double each " in it'
        ) from None


def _share_of_even_rows(lines: list[str], delimiter: str) -> float:
    """The real delimiter gives rows of one width, and punctuation gives ragged ones."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # reported when the whole file is read
        widths.update(map(len, _csv_reader(lines[:_SAMPLED_LINES], delimiter, strict=False)))
    return max((rows / widths.total() for width, rows in widths.items() if width > 1), default=0)


def _read_csv(path: Path) -> list[Grid]:
    lines = read_records(path)
    shares = {delimiter: _share_of_even_rows(lines, delimiter) for delimiter in ",;\t"}
    best, second, _ = sorted(shares, key=shares.__getitem__, reverse=True)
    if shares[best] == shares[second] > 0:
        raise UserError(f"{path} splits evenly at both {best!r} and {second!r}; add a header")
    return [Grid(str(path), _rows(_split_quoted(path, lines, best)), delimited=True)]


_TSV_CELL = re.compile(r'(?:"((?:[^"]|"")*+)"|([^"\t\n]*))[\t\n]')


def _is_quoted_by_spreadsheet(lines: list[str]) -> bool:
    """A plain TSV has quotation marks too, but not just where a spreadsheet must put them."""
    text = "\n".join(lines) + "\n"
    if '"' not in text:
        return False
    is_even = len({line.count("\t") for line in lines if line.strip()}) == 1
    quoted, bare, at = [], [], 0
    while at < len(text):
        cell = _TSV_CELL.match(text, at)
        if not cell:
            return False
        if cell[1] is not None:
            breaks = ("\t" in cell[1]) + ("\n" in cell[1])
            if breaks == 2 or (breaks and is_even):
                return False  # speech that opens in one sentence and closes in a later one
            quoted.append(cell[1])
        elif any(map(str.isalpha, cell[2])):
            bare.append(cell[2])
        at = cell.end()
    # Excel quotes a cell for a comma too.
    for_commas = all("," in cell for cell in quoted) and not any("," in cell for cell in bare)
    return not bare or for_commas or any(re.search('["\t\n]', cell) for cell in quoted)


def _read_tsv(path: Path) -> list[Grid]:
    lines = read_records(path)
    if lines and not any("\t" in line for line in lines):
        raise UserError(
            f"{path} has no tabs; name it .csv if it has commas or semicolons between its columns, "
            "or give two line-aligned files"
        )
    plain = enumerate((line.split("\t") for line in lines), 1)
    numbered = _split_quoted(path, lines, "\t") if _is_quoted_by_spreadsheet(lines) else plain
    return [Grid(str(path), _rows(numbered), delimited=True)]


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, list):  # words or tags
        return " ".join(map(_cell_text, value))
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
                grids.append(Grid(f"{path}, sheet {sheet.title!r}", _rows(enumerate(cells, 1))))
        except (zipfile.BadZipFile, KeyError, ParseError):
            raise UserError(f"{path} is not a whole xlsx workbook; save it again as xlsx") from None
    return grids


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Hugging Face data sets keep the two sides inside a `translation` object."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _cell_text(value)


def _read_json_lines(path: Path) -> list[Grid]:
    keys: dict[str, None] = {}
    numbered = []
    for number, line in enumerate(read_records(path), 1):
        if not line.strip():
            continue
        try:
            parsed = json.loads(line, strict=False, parse_float=str, parse_constant=lambda _: None)
            record = dict(_flatten(parsed))
            "".join(record.values()).encode()  # JSON can spell half a character
        except (ValueError, AttributeError, RecursionError):
            raise UserError(
                f"{path}, line {number}: not a JSON object of text; give one on each line"
            ) from None
        keys |= dict.fromkeys(record)
        numbered.append((number, [record.get(key, "") for key in keys]))
    return [Grid(str(path), _rows([(KEYS_LINE, keys), *numbered]))]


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
