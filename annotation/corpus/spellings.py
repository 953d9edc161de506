"""The many ways in which files spell expressions and traps."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache

from annotation.corpus.vocabulary import EXPRESSIONS, NO_TRAP, TRAPS
from foundation.tables.read_records import folded

EXPRESSION_SPELLINGS = {expression: expression for expression in EXPRESSIONS} | {
    "happiness": "happy",
    "sadness": "sad",
    "surprised": "surprise",
    "fearful": "fear",
    "afraid": "fear",
    "disgusted": "disgust",
    "angry": "anger",
    "contemptuous": "contempt",
}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", folded(name).replace("&", "and").replace("is", "iz"))


_OTHER_TRAP_SPELLINGS = {
    "all or nothing": "all-or-nothing thinking",
    "black and white thinking": "all-or-nothing thinking",
    "blame": "blaming",
    "catastrophization": "catastrophizing",
    "comparing": "comparing and despairing",
    "compare and despair": "comparing and despairing",
    "discounting the positive": "disqualifying the positive",
    "labelling": "labeling",
    "mislabeling": "labeling",
    "magnifying": "magnification",
    "negative feeling": "negative feeling or emotion",
    "overgeneralization": "overgeneralizing",
    "personalization": "personalizing",
    "shoulds": "should statements",
    "not distorted": NO_TRAP,
    "no distortion": NO_TRAP,
    "no trap": NO_TRAP,
}
_TRAPS = {_letters(name): trap for name, trap in ({t: t for t in TRAPS} | _OTHER_TRAP_SPELLINGS).items()}
_TRAP_SEPARATOR = re.compile(r"[,;|\n]")


@lru_cache(maxsize=4096)
def trap_named(name: str) -> str:
    """A trap outside the study's list keeps its own name, in lower case."""
    close = difflib.get_close_matches(_letters(name), _TRAPS, n=1, cutoff=0.9)
    return _TRAPS[close[0]] if close else " ".join(folded(name).split())


def traps_named(texts: Iterable[str]) -> list[str]:
    """From names, or from lists of names written in one text. `none` is dropped beside a real trap."""
    names = (name.strip(" \t[]'\".") for text in texts for name in _TRAP_SEPARATOR.split(text))
    traps = list(dict.fromkeys(trap_named(name) for name in names if name))
    return [trap for trap in traps if trap != NO_TRAP] or traps
