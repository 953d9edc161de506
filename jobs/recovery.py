"""Bringing Redis and the database back into line after a death. Every worker does this as it beats."""

from django.db import transaction
from django.utils import timezone

from jobs import queues
from jobs.models import ACTIVE, SILENCE_LIMIT, Job, Status

MOST_STALLS = 5


def recover() -> None:
    """Move each unfinished job one step: from silent to interrupted, to queued, to Redis.

    One step a pass gives an attempt that was only held up the time to take its job back.
    """
    for job in list(Job.objects.filter(status__in=ACTIVE).order_by("id")):
        unchanged = Job.objects.filter(pk=job.pk, attempt=job.attempt, status=job.status)
        if job.status == Status.QUEUED:
            queues.send(job)
        elif job.status == Status.INTERRUPTED:
            # Whoever killed a command may have meant to stop its spending.
            if not job.foreground and unchanged.update(status=Status.QUEUED):
                queues.send(job)
        elif job.state == Status.INTERRUPTED:
            _record_death(job)


def _record_death(job: Job) -> None:
    stalls = job.stalls + 1 if job.done == job.done_before else 0
    silent = Job.objects.filter(
        pk=job.pk, attempt=job.attempt, status=Status.RUNNING, heartbeat__lt=timezone.now() - SILENCE_LIMIT
    )
    if stalls < MOST_STALLS:
        with transaction.atomic():
            if silent.update(status=Status.INTERRUPTED, stalls=stalls):
                job.log.create(text="The process that ran this job stopped without a word.")
    else:
        silent.update(
            status=Status.FAILED,
            finished_at=timezone.now(),
            message=f"The job's process died {stalls} times at the same point. The usual cause is too "
            "little memory: free some, or choose a smaller model or batch.",
        )
