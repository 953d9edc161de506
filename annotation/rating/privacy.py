"""Forgetting who a rater is."""

import re

from django.db import transaction

from annotation.rating.invites import revoke
from annotation.rating.models import Judgment, Rater
from foundation import audit
from foundation.models import AuditEntry
from foundation.tokens import new_token


@transaction.atomic
def anonymise(rater: Rater, actor: str) -> None:
    """Remove the name and platform ids everywhere and end the links. The judgments stay."""
    name = rater.name
    enrolments = list(rater.enrolments.all())
    platform_ids = [value for each in enrolments for value in each.platform_session.values() if value]
    known_as = "|".join(map(re.escape, [name, *platform_ids]))
    rater.name = f"anonymous-{new_token()[:8]}"
    rater.anonymous, rater.platform_digest = True, ""
    rater.save()
    mention = re.compile(rf"(?<!\w)(?:{known_as})(?!\w)", re.IGNORECASE)
    for enrolment in enrolments:
        revoke(enrolment, actor)
        enrolment.platform_session = dict.fromkeys(enrolment.platform_session, "")
        enrolment.exclusion_reason = mention.sub(rater.name, enrolment.exclusion_reason)
        enrolment.save(update_fields=["platform_session", "exclusion_reason"])
    for pk, comment in (
        Judgment.objects.filter(enrolment__rater=rater).exclude(comment="").values_list("pk", "comment")
    ):
        Judgment.objects.filter(pk=pk).update(comment=mention.sub(rater.name, comment))
    for entry in AuditEntry.objects.filter(subject=name):
        entry.subject, entry.detail = rater.name, mention.sub(rater.name, entry.detail)
        entry.save()
    audit.record(actor, "made a rater anonymous", rater)
