"""A 0 on any criterion from any rater excludes a dialogue, unless an admin overrules it."""

from collections.abc import Iterable

from annotation.corpus.models import Dialogue
from annotation.rating.models import Judgment, Task


def update_rejections(dialogues: Iterable[tuple[int, str]]) -> None:
    """Derive the rejection of each (case, source) again from the judgments that count now."""
    for case_id, source in dialogues:
        # The lock makes two raters of one dialogue see each other's answer.
        dialogue = Dialogue.objects.select_for_update().only("pk").get(case=case_id, source=source)
        judgments = Judgment.objects.in_results().filter(
            item__case=case_id, item__source_a=source, study__task=Task.CLEANSE, judge=""
        )
        failed = {
            criterion.label
            for judgment in judgments.select_related("study")
            for criterion in judgment.study.rubric.criteria
            if judgment.values.get(criterion.name) == 0
        }
        Dialogue.objects.filter(pk=dialogue.pk).update(rejection=", ".join(sorted(failed)))
