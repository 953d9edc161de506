"""Inserting many rows, about ten times as fast as bulk_create, which builds an object for each."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, models

from foundation.sql import placeholders


def insert_rows(
    model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]], **same_for_all: Any
) -> None:
    """Insert tuples of the named fields, which hold numbers, text, booleans, None or JSON.

    Every other field takes its value from `same_for_all`, or else its default, evaluated once.
    """
    fields = {field.attname: field for field in model._meta.concrete_fields if not field.primary_key}
    given = [fields.pop(name) for name in names]
    template = model(**same_for_all)
    rest = [field.get_db_prep_save(field.pre_save(template, True), connection) for field in fields.values()]
    json_places = [place for place, field in enumerate(given) if isinstance(field, models.JSONField)]

    def complete(row: Sequence[Any]) -> list[Any]:
        values = [*row, *rest]
        for place in json_places:
            values[place] = json.dumps(values[place])
        return values

    columns = [str(field.column) for field in (*given, *fields.values())]
    insert_raw(model._meta.db_table, columns, map(complete, rows))


def insert_raw(table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert values as the database takes them."""
    quote = connection.ops.quote_name
    target = f"{quote(table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({placeholders(columns)})", rows)  # type: ignore[arg-type]
