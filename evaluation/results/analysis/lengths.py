"""How long the compared texts are, in characters of the therapist's words as they were shown."""

from collections.abc import Mapping

import pandas as pd

from annotation.corpus.models import DATASET_SOURCE, Dialogue, Reply
from annotation.corpus.turns import THERAPIST, therapist_replies
from annotation.rating.cleaning import shown_text
from annotation.rating.models import Level, Study


def text_lengths(study: Study, system_codes: Mapping[str, int]) -> pd.Series:
    """By case, stage (0 for a whole dialogue) and system."""
    own = {"case__in": study.items.values("case"), "source__in": list(system_codes)}
    dialogues = Dialogue.objects.filter(**own).values_list("case", "source", "turns")
    if study.level == Level.DIALOGUE:
        texts = [
            (case, 0, source, turn["text"])
            for case, source, turns in dialogues.iterator()
            for turn in turns
            if turn["role"] == THERAPIST
        ]
    else:
        texts = list(Reply.objects.filter(**own).values_list("case", "stage", "source", "text")) + [
            (case, stage, source, text)
            for case, source, turns in dialogues.filter(source=DATASET_SOURCE).iterator()
            for stage, text in therapist_replies(turns).items()
        ]
    rows = [(case, stage, system_codes[source], len(shown_text(text))) for case, stage, source, text in texts]
    keys = ["case_id", "stage", "system"]
    return pd.DataFrame(rows, columns=[*keys, "length"]).groupby(keys).length.sum()
