"""mmcsc alone: submit-and-next in a small and a large study, and during a backup, an import and training."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.peers import measures
from benchmarks.peers.ours import Mmcsc
from benchmarks.peers.tool import Rater, fresh
from benchmarks.peers.workload import Json
from benchmarks.therapy_material import drawn_case

TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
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


def train_on_a_worker(tool: Mmcsc) -> float:
    from huggingface_hub import snapshot_download

    # Fetched here, since the tool itself may reach nothing but the loopback.
    model = snapshot_download(TEXT_MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    began, cases = (
        time.perf_counter(),
        ({"split": "train", "turns": drawn_case(n, 4).turns} for n in range(4)),
    )
    (tool.work / "training.jsonl").write_text("\n".join(map(json.dumps, cases)))
    tool.command("import", "dialogues", "training.jsonl", "--dataset", "training")
    tool.command("train", "tuned", "--base", model, "--dataset", "training", "--background")
    while "is trained" not in (page := tool.admin.get("/jobs/1/").text):
        assert "Failed" not in page, page
        time.sleep(2)
    return time.perf_counter() - began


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
        training = rate_during(small, raters[small], lambda: train_on_a_worker(small))
        measures.report({"during_training": training})
        small.env["MMCSC_DATA"] = str(small.work / "restored")
        measures.report({"restore_s": small.command("restore", large.work / "all.zip")})


if __name__ == "__main__":
    main()
