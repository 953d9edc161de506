import pytest

from annotation.rating.invites import invite
from evaluation.studies.create import create_study
from mmcsc_site.demo import build_demo
from tests.bots import Bot
from tests.factories import make_corpus

pytestmark = pytest.mark.django_db


def test_the_home_page_names_the_next_thing_to_do(admin_client):
    def next_action():
        return admin_client.get("/").context["next"].action

    build_demo()
    assert next_action() == "Import data"
    make_corpus(cases=1)
    assert next_action() == "Create a study"
    study = create_study("s", "compare")
    assert next_action() == "Invite raters"
    Bot.invited(study).play()
    assert next_action() == "See the results"


def test_a_study_is_paused_closed_and_deleted_only_without_judgments(admin_client):
    make_corpus(cases=1)
    rated, untouched = create_study("rated", "compare"), create_study("untouched", "compare")
    bot = Bot.invited(rated)
    bot.play(limit=1)
    for status, heading in [
        ("paused", "The study is paused"),
        ("open", "1 done"),
        ("closed", "The study is closed"),
    ]:
        admin_client.post(f"/studies/{rated.pk}/status/", {"status": status})
        assert bot.get().heading == heading
    assert admin_client.post(f"/studies/{rated.pk}/delete/").status_code == 400
    admin_client.post(f"/studies/{untouched.pk}/delete/")
    assert [study for study, _ in admin_client.get("/studies/").context["rows"]] == [rated]
    assert "set a study to paused" in admin_client.get("/audit/?q=PAUSED").text


@pytest.mark.parametrize(
    "address", ["/", "/studies/", "/raters/", "/audit/", "{}", "{}raters/", "{}queue/", "{}checks/"]
)
def test_queries_do_not_grow_with_the_data(admin_client, django_assert_max_num_queries, address):
    make_corpus(cases=3)
    for number in range(12):
        study = create_study(f"s{number}", "compare", raters_per_item=2)
    for number in range(25):
        invite(study, f"idle {number}")
    for name in ("first", "second"):
        Bot.invited(study, name).play(lambda _: {"choice": "A", "comment": "Noted."})
    with django_assert_max_num_queries(20):
        assert admin_client.get(address.format(f"/studies/{study.pk}/")).status_code == 200
