"""The tables that rest on a Bradley–Terry model."""

import pandas as pd

from evaluation.results.analysis.summaries import PERCENT, table_of, with_interval
from evaluation.results.catalogue import Analysis, Row
from evaluation.results.records import ALL
from evaluation.stats.ranking import Games, bradley_terry, length_controlled
from foundation.tables.table import Table


def _games(frame: pd.DataFrame) -> Games:
    # Weights for early stopping must not pass for more judgments.
    weights = frame.weight / frame.weight.mean()
    return Games(
        *(each.to_numpy() for each in (frame.system, frame.opponent, frame.value, frame.cluster, weights))
    )


def _pooled_rows(analysis: Analysis, judge: int) -> dict[int, Row]:
    """Each system's counts and plain win rate."""
    seen = analysis.observations
    rows = analysis.rows("winrates", judged_by=seen.judged_by(judge), opponent=ALL, stage=ALL)
    return {seen.systems.index(row["system"]): row for row in rows}


def ranking(analysis: Analysis) -> Table:
    rows: list[Row] = []
    for judge, own in analysis.observations.games.groupby("judge"):
        pooled = _pooled_rows(analysis, judge)
        standings = bradley_terry(_games(own), own.confidence.max())
        for standing in standings:
            ahead = (
                each.group == standing.group and each.strength > standing.strength + 1e-9
                for each in standings
            )
            rows.append(
                {
                    **pooled[standing.system],
                    "group": standing.group,
                    "rank": 1 + sum(ahead),
                    "strength": round(standing.strength, 8),
                    **with_interval("chance", standing.chance, PERCENT),
                    "smoothed": int(standing.smoothed),
                }
            )
    caption = (
        "Bradley–Terry ranking. The chance, in percent, is that of beating a system of average strength, "
        "with a 95% interval clustered by case."
    )
    if any(row["group"] > 1 for row in rows):
        caption += " The comparisons do not connect, so systems in different groups cannot be compared."
    if any(row["smoothed"] for row in rows):
        caption += (
            " Where some systems never lost or never won, each pair has one extra tie to keep strengths "
            "finite."
        )
    columns = "judged_by group rank system strength chance ci_low ci_high n planned missing smoothed"
    return table_of("ranking", columns, rows, caption)


def length_controlled_rates(analysis: Analysis) -> Table:
    rows: list[Row] = []
    for judge, own in analysis.observations.games_with_lengths.groupby("judge"):
        pooled = _pooled_rows(analysis, judge)
        rates = length_controlled(_games(own), own.extra_length.to_numpy(), own.confidence.max())
        rows += [
            pooled[system] | with_interval("controlled", rate, PERCENT) for system, rate in rates.items()
        ]
    caption = (
        "Win rates in percent, as observed and as modelled for equally long texts, with the model's 95% "
        "interval."
    )
    columns = "judged_by system win_rate controlled ci_low ci_high n planned missing"
    return table_of("length-controlled", columns, rows, caption)
