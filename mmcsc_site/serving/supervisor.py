"""Keeps the server's processes running, and ends them all with itself."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from mmcsc_site.serving import sessions

logger = logging.getLogger(__name__)

STOP_SECONDS = 9
STEADY_SECONDS = 30
MAX_PAUSE_SECONDS = 30


@dataclass
class Child:
    name: str
    command: list[str]
    may_start: Callable[[], bool] = lambda: True
    keep_open: tuple[int, ...] = ()
    stops_last: bool = False
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    started_at: float = field(default=0, init=False)
    next_start: float = field(default=0, init=False)
    pause: float = field(default=0, init=False)


class Supervisor:
    def __init__(self, children: list[Child]) -> None:
        self.children = children
        self.stopping = False
        self.guard = self._start_guard()

    def run(self) -> None:
        """Return after Ctrl-C, SIGTERM or the loss of the terminal."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, lambda *_: setattr(self, "stopping", True))
        try:
            while not self.stopping:
                if self.guard.poll() is not None:
                    self.guard = self._start_guard()
                    self._brief_guard()
                for child in self.children:
                    self._tend(child)
                time.sleep(0.2)
        finally:
            self._stop()

    def _tend(self, child: Child) -> None:
        now = time.monotonic()
        if child.process and child.process.poll() is not None:
            logger.warning(
                "The %s ended (status %s). Starting it again.", child.name, child.process.returncode
            )
            self._clear(child)
            steady = now - child.started_at > STEADY_SECONDS
            child.pause = 0 if steady else min(child.pause * 2 + 0.5, MAX_PAUSE_SECONDS)
            child.next_start = now + child.pause
        if not child.process and now >= child.next_start and child.may_start():
            child.process = subprocess.Popen(
                child.command,
                stdin=subprocess.DEVNULL,
                pass_fds=child.keep_open,
                start_new_session=True,
                # The child reports itself, so there is no moment at which a kill would leave it unknown.
                preexec_fn=lambda: self._brief_guard(os.getpid()),
            )
            child.started_at = now

    def _stop(self) -> None:
        for last in (False, True):
            running = [(c, c.process) for c in self.children if c.process and c.stops_last == last]
            for _, process in running:
                process.terminate()
            deadline = time.monotonic() + STOP_SECONDS
            for child, process in running:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
                self._clear(child)
        self.guard.communicate()

    def _clear(self, child: Child) -> None:
        assert child.process
        sessions.kill_sessions([child.process.pid])
        child.process.wait()
        child.process = None
        self._brief_guard()

    @staticmethod
    def _start_guard() -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", sessions.__file__]
        return subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)

    def _brief_guard(self, *new: int) -> None:
        assert self.guard.stdin
        leaders = [*new, *(child.process.pid for child in self.children if child.process)]
        with suppress(BrokenPipeError):
            self.guard.stdin.write(f"{' '.join(map(str, leaders))}\n".encode())
