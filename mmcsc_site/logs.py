import copy
import logging
import re

from django.core.exceptions import SuspiciousOperation

from mmcsc_site.outages import describe_outage

# The second half catches a token in a mistyped address, which is logged as not found.
_SECRET = re.compile(r"(?P<page>/(?:invite|join|setup|password)/)[^\s'\"]+|[0-9a-f]{24,}", re.IGNORECASE)


class DiscreetFormatter(logging.Formatter):
    """Keeps secret links out of the log, and gives an outage or a bad request one line."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        outage = describe_outage(error)
        if outage or isinstance(error, SuspiciousOperation | BlockingIOError):
            record = copy.copy(record)
            record.exc_info = record.exc_text = None
        line = super().format(record) + (f" {outage}" if outage else "")
        return _SECRET.sub(lambda found: f"{found['page'] or ''}[hidden]", line)
