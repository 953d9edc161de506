import shutil
import socket
import time
from contextlib import ExitStack

import pytest

from tests.bots import Bot
from tests.installation import Installation, client, is_alive, send_form, wait_until
from tests.operations.sample import STUDY

REDIS = shutil.which("valkey-server") or shutil.which("redis-server")
needs_redis = pytest.mark.skipif(not REDIS, reason="Redis is not installed")
LIVE_QUEUES = "from jobs.queues import live_queues; print(len(live_queues() or ()))"


@needs_redis
def test_it_runs_restarts_and_stops_its_children_under_a_long_path(tmp_path):
    with Installation(tmp_path, MMCSC_DATA=str(tmp_path / ("long é #?% " * 12 + "path"))) as installation:
        server = installation.serve()
        assert server.admin().get("/accounts/").is_success
        wait_until(lambda: installation.python(LIVE_QUEUES) == "3\n")

        before = server.processes()
        for word in ("-server", "gunicorn", "worker files"):
            server.processes(word)[0].kill()
        wait_until(lambda: server.log.count("Starting it again") == 3)
        wait_until(lambda: server.is_up() and installation.python(LIVE_QUEUES) == "3\n")

        after = server.processes()
        assert server.stop() == 0
        assert not any(map(is_alive, before + after))
        assert "Traceback" not in server.log


def test_people_rate_without_redis_from_a_researcher_s_own_folder(stocked, tmp_path):
    stocked.env |= {"PATH": str(tmp_path), "MMCSC_DATA": "data"}
    (stocked.folder / "evaluation.py").write_text("raise SystemExit('not ours')")
    server = stocked.serve()
    assert "background jobs will wait" in server.log
    link = stocked.run("invite", STUDY, "ada").split()[-1]
    assert link.startswith(f"{server.url}/invite/")
    bot = Bot(link, server.http).start()
    assert server.http.get(bot.screen.face).content.startswith(b"\xff\xd8")
    assert bot.play(limit=3) == 3
    assert server.http.get(bot.link + "more").status_code == 404
    assert "/invite/[hidden]" in server.log and link.split("/")[-2] not in server.log


def test_a_taken_port_is_named(stocked):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in stocked.refusal("serve", "--port", port)
    assert stocked.run("invite", STUDY, "ada").startswith("http://127.0.0.1:8000/")


def test_slow_connections_do_not_hold_up_a_rater(stocked, links):
    server = stocked.serve("--no-workers")
    bot = Bot(links[0], server.http).start()
    beginnings = [
        "",
        f"POST {bot.home} HTTP/1.1\r\nHost: 127.0",
        f"POST {bot.home} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 500\r\n\r\ntoken=",
        "GET /health/ HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n",
    ]
    with ExitStack() as stack:
        for beginning in beginnings * 15:
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(
                beginning.encode()
            )
        began = time.monotonic()
        assert bot.play(limit=20) == 20
        assert time.monotonic() - began < 4  # One stall would take 2 s, 5 s or 30 s, fifteen times.


def test_an_answer_that_is_cut_short_is_not_stored(stocked, links):
    server = stocked.serve("--no-workers")
    bot = Bot(links[0], server.http).start()
    head = [f"POST {bot.home} HTTP/1.1", "Host: 127.0.0.1", f"Cookie: rater={server.http.cookies['rater']}"]
    head += ["Content-Type: application/x-www-form-urlencoded", "Content-Length: 500", ""]
    with socket.create_connection(("127.0.0.1", server.port)) as phone:
        phone.sendall("\r\n".join([*head, f"token={bot.screen.token}&choice=A&comment=half+a"]).encode())
        phone.shutdown(socket.SHUT_WR)
        assert b" 400 " in phone.recv(100)
    assert stocked.judgments(STUDY) == []


def test_behind_a_proxy_with_https(stocked):
    stocked.env["MMCSC_URL"] = "https://study.example.org"
    server = stocked.serve("--no-workers")
    assert server.http.get("/login/").headers["Location"] == "https://study.example.org/login/"
    page = server.http.get("/login/", headers={"Host": "study.example.org", "X-Forwarded-Proto": "https"})
    assert "Secure" in page.headers["Set-Cookie"] and "max-age" in page.headers["Strict-Transport-Security"]


def test_the_limit_on_passwords_holds_across_servers(stocked):
    clients = [client(stocked.serve("--no-workers").url) for _ in range(2)]
    statuses = [
        send_form(clients[n % 2], "/login/", username="ada", password="no").status_code for n in range(7)
    ]
    assert statuses == [200] * 5 + [429] * 2
