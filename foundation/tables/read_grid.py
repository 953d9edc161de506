"""Delimited text and workbooks, as records: finding the separator, the sheet and the header."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

from foundation.errors import UserError
from foundation.tables.formulas import unguard
from foundation.tables.read_records import (
    MAX_FILE_BYTES,
    MAX_VALUES,
    MEGABYTE,
    Records,
    Unreadable,
    as_text,
    check_width,
    column_name,
    megabytes,
)

SEPARATORS = ",\t;|"
ROWS_SEARCHED_FOR_HEADER = 30
_CHARACTERS_SEARCHED_FOR_HEADER = 200_000

Numbered = tuple[int, list[str]]

csv.field_size_limit(MAX_FILE_BYTES)


def read_delimited(text: str, expected: Collection[str]) -> Records:
    def top(separator: str) -> list[Numbered]:
        opening = io.StringIO(text[:_CHARACTERS_SEARCHED_FOR_HEADER], newline="")
        return _top(csv.reader(opening, delimiter=separator))

    separator = max(SEPARATORS, key=lambda each: _best_header(top(each), expected)[0])
    _, (header_row, header) = _best_header(top(separator), expected)
    padded = any(cell.startswith(" ") for cell in header[1:])
    rows = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=padded, strict=True
    )
    return _records(_unguarded(rows), header_row)


def stream_rows(file: IO[bytes]) -> Iterator[list[str]]:
    """The filled rows of a list of files, which may be too large to hold and has no line end in a cell."""
    text = io.TextIOWrapper(file, "utf-8-sig", errors="replace")
    separator = ""
    while line := text.readline(MEGABYTE):
        separator = separator or next((each for each in SEPARATORS if each in line), "")
        cells = next(csv.reader([line], delimiter=separator or ","))
        if any(map(str.strip, cells)):
            yield cells


def _unguarded(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    number = 0
    try:
        for cells in rows:
            number += 1
            yield [unguard(cell) if cell[:1] == "'" else cell for cell in cells]
    except csv.Error:
        raise UserError(
            f"row {number + 1} has a stray or unclosed quotation mark. Inside a quoted cell, write it twice."
        ) from None


def read_workbook(content: bytes, expected: Collection[str]) -> Records:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_expansion(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: _cells(workbook.get_sheet_by_name(name, load_merged_cells=True))
            for name in workbook.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise UserError(
            "it is damaged, has a password, or is not an xlsx workbook. Save it as xlsx."
        ) from None
    headers = {name: _best_header(_top(rows), expected) for name, rows in sheets.items()}
    if not headers:
        return Records("row")
    best = max(headers, key=lambda name: headers[name][0])
    header_row, header = headers[best][1]
    if header and len(alike := [name for name in headers if headers[name][1][1] == header]) > 1:
        raise UserError(f"its sheets {', '.join(alike)} have the same columns. Put their rows on one sheet.")
    return _records(sheets[best], header_row)


def _cells(sheet: Any) -> list[list[str]]:
    """A cell that is merged down, as an id often is, holds for each of its rows."""
    rows = [list(map(as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for number in range(top + 1, min(bottom + 1, len(rows))):
            if column >= len(rows[top]) or not rows[top][column] or rows[number][column]:
                break
            rows[number][column] = rows[top][column]
    return rows


def _check_expansion(content: bytes) -> None:
    """A small workbook can unpack to gigabytes, or have one far cell that makes its grid enormous."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        if size > MAX_FILE_BYTES:
            raise UserError(f"it unpacks to {megabytes(size)}, and the limit is {megabytes(MAX_FILE_BYTES)}.")
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile
        cells = 0
        for entry in archive.infolist():
            with archive.open(entry) as part:
                cells += _grid_size(part.read(entry.file_size))
    if cells > MAX_VALUES:
        raise UserError(f"it spans more than the limit of {MAX_VALUES:,} cells. Clear its stray far cells.")


def _grid_size(sheet: bytes) -> int:
    letters = set(re.findall(rb""" r=["']([A-Za-z]{1,7})\d""", sheet))
    height = max(map(int, re.findall(rb""" r=["'][A-Za-z]*(\d{1,12})""", sheet)), default=0)
    widths = (
        sum((code - 64) * 26**place for place, code in enumerate(each.upper()[::-1])) for each in letters
    )
    return height * max(widths, default=1)


def _top(rows: Iterable[list[str]]) -> list[Numbered]:
    filled = ((number, cells) for number, cells in enumerate(rows, start=1) if any(map(str.strip, cells)))
    found: list[Numbered] = []
    with suppress(csv.Error):
        found.extend(islice(filled, ROWS_SEARCHED_FOR_HEADER))
    return found


def _best_header(top: list[Numbered], expected: Collection[str]) -> tuple[tuple[int, int, int], Numbered]:
    """The first row with the most expected names, or else the first full one; and how sure that is."""
    if not top:
        return (0, 0, 0), (0, [])
    widths = Counter(len(cells) for _, cells in top)
    usual_width, usual_rows = max(widths.items(), key=lambda each: (each[0] > 1, each[1]))

    def fit(row: Numbered) -> tuple[int, int]:
        names = [column_name(cell) for cell in row[1] if cell.strip()]
        return len({name for name in names if name in expected}), min(len(names), usual_width, 2)

    header = max(top, key=fit)
    return (*fit(header), usual_rows), header


def _records(grid: Iterable[list[str]], header_row: int) -> Records:
    records = Records("row")
    rows = islice(enumerate(grid, start=1), max(header_row - 1, 0), None)
    _, header = next(rows, (0, []))
    while header and not header[-1].strip():
        header = header[:-1]
    check_width(len(header))
    names = [column_name(heading) for heading in header]
    records.columns = [name for name in dict.fromkeys(names) if name]
    records.repeated_columns = {name for name, count in Counter(names).items() if count > 1}
    for number, cells in rows:
        # Files that were joined end to end repeat their header.
        if cells[: len(header)] == header or not any(map(str.strip, cells)):
            continue
        if any(map(str.strip, cells[len(names) :])):
            cause = f"has more cells than the header's {len(names)}; put text with a separator in quotes"
            records.add(number, Unreadable(cause))
        else:
            records.add(number, dict(zip(names, cells, strict=False)))
    return records
