"""What a job's function is given, to report through and to learn that it must stop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Protocol

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from jobs.models import ACTIVE, Job, LogLine, Status

SAVE_EVERY = 0.5  # Seconds.


class Stopped(BaseException):
    """This attempt must end: it was cancelled, paused or taken over, or its worker is stopping."""


class Pause(BaseException):
    """Raise this with the reason to pause the job until an admin resumes it."""


class Display(Protocol):
    def progress(self, done: int, total: int, step: str) -> None: ...

    def log(self, text: str) -> None: ...


class JobContext:
    def __init__(self, job: Job, display: Display | None = None, whole: "JobContext | None" = None) -> None:
        self.job, self.whole = job, whole
        self.payer: Job = whole.payer if whole else job  # The job whose cap holds.
        self.must_stop = False
        # A job run inside a transaction is invisible to other threads, so it saves for itself.
        self.is_enclosed = connection.in_atomic_block
        self.saved_at = time.monotonic()
        self._display = display
        self._paced_from: tuple[float, int] | None = None

    def progress(self, done: int, total: int | None = None, step: str | None = None) -> None:
        """Cheap enough to call for every row. Raises Stopped when the job must end."""
        job, now = self.job, time.monotonic()
        if self._paced_from is None or done < self._paced_from[1] or total not in (None, job.total):
            self._paced_from, job.seconds_left = (now, done), None
        job.done = done
        job.total = job.total if total is None else total
        job.step = job.step if step is None else step
        since, done_then = self._paced_from
        if done > done_then and job.total >= done:
            job.seconds_left = (now - since) / (done - done_then) * (job.total - done)
        if self._display:
            self._display.progress(done, job.total, job.step)
        if self.whole:
            self.whole.progress(done, job.total, f"{job} ({job.step.lower()})" if job.step else job.title)
        self.check()

    def advance(self, steps: int = 1) -> None:
        self.progress(self.job.done + steps)

    def check(self) -> None:
        """Raise Stopped when the job must end."""
        due = time.monotonic() - self.saved_at > SAVE_EVERY
        if due and (self.is_enclosed or not connection.in_atomic_block):
            self.save()
        if self.must_stop:
            raise Stopped
        if self.whole:
            self.whole.check()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """A transaction that opens only while this attempt still holds the job."""
        with transaction.atomic():
            if not self.held().update(heartbeat=timezone.now()):
                raise Stopped
            yield

    def log(self, text: str) -> None:
        LogLine.objects.create(job=self.job, text=text.replace("\0", ""))
        if self._display:
            self._display.log(text)

    def spend(self, input_tokens: int, output_tokens: int, cost: float = 0.0) -> None:
        """Counted even after a takeover, since the money is gone either way."""
        self.job.cost += cost
        Job.objects.filter(pk=self.job.pk).update(
            input_tokens=F("input_tokens") + input_tokens,
            output_tokens=F("output_tokens") + output_tokens,
            cost=F("cost") + cost,
        )
        if self.whole:
            self.whole.spend(input_tokens, output_tokens, cost)

    def attach(self, name: str, content: bytes | IO[bytes]) -> None:
        """Leave a file for admins to download from the job's page."""
        source = ContentFile(content) if isinstance(content, bytes) else File(content)
        name = default_storage.get_valid_name(name)
        path = default_storage.save(f"jobs/{self.job.pk}/{self.job.attempt}/{name}", source)
        self.held().update(file=path)

    def link(self, address: str, label: str) -> None:
        """Point to the page that shows what the job makes."""
        self.held().update(link=address, link_label=label)

    def keep(self, **values: Any) -> None:
        """Add JSON values to `job.result`, which a later attempt can read too."""
        self.job.result |= values
        self.held().update(result=self.job.result)

    def held(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, status__in=ACTIVE)

    def save(self) -> None:
        """Write the heartbeat and the progress. An attempt that was thought dead takes its job back."""
        job, self.saved_at = self.job, time.monotonic()
        if not self.held().update(
            status=Status.RUNNING,
            heartbeat=timezone.now(),
            done=job.done,
            total=job.total,
            step=job.step,
            seconds_left=job.seconds_left,
        ):
            self.must_stop = True
        for cap in self.held().values_list("spending_cap", flat=True):  # An admin may have changed it.
            job.spending_cap = cap
