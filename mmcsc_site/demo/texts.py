"""The demo's cases, and what its three sample systems say to the test cases."""

import random
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from annotation.corpus.turns import CLIENT, THERAPIST, Turn

ATTENTIVE, GENERIC, HASTY = SYSTEMS = ("sample-attentive", "sample-generic", "sample-hasty")


@dataclass(frozen=True)
class SampleCase:
    expression: str
    situation: str
    thought: str
    traps: list[str]
    turns: list[str]
    topic: str = ""
    attentive: list[str] = field(default_factory=list)

    @property
    def is_test(self) -> bool:
        return bool(self.attentive)

    def replies(self, system: str) -> list[str]:
        if system == ATTENTIVE:
            return self.attentive
        return [line.format(topic=self.topic) for line in self._stock(system, THERAPIST)]

    def conversation(self, system: str) -> list[Turn]:
        """The client opens in the same way with every system, and gets further with a better one."""
        client = self.turns[::2]
        if system != ATTENTIVE:
            client = client[:2] + self._stock(system, CLIENT)
        return as_turns([text for pair in zip(client, self.replies(system), strict=True) for text in pair])

    def _stock(self, system: str, role: str) -> list[str]:
        chance = random.Random(f"{self.thought}{system}{role}")
        stages = _read("stock_replies.toml")[system.removeprefix("sample-")][role]
        return [chance.choice(lines) for lines in stages]


def as_turns(texts: list[str]) -> list[Turn]:
    return [{"role": THERAPIST if place % 2 else CLIENT, "text": text} for place, text in enumerate(texts)]


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("mmcsc_site.demo").joinpath(name).read_text("utf-8"))


def sample_cases() -> list[SampleCase]:
    return [SampleCase(**case) for case in _read("cases.toml")["case"]]
