from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    """What every export is before it takes a format. None is an empty cell."""

    name: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class Bold:
    """A cell that is set in bold by the formats that can."""


class BoldText(Bold, str):
    pass


class BoldNumber(Bold, float):
    pass


def printed(cell: object) -> str:
    """A cell as a reader wants it: three decimals, and a tiny number not rounded to zero."""
    if isinstance(cell, float):
        return f"{cell:.1e}" if 0 < abs(cell) < 0.001 else f"{cell:.3f}"
    return "" if cell is None else str(cell)


def numeric_columns(table: Table) -> list[bool]:
    return [
        any(not isinstance(row[place], str | None) for row in table.rows)
        for place in range(len(table.columns))
    ]
