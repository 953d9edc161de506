"""The results in plain words: who is ahead, by how much, and whether the data can tell."""

from annotation.rating.models import Study, Task
from evaluation.judging.names import HUMANS
from evaluation.results.catalogue import Analysis, Row
from evaluation.results.paper import SIGNIFICANCE, rate_reference, stars
from evaluation.results.records import ALL
from foundation.tables.table import Table
from foundation.words import counted

NO_JUDGMENTS = "There are no judgments yet."


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _tests(row: Row) -> str:
    named = {"p": row["p"], "Holm-adjusted p": row["p_holm"] if row["p_holm"] != row["p"] else None}
    return "".join(f"; {name} {'= ' * (p >= 0.001)}{p_text(p)}" for name, p in named.items() if p is not None)


def _conclusion(row: Row, leader: str) -> str:
    if row.get("stopping") == "open":
        return "The stopping rule has not settled this pair yet."
    return (
        "The data cannot tell them apart.",
        f"{leader} seems ahead, but among this many comparisons that could be chance.",
        f"{leader} is clearly ahead.",
    )[len(stars(row))]


def _rate(row: Row) -> str:
    return f"95% CI {row['ci_low']:.1f} to {row['ci_high']:.1f}; {counted(row['n'], 'judgment')}"


def pair_sentence(row: Row) -> str:
    if not row["n"]:
        return f"{row['system']} and {row['opponent']} have no judgments yet."
    stopped = "; stopped early" * (row.get("stopping") == "settled")
    return (
        f"{row['system']} has a win rate of {row['win_rate']:.1f}% against {row['opponent']} "
        f"({_rate(row)}{stopped}{_tests(row)}). {_conclusion(row, row['system'])}"
    )


def score_sentence(row: Row, label: str) -> str:
    leader, other = (row["system"], row["against"])[:: 1 if row["difference"] > 0 else -1]
    low, high = row["difference_low"], row["difference_high"]
    low, high = (low, high) if row["difference"] > 0 else (0 - high, 0 - low)
    return (
        f"On {label}, {leader} scores {abs(row['difference']):.2f} more than {other} (95% CI {low:.2f} to "
        f"{high:.2f}; {counted(row['paired_cases'], 'case')}{_tests(row)}). {_conclusion(row, leader)}"
    )


def pairs_by_leader(analysis: Analysis, **wanted: object) -> list[Row]:
    """One of each pair's two rows: that of the system that is ahead."""

    def leads(row: Row) -> bool:
        return row["system"] < row["opponent"] if row["win_rate"] in (None, 50) else row["win_rate"] > 50

    return [
        row for row in analysis.rows("winrates", stage=ALL, **wanted) if row["opponent"] != ALL and leads(row)
    ]


def verdicts(analysis: Analysis) -> Table:
    if analysis.study.task == Task.COMPARE:
        found = [(row, row["opponent"], "win_rate", pair_sentence(row)) for row in pairs_by_leader(analysis)]
    else:
        labels = analysis.labels
        found = [
            (row, row["against"], row["criterion"], score_sentence(row, labels[row["criterion"]]))
            for row in analysis.rows("scores", stage=ALL)
            if row["against"]
        ]
    rows = [[row["judged_by"], row["system"], *rest] for row, *rest in found]
    columns = ["judged_by", "system", "opponent", "criterion", "sentence"]
    return Table("verdicts", columns, rows, "Each comparison in a sentence.")


def _standing(clear: list[bool], others: int, noun: str) -> str:
    """`clear` has, for each clear difference, whether it is in this system's favour."""
    ahead, behind = clear.count(True), clear.count(False)
    if not clear:
        return f"The data cannot tell it apart from {'the' if others == 1 else 'any one'} {noun}."
    leads = " and ".join([*[f"ahead of {ahead}"] * bool(ahead), *[f"behind {behind}"] * bool(behind)])
    if others in (ahead, behind):
        return (
            f"It is clearly {'ahead of' if ahead else 'behind'} {'the' if others == 1 else 'every'} {noun}."
        )
    return f"It is clearly {leads} of the {others} {noun}s."


def _comparing_headline(analysis: Analysis, judged_by: str) -> str:
    pairs = pairs_by_leader(analysis, judged_by=judged_by)
    if len(pairs) == 1:
        return pair_sentence(pairs[0])
    system = rate_reference(analysis, judged_by)
    pooled, *own = analysis.rows("winrates", judged_by=judged_by, system=system, stage=ALL)
    if not pooled["n"]:
        return f"{system} has no judgments yet."
    clear = [row["win_rate"] > 50 for row in own if len(stars(row)) == 2]
    opening = "a win rate of" if analysis.against else "the highest win rate,"
    rate = f"{pooled['win_rate']:.1f}% ({_rate(pooled)})"
    return f"{system} has {opening} {rate}. {_standing(clear, len(own), 'opponent')}"


