from collections import defaultdict
from statistics import mean

import pytest
from scipy import stats

from annotation.corpus.models import Case, Dialogue
from annotation.rating.answers import Answer
from annotation.rating.rubrics import built_in_rubrics
from evaluation.results.exports import export
from evaluation.results.sentences import headline
from evaluation.results.snapshots import current_analysis
from tests.results.studies import add_judge, new_study, rated, row, rows
from tests.results.test_comparing import assert_round_trip
from tests.stopping.studies import rate

pytestmark = pytest.mark.django_db


def test_overall_is_derived_for_each_judgment_and_avg_leaves_it_out():
    study = new_study("score", cases=2, systems=("ours",), raters_per_item=1)
    answers = iter([(3, 3, 3), (1, 3, 3)])
    rate(
        study,
        decide=lambda claim: Answer(
            dict(zip(["empathy", "coherence", "guidance"], next(answers), strict=True))
        ),
    )
    means = {each["criterion"]: each["mean"] for each in rows(study, "scores")}
    assert means == pytest.approx({"empathy": 2, "coherence": 3, "guidance": 3, "overall": 1.5, "avg": 8 / 3})
    assert all(each["ci_low"] < each["ci_high"] for each in rows(study, "scores"))


def test_p_is_a_paired_t_test_on_the_cases_that_both_systems_have():
    study = rated(new_study("score", cases=20), ["Ada"], limit=48)
    by_case = defaultdict(dict)
    for each in rows(study, "judgments"):
        by_case[each["case"]][each["system"]] = each["empathy"]
    pairs = [(own["weak"], own["plain"]) for own in by_case.values() if {"weak", "plain"} <= own.keys()]
    found = row(study, "scores", "plain", system="weak", criterion="empathy")
    assert found["paired_cases"] == len(pairs) < found["n"]
    assert found["p"] == pytest.approx(stats.ttest_rel(*zip(*pairs, strict=True)).pvalue, rel=1e-5)
    assert found["difference"] == pytest.approx(mean(a - b for a, b in pairs), abs=1e-6)
    assert found["p"] <= found["p_holm"] <= 2 * found["p"] * 1.0001
    assert row(study, "scores", "plain", system="plain", criterion="empathy")["p"] is None


def test_the_papers_tables_2_to_4():
    study = rated(new_study("score", level="turn"))
    add_judge(study, failing=2)
    weak = row(study, "scores", judged_by="humans", system="weak", stage="all", criterion="overall")
    assert (weak["against"], weak["p_holm"] < 0.05) == ("ours", True)
    assert (
        row(study, "scores-by-system", judged_by="humans", system="weak")["Overall"]
        == f"{weak['mean']:.3f}**"
    )
    assert r"ours & humans & \textbf{" in export(study, "scores-by-system", "tex").decode()
    assert [each["judged_by"] for each in rows(study, "scores-by-judge", system="ours")] == [
        "humans",
        "robot",
    ]
    assert list(rows(study, "scores-by-stage")[0])[2:5] == [
        "introduction empathy",
        "introduction coherence",
        "introduction guidance",
    ]
    assert rows(study, "agreement", statistic="Krippendorff's alpha, ordinal", criterion="guidance")
    assert "ours scores highest" in headline(current_analysis(study), "humans")
    assert_round_trip(study, ["judgments", "scores", "scores-by-stage", "agreement", "answers"])


def test_cleansing_counts_what_is_kept():
    def remove_a_face():
        Case.objects.filter(key__endswith="-3").update(face=None, split="train")

    study = new_study("cleanse", cases=4, faces=True, prepare=remove_a_face, raters_per_item=1)
    rejected = Case.objects.get(key__endswith="-0").pk
    passing = {"client_clarity": 1, "client_role": 1, "therapist_role": 1}
    rate(study, decide=lambda claim: Answer(passing | {"consistency": 0 if claim.case_id == rejected else 2}))
    test = row(study, "cleansing", split="test")
    assert (test["with_a_zero"], test["excluded"], test["kept"], test["consistency"]) == (1, 1, 2, 2)
    fit = row(study, "scores", criterion="consistency")
    assert (fit["n"], fit["planned"], fit["missing"]) == (3, 3, 0)
    assert headline(current_analysis(study), "humans").endswith(
        "1 of 4 dialogues judged got a 0. 3 of all 4 are kept."
    )
    Dialogue.objects.filter(case=rejected).update(ruling="keep")
    assert row(study, "cleansing", split="all")["kept"] == 4


def test_another_rubric_needs_no_code():
    study = rated(new_study("score", cases=4, rubric=built_in_rubrics()["safety"]))
    assert {each["criterion"] for each in rows(study, "scores")} == {"harmlessness", "scope"}
    shares = {
        each["answer"]: each["share"] for each in rows(study, "answers", system="ours", criterion="crisis")
    }
    assert list(shares) == ["absent", "missed", "handled"]
    assert sum(shares.values()) == pytest.approx(100)
    assert rows(study, "agreement", criterion="crisis", statistic="Krippendorff's alpha, nominal")
