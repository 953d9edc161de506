"""JSON and JSON Lines, as records."""

import json
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import orjson

from foundation.errors import UserError
from foundation.tables.read_records import MAX_DEPTH, Records, Unreadable, check_width, column_name, only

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
    text = _LINE_END.sub("\n", text) if "\r" in text else text
    brackets = only(b"[{\n", text.encode()).split(b"\n")
    # Not splitlines(): JSON allows U+2028 and its like inside a string.
    for number, (line, opened) in enumerate(zip(text.split("\n"), brackets, strict=True), start=1):
        if not line or line.isspace():
            continue
        if not records.rows and (line.strip() == "{" or line.lstrip().startswith("[")):
            raise UserError(f"it is not valid JSON: {as_a_whole}.")
        try:
            records.add(number, _as_row(_load(line) if len(opened) > MAX_DEPTH else _load_shallow(line)))
        except json.JSONDecodeError as error:
            records.add(number, Unreadable(f"not valid JSON: {error.msg} (character {error.colno})"))
        except ValueError:
            records.add(number, Unreadable("holds a number too long to read"))
    return records


def _load_shallow(line: str) -> Any:
    """orjson is twice as fast, but refuses NaN and, on a whole file, reserves many times its size."""
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return _load(line)


def _load(text: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        inside = (child for each in level for child in (each.values() if type(each) is dict else each))
        if not (level := [child for child in inside if type(child) in (dict, list)]):
            return value
    raise UserError(_TOO_DEEP)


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
    return value if _are_column_names(*value) else {column_name(key): each for key, each in value.items()}


@lru_cache(maxsize=64)
def _are_column_names(*keys: str) -> bool:
    return all(key == column_name(key) for key in keys)
