"""The timings, which are taken in the same way for every tool."""

import json
import os
import re
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.peers.tool import Rater, Tool
from benchmarks.peers.workload import OVERLAP, Json

WARM_UP_CYCLES = 10


def report(result: Json) -> None:
    """One JSON line, with the load average, which shows whether the machine was quiet."""
    print(re.sub(r"(\.\d\d)\d+", r"\1", json.dumps(result | {"load": os.getloadavg()[0]})), flush=True)


def percentiles(seconds: list[float]) -> Json:
    cuts = statistics.quantiles(seconds, n=20, method="inclusive")
    return {
        "n": len(seconds),
        "p50_ms": cuts[9] * 1000,
        "p95_ms": cuts[18] * 1000,
        "max_ms": max(seconds) * 1000,
    }


def cycle(tool: Tool, rater: Rater) -> float:
    """Submit one judgment, get the next item, and return the seconds taken."""
    assert rater.item is not None
    began = time.perf_counter()
    tool.submit(rater)
    rater.saved.append((rater.name, rater.item))
    rater.item = tool.advance(rater)
    return time.perf_counter() - began


def warm_up(tool: Tool, rater: Rater) -> None:
    rater.item = tool.fetch(rater)
    for _ in range(WARM_UP_CYCLES):
        cycle(tool, rater)


def measure_solo(tool: Tool, rater: Rater, cycles: int) -> Json:
    warm_up(tool, rater)
    blocking, whole = [], []
    for _ in range(cycles):
        began = time.perf_counter()
        blocking.append(cycle(tool, rater))
        tool.side_calls(rater)
        whole.append(time.perf_counter() - began)
    return {"cycle": percentiles(blocking), "with_side_calls": percentiles(whole)}


def measure_crowd(tool: Tool, raters: list[Rater], seconds: float) -> Json:
    def work(rater: Rater) -> list[float]:
        cycles = []
        while time.perf_counter() - began < seconds:
            try:
                rater.item = rater.item or tool.fetch(rater)
                if rater.item is None:
                    break
                cycles.append(cycle(tool, rater))
            except httpx.HTTPError as error:
                refused = isinstance(error, httpx.HTTPStatusError)
                rater.errors[str(error).splitlines()[0][:40] if refused else type(error).__name__] += 1
                rater.item = None
        return cycles

    saved_before = sum(len(rater.saved) for rater in raters)
    began = time.perf_counter()
    with ThreadPoolExecutor(len(raters)) as pool:
        cycles = [each for batch in pool.map(work, raters) for each in batch]
    elapsed = time.perf_counter() - began
    return {
        "judgments_per_s": (sum(len(rater.saved) for rater in raters) - saved_before) / elapsed,
        "cycle": percentiles(cycles),
        "errors": sum((rater.errors for rater in raters), Counter[str]()),
        "drained": elapsed < seconds,
    }


def measure_export(tool: Tool, raters: list[Rater], count: int) -> Json:
    """Time the export and compare it with what the raters were told had been saved."""
    seconds, rows = tool.export()
    saved = {judgment for rater in raters for judgment in rater.saved}
    per_item = Counter(item for _, item in rows)
    return {
        "seconds": seconds,
        "rows": len(rows),
        "lost": len(saved - set(rows)),
        "duplicates": len(rows) - len(set(rows)),
        "resubmitted": sum(len(rater.saved) for rater in raters) - len(saved),
        "over_assigned": sum(max(0, n - OVERLAP) for n in per_item.values()),
        "items_by_judgments": {0: count - len(per_item)} | Counter(sorted(per_item.values())),
    }


def measure_full_export(tool: Tool, raters: list[Rater], count: int) -> Json:
    tool.fill(count, raters)
    seconds, rows = tool.export()
    if len(set(rows)) != count * OVERLAP:
        raise RuntimeError(f"{tool.name} exported {len(set(rows))} judgments, not {count * OVERLAP}")
    return {"seconds": seconds, "rows": len(rows)}
