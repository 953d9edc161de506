"""Keeps raters' requests apart from slow pages and slow connections.

gunicorn's many threads only wait: for a phone to send its request, or for an admin's page. A rater's request
is read whole and then run on one of a few threads that keep their database connection. Answers queue there
in order, where hundreds of threads would fight for SQLite's write lock or use up PostgreSQL's connections.
"""

import io
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.signals import request_finished
from django.db import connection

RATER_PATHS = ("/rate/", "/invite/", "/join/")
PAGE_THREADS = 4


class Lanes:
    def __init__(self, application: WSGIApplication) -> None:
        self.application = application
        answer_threads = 1 if connection.vendor == "sqlite" else 4
        self.answers = ThreadPoolExecutor(answer_threads, initializer=_keep_connection)
        self.pages = ThreadPoolExecutor(PAGE_THREADS, initializer=_keep_connection)
        request_finished.connect(_close_unless_kept)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = int(environ.get("CONTENT_LENGTH") or 0)
        if not environ["PATH_INFO"].startswith(RATER_PATHS) or length > settings.MAX_REQUEST_BYTES:
            return self.application(environ, start_response)
        body = environ["wsgi.input"].read(length)
        if len(body) < length:  # Or a comment that was cut short would be stored as if whole.
            start_response("400 Bad Request", [("Content-Length", "0")])
            return []
        environ["wsgi.input"] = io.BytesIO(body)
        lane = self.answers if environ["REQUEST_METHOD"] == "POST" else self.pages
        return [lane.submit(self._whole_reply, environ, start_response).result()]

    def _whole_reply(self, environ: WSGIEnvironment, start_response: StartResponse) -> bytes:
        # Without gunicorn's file wrapper, Django gives a face as plain bytes.
        reply = self.application(environ | {"wsgi.file_wrapper": None}, start_response)
        try:
            return b"".join(reply)
        finally:
            reply.close()  # type: ignore[attr-defined]


def _keep_connection() -> None:
    connection.kept_by_lane = True  # type: ignore[attr-defined]


def _close_unless_kept(**_: object) -> None:
    if not hasattr(connection, "kept_by_lane"):
        connection.close()
