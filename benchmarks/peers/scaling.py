"""mmcsc alone: submit-and-next in a small and a large study, during a large import, and during a backup."""

import argparse
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.peers import measures
from benchmarks.peers.ours import Mmcsc
from benchmarks.peers.tool import Rater, fresh
from benchmarks.peers.workload import Json

ROUNDS = 10
CYCLES_A_ROUND = 50
THINKING_SECONDS = 0.1


def rate_during(tool: Mmcsc, rater: Rater, work: Callable[[], object]) -> Json:
    cycles: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(work)
        while rater.item and (not other.done() or len(cycles) < 2):
            cycles.append(measures.cycle(tool, rater))
            time.sleep(THINKING_SECONDS)
    return {"its_seconds": other.result(), "cycle": measures.percentiles(cycles)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=160_000, help="the large study; the small one has 1,600")
    items = parser.parse_args().items
    if items <= 1600:
        parser.error("use more than 1,600 items")
    with fresh(Mmcsc, 1600) as small, fresh(Mmcsc, items) as large:
        measures.report({"small": small.start(1600), "large": large.start(items)})
        raters = {tool: tool.sign_up("rater") for tool in (small, large)}
        cycles: dict[Mmcsc, list[float]] = {small: [], large: []}
        for tool, rater in raters.items():
            measures.warm_up(tool, rater)
        # In turns, so that a change in the machine's load falls on both.
        for _ in range(ROUNDS):
            for tool, rater in raters.items():
                cycles[tool] += [measures.cycle(tool, rater) for _ in range(CYCLES_A_ROUND)]
        ratio = statistics.median(cycles[large]) / statistics.median(cycles[small])
        small_times, large_times = map(measures.percentiles, cycles.values())
        measures.report({"small": small_times, "large": large_times, "ratio": ratio})

        during = {
            "backup": lambda: large.command("backup", "all.zip"),
            "import": lambda: large.import_study("second", "second"),
        }
        for name, work in during.items():
            measures.report({f"during_{name}": rate_during(large, raters[large], work)})
        small.env["MMCSC_DATA"] = str(small.work / "restored")
        measures.report({"restore_s": small.command("restore", large.work / "all.zip")})


if __name__ == "__main__":
    main()
