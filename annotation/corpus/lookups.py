"""Looking up more values than one query may hold."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from django.db.models import QuerySet

Value = TypeVar("Value")


def in_batches(values: Iterable[Value], size: int = 10_000) -> Iterator[list[Value]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def among(rows: QuerySet[Any, Value], field: str, values: Iterable[Any]) -> Iterator[Value]:
    for batch in in_batches(values):
        yield from rows.filter(**{f"{field}__in": batch})
