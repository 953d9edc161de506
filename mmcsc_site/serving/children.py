"""What `mmcsc serve` runs: gunicorn, a private Redis and a worker for each queue."""

import fcntl
import logging
import os
import shutil
import socket
import sys
from pathlib import Path

from django.conf import settings

from mmcsc_site.serving.supervisor import Child

logger = logging.getLogger(__name__)


def _python(module: str, *arguments: str) -> list[str]:
    """-P keeps a `jobs.py` or `evaluation.py` in the current folder from hiding our packages."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    if settings.ASSETS == settings.PACKAGE:
        return command
    # A checkout need not be installed.
    path = os.pathsep.join(filter(None, [str(settings.ASSETS), os.environ.get("PYTHONPATH")]))
    return ["/usr/bin/env", f"PYTHONPATH={path}", *command]


def web_server(listener: socket.socket) -> Child:
    command = _python("mmcsc_site.serving.gunicorn_app", str(listener.fileno()))
    return Child("web server", command, keep_open=(listener.fileno(),))


def background(*, with_workers: bool) -> list[Child]:
    queues = settings.RQ_QUEUES if with_workers else []
    workers = [Child(f"{queue} worker", _python("mmcsc_site", "worker", queue)) for queue in queues]
    if settings.REDIS_SOCKET is None:
        return workers
    program = shutil.which("valkey-server") or shutil.which("redis-server")
    if program is None:
        logger.warning(
            "Neither redis-server nor valkey-server is on the PATH, so background jobs will wait. "
            "Rating, results and commands work without them."
        )
        return []
    return [_private_redis(program, settings.REDIS_SOCKET), *workers]


def _private_redis(program: str, path: Path) -> Child:
    lock = (settings.DATA_DIR / "redis.lock").open("a")

    def is_ours_to_run() -> bool:
        """Two servers on one data folder share a Redis, and the second takes over when the first ends."""
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    options = {
        "port": "0",
        "unixsocket": str(path),
        "unixsocketperm": "600",
        "dir": str(settings.DATA_DIR),
        "save": "",  # The database holds each job's truth.
        "loglevel": "warning",
        "logfile": "redis.log",
    }
    arguments = [word for name, value in options.items() for word in (f"--{name}", value)]
    return Child("Redis server", [program, *arguments], may_start=is_ours_to_run, stops_last=True)
