"""A backup is a zip: manifest.json, tables/NAME.jsonl with one row a line, and files/."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.core.files.storage import default_storage
from django.template.defaultfilters import pluralize
from django.utils import timezone

from foundation.errors import UserError
from mmcsc_site.backup import files, tables
from mmcsc_site.schema import applied_migrations

FORMAT = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    format: int
    created_at: str
    migrations: list[list[str]]
    columns: dict[str, list[str]]
    rows: dict[str, int]
    files: int

    def __str__(self) -> str:
        studies, judgments = self.rows.get("rating_study", 0), self.rows.get("rating_judgment", 0)
        return (
            f"{studies:,} stud{pluralize(studies, 'y,ies')}, {judgments:,} judgment{pluralize(judgments)} "
            f"and {self.files:,} file{pluralize(self.files)}"
        )


def table_entry(table: str) -> str:
    return f"tables/{table}.jsonl"


def back_up(path: Path) -> Manifest:
    """Write the whole installation as it is at one moment. The file appears whole or not at all."""
    if not path.parent.is_dir():
        raise UserError(f"The folder {path.parent} does not exist.")
    if path.exists() and not _is_backup(path):
        raise UserError(f"{path} exists and is not a backup, so it was left alone. Choose another name.")
    if path.resolve().is_relative_to(default_storage.location):  # type: ignore[attr-defined]
        raise UserError("A backup cannot go in the folder of stored files, which it holds.")
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.touch(0o600)
        with draft.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                manifest = _fill(archive)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return manifest


def _is_backup(path: Path) -> bool:
    """Or an empty file, as mktemp makes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(64)
    return not start or (start.startswith(b"PK") and b"tables/" in start)


def _fill(archive: ZipFile) -> Manifest:
    migrations = applied_migrations()
    models = {
        name: model for name, model in tables.models_at(migrations).items() if name not in tables.LEFT_OUT
    }
    created_at, rows = timezone.now().isoformat(timespec="seconds"), {}
    with tables.snapshot() as reader:
        for name, model in models.items():
            with archive.open(table_entry(name), "w", force_zip64=True) as entry:
                rows[name] = tables.dump_rows(reader, model, entry)
    columns = {name: tables.columns_of(model) for name, model in models.items()}
    # After the rows, since a file is stored before any row names it.
    file_count = files.pack(archive)
    manifest = Manifest(FORMAT, created_at, sorted(map(list, migrations)), columns, rows, file_count)
    archive.writestr(MANIFEST, json.dumps(asdict(manifest), indent=1))
    return manifest


def shelf() -> Path:
    """Where the Backups page and upgrades keep theirs."""
    folder: Path = settings.DATA_DIR / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def back_up_to_shelf(occasion: str) -> Path:
    path = shelf() / f"mmcsc-{timezone.now():%Y%m%d-%H%M%S-%f}-{occasion}.zip"
    back_up(path)
    return path
