import pytest

from evaluation.judging.running import judge_work
from jobs.api import run
from tests.judging.test_running import comparison, prefers_voice0
from tests.looks import serious_faults
from tests.scripted_server import ScriptedServer

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_an_admin_finds_why_a_judgment_failed(admin_page):
    study = comparison(faces=True)
    with ScriptedServer(lambda call: "Unsure." if "worry 0" in call.text else prefers_voice0(call)) as server:
        run(judge_work(study, server.endpoint()))
    admin_page.goto(f"/studies/{study.pk}/judges/")
    assert "from the text alone" in admin_page.inner_text("main")
    assert serious_faults(admin_page) == []
    admin_page.click("text=2 failed")
    assert serious_faults(admin_page) == []
    admin_page.click("tbody a")
    assert all(words in admin_page.inner_text("main") for words in ("Unsure.", "no JSON object"))
    assert serious_faults(admin_page) == []
