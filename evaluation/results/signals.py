from django.dispatch import Signal

# Sent with `study` as its report is put together. A receiver returns more files, as {name: bytes}, or None.
collecting_report = Signal()
