import csv
import io
import shutil

import pytest

from tests.bots import Bot
from tests.operations.sample import STUDY, TABLES
from tests.operations.stored import FOLDER


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("form", ["data folder", "backup"])
@pytest.mark.parametrize("version", sorted(path.name for path in FOLDER.iterdir()))
def test_an_earlier_version_s_study_opens_and_goes_on(empty, version, form):
    stored = FOLDER / version
    if form == "backup":
        empty.run("restore", stored / "backup.zip")
    else:
        shutil.unpack_archive(stored / "data.zip", empty.data)

    for table in TABLES:
        then, now = rows((stored / f"{table}.csv").read_text()), rows(empty.run("export", STUDY, table))
        assert then and [{column: row[column] for column in then[0]} for row in now] == then

    server = empty.serve("--no-workers")
    bot = Bot(empty.run("invite", STUDY, "second").split()[-1], server.http).start()
    assert server.http.get(bot.screen.face).is_success
    assert bot.play() == 12 - 5
