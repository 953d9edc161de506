"""Rows in and out of the database, in one form for SQLite and PostgreSQL, at any version of the tables."""

import io
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from typing import IO, Any

from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from mmcsc_site.schema import Migration

# A session is as good as a password, and sign-in attempts hold addresses.
LEFT_OUT = {"django_session", "accounts_loginattempt"}
MAX_ROW_BYTES = 256 << 20
_BATCH = 2000

Models = dict[str, type[models.Model]]


def models_at(migrations: set[Migration]) -> Models:
    """The models as those migrations leave them, by table."""
    state = MigrationLoader(None).project_state(sorted(migrations))
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}


def columns_of(model: type[models.Model]) -> list[str]:
    return sorted(str(field.column) for field in model._meta.local_concrete_fields)


@contextmanager
def snapshot() -> Iterator[BaseDatabaseWrapper]:
    """A connection that sees the database at one moment and holds up no writer."""
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as reader:
        with reader.cursor() as cursor:
            # Not atomic(), which takes SQLite's write lock.
            isolation = (
                "DEFERRED" if reader.vendor == "sqlite" else "ISOLATION LEVEL REPEATABLE READ READ ONLY"
            )
            cursor.execute(f"BEGIN {isolation}")
        yield reader


def dump_rows(reader: BaseDatabaseWrapper, model: type[models.Model], file: IO[bytes]) -> int:
    """Write one JSON array a row, and return how many."""
    quote = reader.ops.quote_name
    encode = json.JSONEncoder(default=_as_text, check_circular=False, separators=(",", ":")).encode
    columns = ", ".join(map(quote, columns_of(model)))
    count = 0
    with reader.chunked_cursor() as cursor:
        order = quote(str(model._meta.pk.column))
        cursor.execute(f"SELECT {columns} FROM {quote(model._meta.db_table)} ORDER BY {order}")
        while rows := cursor.fetchmany(_BATCH):
            file.write(("\n".join(map(encode, rows)) + "\n").encode())
            count += len(rows)
    return count


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None))  # In UTC, as SQLite stores it and PostgreSQL reads it.
    if isinstance(value, Decimal):
        return str(value)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}")


def read_rows(file: IO[bytes]) -> Iterator[list[Any]]:
    lines = io.BufferedReader(file, 1 << 20)  # type: ignore[type-var]
    while line := lines.readline(MAX_ROW_BYTES):
        yield json.loads(line.decode())


def drop_all(current: Models) -> None:
    with connection.cursor() as cursor:
        for table in current:
            cursor.execute(
                connection.SchemaEditorClass.sql_delete_table % {"table": connection.ops.quote_name(table)}
            )
    MigrationRecorder(connection).flush()


def finish_loading(loaded: Models) -> None:
    """Check the references, and make new rows take ids after the loaded ones."""
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(loaded.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")


def hold_writers() -> None:
    """Until the transaction ends. On SQLite every transaction does so already."""
    if connection.vendor == "postgresql":
        names = ", ".join(map(connection.ops.quote_name, connection.introspection.django_table_names()))
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
