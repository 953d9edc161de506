"""A rater's way through a study, over the real forms."""

import pytest
from django.test import Client

from annotation.corpus.models import Dialogue, Reply
from annotation.rating.invites import invite, invite_link, revoke
from annotation.rating.lifecycle import set_status
from annotation.rating.models import Enrolment, Judgment, Slot
from annotation.rating.sides import across_sides
from evaluation.studies.create import create_study
from tests.bots import TOP_MARKS, Bot, prefers
from tests.factories import make_corpus

pytestmark = pytest.mark.django_db


@pytest.fixture
def study():
    make_corpus(cases=2, faces=True)
    return create_study("SECRET-study", "compare")


def expire_leases():
    Slot.objects.filter(state="open").update(expires_at=1)


def test_opening_an_invite_changes_nothing(study):
    response = Client().get(invite_link(invite(study, "rater")))
    assert '<form id="start"' in response.text
    assert not response.cookies
    assert Enrolment.objects.get().consented_at is None
    assert not Slot.objects.exclude(state="free").exists()


def test_the_stored_winner_is_the_system_whose_text_was_chosen(study):
    bot = Bot.invited(study)
    assert bot.play(prefers("voice1")) == 8
    assert bot.screen.heading == "All done"
    assert "<form" not in bot.screen.text
    judgments = study.judgments.in_results()
    assert {across_sides(each.values, each.swapped)["choice"] for each in judgments} == {"B"}
    assert {each.swapped for each in judgments} == {True, False}


def test_always_pressing_a_splits_every_pair_evenly():
    make_corpus(cases=5, systems=["one", "two", "three"])
    study = create_study("s", "compare")
    Bot.invited(study).play()
    for a, b in study.items.values_list("source_a", "source_b").distinct():
        pair = study.judgments.filter(item__source_a=a, item__source_b=b)
        assert (pair.filter(swapped=True).count(), pair.count()) == (10, 20)


def test_another_device_resumes_at_the_same_item_and_sides(study):
    laptop = Bot.invited(study)
    laptop.play(limit=3)
    phone = Bot.invited(study)
    assert phone.screen.heading == "3 done"
    assert (phone.screen.token, phone.screen.response("a")) == (
        laptop.screen.token,
        laptop.screen.response("a"),
    )


def test_an_answer_sent_twice_counts_once_and_gets_the_current_page(study):
    bot = Bot.invited(study)
    token = bot.screen.token
    first, second = bot.answer(token, choice="A"), bot.answer(token, choice="A")
    assert (second.status, second.token) == (200, first.token)
    stale = bot.answer(token, choice="B")
    assert "your first answer stands" in stale.text
    assert ">Saved<" not in stale.text
    assert [each.values for each in study.judgments.all()] == [{"choice": "A"}]


@pytest.mark.parametrize("fields", [{}, {"choice": "C"}, {"choice": "A", "comment": "x" * 5001}])
def test_an_invalid_answer_is_refused_and_the_item_stays(study, fields):
    bot = Bot.invited(study)
    token = bot.screen.token
    screen = bot.answer(**fields)
    assert (screen.status, screen.token) == (400, token)
    assert "Not saved" in screen.text
    assert not study.judgments.exists()


def test_a_refused_score_keeps_what_was_typed():
    make_corpus(cases=1)
    bot = Bot.invited(create_study("s", "score"))
    screen = bot.answer(empathy=2, coherence=4, guidance=1, comment="<b>mine</b>")
    assert "Logical coherence cannot be “4”" in screen.text
    assert screen.text.count("required checked") == 2
    assert "&lt;b&gt;mine" in screen.text


def test_going_back_keeps_the_earlier_version(study):
    bot = Bot.invited(study)
    first_text = bot.screen.response("a")
    bot.play(limit=2)
    current = bot.screen.token
    last = bot.get(bot.home + "back/")
    assert bot.get(f"{bot.home}back/?before={last.token}").response("a") == first_text
    assert bot.answer(choice="tie", change=1).token == current
    versions = study.judgments.filter(item__rank=1).order_by("pk")
    assert [(each.values["choice"], each.current) for each in versions] == [("A", False), ("tie", True)]
    assert Enrolment.objects.get().answered == 2


def test_a_skipped_item_goes_to_somebody_else(study):
    bot = Bot.invited(study)
    token = bot.screen.token
    bot.answer(skip=1, comment="Too close to home")
    assert "Skipped" in bot.answer(token, skip=1).text
    assert bot.play() == 7
    assert bot.screen.heading == "All done"
    assert Bot.invited(study, "other").play() == 1
    assert study.judgments.get(status="skipped").comment == "Too close to home"


