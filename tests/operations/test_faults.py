import os
import random
import resource
import signal
import sys
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from tests.bots import Screen
from tests.installation import is_alive, wait_until
from tests.operations.crowd import Crowd
from tests.operations.sample import STUDY, write_lines
from tests.operations.test_serve import needs_redis

needs_prlimit = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


@pytest.mark.parametrize("kind", ["stocked", pytest.param("on_postgres", marks=pytest.mark.on_demand)])
def test_200_raters_at_once_fill_every_item_exactly(request, kind, links):
    installation = request.getfixturevalue(kind)
    server = installation.serve("--no-workers")
    with Crowd(links, [server.url]) as crowd:
        crowd.wait_until_done()
    judgments = installation.judgments(STUDY)
    crowd.check(judgments)
    assert len(links) == 200 and crowd.failures == []
    assert Counter(Counter(row["item"] for row in judgments).values()) == {2: 1000}


def kill_everything(server, processes):
    server.process.kill()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.parametrize("rounds", [3, pytest.param(20, marks=pytest.mark.on_demand)])
def test_sigkill_under_load_loses_nothing_and_leaves_no_process(stocked, links, rounds):
    ways = [
        kill_everything,
        lambda server, _: server.process.kill(),
        lambda server, _: os.killpg(server.process.pid, signal.SIGKILL),
    ]
    chance, server = random.Random(0), stocked.serve()
    with Crowd(links[:8], [server.url], pause=0.01) as crowd:
        for number in range(rounds):
            processes = server.processes()
            crowd.wait_for_more(chance.randint(5, 25))
            ways[number % 3](server, processes)
            server.process.wait()
            wait_until(lambda seen=processes: not any(map(is_alive, seen)), 5)
            server = stocked.serve(port=server.port)
        crowd.wait_for_more(10)
    assert len(crowd.failures) >= rounds
    crowd.check(stocked.judgments(STUDY))


@needs_redis
def test_raters_do_not_notice_the_loss_of_redis(stocked, links):
    server = stocked.serve("--no-workers")
    admin = server.admin()
    [redis] = wait_until(lambda: server.processes("-server"))
    with Crowd(links[:4], [server.url], pause=0.05) as crowd:
        redis.suspend()
        assert "Redis" in admin.get("/jobs/").text
        redis.kill()
        wait_until(lambda: server.processes("-server") not in ([], [redis]))
        crowd.wait_for_more(10)
    assert crowd.failures == []
    crowd.check(stocked.judgments(STUDY))


def explanations(crowd):
    assert all(isinstance(failure, Screen) and failure.status == 503 for failure in crowd.failures)
    return {failure.find(r"</h1>\s*<p>(.*?)</p>") for failure in crowd.failures}


def test_the_database_restarts_under_load(on_postgres, postgres, links):
    server = on_postgres.serve("--no-workers")
    admin = server.admin()
    with Crowd(links[:8], [server.url], pause=0.02) as crowd:
        crowd.wait_for_more(30)
        postgres.stop()
        try:
            wait_until(lambda: len(crowd.failures) > 10)
            assert server.http.get("/health/").status_code == admin.get("/accounts/").status_code == 503
            assert "database cannot be reached" in on_postgres.refusal("study", "list")
        finally:
            postgres.start()
        crowd.wait_for_more(30)
    assert explanations(crowd) == {"The database cannot be reached. Try again when it is back."}
    assert admin.get("/accounts/").is_success and "Traceback" not in server.log
    crowd.check(on_postgres.judgments(STUDY))


def limit_files(size):
    """A write past this size fails, as on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@needs_prlimit
def test_the_disk_fills_under_load(stocked, links):
    def limit_server(size):
        for process in server.processes("gunicorn"):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    server = stocked.serve("--no-workers")
    with Crowd(links[:4], [server.url], pause=0.02) as crowd:
        crowd.wait_for_more(10)
        limit_server(20_000)
        wait_until(lambda: len(crowd.failures) > 5)
        limit_server(psutil.RLIM_INFINITY)
        crowd.wait_for_more(20)
    assert explanations(crowd) == {"The database cannot be written. The disk may be full."}
    crowd.check(stocked.judgments(STUDY))


def test_commands_on_a_full_disk_leave_nothing_half_stored(empty):
    assert "disk" in empty.refusal("study", "list", preexec_fn=limit_files(100_000))
    assert empty.run("study", "list") == ""

    turns = [{"role": "client", "text": "Hello. " * 300}, {"role": "therapist", "text": "Welcome."}]
    file = write_lines(empty.folder / "many.jsonl", ({"id": f"d{n}", "turns": turns} for n in range(2000)))
    assert "disk" in empty.refusal("import", "dialogues", file, preexec_fn=limit_files(1_000_000))
    assert empty.python("from annotation.corpus.models import Case; print(Case.objects.count())") == "0\n"

    assert "disk" in empty.refusal("backup", "all.zip", preexec_fn=limit_files(2000))
    assert not list(empty.folder.glob("*all.zip*"))
