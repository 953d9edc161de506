"""Synthesis through real workers and a real Redis, with processes killed under it."""

import json
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import psutil
import pytest

from jobs.worker import BEAT_EVERY
from tests.installation import Installation, free_port, is_alive, wait_until
from tests.scripted_server import ScriptedServer
from tests.synthesis.installed import prepare_installation

COUNT, AT_ONCE = 12, 4
CALLS = COUNT * 8


class Rig:
    def __init__(self, installation, server, port):
        self.installation, self.server, self.port, self.processes = installation, server, port, []
        self.synthesize = (*prepare_installation(installation, server, concurrency=AT_ONCE), "--count", COUNT)

    def start(self, *arguments):
        self.processes.append(self.installation.start(*arguments))
        return self.processes[-1]

    def start_redis(self):
        program = shutil.which("valkey-server") or shutil.which("redis-server")
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.processes.append(subprocess.Popen([program, *options], stdout=subprocess.DEVNULL))
        return self.processes[-1]

    def query(self, sql):
        with closing(sqlite3.connect(self.installation.data / "mmcsc.sqlite3")) as database:
            return database.execute(sql).fetchall()

    def status(self):
        ((status,),) = self.query("SELECT status FROM jobs_job")
        return status

    def wait_for_calls(self, more=20):
        wanted = len(self.server.calls) + more
        wait_until(lambda: len(self.server.calls) >= wanted)

    def assert_whole(self, calls_lost):
        self.server.seconds = 0  # It is slow only so that a fault comes in mid-run.
        wait_until(lambda: self.status() == "done", 90)
        dialogues = [json.loads(turns) for (turns,) in self.query("SELECT turns FROM corpus_dialogue")]
        assert len(dialogues) == COUNT
        assert len({turn["text"] for turns in dialogues for turn in turns}) == CALLS
        assert self.query("SELECT COUNT(*) FROM endpoints_storedcall") == [(CALLS,)]
        assert CALLS <= len(self.server.calls) <= CALLS + calls_lost


@pytest.fixture
def rig(tmp_path):
    port = free_port()
    installation = Installation(tmp_path, REDIS_URL=f"redis://127.0.0.1:{port}")
    with ScriptedServer(seconds=0.25) as server:
        rig = Rig(installation, server, port)
        yield rig
        for process in rig.processes:
            if process.poll() is None:
                with suppress(psutil.Error):
                    for child in psutil.Process(process.pid).children():
                        child.kill()
                process.kill()
            process.communicate()


def test_after_sigkill_of_the_worker_the_job_is_interrupted_and_resumes_by_itself(rig):
    rig.start_redis()
    worker = rig.start("worker")
    rig.installation.run(*rig.synthesize, "--background")
    rig.wait_for_calls()
    (horse,) = psutil.Process(worker.pid).children()
    assert horse.nice() > psutil.Process().nice() or horse.nice() == 19
    horse.kill()
    worker.kill()
    killed_at = time.monotonic()
    rig.start("worker", "api")
    wait_until(lambda: rig.status() == "interrupted", 60)
    rig.wait_for_calls(1)
    assert time.monotonic() - killed_at < 60
    rig.assert_whole(calls_lost=AT_ONCE)


def test_a_job_outlasts_the_loss_of_redis_both_waiting_and_running(rig):
    redis = rig.start_redis()
    rig.installation.run(*rig.synthesize, "--background")
    redis.kill()  # The queued id goes with it.
    redis.wait()
    worker = rig.start("worker")
    redis = rig.start_redis()
    rig.wait_for_calls(AT_ONCE)
    redis.kill()
    rig.wait_for_calls(4 * AT_ONCE * (BEAT_EVERY + 1))  # For long enough that the worker misses it.
    rig.assert_whole(calls_lost=0)

    rig.start_redis()
    rig.installation.run(*rig.synthesize[:-1], COUNT + 1, "--background")
    wait_until(lambda: rig.query("SELECT status FROM jobs_job") == [("done",), ("done",)])
    assert worker.poll() is None


@pytest.mark.parametrize("how", [signal.SIGTERM, pytest.param(signal.SIGKILL, marks=pytest.mark.on_demand)])
def test_a_job_ends_with_its_worker_and_loses_no_call(rig, how):
    rig.start_redis()
    worker = rig.start("worker")
    rig.installation.run(*rig.synthesize, "--background")
    rig.wait_for_calls()
    (horse,) = psutil.Process(worker.pid).children()
    worker.send_signal(how)
    worker.wait(20)
    wait_until(lambda: not is_alive(horse), 20)
    assert len(rig.server.calls) < CALLS
    rig.start("worker")
    rig.assert_whole(calls_lost=0)


@pytest.mark.on_demand
def test_a_command_needs_no_redis_and_resumes_at_once_after_ctrl_c_and_sigkill(rig):
    command = rig.start(*rig.synthesize)
    rig.wait_for_calls()
    command.send_signal(signal.SIGINT)
    errors = command.communicate(timeout=60)[1]
    assert command.returncode and "again to resume" in errors and "Traceback" not in errors

    command = rig.start(*rig.synthesize)
    rig.wait_for_calls()
    command.kill()
    assert "9 train and 3 test" in rig.installation.run(*rig.synthesize)
    rig.assert_whole(calls_lost=AT_ONCE)
