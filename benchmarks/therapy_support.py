"""What the benchmarks of local models share: a scratch installation, and a stopwatch."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks.therapy_material import drawn_case


@contextmanager
def scratch_site(keep: Path | None = None) -> Iterator[Path]:
    """Sets Django up on an empty data folder. Yields a folder for other files."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MMCSC_DATA"] = str(keep or Path(scratch, "data"))
        os.environ["DJANGO_SETTINGS_MODULE"] = "mmcsc_site.settings"
        os.environ.pop("DATABASE_URL", None)
        django.setup()
        call_command("migrate", verbosity=0)
        yield Path(scratch)


@dataclass
class Time:
    wall: float = 0.0
    cpu: float = 0.0

    def against(self, slower: "Time") -> str:
        return f"{slower.wall / self.wall:.1f} times as fast ({slower.cpu / self.cpu:.1f} by CPU seconds)"


@contextmanager
def timed(label: str) -> Iterator[Time]:
    spent, wall, cpu = Time(), time.perf_counter(), time.process_time()
    yield spent
    spent.wall, spent.cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label}: {spent.wall:.1f} s wall, {spent.cpu:.1f} s CPU", flush=True)


def mmcsc(*arguments: object) -> Time:
    words = [str(argument) for argument in arguments]
    with timed(" ".join(["mmcsc", *words[:2]])) as spent:
        call_command(*words)
    return spent


def import_drawn_cases(folder: Path, train: int, test: int, rounds: int = 4) -> None:
    lines, faces = [], set()
    for number in range(train + test):
        case = drawn_case(number, rounds)
        assert case.face not in faces, "A face was drawn twice."
        faces.add(case.face)
        (folder / f"{number}.jpg").write_bytes(case.face)
        labels = {"expression": case.expression, "thought": case.thought, "traps": [case.trap]}
        place = {"id": f"case-{number}", "split": "train" if number < train else "test"}
        lines.append(json.dumps(place | labels | {"image": f"{number}.jpg", "turns": case.turns}))
    (folder / "dialogues.jsonl").write_text("\n".join(lines))
    mmcsc("import", "dialogues", folder / "dialogues.jsonl")
