"""Every rubric that a study can take: the shipped ones and the admins' own."""

from annotation.rating.models import SavedRubric
from annotation.rating.rubric import Rubric
from annotation.rating.rubrics import built_in_rubrics
from foundation.errors import UserError


def all_rubrics() -> dict[str, Rubric]:
    saved = {each.name: Rubric.from_data(each.data) for each in SavedRubric.objects.order_by("name")}
    return built_in_rubrics() | saved


def rubric_named(name: str) -> Rubric:
    rubrics = all_rubrics()
    if name not in rubrics:
        raise UserError(f"There is no rubric named “{name}”. Rubrics: {', '.join(rubrics)}.")
    return rubrics[name]
