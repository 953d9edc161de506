"""Adding, changing and removing systems. Once a system has texts, what it is never changes."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import transaction

from annotation.rating.models import Item
from foundation.audit import record
from foundation.errors import UserError
from jobs.api import cancel
from jobs.models import Job
from modeling.endpoints.models import Endpoint
from modeling.local import entry
from modeling.systems.adapters import import_adapter
from modeling.systems.models import DEFAULT_MAX_TOKENS, System
from modeling.systems.names import check_name
from modeling.systems.prompting import FE, HOPS

CODES = [hop.code for hop in HOPS]
MAX_REPLY_TOKENS = 32_768


def locate_base(base: str) -> str:
    """A folder is made absolute, since a worker starts elsewhere."""
    folder = Path(base.strip()).expanduser()
    return str(folder.resolve()) if base.strip() and folder.is_dir() else base.strip()


def takes_images(base: str, endpoint: Endpoint | None = None) -> bool | None:
    """None where only a worker with the models extra can tell."""
    if endpoint and not endpoint.local:
        return endpoint.allow_images
    base = endpoint.model if endpoint else base
    return entry.sees_images(base) if entry.has_extra() or Path(base).is_dir() else None


def choose_evidence(multi_hop: bool, chosen: Sequence[str], sees_images: bool | None) -> list[str]:
    """Plain multi-hop means all that the model can detect."""
    codes = {code.upper() for text in chosen for code in re.findall(r"[^\s,+]+", text)}
    if unknown := codes - set(CODES):
        raise UserError(f"There is no evidence “{min(unknown)}”. Choose from {', '.join(CODES)}.")
    if multi_hop and not codes:
        codes = set(CODES) - ({FE.code} if sees_images is False else set())
    check_sight(list(codes), sees_images)
    return [code for code in CODES if code in codes]


def check_sight(evidence: Sequence[str], sees_images: bool | None) -> None:
    if FE.code in evidence and sees_images is False:
        raise UserError(
            "This model is shown no images, so it cannot detect the facial expression (FE). Use a vision "
            "model or an endpoint that is allowed images, or choose only TH and THT as the evidence."
        )


def add_system(
    name: str,
    actor: str,
    *,
    endpoint: Endpoint | None = None,
    base: str = "",
    adapter: System | Path | IO[bytes] | None = None,
    multi_hop: bool = False,
    evidence: Sequence[str] = (),
    temperature: float = 0.0,
    max_tokens: int = DEFAULT_MAX_TOKENS,
) -> System:
    """Adding the same again changes nothing. `adapter` may be a system whose adapter is to be shared."""
    name, base = name.strip(), locate_base(base)
    check_name(name)
    if bool(endpoint) == bool(base):
        raise UserError("Give either an endpoint (--endpoint) or a local model (--base).")
    if adapter and endpoint:
        raise UserError("An adapter goes with a local model (--base), not with an endpoint.")
    if not (math.isfinite(temperature) and 0 <= temperature <= 2):
        raise UserError("The temperature must be from 0 to 2.")
    if not 1 <= max_tokens <= MAX_REPLY_TOKENS:
        raise UserError(f"The longest reply must be from 1 to {MAX_REPLY_TOKENS:,} tokens.")
    codes = choose_evidence(multi_hop, evidence, takes_images(base, endpoint))
    stored, prompts = _adapter_and_prompts(adapter, base)
    definition = {
        "endpoint": endpoint,
        "base": base,
        "tuned": bool(stored),
        "adapter": stored,
        "prompts": prompts,
        "evidence": codes,
        "temperature": temperature,
        "max_tokens": max_tokens,
    }
    try:
        with transaction.atomic():
            system = System.objects.select_for_update().get_or_create(name=name)[0]
            if system.tuned and not stored and system.runs.exists():
                raise UserError(f"{name} is a trained system. Choose another name, or delete it first.")
            if redefine(system, **definition):
                record(actor, "defined system", name, f"{endpoint or base}, {system.prompting}")
    except UserError:
        drop_adapter_if_unused(stored)
        raise
    return system


def _adapter_and_prompts(adapter: System | Path | IO[bytes] | None, base: str) -> tuple[str, dict[str, str]]:
    if not isinstance(adapter, System):
        return import_adapter(adapter) if adapter else ("", {})
    if not adapter.adapter:
        raise UserError(f"{adapter} has no adapter to share. Train it first.")
    if adapter.base != base:
        raise UserError(f"The adapter of {adapter} was made for {adapter.base}, not for {base}.")
    return adapter.adapter, adapter.prompts


def redefine(system: System, **definition: Any) -> bool:
    """Call it with the system's row locked. Returns whether anything changed."""
    changed = {field: value for field, value in definition.items() if getattr(system, field) != value}
    if not changed:
        return False
    require_no_texts(system)
    system.generations.all().delete()  # Ends any that is under way before it stores a text.
    for field, value in changed.items():
        setattr(system, field, value)
    system.save()
    return True


def require_no_texts(system: System) -> None:
    if system.has_texts():
        raise UserError(
            f"{system} already has stored texts, and this would make it a different system. "
            "Use a new name, so that two models' texts never share one."
        )


def delete_system(system: System, actor: str) -> None:
    with transaction.atomic():
        system = System.objects.select_for_update().get(pk=system.pk)
        voted_on = Item.objects.filter(source_a=system.source) | Item.objects.filter(source_b=system.source)
        if system.has_texts() or voted_on.exists():
            raise UserError(f"{system} has texts or votes, which studies rely on, so it cannot be deleted.")
        adapters = {system.adapter, *system.runs.values_list("adapter", flat=True)}
        checkpoints = list(system.runs.exclude(checkpoint="").values_list("checkpoint", flat=True))
        for job in Job.objects.filter(key__startswith=system.source):
            cancel(job, "Its system was deleted.")
        record(actor, "deleted system", system.name)
        system.delete()
    for checkpoint in checkpoints:
        default_storage.delete(checkpoint)
    for adapter in adapters:
        drop_adapter_if_unused(adapter)


def drop_adapter_if_unused(adapter: str) -> None:
    users = System.objects.filter(adapter=adapter) | System.objects.filter(runs__adapter=adapter)
    if adapter and not users.exists():
        default_storage.delete(adapter)
