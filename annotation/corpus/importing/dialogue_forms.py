"""The forms that dialogues come in: a list of turns, one utterance a row, or one dialogue a row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from annotation.corpus.importing.importer import Field
from annotation.corpus.importing.report import Report
from annotation.corpus.importing.rows import (
    MAX_TEXT_LENGTH,
    BadRow,
    Row,
    checked_choice,
    checked_text,
    quoted,
)
from annotation.corpus.importing.thoughts import TRAP_COLUMNS
from annotation.corpus.models import Split
from annotation.corpus.spellings import EXPRESSION_SPELLINGS
from annotation.corpus.turns import CLIENT, THERAPIST, Turn
from annotation.corpus.vocabulary import STAGES
from foundation.errors import UserError
from foundation.tables.read_records import column_name

Role = Literal["client", "therapist"]

LLAVA_IMAGE = "<image>"
MAX_TURNS = 2000
ID_COLUMNS = ("dialogue_id", "dialog_id", "conversation_id", "case", "case_id")

_CLIENT_WORDS = ("client", "user", "human", "patient", "seeker", "speaker", "usr")
_THERAPIST_WORDS: tuple[str, ...] = (
    "therapist",
    "assistant",
    "gpt",
    "counselor",
    "counsellor",
    "psychotherapist",
)
_THERAPIST_WORDS += ("supporter", "listener", "sys")
# An instruction to the model is no turn.
_ROLES: dict[str, Role | None] = dict.fromkeys(_CLIENT_WORDS, CLIENT)
_ROLES |= dict.fromkeys(_THERAPIST_WORDS, THERAPIST)
_ROLES |= {"system": None, "developer": None}
_SPLITS = {"": "", "train": Split.TRAIN.value, "training": Split.TRAIN.value}
_SPLITS |= {"test": Split.TEST.value, "testing": Split.TEST.value}
_EXPRESSIONS = EXPRESSION_SPELLINGS | {"": ""}
_ROLE_KEYS = ("role", "from", "speaker")
_TEXT_KEYS = ("text", "content", "value", "utterance")
_TURN_LISTS = ("messages", "conversations", "dialog", "dialogue", "conversation")
_ROUND_COLUMN = re.compile(r"(?:client|therapist)_?([0-9]{1,3})")

_FIELDS = (
    Field("id", ID_COLUMNS, help="Without one, it is derived from the content"),
    Field("turns", _TURN_LISTS, help="In JSON: the list of turns"),
    Field("role", ("speaker", "from"), help="With one utterance a row"),
    Field("text", ("utterance", "content", "value", "message"), help="With one utterance a row"),
    Field(
        "order",
        ("turn", "turn_index", "turn_number"),
        help="The utterance's number, if rows are not in order",
    ),
    Field("split", help="Train or test; test if empty"),
    Field("image", ("image_path", "face")),
    Field("image_sha256", help="In an export: finds a face that is stored here already"),
    Field("expression", ("facial_expression",)),
    Field("thought"),
    Field("situation"),
    Field("traps", TRAP_COLUMNS),
    Field("sensitive", help="Yes where it is about suicide or self-harm"),
)


def _round_fields(columns: Sequence[str]) -> list[Field]:
    numbers = [int(found[1]) for name in columns if (found := _ROUND_COLUMN.fullmatch(name))]
    return [
        Field(f"{role}_{number}", (f"{role}{number}",), help="With one dialogue a row")
        for number in range(min([1, *numbers]), max([len(STAGES), *numbers]) + 1)
        for role in (CLIENT, THERAPIST)
    ]


def dialogue_fields(columns: Sequence[str]) -> list[Field]:
    key, *others = _FIELDS
    if set(_ROLE_KEYS) & set(columns):
        # Beside a column such as dialogue_id, an utterance's `id` is its own and not its dialogue's.
        key = replace(key, preferred=ID_COLUMNS[:3])
    return [key, *others, *_round_fields(columns)]


@dataclass(slots=True)
class Draft:
    """A dialogue, or one utterance of it. `facts` holds only what the file states about the case."""

    key: str
    turns: list[Turn]
    facts: dict[str, Any] = field(default_factory=dict)
    order: float = 0


_FACT_READERS = {
    "split": lambda row: row.choice("split", _SPLITS),
    "image": lambda row: row.text("image"),
    "image_sha256": lambda row: row.name("image_sha256"),
    "expression": lambda row: row.choice("expression", _EXPRESSIONS),
    "thought": Row.thought,
    "situation": lambda row: row.text("situation"),
    "traps": Row.traps,
    "sensitive": lambda row: row.yes_or_no("sensitive"),
}


class DialogueReader:
    """A system's texts are kept raw, even when empty: mending or dropping them would flatter it."""

    def __init__(self, columns: Mapping[str, str], keep_raw: bool) -> None:
        self._keep_raw = keep_raw
        self._facts = [(name, read) for name, read in _FACT_READERS.items() if name in columns]
        self._rounds = [each.name for each in _round_fields(list(columns)) if each.name in columns]
        self._spoiled: dict[int, str] = {}
        by_utterance = {"role", "text"} <= columns.keys()
        if not ("turns" in columns or self._rounds or by_utterance):
            raise UserError(
                "No column holds the turns. Give a list in turns, or role and text with one utterance a row, "
                "or client_1, therapist_1 and so on."
            )
        self._has_lists = "turns" in columns and not (self._rounds or by_utterance)
        self._by_utterance = by_utterance and not self._rounds
        if self._by_utterance and "id" not in columns:
            raise UserError("With one utterance a row, id must name the dialogue.")

    def parse(self, row: Row) -> Draft:
        draft = Draft(row.name("id", required=self._by_utterance), [])
        try:
            for name, read in self._facts:
                if (value := read(row)) or value is False:
                    draft.facts[name] = value
            if self._has_lists:
                self._read_list(row, draft)
            elif self._by_utterance:
                self._read_utterance(row, draft)
            else:
                self._read_rounds(row, draft)
        except BadRow:
            self._spoiled[row.number] = draft.key
            raise
        return draft

    def dialogues(self, rows: list[tuple[int, Draft]], report: Report) -> list[tuple[int, Draft]]:
        whole = []
        for number, draft in self._join(rows, report) if self._by_utterance else rows:
            if 0 < len(draft.turns) <= MAX_TURNS:
                whole.append((number, draft))
            else:
                report.reject(
                    number, "turns", f"are over the limit of {MAX_TURNS:,}" if draft.turns else "are empty"
                )
        return whole

    def _add_turn(self, draft: Draft, role: Role, text: str, place: str) -> None:
        if not self._keep_raw and not (text := text.strip()):
            raise BadRow(place, "is empty")
        draft.turns.append({"role": role, "text": text})

    def _read_rounds(self, row: Row, draft: Draft) -> None:
        cells = [(name, checked_text(name, row.raw(name))) for name in self._rounds]
        filled = [place for place, (_, text) in enumerate(cells) if text.strip()]
        if not filled:
            raise BadRow(self._rounds[0], "is empty")
        # A gap would join two rounds and shift every later stage.
        for name, text in cells[filled[0] : filled[-1] + 1]:
            self._add_turn(draft, CLIENT if name.startswith(CLIENT) else THERAPIST, text, name)

    def _read_utterance(self, row: Row, draft: Draft) -> None:
        if role := row.choice("role", _ROLES):
            self._add_turn(draft, role, checked_text("text", row.raw("text")), "text")
        if "order" in row.columns:
            order = row.name("order", required=True)
            if not re.fullmatch(r"[0-9]+([.,][0-9]+)?", order):
                raise BadRow("order", f"is {quoted(order)}, not a number")
            draft.order = float(order.replace(",", "."))

    def _read_list(self, row: Row, draft: Draft) -> None:
        listed = row.raw("turns") or next(filter(None, map(row.values.get, _TURN_LISTS)), None)
        if not isinstance(listed, list):
            raise BadRow("turns", "is not a JSON list" if listed else "is missing or empty")
        for number, turn in enumerate(listed, start=1):
            if _is_clean(turn):
                draft.turns.append({"role": turn["role"], "text": turn["text"]})
                continue
            try:
                self._read_turn(turn, draft)
            except BadRow as bad:
                raise BadRow(f"turn {number}: {bad.field}".rstrip(": "), bad.cause) from None

    def _read_turn(self, turn: Any, draft: Draft) -> None:
        if type(turn) is not dict:
            raise BadRow("", "is not an object with a role and a text")
        turn = {column_name(key): value for key, value in turn.items()}
        word = next((turn[key] for key in _ROLE_KEYS if key in turn), None)
        content = next((turn[key] for key in _TEXT_KEYS if key in turn), None)
        if (role := checked_choice("role", word, _ROLES)) is None:
            return
        if content is None:
            raise BadRow("text", "is missing")
        in_parts = type(content) is list
        text = _text_of_parts(content, draft) if in_parts else checked_text("text", content)
        if "from" in turn and LLAVA_IMAGE in text:
            text, in_parts = text.replace(LLAVA_IMAGE, "").strip(), True
        # A turn that only shows the image says nothing.
        if text or not in_parts:
            self._add_turn(draft, role, text, "text")

    def _join(self, rows: list[tuple[int, Draft]], report: Report) -> list[tuple[int, Draft]]:
        """A dialogue with a bad row is left out whole. A row with no id may be part of either neighbour."""
        keys = {number: draft.key for number, draft in rows} | self._spoiled
        numbers = sorted({*keys, *(fault.number for fault in report.faults)})
        spoiled = set(self._spoiled.values())
        for place, number in enumerate(numbers):
            if number not in keys:
                spoiled.update(keys.get(near, "") for near in numbers[max(place - 1, 0) : place + 2])
        joined: dict[str, tuple[int, Draft]] = {}
        for number, part in rows:
            _, whole = joined.setdefault(part.key, (number, Draft(part.key, [])))
            for name, value in part.facts.items():
                if whole.facts.setdefault(name, value) != value:
                    report.reject(number, name, f"differs from an earlier row of {quoted(part.key)}")
                    spoiled.add(part.key)
                    break
        for _, part in sorted(rows, key=lambda row: row[1].order):
            joined[part.key][1].turns += part.turns
        if left_out := sorted(spoiled - {""}):
            report.notes.append(f"Left out whole, for a bad row: {', '.join(left_out[:50])}.")
        return [each for key, each in joined.items() if key not in spoiled]


def _is_clean(turn: Any) -> bool:
    """Most turns are in our own form and need no mending, and this is quick to see."""
    return (
        type(turn) is dict
        and turn.get("role") in (CLIENT, THERAPIST)
        and type(text := turn.get("text")) is str
        and 0 < len(text) == len(text.strip()) <= MAX_TEXT_LENGTH
        and text.isascii()
        and "\0" not in text
        and "\r" not in text
    )


def _text_of_parts(parts: list[Any], draft: Draft) -> str:
    """OpenAI's content parts. An image among them is the case's face."""
    texts = []
    for part in parts:
        if not isinstance(part, dict) or part.get("type") not in ("text", "image", "image_url"):
            raise BadRow("text", "has a part that is neither text nor an image")
        if part["type"] == "text":
            texts.append(checked_text("text", part.get("text")))
        elif image := part.get("image_url") or part.get("image"):
            address = image.get("url") if isinstance(image, dict) else image
            if "image" not in draft.facts and str(address).startswith(("data:", "http:", "https:")):
                raise BadRow("image", "is an address or inline data; save it as a file and give its path")
            draft.facts.setdefault("image", checked_text("image", address))
    return "\n".join(texts)
