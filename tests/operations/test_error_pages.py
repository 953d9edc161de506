import errno
import logging

import pytest
from django.test import Client

from mmcsc_site.logs import DiscreetFormatter

pytestmark = pytest.mark.django_db
TOKEN = "0123456789abcdef" * 2


def logged(caplog):
    return "\n".join(map(DiscreetFormatter().format, caplog.records))


def test_refusals_say_what_to_do(client):
    assert "no such page" in client.get("/nowhere/").text
    assert "MMCSC_URL" in client.get("/login/", headers={"Host": "elsewhere.example"}).text
    assert "form has expired" in Client(enforce_csrf_checks=True).post("/login/").text


@pytest.mark.parametrize(
    ("error", "status", "words", "has_traceback"),
    [(OSError(errno.ENOSPC, "No space"), 503, "disk is full", False), (KeyError(), 500, "went wrong", True)],
)
def test_an_outage_is_told_from_a_bug(monkeypatch, caplog, error, status, words, has_traceback):
    def fail():
        raise error

    monkeypatch.setattr("mmcsc_site.health.AuditEntry.objects.exists", fail)
    response = Client(raise_request_exception=False).get("/health/")
    assert response.status_code == status and words in response.text
    assert ("Traceback" in logged(caplog)) == has_traceback


def test_only_admins_may_send_a_large_request(client, admin_client, settings):
    def send(sender, size):
        return sender.post("/login/", {"username": "x" * size}).status_code

    assert (send(client, 2**20), send(admin_client, 2**20)) == (413, 200)
    settings.MAX_ADMIN_REQUEST_BYTES = 2**20
    assert send(admin_client, 2**20) == 413


@pytest.mark.parametrize("path", ["/invite/{}/", "/join/{}/", "/setup/{}/", "/password/1/x-{}/", "/invit/{}"])
def test_no_secret_link_reaches_the_log(client, caplog, path):
    with caplog.at_level(logging.WARNING):
        assert client.get(path.format(TOKEN)).status_code == 404
    assert "[hidden]" in logged(caplog) and TOKEN[:8] not in logged(caplog)
