"""Stop-early studies, answered by simulated raters through the rating engine."""

from django.db import transaction

from annotation.rating.answers import Answer, submit
from annotation.rating.invites import invite
from annotation.rating.serving import next_step
from annotation.rating.sides import across_sides
from annotation.rating.slots import Claim
from evaluation.studies.create import create_study
from modeling.systems.names import system_names
from tests.factories import make_corpus

STRENGTHS = {"ours": 1, "twin": 1, "weak": 0}


def stop_early_study(cases=24, rounds=2, systems=tuple(STRENGTHS), prepare=lambda: None, **more):
    make_corpus(cases, systems, rounds)
    prepare()
    return create_study("early", "compare", against="ours", stop_early=True, **more)


def by_strength(claim):
    names = system_names()
    lead = STRENGTHS[names[claim.source_a]] - STRENGTHS[names[claim.source_b]]
    choice = {1: "A", -1: "B", 0: "AB"[claim.case_id % 2]}[lead]
    return Answer(across_sides({"choice": choice}, claim.swapped))


@transaction.atomic
def rate(study, rater="one", decide=by_strength, limit=None):
    """Returns the claims that were answered."""
    enrolment, answered = invite(study, rater), []
    while isinstance(claim := next_step(enrolment), Claim) and len(answered) != limit:
        submit(enrolment, claim.token, decide(claim))
        answered.append(claim)
    return answered
