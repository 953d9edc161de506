"""Stores a small installation that every later version must open: `python -m tests.operations.stored`.

Run it once for each release, and never change what it stored for an earlier one.
"""

import tempfile
import tomllib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests.installation import CHECKOUT, Installation
from tests.operations.sample import STUDY, TABLES, add_study

FOLDER = Path(__file__).with_name("stored_installations")
RATE = f"""
from evaluation.studies.create import study_named
from django.test import Client
from tests.bots import Bot, prefers
for name, words, limit in [("first", "voice0", None), ("second", "voice1", 5)]:
    Bot.invited(study_named({STUDY!r}), name, Client(SERVER_NAME="localhost")).play(prefers(words), limit)
"""


def store():
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    target = FOLDER / version
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        installation = Installation(scratch)
        add_study(installation, cases=3)
        installation.python(RATE)
        for table in TABLES:
            (target / f"{table}.csv").write_text(installation.run("export", STUDY, table))
        installation.run("backup", target / "backup.zip")
        with ZipFile(target / "data.zip", "w", ZIP_DEFLATED) as archive:
            for path in [*installation.data.glob("mmcsc.sqlite3*"), *installation.data.glob("files/**/*")]:
                archive.write(path, path.relative_to(installation.data))
    print(f"Stored version {version} in {target}")


if __name__ == "__main__":
    store()
