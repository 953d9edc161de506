"""The plain values that fill the rating page."""

from collections.abc import Mapping
from typing import Any

from annotation.rating.answers import Answer
from annotation.rating.models import Study, Task
from annotation.rating.presentation import Presentation
from annotation.rating.rubric import CHOICE, Criterion, Value

NO_ANSWER = Answer({})


def read_answer(posted: Mapping[str, Any]) -> Answer:
    return Answer(
        given=posted,
        comment=posted.get("comment", ""),
        unsafe_a=bool(posted.get("unsafe_a")),
        unsafe_b=bool(posted.get("unsafe_b")),
        skip="skip" in posted,
    )


def item_context(study: Study, shown: Presentation, answer: Answer = NO_ANSWER) -> dict[str, Any]:
    rubric = study.rubric
    return {
        "shown": shown,
        "comparing": study.task == Task.COMPARE,
        "sides": list(zip("ab", shown.texts, (answer.unsafe_a, answer.unsafe_b), strict=False)),
        "questions": [_question(each, answer.given.get(each.name)) for each in rubric.asked(shown.has_face)],
        "comment": answer.comment,
        "instructions": [text for text in (rubric.instructions, study.instructions) if text],
    }


def _question(criterion: Criterion, given: object) -> dict[str, Any]:
    options = [
        (
            str(option.value),
            _key(criterion, option.value, place),
            option.meaning,
            str(option.value) == str(given),
        )
        for place, option in enumerate(criterion.options, start=1)
    ]
    return {"name": criterion.name, "label": criterion.label, "text": criterion.question, "options": options}


def _key(criterion: Criterion, value: Value, place: int) -> str:
    if criterion.is_scale:
        return str(value)
    return str(value)[0].upper() if criterion.name == CHOICE else str(place)
