from django.dispatch import Signal

# Sent with `job` once it is done, failed, paused or cancelled, in the process that ended it.
job_ended = Signal()
