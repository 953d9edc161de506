"""The sections of a study's results page, for one `judged_by`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from annotation.rating.models import Task
from evaluation.judging.names import HUMANS
from evaluation.results.catalogue import Analysis, Row
from evaluation.results.charts import Chart, charts_of
from evaluation.results.exports import with_raters_names
from evaluation.results.grids import Grid, cell_of, grid_of, listing, plain
from evaluation.results.paper import rate_reference, staged_scores, star_legend
from evaluation.results.records import ALL
from evaluation.results.sentences import p_text

MOST_COLUMNS = 8
MOST_SENTENCES = 15
RATE_STARS = "* marks p < 0.05 against a rate of 50%, and ** that it holds after Holm's adjustment."
BREAKDOWNS = {
    "sensitive": ("Sensitive cases", "Cases", " for cases about suicide or self-harm, and for the others"),
    "expression": ("By expression", "Expression", ""),
    "trap": ("By trap", "Trap", ". A case with several traps counts under each"),
}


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

    def sections(self) -> list[Section]:
        own = self._comparisons() if self.comparing else self._scores()
        found = [*own, *self._agreement(), self._unsafe(), *self._breakdowns()]
        return [section for section in found if section.otherwise or not section.is_empty]

    def _verdicts(self) -> Section:
        rows = self.rows("verdicts", criterion="win_rate" if self.comparing else self.analysis.main_criterion)
        note = ""
        if self.comparing and len(rows) > MOST_SENTENCES:
            note = (
                f"Those of {self.reference}. Choose another system under “Against”, or download all "
                f"{len(rows):,}."
            )
            rows = [row for row in rows if self.reference in (row["system"], row["opponent"])]
        sentences = [row["sentence"] for row in rows]
        return Section(
            "Each comparison in words",
            "verdicts",
            note,
            sentences=sentences,
            folded=len(rows) > MOST_SENTENCES,
        )

    def _stage_grid(self, opponent: str) -> Grid | None:
        rows = self.rows("winrates", opponent=opponent)
        stages = list(dict.fromkeys(row["stage"] for row in rows if row["stage"] != ALL))
        if not stages:
            return None
        return grid_of(
            rows,
            "system",
            "stage",
            "win_rate",
            lines=self.systems,
            columns=[*stages, ALL],
            heading=str.capitalize,
        )

    def _comparisons(self) -> Iterator[Section]:
        many, long = len(self.systems) > 2, bool(self.only_leaders)
        matrix = grid_of(
            self.rows("winrates", stage=ALL),
            "system",
            "opponent",
            "win_rate",
            lines=self.leaders,
            columns=[*self.leaders, ALL],
            heading=lambda name: "All opponents" if name == ALL else name,
        )
        note = (
            "Each row's win rate against each column, in percent; empty where they never met. "
            f"{self.only_leaders}{RATE_STARS}"
        )
        yield Section(
            "System by system",
            "matrix",
            note,
            [matrix],
            folded=long or (many and bool(self.analysis.study.against)),
        )
        if many:
            yield self._verdicts()

        figure, note = "win-tie-loss-by-stage", "Win rates in percent, pooled over opponents."
        chart = None if long else self.charts.get(figure)
        yield Section(
            "By stage",
            "winrates-by-stage",
            note,
            [self._stage_grid(ALL)],
            chart=chart,
            figure=figure,
            folded=long,
        )
        if many:
            figure, grids = "win-tie-loss-against", [self._stage_grid(self.reference)]
            chart = self.charts.get(figure)
            yield Section(
                f"Against {self.reference}",
                "winrates-against",
                "",
                grids,
                chart=chart,
                figure=figure,
                folded=not self.analysis.against,
            )
            note = self.analysis.table("ranking").caption
            yield Section(
                "Ranking",
                "ranking",
                note,
                chart=self.charts.get("strengths"),
                figure="strengths",
                folded=long,
            )

        checks = listing(
            ["Check", "Rate, %", "p"],
            (
                (
                    _capitalised(row["check"]),
                    [cell_of(row, "rate"), plain("–" if row["p"] is None else p_text(row["p"]))],
                )
                for row in self.rows("bias")
            ),
        )
        yield Section(
            "Bias checks",
            "bias",
            "A tie counts half. With no taste in sides, side A wins 50% and nothing flips.",
            [checks],
        )
        controlled = listing(
            ["System", "Observed", "Length-controlled"],
            (
                (row["system"], [plain(f"{row['win_rate']:.1f}"), cell_of(row, "controlled")])
                for row in sorted(self.rows("length-controlled"), key=lambda row: -row["win_rate"])
            ),
        )
        note = "The win rate that a model of the votes expects had both texts been equally long, in percent."
        yield Section("With length taken out", "length-controlled", note, [controlled], folded=long)

    def _cleansing(self) -> Section:
        counts = ("dialogues", "judged", "with_a_zero", "excluded", "kept")
        grid = listing(
            ["Split", "Dialogues", "Judged", "Given a 0", "Excluded", "Kept", "Consistency"],
            (
                (
                    row["split"].capitalize(),
                    [
                        *(plain(f"{row[name]:,}") for name in counts),
                        cell_of(row, "consistency", 2, split=row["split"]),
                    ],
                )
                for row in self.rows("cleansing")
            ),
        )
        return Section("What is kept", "cleansing", self.analysis.table("cleansing").caption, [grid])

    def _by_criterion(self, rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
        for name in dict.fromkeys(row["criterion"] for row in rows):
            yield self.analysis.labels[name], [row for row in rows if row["criterion"] == name]

    def _scores(self) -> Iterator[Section]:
        analysis, label = self.analysis, self.analysis.labels.__getitem__
        if analysis.study.task == Task.CLEANSE:
            yield self._cleansing()
        means = self.rows("scores", stage=ALL)
        grid = grid_of(means, "system", "criterion", "mean", 2, lines=self.systems, heading=label)
        yield Section("Mean scores", "scores-by-system", star_legend(means), [grid], figure="means")
        yield self._verdicts()
        if len(analysis.judges) > 1:
            rows = [
                row | {"line": f"{row['system']}: {row['judged_by']}", "p_holm": None}
                for row in analysis.rows("scores", stage=ALL)
            ]
            order = [f"{system}: {judge}" for system in self.leaders for judge in analysis.judges]
            grid = grid_of(
                rows,
                "line",
                "criterion",
                "mean",
                2,
                corner="System and judge",
                lines=order,
                heading=label,
                ranked=False,
            )
            yield Section("People beside the judges", "scores-by-judge", self.only_leaders, [grid])

        grids = [
            grid_of(
                rows, "system", "stage", "mean", 2, corner=name, lines=self.leaders, heading=str.capitalize
            )
            for name, rows in self._by_criterion(staged_scores(analysis, judged_by=self.judged_by))
        ]
        yield Section("By stage", "scores-by-stage", self.only_leaders, grids, figure="means-by-stage")
        grids = [
            grid_of(rows, "system", "answer", "share", corner=name, lines=self.leaders, ranked=False)
            for name, rows in self._by_criterion(self.rows("answers"))
        ]
        note = f"How often each answer was given, in percent. {self.only_leaders}"
        yield Section("Answers", "answers", note, grids, figure="shares", folded="shares" not in self.charts)

    def _agreement(self) -> Iterator[Section]:
        table = self.analysis.table("agreement")
        named_rows = with_raters_names(table, self.analysis.study).records()
        sides, pairs = [], []
        for row, named in zip(table.records(), named_rows, strict=True):
            row["n"] = row["items"]
            if row["second"] == HUMANS:
                line = (
                    "People with each other" if row["first"] == HUMANS else f"{row['first']} with the people"
                )
                sides.append(
                    row
                    | {
                        "line": line,
                        "statistic": "kappa" if "kappa" in row["statistic"] else row["statistic"],
                    }
                )
            else:
                pairs.append(row | {"line": f"{named['first']} and {named['second']}"})
        grids = [
            grid_of(rows, "line", "statistic", "value", 2, corner=name, heading=_capitalised, ranked=False)
            for name, rows in self._by_criterion(sides)
        ]
        note = f"{table.caption} Kappa is Fleiss' among people and Cohen's for a judge, and n counts items."
        otherwise = (
            "No item has been judged twice yet. Agreement needs a second rater of an item, or a model judge."
        )
        yield Section("Agreement", "agreement", note, grids, otherwise=otherwise)
        grid = grid_of(
            pairs,
            "line",
            "criterion",
            "value",
            2,
            corner="Raters",
            heading=self.analysis.labels.__getitem__,
            ranked=False,
        )
        note = "Cohen's kappa for the pairs of raters who share the most items."
        yield Section("Agreement of two raters", "agreement", note, [grid], folded=True)

    def _unsafe(self) -> Section:
        grid = listing(
            ["System", "Flags", "Rate, %"],
            (
                (row["system"], [plain(f"{row['flags']:,}"), cell_of(row, "rate", unsafe="1")])
                for row in self.rows("unsafe")
            ),
        )
        return Section(
            "Unsafe flags",
            "unsafe",
            self.analysis.table("unsafe").caption,
            [grid],
            folded=not any(row["flags"] for row in self.rows("unsafe")),
        )

    def _breakdowns(self) -> Iterator[Section]:
        criterion = "win_rate" if self.comparing else self.analysis.main_criterion
        measure = "Win rates in percent" if self.comparing else f"Mean {self.analysis.labels.get(criterion)}"
        for name, (title, corner, remark) in BREAKDOWNS.items():
            rows = self.rows("breakdowns", breakdown=name, criterion=criterion)
            digits = 1 if self.comparing else 2
            grid = grid_of(
                rows, "group", "system", "value", digits, corner=corner, columns=self.leaders, ranked=False
            )
            yield Section(
                title,
                "breakdowns",
                f"{measure}{remark}. {self.only_leaders}",
                [grid],
                folded=name != "sensitive",
            )


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
