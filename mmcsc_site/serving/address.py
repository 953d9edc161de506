"""The server's port, and the address that its links carry."""

import errno
import os
import socket
import struct
import time

from django.conf import settings

from foundation.errors import UserError
from mmcsc_site import environment

EVERY_INTERFACE = ("0.0.0.0", "::")
STALLED_SECONDS = 30
_WAIT_FOR_PORT_SECONDS = 1.5  # A server that was just killed may still hold it.


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + _WAIT_FOR_PORT_SECONDS
    while True:
        try:
            listener = socket.create_server((host, port), family=family, backlog=2048)
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise UserError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error
            if time.monotonic() > deadline:
                raise UserError(
                    f"Port {port} is already in use. Stop what has it, or choose another with --port."
                ) from error
            time.sleep(0.1)
    # Connections inherit these. Without them a phone that drops off mid-request holds a thread for good.
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", STALLED_SECONDS, 0))
    return listener


def local_url(host: str, port: int) -> str:
    name = "127.0.0.1" if host == "0.0.0.0" else "::1" if host == "::" else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def publish(url: str) -> None:
    """Make links lead to `url`: in this process, in its children, and in later commands."""
    settings.SITE_URL = os.environ["MMCSC_URL"] = url
    path = settings.DATA_DIR / environment.ADDRESS_FILE
    if not path.exists() or path.read_text() != url:
        environment.write_whole(path, url)
