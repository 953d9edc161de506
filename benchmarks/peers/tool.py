"""What the benchmark needs of an annotation tool, and the running of its processes."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import httpx
import psutil
from PIL import Image

from benchmarks.peers.workload import Json
from tests.installation import free_port

ROOT = Path(os.environ.get("PEERS_ROOT") or Path(tempfile.gettempdir(), "peers"))
PASSWORD = secrets.token_urlsafe(12)
# Loaded by each tool's Python: Label Studio's /heidi-tips fetch has no off switch.
NO_EGRESS = """import socket, sys
_resolve = socket.getaddrinfo
def _loopback_only(host, *args, **kwargs):
    if host not in (None, "127.0.0.1", "localhost"):
        print("EGRESS BLOCKED", host, file=sys.stderr)
        raise socket.gaierror("outbound calls are switched off")
    return _resolve(host, *args, **kwargs)
socket.getaddrinfo = _loopback_only
"""

Judgment = tuple[str, str]  # rater name, item id


@dataclass
class Rater:
    name: str
    http: httpx.Client
    page: str
    item: str | None = None
    screen: str = ""
    saved: list[Judgment] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)


class Tool(ABC):
    """One tool's processes and the HTTP calls that its own pages make."""

    name: str
    server: str

    def __init__(self, work: Path, stack: ExitStack) -> None:
        self.work, self.stack, self.port = work, stack, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes: list[subprocess.Popen[bytes]] = []
        self.log_file = work / "server.log"
        self.log = stack.enter_context(self.log_file.open("ab"))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(work), "PYTHONPATH": str(work / "site")}
        (work / "site").mkdir()
        (work / "site/sitecustomize.py").write_text(NO_EGRESS)
        (work / "media").mkdir()
        Image.radial_gradient("L").save(work / "media/face.jpg")

    def client(self) -> httpx.Client:
        # No keep-alive: gunicorn closing an idle connection must not count as a tool's error.
        return self.stack.enter_context(
            httpx.Client(
                base_url=self.url,
                timeout=300,
                trust_env=False,
                verify=False,
                headers={"Origin": self.url},
                limits=httpx.Limits(max_keepalive_connections=0),
            )
        )

    def run(self, *argv: str | Path) -> float:
        """Run a command to its end, and return the seconds that it took."""
        began = time.perf_counter()
        # No timeout, with which subprocess polls and so adds up to 50 ms.
        subprocess.run(argv, cwd=self.work, env=self.env, stdout=self.log, stderr=self.log, check=True)
        return time.perf_counter() - began

    def serve(self, page: str, *argv: str | Path) -> float:
        """Start the server, and return the seconds until its first page."""
        began = time.perf_counter()
        process = subprocess.Popen(
            argv, cwd=self.work, env=self.env, stdout=self.log, stderr=self.log, start_new_session=True
        )
        self.processes.append(process)
        self.stack.callback(stop, process)
        http = self.client()
        while process.poll() is None and time.perf_counter() - began < 240:
            with suppress(httpx.TransportError):
                if http.get(page).is_success:
                    return time.perf_counter() - began
            time.sleep(0.05)
        raise RuntimeError(f"{self.name} did not start: see {self.log_file}")

    def gunicorn(self, venv: Path, app: str, page: str, *options: str) -> float:
        return self.serve(
            page, venv / "bin/gunicorn", "-b", f"127.0.0.1:{self.port}", "-t", "300", *options, app
        )

    def memory(self) -> Json:
        parents = [psutil.Process(p.pid) for p in self.processes if p.poll() is None]
        rss = pss = 0
        for process in parents + [child for p in parents for child in p.children(True)]:
            with suppress(psutil.NoSuchProcess):
                info = process.memory_full_info()
                rss, pss = rss + info.rss, pss + info.pss
        return {"rss_mb": rss >> 20, "pss_mb": pss >> 20}

    @abstractmethod
    def start(self, count: int) -> Json:
        """Start the tool, import the items, and return the timings."""

    @abstractmethod
    def sign_up(self, name: str) -> Rater: ...

    @abstractmethod
    def fetch(self, rater: Rater) -> str | None:
        """Load the rater's current item."""

    @abstractmethod
    def submit(self, rater: Rater) -> None: ...

    @abstractmethod
    def advance(self, rater: Rater) -> str | None:
        """Move to the next item after a submit."""

    @abstractmethod
    def side_calls(self, rater: Rater) -> None:
        """The other reads that the page makes for each new item."""

    @abstractmethod
    def export(self) -> tuple[float, list[Judgment]]:
        """The seconds until the file has arrived, and what is in it."""

    @abstractmethod
    def fill(self, count: int, raters: list[Rater]) -> None:
        """Leave every item with all its judgments, for an export at full size."""


def stop(process: subprocess.Popen[bytes]) -> None:
    """Stop one process that we started, and its group if it lingers."""
    process.send_signal(signal.SIGINT)
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


T = TypeVar("T", bound=Tool)


@contextmanager
def fresh(kind: type[T], count: int) -> Iterator[T]:
    work = ROOT / "run" / f"{kind.name}-{count}"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    with ExitStack() as stack:
        yield kind(work, stack)
