"""What an import did, or would do."""

from dataclasses import dataclass, field
from typing import NamedTuple

from foundation.errors import UserError

BAD_ROWS_LISTED = 1000


class Fault(NamedTuple):
    number: int
    field: str
    cause: str


@dataclass
class Report:
    noun: str
    unit: str = "row"
    added: int = 0
    known: int = 0
    stored: bool = False
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def reject(self, number: int, field: str, cause: str) -> None:
        self.faults.append(Fault(number, field, cause))

    def fault_lines(self) -> list[str]:
        lines = [
            f"{self.unit} {number}: {field} {cause}" if field else f"{self.unit} {number}: {cause}"
            for number, field, cause in sorted(self.faults)[:BAD_ROWS_LISTED]
        ]
        if len(self.faults) > BAD_ROWS_LISTED:
            lines.append(f"and {len(self.faults) - BAD_ROWS_LISTED:,} more")
        return lines

    def summary(self) -> str:
        parts = [f"{'Added' if self.stored else 'Would add'} {counted(self.added, self.noun)}"]
        if self.known:
            parts.append(f"{self.known:,} already there")
        if self.faults:
            parts.append(f"{counted(len(self.faults), f'bad {self.unit}')} left out")
        return " ".join([f"{'; '.join(parts)}.", *self.notes])


class BadRows(UserError):
    def __init__(self, report: Report) -> None:
        bad = counted(len(report.faults), f"bad {report.unit}")
        advice = "Mend the file, or import the rest with --skip-bad-rows."
        super().__init__(
            "\n".join([f"Nothing was imported, because of {bad}.", *report.fault_lines(), advice])
        )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
