"""The trainer itself. It knows nothing of Django, so that it can run in one process for each GPU."""
