import pytest
from axe_playwright_python.sync_playwright import Axe

from evaluation.judging.running import judge_work
from jobs.api import run
from tests.judging.test_running import comparison, prefers_voice0
from tests.scripted_server import ScriptedServer

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_an_admin_finds_why_a_judgment_failed(admin_page):
    def assert_accessible():
        violations = Axe().run(admin_page).response["violations"]
        assert not [each["id"] for each in violations if each["impact"] in ("serious", "critical")]

    study = comparison(faces=True)
    with ScriptedServer(lambda call: "Unsure." if "worry 0" in call.text else prefers_voice0(call)) as server:
        run(judge_work(study, server.endpoint()))
    admin_page.goto(f"/studies/{study.pk}/judges/")
    assert "from the text alone" in admin_page.inner_text("main")
    assert_accessible()
    admin_page.click("text=2 failed")
    assert_accessible()
    admin_page.click("tbody a")
    assert all(words in admin_page.inner_text("main") for words in ("Unsure.", "no JSON object"))
    assert_accessible()
