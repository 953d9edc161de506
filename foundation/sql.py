"""Plain SQL for the few statements of every answer, where compiling a queryset costs more than running it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import connection, models

AnyModel = TypeVar("AnyModel", bound=models.Model)


def run_sql(statement: str, params: Sequence[Any] | Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """The rows that the statement returns, if any. JSON comes back as text."""
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall() if cursor.description else []


def fetch_by(model: type[AnyModel], column: str, value: object, lock: bool = False) -> AnyModel | None:
    """Like `filter(column=value).first()`, from a query that is compiled only once."""
    select, converters = _compiled(model)
    suffix = " FOR UPDATE" if lock and connection.features.has_select_for_update else ""
    rows = run_sql(f"{select} WHERE {column} = %s{suffix}", [value])
    if not rows:
        return None
    values = list(rows[0])
    for place, (steps, expression) in converters.items():
        for convert in steps:
            values[place] = convert(values[place], expression, connection)
    return model.from_db(connection.alias, (), values)


@cache
def _compiled(model: type[models.Model]) -> tuple[str, dict[int, Any]]:
    compiler = model._default_manager.order_by().query.get_compiler(connection.alias)
    select, _ = compiler.as_sql()
    return select, compiler.get_converters([expression for expression, *_ in compiler.select])


def placeholders(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))
