"""Mean scores with their paired tests, and how often each answer was given."""

from collections import Counter
from math import comb

import pandas as pd

from evaluation.results.analysis.observations import ANY_STAGE, POOLED, Observations
from evaluation.results.analysis.summaries import (
    PERCENT,
    Summary,
    add_holm,
    rounded_p,
    summarise,
    table_of,
    with_interval,
)
from evaluation.results.catalogue import Analysis, Row
from evaluation.results.records import stage_label
from evaluation.stats.means import Scale
from evaluation.stats.paired import paired_difference
from foundation.tables.table import Table

KEYS = ["judge", "system", "stage"]
COLUMNS = """judged_by system stage criterion n mean ci_low ci_high p p_holm against
    difference difference_low difference_high paired_cases planned missing cases"""
CAPTION = (
    "Mean scores with 95% intervals clustered by case. p is from a paired t-test against the system in "
    "“against”, on the cases that both have, and p_holm allows for the other systems."
)


def _by_stage(frame: pd.DataFrame, scale: Scale) -> dict[tuple[int, int, int], Summary]:
    staged = summarise(frame[frame.stage != ANY_STAGE], KEYS, scale)
    return staged | summarise(frame.assign(stage=ANY_STAGE), KEYS, scale)


def _paired_tests(
    frame: pd.DataFrame, references: dict[int, int], scale: Scale
) -> dict[tuple[int, ...], Row]:
    item = ["judge", "cluster", "case", "stage"]
    means = frame.groupby([*item, "system"], as_index=False).value.mean()
    is_reference = means.system == means.judge.map(references)
    pairs = means[~is_reference].merge(means[is_reference], on=item, suffixes=("", "_reference"))
    tests = {}
    for cell, both in pd.concat([pairs[pairs.stage != ANY_STAGE], pairs.assign(stage=ANY_STAGE)]).groupby(
        KEYS
    ):
        test = paired_difference(both.value.to_numpy(), both.value_reference.to_numpy(), both.cluster, scale)
        assert test is not None
        numbers = with_interval("difference", test).values()
        tests[cell] = dict(zip(["difference", "difference_low", "difference_high"], numbers, strict=True))
        tests[cell] |= {"p": rounded_p(test.p), "paired_cases": test.clusters}
    return tests


def _references(
    seen: Observations, against: str, main: dict[tuple[int, int, int], Summary]
) -> dict[int, int]:
    """For each judge: the chosen system, or else the one with the highest mean."""
    if against:
        return dict.fromkeys(range(len(seen.judges)), seen.systems.index(against))
    means = [
        (round(summary.estimate.value, 9), -system, judge)
        for (judge, system, stage), summary in main.items()
        if stage == ANY_STAGE and summary.estimate
    ]
    return {judge: -system for _, system, judge in sorted(means)}


def scores(analysis: Analysis) -> Table:
    seen, scales = analysis.observations, analysis.scales
    frames = {name: seen.with_values(name) for name in scales}
    summaries = {name: _by_stage(frames[name], scales[name]) for name in scales}
    references = _references(seen, analysis.against, summaries.get(analysis.main_criterion, {}))
    tests = {name: _paired_tests(frames[name], references, scales[name]) for name in scales}

    rows = []
    for (judge, system, _, stage), plan in seen.plans.items():
        for name in scales:
            summary = summaries[name].get((judge, system, stage), Summary())
            # A question about the face is not planned where there is none.
            if planned := summary.n + plan.missing:
                test = tests[name].get((judge, system, stage), {})
                rows.append(
                    {
                        "judged_by": seen.judged_by(judge),
                        "system": seen.systems[system],
                        "stage": stage_label(stage),
                        "criterion": name,
                        "n": summary.n,
                        **with_interval("mean", summary.estimate),
                        **test,
                        "against": seen.systems[references[judge]] if test else None,
                        "planned": planned,
                        "missing": plan.missing,
                        "cases": summary.cases,
                    }
                )
    families = [(row["judged_by"], row["stage"], row["criterion"]) for row in rows]
    # A reference picked for coming first could have been any system, so every pair counts as tested.
    sizes = {} if analysis.against else {family: comb(size, 2) for family, size in Counter(families).items()}
    add_holm(rows, families, sizes)
    return table_of("scores", COLUMNS, rows, CAPTION)


def answers(analysis: Analysis) -> Table:
    seen, rows = analysis.observations, {}
    for place, criterion in enumerate(analysis.study.rubric.criteria):
        values = [option.value for option in criterion.options]
        frame = seen.with_values(criterion.name, {value: code for code, value in enumerate(values)})
        for code, value in enumerate(values):
            shares = summarise(frame.assign(value=frame.value == code), ["judge", "system"])
            for (judge, system), summary in shares.items():
                missing = seen.plans[judge, system, POOLED, ANY_STAGE].missing
                rows[judge, place, system, code] = {
                    "judged_by": seen.judged_by(judge),
                    "system": seen.systems[system],
                    "criterion": criterion.name,
                    "answer": value,
                    "n": summary.n,
                    **with_interval("share", summary.estimate, PERCENT),
                    "planned": summary.n + missing,
                    "missing": missing,
                }
    columns = "judged_by system criterion answer n share ci_low ci_high planned missing"
    caption = "How often each answer was given, in percent, with 95% intervals clustered by case."
    return table_of("answers", columns, [rows[key] for key in sorted(rows)], caption)
