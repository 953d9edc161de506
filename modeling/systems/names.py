"""The one bridge between systems' names and the opaque sources that their texts carry."""

from collections.abc import Iterable

from annotation.corpus.models import DATASET_SOURCE
from modeling.systems.models import System

DATASET_SYSTEM = "dataset"


def system_names() -> dict[str, str]:
    """Every system's name, by source."""
    return {DATASET_SOURCE: DATASET_SYSTEM, **dict(System.objects.values_list("source", "name"))}


def ensure_sources(names: Iterable[str]) -> dict[str, str]:
    """Each name's source. A new name becomes a system that is known only by its imported texts."""
    known = {name: source for source, name in system_names().items()}
    wanted = list(dict.fromkeys(names))
    created = System.objects.bulk_create(System(name=name) for name in wanted if name not in known)
    known |= {system.name: system.source for system in created}
    return {name: known[name] for name in wanted}
