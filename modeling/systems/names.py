"""The one bridge between systems' names and the opaque sources that their texts carry."""

import re
from collections.abc import Iterable

from annotation.corpus.models import DATASET_SOURCE
from foundation.errors import UserError
from modeling.systems.models import System

DATASET_SYSTEM = "dataset"
# Exports use these words where a system's name would stand.
RESERVED = (DATASET_SYSTEM, "all", "tie")
MAX_NAME = 200


def check_name(name: str) -> None:
    """Raises UserError unless a new system may be called this."""
    if name.casefold() in RESERVED:
        raise UserError(f"A system cannot be called “{name}”: results use that word. Choose another name.")
    if not name.strip() or len(name) > MAX_NAME or re.search(r"[\x00-\x1f]", name):
        raise UserError(f"A system's name is one line of 1 to {MAX_NAME} characters, not {name[:60]!r}.")


def system_names() -> dict[str, str]:
    """Every system's name, by source."""
    return {DATASET_SOURCE: DATASET_SYSTEM, **dict(System.objects.values_list("source", "name"))}


def ensure_sources(names: Iterable[str]) -> dict[str, str]:
    """Each name's source. A new name becomes a system that is known only by its imported texts."""
    known = {name: source for source, name in system_names().items()}
    wanted = list(dict.fromkeys(names))
    new = [name for name in wanted if name not in known]
    for name in new:
        check_name(name)
    created = System.objects.bulk_create(System(name=name) for name in new)
    known |= {system.name: system.source for system in created}
    return {name: known[name] for name in wanted}


def find_system(name: str) -> System:
    system = System.objects.filter(name=name).first()
    if system is None:
        known = ", ".join(System.objects.order_by("name").values_list("name", flat=True)[:30])
        hint = f"The systems are: {known}." if known else "Add one with `mmcsc system add`."
        raise UserError(f"There is no system “{name}”. {hint}")
    return system


def check_importable(names: Iterable[str]) -> None:
    """Imported texts must not join those that a system generates here."""
    generating = set(System.objects.exclude(generations=None).values_list("name", flat=True))
    if taken := generating.intersection(names):
        raise UserError(f"{min(taken)} generates its texts here. Import these under another system's name.")
