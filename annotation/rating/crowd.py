"""A study's open link, for a crowd platform such as Prolific."""

import hashlib
import re
from collections.abc import Mapping
from urllib.parse import urlencode

from django.conf import settings
from django.db import transaction
from django.urls import reverse

from annotation.rating.models import Enrolment, Rater, RaterKind, Study
from foundation.errors import UserError

PARTICIPANT = "PROLIFIC_PID"
PLATFORM_PARAMETERS = (PARTICIPANT, "STUDY_ID", "SESSION_ID")
_PLAIN_ID = re.compile(r"[\w.@-]{1,100}")


def open_link(study: Study) -> str:
    return settings.SITE_URL + reverse("rating:join", args=[study.open_token])


def completion_link(study: Study) -> str:
    return "https://app.prolific.com/submissions/complete?" + urlencode({"cc": study.completion_code})


@transaction.atomic
def join(study: Study, parameters: Mapping[str, object], browser_id: str) -> Enrolment:
    """A participant is known by the platform's id or, with none, by their browser."""
    session = {name: str(parameters[name]).strip() for name in PLATFORM_PARAMETERS if parameters.get(name)}
    if not all(map(_PLAIN_ID.fullmatch, session.values())) or (
        study.completion_code and PARTICIPANT not in session
    ):
        raise UserError("This link lacks your participant ID. Open the study from the platform's own page.")
    participant = session.get(PARTICIPANT, "").lower()
    digest = hashlib.sha256((participant or f"browser:{browser_id}").encode()).hexdigest()
    study = Study.objects.select_for_update(no_key=True).get(pk=study.pk)  # Makes the cap exact.
    if returning := study.enrolments.filter(rater__platform_digest=digest).first():
        if returning.revoked:
            raise UserError("Your place in this study has been withdrawn.")
        return returning
    if study.status != Study.Status.OPEN or not study.takes_raters:
        raise UserError("This study is not taking new participants at the moment.")
    if (
        study.max_open_raters
        and study.enrolments.exclude(platform_session={}).count() >= study.max_open_raters
    ):
        raise UserError("This study has all the participants that it needs. Thank you for your interest.")
    name = f"participant {participant}" if participant else f"visitor {digest[:12]}"
    # By name, since imported votes may have brought this participant without their digest.
    known = {"platform_digest": digest}
    rater, _ = Rater.objects.update_or_create(
        name=name, defaults=known, create_defaults=known | {"kind": RaterKind.CROWD}
    )
    return Enrolment.objects.create(study=study, rater=rater, platform_session={PARTICIPANT: "", **session})
