class UserError(Exception):
    """A failure that the user can mend. Commands, pages and jobs show its message and no traceback."""
