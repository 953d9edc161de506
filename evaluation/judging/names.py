from foundation.errors import UserError

HUMANS = "humans"
MAX_NAME_LENGTH = 200


def check_judge_name(name: str) -> None:
    """People and judges are told apart in `judged_by` by name alone."""
    if name.casefold() == HUMANS:
        raise UserError(f"A judge cannot be called “{name}”, which stands for people. Use another name.")
    if len(name) > MAX_NAME_LENGTH:
        raise UserError(f"A judge's name has at most {MAX_NAME_LENGTH} characters.")
