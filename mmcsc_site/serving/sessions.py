"""Ending a child with all that it started. Each child leads a Unix session, which its own children inherit.

Run as a program, this is the guard that outlives a killed supervisor: it reads the current sessions, one
list a line, and ends the last list when its input closes.
"""

import os
import signal
import sys
from collections.abc import Collection
from contextlib import suppress

import psutil


def kill_sessions(sessions: Collection[int]) -> None:
    killed: set[int] = set()
    # Again until none is new, since one may have forked meanwhile.
    while members := {pid for pid in psutil.pids() if _session_of(pid) in sessions} - killed:
        for pid in members:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        killed |= members


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid) if pid else None
    except OSError:
        return None


if __name__ == "__main__":
    current: list[int] = []
    for line in sys.stdin:
        current = [int(word) for word in line.split()]
    kill_sessions(current)
