"""Two servers and two workers, each with a data folder of its own, as on four hosts."""

import csv
import io
import json
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from tests.installation import Installation, client, free_port, send_form, wait_until
from tests.operations.crowd import Crowd
from tests.operations.test_serve import REDIS, needs_redis


@contextmanager
def running(*command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def shared_folder(tmp_path):
    return {"MMCSC_FILES": str(tmp_path / "shared")}


@pytest.fixture
def s3(tmp_path):
    """SeaweedFS, on the loopback interface and with credentials of its own."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    key, secret = "test", secrets.token_hex(16)
    identity = {
        "name": "test",
        "credentials": [{"accessKey": key, "secretKey": secret}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (tmp_path / "weed").mkdir()
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options = ports | {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": tmp_path / "weed"}
    options |= {"s3.config": tmp_path / "s3.json", "s3.port.iceberg": 0, "master.telemetry": "false"}
    options |= {"master.volumeSizeLimitMB": 64, "volume.max": 30}
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def has_bucket():
        with suppress(BotoCoreError, ClientError):
            return boto3.client("s3").create_bucket(Bucket="study")

    weed = running("weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items()))
    with weed, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        wait_until(has_bucket)
        yield variables | {"MMCSC_FILES": "s3://study/files"}


@needs_redis
@pytest.mark.parametrize("files", ["shared_folder", pytest.param("s3", marks=pytest.mark.on_demand)])
def test_two_servers_and_two_workers_share_a_study(request, files, original, links, postgres, tmp_path):
    redis_port = free_port()
    shared = request.getfixturevalue(files) | {
        "DATABASE_URL": postgres.new_database(),
        "REDIS_URL": f"redis://127.0.0.1:{redis_port}/0",
        "MMCSC_SECRET_KEY": secrets.token_urlsafe(48),
    }
    with ExitStack() as stack:
        stack.enter_context(running(REDIS, "--bind", "127.0.0.1", "--port", redis_port, "--save", ""))
        hosts = [stack.enter_context(Installation(tmp_path / f"host{n}", **shared)) for n in range(4)]
        workers = [host.start("worker", "files") for host in hosts[2:]]  # Both meet an empty database.
        for worker in workers:
            stack.callback(worker.communicate)
            stack.callback(worker.terminate)
        original[0].run("backup", tmp_path / "study.zip")
        hosts[0].run("restore", tmp_path / "study.zip")
        first, second = (host.serve("--no-workers") for host in hosts[:2])

        with Crowd(links[:8], [first.url, second.url]) as crowd:
            assert all(bot.http.get(bot.screen.face).content[:2] == b"\xff\xd8" for bot in crowd.bots)
            crowd.wait_for_more(200)
        assert crowd.failures == []

        # Asked of one server, made by a worker, and fetched from the other with the same sign-in.
        admin, elsewhere = first.admin(), client(second.url)
        elsewhere.cookies = httpx.Cookies(admin.cookies)
        for worker in workers:
            assert worker.poll() is None
            job = send_form(admin, "/studies/1/results/judgments.csv", page="/accounts/").headers["Location"]
            wait_until(lambda job=job: elsewhere.get(f"{job}file/").is_success)
            text = elsewhere.get(f"{job}file/").content.decode("utf-8-sig")
            crowd.check(list(csv.DictReader(io.StringIO(text))))
            worker.kill()  # The next export is left to the other.
        by_workers = "from jobs.models import Job; print(Job.objects.filter(foreground=False).count())"
        assert hosts[1].python(by_workers) == "2\n"
        assert "files to" in hosts[1].run("backup", tmp_path / "again.zip")
        assert not any((host.data / "files").exists() for host in hosts)
