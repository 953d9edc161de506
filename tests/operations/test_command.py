import os
import signal
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from mmcsc_site import environment
from tests.installation import Installation, free_port, wait_until
from tests.operations.sample import STUDY


def test_help_lists_the_commands_with_a_summary_each(empty):
    listed = dict(line.split(None, 1) for line in empty.run("--help").splitlines() if line.startswith("  "))
    assert {"serve", "worker", "import", "study", "invite", "export", "backup", "restore"} <= set(listed)
    assert not (empty.data / "mmcsc.sqlite3").exists()


def test_commands_that_start_together_on_an_empty_folder_share_one_private_installation(empty):
    empty.data.mkdir(mode=0o755)
    code = "from django.conf import settings; print(settings.SECRET_KEY)"
    started = [empty.start("shell", "--no-imports", "--command", code) for _ in range(4)]
    results = [process.communicate() for process in started]
    assert [process.returncode for process in started] == [0] * 4, results
    assert len({output for output, _ in results}) == 1
    assert all(
        stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [empty.data, *empty.data.rglob("*")]
    )


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"DATABASE_URL": "mysql://me:hunter2@127.0.0.1/db"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:port/db"}, "DATABASE_URL must look like"),
        ({"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:{port}/db"}, "database cannot be reached"),
        ({"MMCSC_URL": "study.example.org"}, "MMCSC_URL is 'study.example.org'"),
        ({"MMCSC_URL": "https://example.org/study"}, "with no path"),
        ({"REDIS_URL": "localhost"}, "REDIS_URL must look like"),
        ({"MMCSC_FILES": "bucket"}, "s3://BUCKET"),
        ({"MMCSC_DATA": "/dev/null/data"}, "cannot be the data folder"),
    ],
)
def test_a_bad_setting_is_one_clear_line(tmp_path, variables, words):
    variables = {name: value.format(port=free_port()) for name, value in variables.items()}
    message = Installation(tmp_path, **variables).refusal("study", "list")
    assert words in message and "hunter2" not in message


def test_a_mistyped_command_is_one_clear_line(stocked):
    assert "no command 'srve'" in stocked.refusal("srve")
    assert "mmcsc study create --help" in stocked.refusal("study", "create", "new", "--task", "guess")
    assert "missing.zip: No such file" in stocked.refusal("restore", "missing.zip")


def test_a_damaged_or_newer_database_is_named(stocked):
    path = stocked.data / "mmcsc.sqlite3"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('rating', '9999', '')")
    assert "newer version" in stocked.refusal("study", "list")
    path.write_text("not a database" * 1000)
    assert "not a database" in stocked.refusal("study", "list")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk(stocked):
    with Path("/dev/full").open("w") as full:
        assert "disk is full" in stocked.refusal("export", STUDY, "judgments", stdout=full)


def test_a_closed_pipe_is_quiet(stocked):
    reader, writer = os.pipe()
    os.close(reader)
    process = stocked.start("study", "list", stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == "" and process.returncode != 0


def test_ctrl_c_is_quiet(stocked):
    process = stocked.start("shell", "--command", "import time; open('waiting', 'w'); time.sleep(60)")
    wait_until((stocked.folder / "waiting").exists)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1] == "" and process.returncode == 130


def test_start_up_imports_nothing_heavy(stocked):
    heavy = {"torch", "transformers", "pandas", "numpy", "scipy", "matplotlib", "openai", "PIL", "redis"}
    loaded = stocked.python("import sys, mmcsc_site.urls; print(*sys.modules)").split()
    assert "mmcsc_site.urls" in loaded and not heavy & set(loaded)


def test_check_deploy_is_clean_with_an_https_address(tmp_path):
    installation = Installation(tmp_path, MMCSC_URL="https://study.example.org")
    assert "no issues (0 silenced)" in installation.run("check", "--deploy", "--fail-level", "WARNING")


def test_the_migrations_match_the_models(empty):
    assert "No changes" in empty.run("makemigrations", "--check", "--dry-run")


def test_an_address_is_written_as_a_browser_sends_it(monkeypatch, tmp_path):
    monkeypatch.setenv("MMCSC_URL", "HTTPS://Study.Example.org:443/")
    assert environment.site_url(tmp_path) == "https://study.example.org"
