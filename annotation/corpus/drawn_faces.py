"""Drawn faces, for the demo and for people without AffectNet. Open Peeps, by Pablo Stanley, is CC0."""

import json
from functools import cache
from importlib.resources import files

import resvg_py
from dicebear import Avatar, Style

from annotation.corpus.images import clean_image

# This mapping is model-labelled.
VARIANTS = {
    "anger": "veryAngry",
    "contempt": "contempt",
    "disgust": "concerned",
    "fear": "concernedFear",
    "neutral": "serious",
    "sad": "solemn",
    "surprise": "explaining",
}
SIZE = 256


@cache
def _style() -> Style:
    return Style(json.loads(files("dicebear_styles").joinpath("open-peeps.json").read_text("utf-8")))


def draw_face(expression: str, seed: str | int) -> bytes:
    """A JPEG, always the same for the same arguments. Only the expression tells the label."""
    options = {
        "seed": f"{expression}-{seed}",
        "size": SIZE,
        "expressionVariant": [VARIANTS[expression]],
        "backgroundColor": ["eef1f2"],
        # Masks, beards and dark glasses would hide the expression.
        "maskProbability": 0,
        "facialHairProbability": 0,
        "accessoriesVariant": ["glasses", "glasses2", "glasses3"],
    }
    svg = Avatar(_style(), options).to_string()
    return clean_image(bytes(resvg_py.svg_to_bytes(svg_string=svg, skip_system_fonts=True)))
