"""What the sections of a results page share, for one `judged_by`."""

from dataclasses import dataclass, field, replace

from annotation.rating.models import Task
from evaluation.results.catalogue import Analysis, Row
from evaluation.results.charts import Chart, charts_of
from evaluation.results.grids import Grid
from evaluation.results.paper import rate_reference
from evaluation.results.records import ALL

MOST_COLUMNS = 8


@dataclass(frozen=True)
class Section:
    title: str
    table: str
    note: str = ""
    grids: list[Grid | None] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    chart: Chart | None = None
    figure: str = ""
    otherwise: str = ""  # Said in place of an empty section, which is left out without it.
    folded: bool = False

    @property
    def is_empty(self) -> bool:
        return not (any(self.grids) or self.sentences or self.chart)


class ResultsPage:
    def __init__(self, analysis: Analysis, judged_by: str) -> None:
        self.analysis, self.judged_by = analysis, judged_by
        self.charts = charts_of(analysis, judged_by)
        self.comparing = analysis.study.task == Task.COMPARE
        if self.comparing:
            standings = [
                (row["win_rate"], row["system"]) for row in self.rows("winrates", opponent=ALL, stage=ALL)
            ]
        else:
            main = self.rows("scores", stage=ALL, criterion=analysis.main_criterion)
            standings = [(row["mean"], row["system"]) for row in main]
        self.systems = [system for _, system in sorted(standings, key=lambda each: -(each[0] or 0))]
        self.reference = rate_reference(analysis, judged_by) if self.comparing else analysis.against
        shown = list(dict.fromkeys(filter(None, [self.reference, *self.systems])))[:MOST_COLUMNS]
        self.leaders = [system for system in self.systems if system in shown]
        self.only_leaders = (
            f"{MOST_COLUMNS} of {len(self.systems)} systems are shown; the download has them all. "
            * (len(self.systems) > MOST_COLUMNS)
        )

    def rows(self, table: str, **wanted: object) -> list[Row]:
        return self.analysis.rows(table, judged_by=self.judged_by, **wanted)

    def lead(self) -> tuple[str, Chart] | None:
        """The opening figure's name and chart. Where systems are scored, the main criterion is enough."""
        for name, chart in self.charts.items():
            is_by_criterion = name == "means" and len(self.systems) > 1
            return name, replace(chart, panels=chart.panels[:1]) if is_by_criterion else chart
        return None
