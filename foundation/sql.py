"""Plain SQL for the few statements of every answer, where compiling a queryset costs more than running it."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection


def run_sql(statement: str, params: Sequence[Any] | Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """The rows that the statement returns, if any. JSON comes back as text."""
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall() if cursor.description else []


def placeholders(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))
