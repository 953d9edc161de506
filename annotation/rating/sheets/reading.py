"""A filled sheet. Its rows go through the same validation and storing as answers from the form."""

from collections import Counter

from django.db import transaction

from annotation.corpus.importing.importer import Field, Importer
from annotation.corpus.importing.report import Report
from annotation.corpus.importing.rows import BadRow, Row
from annotation.rating import slots
from annotation.rating.answers import MAX_COMMENT, Answer, Outcome, submit
from annotation.rating.models import Enrolment
from annotation.rating.rubric import InvalidAnswer
from annotation.rating.serving import save_counters
from annotation.rating.sheets.share import locked
from annotation.rating.sheets.writing import CODE, flag_columns
from annotation.rating.signals import rating_may_be_over
from foundation.errors import UserError

Filled = tuple[str, Answer]
REFUSALS = {
    Outcome.LOST: "is not one of this rater's items: mistyped, from another sheet, skipped or taken back",
    Outcome.REFUSED: "cannot be answered, because the study is closed or the rater is excluded",
    Outcome.FIRST_KEPT: "has a different answer already",
}


class SheetImporter(Importer[Filled, list[Filled]]):
    noun = "answer"

    def __init__(self, enrolment: Enrolment) -> None:
        self.enrolment = enrolment
        self.criteria = enrolment.study.rubric.criteria
        self.flags = flag_columns(enrolment.study)
        self.fields = [
            Field(CODE, required=True),
            *(Field(each.name, required=not each.needs_image) for each in self.criteria),
            *map(Field, [*self.flags, "comment"]),
        ]

    def parse(self, row: Row) -> Filled:
        # pandas saves a column of whole numbers with a gap as 3.0.
        given = {
            each.name: text.removesuffix(".0") for each in self.criteria if (text := row.text(each.name))
        }
        flags = [bool(row.yes_or_no(name)) for name in self.flags]
        comment = row.text("comment", limit=MAX_COMMENT)
        if not (given or comment or any(flags)):
            return "", Answer({})
        if not (code := row.text(CODE).lower()):
            raise BadRow(CODE, "is empty, so the answer cannot be matched to its item")
        # A remark without an answer is how a sheet skips.
        return code, Answer(given, comment, flags[0], any(flags[1:]), skip=not given)

    def plan(self, rows: list[tuple[int, Filled]], report: Report) -> list[Filled]:
        filled = [(number, (code, answer)) for number, (code, answer) in rows if code]
        if blank := len(rows) - len(filled):
            report.notes.append(f"Rows without an answer, which stay on the sheet: {blank:,}.")
        repeated = Counter(code for _, (code, _) in filled)
        accepted = []
        with transaction.atomic():  # A rehearsal, so that the checks are the real ones.
            enrolment = locked(self.enrolment)
            for number, (code, answer) in filled:
                if repeated[code] > 1:
                    report.reject(number, CODE, "is in more than one answered row")
                elif self._rehearse(enrolment, number, code, answer, report):
                    accepted.append((code, answer))
            transaction.set_rollback(True)
        report.added = len(accepted)
        return accepted

    def _rehearse(self, enrolment: Enrolment, number: int, code: str, answer: Answer, report: Report) -> bool:
        was_held = slots.claim_by_token(enrolment, code) is not None
        try:
            outcome = submit(enrolment, code, answer, may_change=True)
        except InvalidAnswer as error:
            report.reject(number, "", str(error).rstrip("."))
            return False
        if outcome in REFUSALS:
            report.reject(number, CODE, REFUSALS[outcome])
            return False
        is_new = was_held and outcome != Outcome.ALREADY_SAVED
        report.known += not is_new
        return is_new

    def store(self, plan: list[Filled]) -> None:
        enrolment = locked(self.enrolment)
        for code, answer in plan:
            if submit(enrolment, code, answer, may_change=True) in REFUSALS:
                raise UserError("Nothing was imported: this rater's items changed meanwhile. Try again.")
        save_counters(enrolment)

    def announce(self, plan: list[Filled]) -> None:
        rating_may_be_over.send_robust(SheetImporter)
