"""The study that every tool is given."""

import random
from typing import Any

OVERLAP = 2
RATERS = 16
SYSTEMS = ("SECRET-ours", "SECRET-baseline")
WORDS = ["I", "feel", "that", "my", "friend", "work", "never", "always", "thought", "worry", "maybe", "it"]

Json = dict[str, Any]


def make_items(count: int, image_url: str) -> list[Json]:
    """Items with a 1.5 kB history, two responses, and system names that must stay hidden."""
    rng = random.Random(0)

    def text(size: int) -> str:
        return " ".join(rng.choices(WORDS, k=size // 3))[:size].strip()

    return [
        {
            "id": f"q{i}",
            "image": image_url,
            "history": [
                {"speaker": ("Client", "Therapist")[turn % 2], "text": text(215)} for turn in range(7)
            ],
            # The id is how a script knows an item on a page that shows none.
            "responses": [f"First q{i} {text(300)}", f"Second {text(300)}"],
            "model_a": SYSTEMS[0],
            "model_b": SYSTEMS[1],
        }
        for i in range(count)
    ]
