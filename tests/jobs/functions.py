"""Small jobs for tests."""

from pathlib import Path

from foundation.errors import UserError
from jobs import api
from jobs.context import Pause


def count(context, up_to):
    """Logs each number once, however often it is run."""
    for number in range(context.job.log.filter(text__startswith="number").count(), up_to):
        context.progress(number, up_to, "Counting")
        with context.guard():
            context.log(f"number {number}")
    return f"Counted to {up_to}."


def write_file(context, name):
    context.attach(name, b"a,b\n")
    context.link("/datasets/", "See the datasets")


def fail(context, how):
    raise {"user": UserError("Mend the key."), "bug": KeyError("x"), "pause": Pause("Over the cap.")}[how]


def cancel_self(context):
    api.cancel(type(context.job).objects.get(pk=context.job.pk))
    with context.guard():
        context.log("written after the cancel")


def fail_until(context, path):
    if not Path(path).exists():
        raise UserError("Not yet.")
