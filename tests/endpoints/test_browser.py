import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_an_endpoint_is_added_with_the_forms_defaults_and_tested(admin_page, server):
    page = admin_page
    page.goto("/endpoints/new/")
    page.get_by_label("Name", exact=True).fill("one")
    page.get_by_label("Address").fill(server.url)
    page.get_by_label("API key").fill("typed-key")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_text("It works")).to_be_visible(timeout=30_000)
    assert server.calls[0].key == "typed-key"
