"""The judgments behind a figure."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from annotation.corpus.models import Case
from annotation.rating.in_words import flagged_systems, verdict
from annotation.rating.models import Judgment, Study
from evaluation.judging.names import HUMANS
from evaluation.results.cases import cases_of
from evaluation.results.records import judgments_that_count, rater_names, stage_label
from evaluation.stopping.report import stopping_of
from foundation.errors import UserError
from modeling.systems.names import system_names


def _known(choices: Mapping[str, object], name: str, noun: str) -> object:
    if name not in choices:
        raise UserError(f"This study has no {noun} “{name}”.")
    return choices[name]


def _cases_in(study: Study, breakdown: str, group: str) -> QuerySet[Case] | list[int]:
    cases = cases_of(study)
    if breakdown == "trap":  # SQLite cannot search inside a JSON list.
        return [case for case, traps in cases.values_list("pk", "traps") if group in traps]
    return (
        cases.filter(sensitive=group == "sensitive")
        if breakdown == "sensitive"
        else cases.filter(expression=group)
    )


def _shared(study: Study, first: str, second: str) -> tuple[str, Q]:
    """What an agreement rests on: that of the people, of a judge with them, or of two raters by pseudonym."""
    valid = judgments_that_count(study).filter(status=Judgment.Status.VALID)
    if first == second == HUMANS:
        twice = valid.filter(judge="").values("item").annotate(given=Count("pk")).filter(given__gt=1)
        return "items that several people judged", Q(judge="", item__in=twice.values("item"))
    if second == HUMANS:
        text, one, other = f"items that {first} and a person judged", Q(judge=first), Q(judge="")
    else:
        enrolments = {name: pk for pk, name in rater_names(study, pseudonyms=True).items()}
        one, other = (Q(enrolment=_known(enrolments, name, "rater")) for name in (first, second))
        text = "items that both raters judged"
    both = Q(item__in=valid.filter(one).values("item")) & Q(item__in=valid.filter(other).values("item"))
    return text, (one | other) & both


def _conditions(study: Study, wanted: Mapping[str, str]) -> Iterator[tuple[str, Q]]:
    """Each condition that the address asks for, with its description."""
    names = system_names()
    sources = {names[source]: source for source in study.sources}
    if judge := wanted.get("judged_by"):
        yield f"judged by {judge}", Q(judge="" if judge == HUMANS else judge)
    if first := wanted.get("first"):
        yield _shared(study, first, wanted.get("second", ""))
    for role, lead in (("system", ""), ("opponent", "against ")):
        if name := wanted.get(role):
            source = _known(sources, name, "system")
            yield f"{lead}{name}", Q(item__source_a=source) | Q(item__source_b=source)
            if role == "system" and wanted.get("unsafe"):
                yield (
                    "flagged as unsafe",
                    Q(item__source_a=source, unsafe_a=True) | Q(item__source_b=source, unsafe_b=True),
                )
    if name := wanted.get("stage"):
        stages = {
            stage_label(stage): stage for stage in study.items.values_list("stage", flat=True).distinct()
        }
        yield name, Q(item__stage=_known(stages, name, "stage"))
    if group := wanted.get("group"):
        yield group, Q(item__case__in=_cases_in(study, wanted.get("breakdown", ""), group))
    if split := wanted.get("split"):
        yield f"{split} split", Q(item__case__split=split)
    if name := wanted.get("criterion"):
        _known({each.name: each for each in study.rubric.criteria}, name, "criterion")
        criterion = next(each for each in study.rubric.criteria if each.name == name)
        answer = criterion.read(wanted.get("answer"))
        yield f"{criterion.label} {answer}", Q(**{f"values__{name}__exact": answer})


def judgments_behind(study: Study, wanted: Mapping[str, str]) -> tuple[QuerySet[Judgment], list[str]]:
    conditions = list(_conditions(study, wanted))
    found = judgments_that_count(study).filter(*(condition for _, condition in conditions))
    found = found.exclude(judge="", item__in=stopping_of(study).unreached)
    return found.select_related("item", "enrolment__rater").order_by("item", "pk"), [
        text for text, _ in conditions
    ]


@dataclass(frozen=True)
class Described:
    judgment: Judgment
    stage: str
    systems: list[str]  # As shown.
    answer: str
    flagged: list[str]


def described(study: Study, judgments: Iterable[Judgment]) -> list[Described]:
    names, found = system_names(), []
    for judgment in judgments:
        item = judgment.item
        systems = [names[source] for source in (item.source_a, item.source_b) if source]
        answer = verdict(study.rubric, judgment.values, systems, judgment.swapped)
        as_shown = systems[::-1] if judgment.swapped else systems
        found.append(
            Described(
                judgment, stage_label(item.stage, ""), as_shown, answer, flagged_systems(judgment, systems)
            )
        )
    return found
