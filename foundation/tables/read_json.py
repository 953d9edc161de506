"""JSON and JSON Lines, as records."""

import json
import re
from collections.abc import Collection
from typing import Any

from foundation.errors import UserError
from foundation.tables.read_records import MAX_DEPTH, Records, Unreadable, check_width, column_name

_TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH} levels."
_LINE_END = re.compile(r"\r\n?")
# Python writes a missing value as NaN.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def read_json(text: str, expected: Collection[str]) -> Records:
    records = Records("record")
    try:
        for number, value in enumerate(_listed(_load(text), expected), start=1):
            records.add(number, _as_row(value))
    except ValueError as error:
        records = _read_lines(text, error)
    columns = {name: None for _, row in records.rows if isinstance(row, dict) for name in row}
    check_width(len(columns))
    records.columns = list(columns)
    return records


def _read_lines(text: str, as_a_whole: ValueError) -> Records:
    records = Records("line")
    # Not splitlines(): JSON allows U+2028 and its like inside a string.
    for number, line in enumerate((_LINE_END.sub("\n", text) if "\r" in text else text).split("\n"), 1):
        if not line.strip():
            continue
        if not records.rows and (line.strip() == "{" or line.lstrip().startswith("[")):
            raise UserError(f"it is not valid JSON: {as_a_whole}.")
        try:
            records.add(number, _as_row(_load(line)))
        except json.JSONDecodeError as error:
            records.add(number, Unreadable(f"not valid JSON: {error.msg} (character {error.colno})"))
        except ValueError:
            records.add(number, Unreadable("holds a number too long to read"))
    return records


def _load(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        level = [value] if isinstance(value, dict | list) else []
        for _ in range(MAX_DEPTH):
            inside = (child for each in level for child in (each.values() if type(each) is dict else each))
            level = [child for child in inside if type(child) in (dict, list)]
        if level:
            raise UserError(_TOO_DEEP)
    return value


def _listed(document: Any, expected: Collection[str]) -> list[Any]:
    """The records of a list, of a wrapper such as {"data": [...]}, or the one record that it is."""
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        lists = [(key, value) for key, value in document.items() if isinstance(value, list)]
        lists = [(key, value) for key, value in lists if value and isinstance(value[0], dict)]
        if len(lists) == 1 and column_name(lists[0][0]) not in expected:
            return lists[0][1]
    return [document]


def _as_row(value: Any) -> dict[str, Any] | Unreadable:
    if not isinstance(value, dict):
        return Unreadable("is not a JSON object")
    return {column_name(key): each for key, each in value.items()}
