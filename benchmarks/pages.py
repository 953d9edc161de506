"""Every admin page that links lead to, and the commands, at multiples of the paper's size.

python -m benchmarks.pages [MULTIPLE...]
"""

import html
import re
import sys
import tempfile
from collections import deque
from functools import partial
from typing import Any

from django.db import transaction

from benchmarks.results import seconds
from tests.installation import Installation

MULTIPLES = (1, 10, 100)
TEST_CASES, TRAINING_CASES = 100, 329
SLOWEST_SHOWN = 6
COMMANDS = (
    "study list",
    "invite paper newcomer",
    "study create again --task compare --dataset paper --against ours --raters-per-item 2",
    "export paper raters",
    "export paper pay",
    "dataset export --dataset paper --output dataset.jsonl",
    "import dialogues dataset.jsonl --dataset copy",
    "backup backup.zip",
)


@transaction.atomic
def fill_paper(multiple: int) -> None:
    """Runs inside the installation: the paper's dataset and expert study, with simulated votes."""
    from annotation.corpus.models import Case, Dataset, Dialogue
    from annotation.rating.models import Slot, Study
    from benchmarks.results import fill
    from foundation.bulk import insert_rows
    from tests.factories import make_turns

    fill("paper", TEST_CASES * multiple)
    Study.objects.update(origin="rated")
    Slot.objects.update(state="done")
    dataset = Dataset.objects.get()
    cases = ((f"train-{number}", f"Thought {number}.") for number in range(TRAINING_CASES * multiple))
    insert_rows(Case, ("key", "thought"), cases, dataset=dataset, split="train")
    added = list(dataset.cases.filter(split="train").values_list("pk", flat=True))
    insert_rows(Dialogue, ("case_id", "turns"), ((pk, make_turns(pk)) for pk in added), rounds=4)


def page_times(admin: Any) -> dict[str, float]:
    """One visit to each kind of page. The results have a benchmark of their own."""
    waiting, times = deque(["/"]), {}
    while waiting:
        address = waiting.popleft()
        kind = re.sub(r"\d+", "N", address.partition("?")[0])
        if kind not in times and not re.search(r"/results/|/static/|\.\w+$", kind):
            page = admin.get(address, follow_redirects=True).raise_for_status()
            times[kind] = seconds(partial(admin.get, address, follow_redirects=True))
            waiting += map(html.unescape, re.findall(r'href="(/[^"]*)"', page.text))
    return times


def main(multiples: list[int]) -> None:
    for multiple in multiples:
        with tempfile.TemporaryDirectory() as folder, Installation(folder) as site:
            site.python(f"from benchmarks.pages import fill_paper; fill_paper({multiple})")
            times = page_times(site.serve().admin())
            slowest = sorted(times, key=times.__getitem__, reverse=True)
            print(
                f"{multiple} times the paper: {len(times)} pages, median {times[slowest[len(times) // 2]]} s"
            )
            for kind in slowest[:SLOWEST_SHOWN]:
                print(f"  {times[kind]:7.3f} s  {kind}")
            for command in COMMANDS:
                print(f"  {seconds(partial(site.run, *command.split())):7.3f} s  mmcsc {command}", flush=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:] or MULTIPLES)))
