"""A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe comes first."""

import re

# Text that already has such an apostrophe gets one more, so that reading can always take one away.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
