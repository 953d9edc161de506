import io
import stat

import pytest
from django.core.management import call_command

from foundation.errors import UserError
from modeling import prompts
from modeling.endpoints.models import Endpoint, StoredCall
from tests.scripted_server import failure

KEY = "sk-SECRET-0123456789"


def fields(server, **changes):
    return {"name": "one", "model": "m", "base_url": server.url, "concurrency": 4, **changes}


def press_test(admin_client):
    return admin_client.post(f"/endpoints/{Endpoint.objects.get().pk}/test/", follow=True).text


def test_a_typed_key_is_used_and_is_nowhere_but_its_private_file(admin_client, server, settings):
    server.script = lambda call: failure(403, message=f"No access for {call.key}")
    admin_client.post("/endpoints/new/", fields(server, key=KEY))
    endpoint = Endpoint.objects.get()
    seen = press_test(admin_client) + admin_client.get(f"/endpoints/{endpoint.pk}/").text
    seen += admin_client.post("/endpoints/new/", fields(server, key=KEY, key_env=KEY)).text
    seen += admin_client.post("/endpoints/new/", fields(server, base_url=f"{server.url}?key={KEY}")).text
    database = io.StringIO()
    call_command("dumpdata", stdout=database)
    assert server.calls[0].key == KEY and "denied access" in seen
    assert "SECRET" not in seen + database.getvalue()

    key_file = settings.DATA_DIR / "keys" / endpoint.key_file
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    admin_client.post(f"/endpoints/{endpoint.pk}/delete/")
    assert not key_file.exists()


def test_a_stored_key_outlasts_a_change_but_never_follows_a_new_address(admin_client, server):
    admin_client.post("/endpoints/new/", fields(server, key=KEY))
    address = f"/endpoints/{Endpoint.objects.get().pk}/"
    assert "Enter the key again" in admin_client.post(address, fields(server, base_url=f"{server.url}2")).text
    admin_client.post(address, fields(server, concurrency=2))
    press_test(admin_client)
    assert (server.calls[0].key, Endpoint.objects.get().concurrency) == (KEY, 2)


@pytest.mark.parametrize(
    ("allowed", "with_image", "report"),
    [
        (True, "Red.", "It takes images"),
        (True, "I see nothing.", "may ignore images"),
        (True, failure(400, message="No images here."), "does not take images"),
        (False, None, "none was tried"),
    ],
)
def test_the_test_button_reports_on_images(admin_client, server, allowed, with_image, report):
    server.endpoint(allow_images=allowed)
    server.script = lambda call: with_image if call.has_image else "Hello."
    assert report in press_test(admin_client)
    assert any(call.has_image for call in server.calls) == allowed


def test_the_command_adds_once_and_changes_only_when_asked(server):
    add = ["endpoint", "add", "one", "--model", "m", "--base-url", server.url]
    call_command(*add)
    call_command(*add)
    with pytest.raises(UserError, match="--replace"):
        call_command(*add, "--allow-images")
    assert (Endpoint.objects.get().allow_images, Endpoint.objects.get().key_env) == (False, "")
    call_command(*add, "--allow-images", "--replace")
    assert Endpoint.objects.get().allow_images


def test_a_model_that_has_made_texts_cannot_be_swapped(admin_client, server):
    endpoint = server.endpoint("one")
    StoredCall.objects.create(key="k", endpoint=endpoint, input_tokens=1, output_tokens=1)
    assert "Add another endpoint" in admin_client.post(f"/endpoints/{endpoint.pk}/", fields(server)).text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--base-url", "127.0.0.1:1"], "--base-url"),
        (["--base-url", "http://127.0.0.1:1/v1", "--local"], "no address"),
        (["--local", "--concurrency", "0"], "--concurrency"),
        (["--local", "--input-price", "1"], "both prices"),
        (["--local", "--key-env", KEY], "not the key"),
    ],
)
def test_bad_settings_are_refused(db, options, said):
    with pytest.raises(UserError, match=said) as raised:
        call_command("endpoint", "add", "one", "--model", "m", *options)
    assert KEY not in str(raised.value) and not Endpoint.objects.exists()


def test_a_prompt_is_overridden_checked_and_reset(admin_client):
    address = "/prompts/client/trouble/"
    assert "must contain $traps" in admin_client.post(address, {"text": "$thought"}).text
    assert "Nothing fills $mood" in admin_client.post(address, {"text": "$thought $traps $mood"}).text
    admin_client.post(address, {"text": "For $5: $thought ($traps)"})
    filled = prompts.fill(prompts.freeze("client"), "client/trouble", thought="$traps", traps="labeling")
    assert filled == "For $5: $traps (labeling)"
    assert "Changed" in admin_client.get("/prompts/").text
    admin_client.post(address, {"reset": "1"})
    assert prompts.freeze("client")["client/trouble"] == prompts.defaults()["client/trouble"]
