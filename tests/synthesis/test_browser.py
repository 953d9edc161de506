import pytest
from playwright.sync_api import expect

from tests.jobs.working import work_off_the_queue
from tests.looks import serious_faults
from tests.scripted_server import ScriptedServer
from tests.synthesis.pools import fill_pools

pytestmark = pytest.mark.browser


def test_an_admin_tries_three_then_runs_past_a_cap_and_the_pages_follow(admin_page):
    page = admin_page
    fill_pools()
    with ScriptedServer() as server:
        server.endpoint(allow_images=True, input_price=50, output_price=250)
        page.goto("/synthesis/")
        assert not serious_faults(page), page.url
        page.get_by_label("Dialogues wanted").fill("10")
        page.get_by_label("Spending cap").fill("0.4")
        page.get_by_role("button", name="See the estimate").click()
        page.get_by_role("button", name="Try three first").click()
        expect(page.get_by_text("No worker is running")).to_be_visible()
        work_off_the_queue()
        expect(page.locator(".turn")).to_have_count(24)
        expect(page.locator("[hx-trigger]")).to_have_count(0)  # Nothing will reload the page any more.
        assert not serious_faults(page), page.url

        page.get_by_role("link", name="Go on to the whole run").click()
        page.get_by_role("button", name="Start synthesis").click()
        expect(page.locator(".job .badge")).to_have_text("Queued")
        work_off_the_queue()
        page.get_by_label("Spending cap").fill("2")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".job .badge")).to_have_text("Queued")
        work_off_the_queue()
        expect(page.locator(".turn")).to_have_count(80)
        assert len(server.calls) == 80

    page.emulate_media(color_scheme="dark")
    for address in ("/jobs/", "/endpoints/", "/endpoints/new/"):
        page.goto(address)
        assert not serious_faults(page), page.url
