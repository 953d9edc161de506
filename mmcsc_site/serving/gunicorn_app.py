"""The web server, as a program that takes the descriptor of a listening socket.

Not gunicorn's own command, which would let an `evaluation.py` in the current folder hide our package.
"""

import gc
import os
import socket
import sys
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn import util
from gunicorn.app.base import BaseApplication
from gunicorn.workers.gthread import ThreadWorker


class Worker(ThreadWorker):
    def handle(self, conn: Any) -> Any:
        """Wait here for the client to hang up. gunicorn does so in the loop that accepts everyone else."""
        keep = super().handle(conn)
        if not keep:
            with suppress(OSError):
                util.close_graceful(conn.sock.dup())
                conn.sock.shutdown(socket.SHUT_RD)
        return keep


class Application(BaseApplication):
    def load_config(self) -> None:
        options = {
            "bind": f"fd://{sys.argv[1]}",
            "preload_app": True,
            "worker_class": Worker,
            "workers": os.environ.get("WEB_CONCURRENCY") or max(2, min(os.cpu_count() or 2, 4)),
            "threads": 256,  # Made as needed. Most only wait; see lanes.py.
            "keepalive": 75,  # Longer than a proxy keeps an idle connection, and than most items take.
            "timeout": 300,
            "graceful_timeout": 3,
            "loglevel": "warning",
            "umask": 0o077,
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        """Import everything once, before the workers are forked and share it."""
        gc.set_threshold(20_000, 20, 20)
        from django.urls import get_resolver

        from mmcsc_site.serving.lanes import Lanes
        from mmcsc_site.wsgi import application

        get_resolver().reverse_dict  # noqa: B018
        gc.freeze()
        # A request lets go of the interpreter at each query, and would then wait 5 ms behind a slow page.
        sys.setswitchinterval(0.0005)
        return Lanes(application)


if __name__ == "__main__":
    Application().run()
