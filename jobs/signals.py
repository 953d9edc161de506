from django.dispatch import Signal

# Sent with `queues` every few seconds by each worker. A paused job's owner can look whether its wait is over.
worker_beat = Signal()
