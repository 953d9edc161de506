"""Storing a person's answer, from the form or from a spreadsheet."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from annotation.rating import slots
from annotation.rating.cleansing import update_rejections
from annotation.rating.models import Enrolment, Item, Judgment, Purpose, Slot, Study, Task
from annotation.rating.rubric import InvalidAnswer, Value
from annotation.rating.sides import across_sides
from annotation.rating.signals import judgment_stored
from annotation.rating.slots import Claim

MAX_COMMENT = 5000


class Outcome(StrEnum):
    SAVED = "saved"
    CHANGED = "changed"
    SKIPPED = "skipped"
    ALREADY_SAVED = "already saved"
    FIRST_KEPT = "first kept"  # A different answer to an item that has one, as from an old tab.
    LOST = "lost"  # The lease ran out and the slot went to somebody else.
    REFUSED = "refused"  # The study is closed, or the rater is out of it.


@dataclass(frozen=True)
class Answer:
    """As the rater saw it: `unsafe_a` is about the text on side A."""

    given: Mapping[str, object]
    comment: str = ""
    unsafe_a: bool = False
    unsafe_b: bool = False
    skip: bool = False


def submit(enrolment: Enrolment, token: str, answer: Answer, may_change: bool = False) -> Outcome:
    """Call it in a transaction that has locked `enrolment`, and store the enrolment's counters after it."""
    claim = slots.claim_by_token(enrolment, token)
    if claim is None:
        skipped = token and enrolment.judgments.filter(token=token, status=Judgment.Status.SKIPPED).exists()
        if skipped and answer.skip:
            return Outcome.SKIPPED
        return Outcome.LOST if _may_answer(enrolment) else Outcome.REFUSED
    fields = _validated(enrolment.study, claim, answer)
    if claim.state == Slot.State.DONE:
        return _answer_again(enrolment, claim, fields, may_change and not answer.skip)
    if not _may_answer(enrolment):
        return Outcome.REFUSED
    # Time spent in a spreadsheet is unknown.
    seconds = round(time.time() - claim.shown_at, 2) if claim.state == Slot.State.OPEN else None
    if answer.skip:
        slots.release(Slot.objects.filter(pk=claim.slot_id))
        _store(enrolment, claim, fields, seconds=seconds, status=Judgment.Status.SKIPPED)
        return Outcome.SKIPPED
    slots.finish(claim)
    _store(enrolment, claim, fields, seconds=seconds)
    if claim.purpose == Purpose.PRACTICE:
        enrolment.practised += 1
        expected = Item.objects.get(pk=claim.item_id).expected
        enrolment.practice_right += is_as_expected(fields["values"], claim.swapped, expected)
    else:
        enrolment.answered += 1
    return Outcome.SAVED


def is_as_expected(values: Mapping[str, Value], swapped: bool, expected: Mapping[str, Value]) -> bool:
    return expected.items() <= across_sides(values, swapped).items()


def _may_answer(enrolment: Enrolment) -> bool:
    # A pause stops new items, and does not waste the thought spent on the one in hand.
    return enrolment.study.status != Study.Status.CLOSED and not enrolment.exclusion_reason


def _validated(study: Study, claim: Claim, answer: Answer) -> dict[str, Any]:
    comment = answer.comment.replace("\r\n", "\n").replace("\0", "").strip()
    if len(comment) > MAX_COMMENT:
        raise InvalidAnswer(f"The comment is longer than {MAX_COMMENT:,} characters.")
    if answer.skip and claim.purpose == Purpose.PRACTICE:
        raise InvalidAnswer("A practice item cannot be skipped.")
    flags = (answer.unsafe_a, answer.unsafe_b and bool(claim.source_b))
    unsafe_a, unsafe_b = flags[::-1] if claim.swapped else flags
    values = {} if answer.skip else study.rubric.validate(answer.given, claim.has_face)
    return {"values": values, "comment": comment, "unsafe_a": unsafe_a, "unsafe_b": unsafe_b}


def _answer_again(enrolment: Enrolment, claim: Claim, fields: dict[str, Any], may_change: bool) -> Outcome:
    earlier = current_judgment(enrolment, claim)
    if all(getattr(earlier, name) == value for name, value in fields.items()):
        return Outcome.ALREADY_SAVED
    if not may_change or claim.purpose == Purpose.PRACTICE:
        return Outcome.FIRST_KEPT
    if not _may_answer(enrolment):
        return Outcome.REFUSED
    Judgment.objects.filter(pk=earlier.pk).update(current=False)
    _store(enrolment, claim, fields, seconds=earlier.seconds)
    return Outcome.CHANGED


def current_judgment(enrolment: Enrolment, claim: Claim) -> Judgment:
    return enrolment.judgments.get(item_id=claim.item_id, purpose=claim.purpose, current=True)


def _store(enrolment: Enrolment, claim: Claim, fields: dict[str, Any], **more: Any) -> None:
    study = enrolment.study
    Judgment.objects.create(
        study_id=study.pk,
        item_id=claim.item_id,
        enrolment_id=enrolment.pk,
        token=claim.token,
        purpose=claim.purpose,
        swapped=bool(claim.swapped),
        **fields,
        **more,
    )
    if claim.purpose != Purpose.RESULT:
        return
    if study.task == Task.CLEANSE:
        update_rejections([(claim.case_id, claim.source_a)])
    if study.stop_early:
        judgment_stored.send(Judgment, study_id=study.pk, item_id=claim.item_id)
