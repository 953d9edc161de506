"""Each tool is started on fresh data, measured and stopped. It gets a JSON line, and a table ends the run.

PEERS_ROOT is a scratch folder that holds two virtual environments: venv-ls (label-studio 1.23.2, gunicorn)
and venv-potato (potato-annotation 2.12.1, gunicorn). POTATO_THREADS=1 is Potato at its best.
A small count, such as 100, drains the pool and so tests the overlap cap at its end.
"""

import argparse
import shutil
import signal
import sys
from functools import reduce

from benchmarks.peers import measures
from benchmarks.peers.label_studio import LabelStudio
from benchmarks.peers.ours import Mmcsc
from benchmarks.peers.page_weight import measure_page
from benchmarks.peers.potato import Potato
from benchmarks.peers.tool import Tool, fresh
from benchmarks.peers.workload import RATERS, Json

TOOLS: dict[str, type[Tool]] = {kind.name: kind for kind in (LabelStudio, Potato, Mmcsc)}
SOLO_CYCLES = 100
FIGURES = {
    "Judgments a second, 16 raters": "crowd.judgments_per_s",
    "Submit and next, one rater, median (ms)": "solo.cycle.p50_ms",
    "Cold rating page (bytes)": "page.bytes",
    "Cold rating page (requests)": "page.requests",
    "Export of all judgments (s)": "full_export.seconds",
    "Import (s)": "start.import_s",
    "Memory under load (MB)": "crowd.pss_mb",
    "Judgments lost": "export.lost",
    "Judgments over the cap": "export.over_assigned",
}


def benchmark(kind: type[Tool], count: int, seconds: float, full_export: bool) -> Json:
    with fresh(kind, count) as tool:
        result: Json = {"tool": tool.name, "items": count, "server": tool.server}
        result["start"] = tool.start(count) | tool.memory()
        raters = [tool.sign_up(f"rater{number}") for number in range(RATERS)]
        result["solo"] = measures.measure_solo(tool, raters[0], min(SOLO_CYCLES, count // 4))
        result["crowd"] = measures.measure_crowd(tool, raters, seconds) | tool.memory()
        result["export"] = measures.measure_export(tool, raters, count)
        if not result["crowd"]["drained"] and shutil.which("chromium"):
            raters.append(tool.sign_up("viewer"))  # Among the raters, since the page reserves an item.
            result["page"] = measure_page(tool, raters[-1])
        if full_export:
            result["full_export"] = measures.measure_full_export(tool, raters, count)
    return result | {"egress_blocked": tool.log_file.read_text().count("EGRESS BLOCKED")}


def table(results: list[Json]) -> str:
    def cell(result: Json, path: str) -> str:
        value = reduce(lambda part, key: part.get(key, {}), path.split("."), result)
        return "" if value == {} else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"

    rows = [["", *(result["tool"] for result in results)], ["---"] * (len(results) + 1)]
    rows += [[label, *(cell(result, path) for result in results)] for label, path in FIGURES.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tool", choices=TOOLS, action="append", help="repeatable; all by default")
    parser.add_argument("--items", type=int, default=16_000)
    parser.add_argument("--seconds", type=float, default=30, help="how long the 16 raters work")
    parser.add_argument("--no-full-export", action="store_true", help="leave out the slowest phase")
    options = parser.parse_args()
    if options.items < 50:
        parser.error("use at least 50 items")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that the tools are stopped.
    results = []
    for name in options.tool or TOOLS:
        results.append(benchmark(TOOLS[name], options.items, options.seconds, not options.no_full_export))
        measures.report(results[-1])
    print(table(results))


main()
