"""Removes the marks at a text's ends that would tell a rater which system wrote it."""

import re

_TOKEN = (
    r"<\|[\w▁]{1,30}\|>|\[/?INST\]|<</?SYS>>"
    r"|<(?:/?s|bos|eos|pad|end_of_utterance|end_of_turn|start_of_turn)>"
)
_ROLE = r"(?:AI )?(?:(?:psycho)?therapist|counsell?or|assistant|client)"
_HEADER = r"(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>)(?:assistant|model)\b"
_OPENING = re.compile(
    rf"(?:\s+|{_HEADER}|{_TOKEN}|\*\*{_ROLE}(?::\*\*|\*\*:)|(?:#{{1,3}} )?{_ROLE} ?:)*+", re.IGNORECASE
)
_CLOSING = re.compile(rf"(?:{_TOKEN})\Z", re.IGNORECASE)
_LONGEST_TOKEN = 34


def shown_text(raw: str) -> str:
    """The text without a speaker's label, chat tokens or spaces at its ends. Nothing else changes."""
    opening = _OPENING.match(raw)
    start, end = opening.end() if opening else 0, len(raw)
    while end > start:
        if raw[end - 1].isspace():
            end -= 1
        elif raw[end - 1] in ">]" and (token := _CLOSING.search(raw, max(start, end - _LONGEST_TOKEN), end)):
            end = token.start()
        else:
            break
    return raw[start:end]