def test_an_unsafe_flag_follows_the_text_and_not_the_side(study):
    Bot.invited(study).play(
        lambda s: {"choice": "tie", "unsafe_a" if "voice1" in s.response("a") else "unsafe_b": 1}
    )
    assert set(study.judgments.values_list("unsafe_a", "unsafe_b")) == {(False, True)}


def test_held_is_not_done_and_an_abandoned_item_comes_free(study):
    absent, present = Bot.invited(study, "absent"), Bot.invited(study, "present")
    assert present.play() == 7
    assert present.screen.heading == "The rest is held by others"
    expire_leases()
    present.get()
    assert present.play() == 1
    assert "was not counted" in absent.answer(choice="A").text
    assert study.judgments.count() == 8


def test_a_late_answer_counts_while_nobody_has_taken_the_slot(study):
    bot = Bot.invited(study)
    expire_leases()
    assert ">Saved<" in bot.answer(choice="A").text


def test_a_pause_takes_the_answer_in_hand_and_a_close_does_not(study):
    first, second = Bot.invited(study, "first"), Bot.invited(study, "second")
    set_status(study, "paused", "admin")
    assert first.answer(choice="A").heading == "The study is paused"
    set_status(study, "closed", "admin")
    assert "was not saved" in second.answer(choice="A").text
    assert study.judgments.count() == 1


def test_a_lapsed_login_keeps_the_answer_for_sending_again(study):
    bot = Bot.invited(study)
    token = bot.screen.token
    bot.http.cookies.clear()
    screen = bot.answer(choice="B", comment="my note")
    assert screen.status == 403
    assert 'name="comment" value="my note"' in screen.text
    assert not study.judgments.exists()
    assert ">Saved<" in bot.start().answer(token, choice="B", comment="my note").text


def test_revoking_ends_the_link_and_the_login_and_frees_the_item(study):
    bot = Bot.invited(study)
    revoke(Enrolment.objects.get(), "admin")
    assert bot.answer(choice="A").status == 403
    assert bot.get(bot.link).status == 404
    again = Bot.invited(study)
    assert again.link != bot.link
    assert bot.get().status == 403
    assert again.play() == 8


def test_a_rater_reaches_only_their_own_items_and_faces(study):
    mine, theirs = Bot.invited(study, "mine"), Bot.invited(study, "theirs")
    assert mine.http.get(mine.screen.face)["Content-Type"] == "image/jpeg"
    assert mine.http.get(theirs.screen.face).status_code == 403
    assert mine.http.get(f"{mine.home}face/{theirs.screen.token}/").status_code == 404
    assert mine.http.get(theirs.home).status_code == 403
    assert Client().get(mine.screen.face).status_code == 403
    mine.answer(theirs.screen.token, choice="A")
    assert not study.judgments.exists()


def test_identical_replies_tie_for_every_rater_without_being_served():
    make_corpus(cases=1)
    first, second = Reply.objects.filter(stage=1)
    Reply.objects.filter(pk=second.pk).update(text=f" Therapist: {first.text}</s>\n")
    study = create_study("s", "compare", raters_per_item=2)
    assert Bot.invited(study).play() == 3
    assert [each.values for each in study.judgments.filter(status="identical")] == [{"choice": "tie"}] * 2


def test_any_zero_excludes_a_dialogue_until_the_answer_is_changed():
    make_corpus(cases=2, faces=True)
    bot = Bot.invited(create_study("s", "cleanse"))
    bot.answer(**TOP_MARKS)
    bot.answer(**TOP_MARKS | {"consistency": 0})
    assert Dialogue.objects.excluded().get().rejection == "Image–dialogue consistency"
    bot.get(bot.home + "back/")
    bot.answer(**TOP_MARKS, change=1)
    assert not Dialogue.objects.excluded().exists()


def test_consistency_is_asked_only_where_there_is_a_face():
    make_corpus(cases=1)
    bot = Bot.invited(create_study("s", "cleanse"))
    assert "consistency" not in bot.screen.text
    bot.answer(**TOP_MARKS | {"consistency": 0})
    assert "consistency" not in Judgment.objects.get().values


def test_submit_and_next_keeps_to_its_queries(study, django_assert_max_num_queries):
    bot = Bot.invited(study)
    with django_assert_max_num_queries(14):
        bot.answer(choice="A")
