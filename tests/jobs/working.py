from jobs.attempts import claim, perform
from jobs.context import JobContext
from jobs.models import Job


def work_off_the_queue():
    """What a worker would do, in this process."""
    waiting = list(Job.objects.filter(status="queued").order_by("pk"))
    assert waiting
    for job in waiting:
        assert perform(JobContext(claim(job.pk, foreground=False))) is None