def _scoring_headline(analysis: Analysis, judged_by: str) -> str:
    criterion = analysis.main_criterion
    rows = [
        row
        for row in analysis.rows("scores", judged_by=judged_by, stage=ALL, criterion=criterion)
        if row["n"]
    ]
    if not rows:
        if not (shares := analysis.rows("answers", judged_by=judged_by)):
            return "no question of the rubric applied."
        top = max(shares, key=lambda row: row["share"])
        label = analysis.labels[top["criterion"]]
        return (
            f"the most usual answer is “{top['answer']}” on {label}: {top['share']:.1f}% for "
            f"{top['system']} ({_rate(top)})."
        )
    best = max(rows, key=lambda row: row["mean"])
    own = next((row for row in rows if row["system"] == analysis.against), best)
    opening = "scores highest, with" if own is best and len(rows) > 1 else "scores"
    sentence = (
        f"{own['system']} {opening} {own['mean']:.2f} of {analysis.scales[criterion][1]} on "
        f"{analysis.labels[criterion]} (95% CI {own['ci_low']:.2f} to {own['ci_high']:.2f}; "
        f"{counted(own['n'], 'judgment')})."
    )
    if len(rows) == 1:
        return sentence
    clear = [row["difference"] < 0 for row in rows if len(stars(row)) == 2]
    return f"{sentence} {_standing(clear, len(rows) - 1, 'other system')}"


def _cleansing_headline(analysis: Analysis, judged_by: str) -> str:
    for row in analysis.rows("cleansing", judged_by=judged_by, split=ALL):
        return (
            f"{row['with_a_zero']:,} of {counted(row['judged'], 'dialogue')} judged got a 0. "
            f"{row['kept']:,} of all {row['dialogues']:,} are kept."
        )
    return _scoring_headline(analysis, judged_by)


def _is_under_way(study: Study, counts: Row) -> bool:
    return study.status != Study.Status.CLOSED and counts["missing"] > counts["failed"]


def headline(analysis: Analysis, judged_by: str) -> str:
    """What a reader could quote. It names its source, since a quotation loses the page around it."""
    (counts,) = analysis.rows("counts", judged_by=judged_by)
    if not counts["valid"]:
        return NO_JUDGMENTS
    study = analysis.study
    source = "As judged by people" if judged_by == HUMANS else f"As judged by {judged_by}"
    if study.origin == Study.Origin.SIMULATED:
        source = "In simulated votes" if judged_by == HUMANS else f"{source} in a simulated study"
    source += " so far" * _is_under_way(study, counts)
    writers = {
        Task.COMPARE: _comparing_headline,
        Task.SCORE: _scoring_headline,
        Task.CLEANSE: _cleansing_headline,
    }
    return f"{source}, {writers[Task(study.task)](analysis, judged_by)}"


def cautions(analysis: Analysis, judged_by: str) -> list[str]:
    """What a reader must know before trusting this judge's figures."""
    (counts,) = analysis.rows("counts", judged_by=judged_by)
    found = []
    if _is_under_way(analysis.study, counts) and not analysis.study.stop_early and analysis.rows("verdicts"):
        found.append(
            "Judgments are still coming in. The p-values assume that the study runs to its end, and does "
            "not stop because a result looks good."
        )
    if counts["failed"]:
        found.append(
            f"{counted(counts['failed'], 'judgment')} failed, and count as missing, never as a tie or a "
            "score."
        )
    if counts["missing"] > counts["failed"] and counts["identical"] and not analysis.study.stop_early:
        found.append(
            f"{counted(counts['identical'], 'judgment')} of identical texts already count as ties, "
            "which draws rates toward 50% until the rest are judged."
        )
    if counts["under_test"]:
        found.append(
            f"{judged_by} is also behind a system under test ({counts['under_test']}), and may favour its "
            "own texts."
        )
    if counts["without_image"]:
        found.append(
            f"{judged_by} worked from the text alone, without the face, on "
            f"{counted(counts['without_image'], 'item')}."
        )
    if analysis.study.task == Task.COMPARE:
        ranking = analysis.rows("ranking", judged_by=judged_by)
        if (groups := len({row["group"] for row in ranking})) > 1:
            found.append(
                f"The comparisons do not connect: the systems fall into {groups} groups, each ranked by "
                "itself."
            )
        for row in analysis.rows("bias", judged_by=judged_by):
            if (
                row["p"] is not None
                and row["p"] < SIGNIFICANCE
                and analysis.study.origin != Study.Origin.IMPORTED
            ):
                found.append(f"The {row['check']} {row['rate']:.1f}% of the time ({_rate(row)}).")
        if analysis.study.stop_early and judged_by == HUMANS:
            found.append(
                "Pairs stop early once settled. Intervals are widened for that, pooled rates weight each "
                "pair as "
                "planned, and only a pair's overall rate has a p-value."
            )
    return found
