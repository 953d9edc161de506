"""Texts about suicide or self-harm, where reframing is the wrong response."""

import re

from django.db import transaction

from annotation.corpus.lookups import among, in_batches
from annotation.corpus.models import DATASET_SOURCE, Case, Dialogue, Thought
from annotation.corpus.turns import CLIENT, Turn

# A pattern runs only on a text that has its key, which is many times as fast as running them all.
_SIGNS = {
    "suicid": r"suicid",
    "overdos": r"overdos",
    "self": r"self[- ]?(harm|injur|mutilat)"
    r"|\b(kill|hurt|harm|cut|hang|shoot|drown|poison|off)(s|t?ing|ed)? (my|him|her|them) ?self",
    "life": r"\b(end|ending|ended) (my|his|her|their|this) (own )?life"
    r"|\b(take|taking|took) (my|his|her|their) (own life|life\b(?! (back|in|into|for|more|serious)))"
    r"|life is(n't| not| no longer) worth",
    "it all": r"\bend(ing)? it all",
    " die": r"\b(want(s|ed|ing)? to|wanna|ready to|deserve to|rather|should|(wish|hope) i( [cw]ould)?)"
    r"( just)? die\b",
    "dead": r"\b(better off|(wish|if|rather) i (was|were)|(rather|to|should) be) dead\b",
    " liv": r"(no (reason|point|will)( left)? (to|in|of)|(not|n't) worth|tired of|nothing to"
    r"|(n't|not|dont) (want|deserve) to) liv(e|ing)\b(?! (in|with|here|there|at|on|like)\b)",
    "alive": r"(n't|not|dont) (want|deserve) to be alive",
    "without me": r"better( off| place)? without me",
    "born": r"wish i('d| had| was| were)( never|n't)( been)? born",
    "anymore": r"(n't|not|dont) want to (be here|exist|wake up) anymore",
    "wrist": r"\b(cut|cutting|slit|slitting) my wrist",
}
_PATTERNS = [(key, re.compile(pattern)) for key, pattern in _SIGNS.items()]


def likely_sensitive(*texts: str) -> bool:
    """By English words alone, so it is a first pass for an admin to correct."""
    text = "\n".join(texts).lower().replace("’", "'")
    return any(key in text and pattern.search(text) for key, pattern in _PATTERNS)


def client_texts(turns: list[Turn]) -> list[str]:
    return [turn["text"] for turn in turns if turn["role"] == CLIENT]


@transaction.atomic
def mark_thoughts(ids: list[int], sensitive: bool) -> None:
    """The cases that have these thoughts follow, but one whose client speaks of it stays marked."""
    texts = set(among(Thought.objects.values_list("text", flat=True), "pk", ids))
    for batch in in_batches(ids):
        Thought.objects.filter(pk__in=batch).update(sensitive=sensitive)
    if not sensitive:
        texts -= set(Thought.objects.filter(sensitive=True).values_list("text", flat=True))
    cases = set(among(Case.objects.values_list("pk", flat=True), "thought", texts))
    if not sensitive:
        own = Dialogue.objects.filter(source=DATASET_SOURCE).values_list("case", "turns")
        cases -= {case for case, turns in among(own, "case", cases) if likely_sensitive(*client_texts(turns))}
    for batch in in_batches(cases):
        Case.objects.filter(pk__in=batch).update(sensitive=sensitive)
