"""Input past a limit is refused quickly, by the real command, in a process whose memory is capped."""

import io
import os
import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
import xlsxwriter

from foundation.tables.read_records import MAX_FILE_BYTES, MEGABYTE
from tests.corpus.helpers import TURNS, jsonl, zipped

MEMORY_CAP = 512 * MEGABYTE
CPU_SECONDS = 15


def sparse(path):
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


def bomb(path, name="xl/workbook.xml"):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as entry,
    ):
        for _ in range(300):
            entry.write(bytes(MEGABYTE))


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", "x")


def huge_image(path):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 12_000, 12_000, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(1501 * 12_000)))
    (path.parent / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))
    path.write_bytes(jsonl({"image": "a.png", "turns": TURNS}))


def long_index(path):
    size = 200 * MEGABYTE
    with path.open("wb") as file:
        file.seek(size)
        file.write(struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, size, 0, 0))


REFUSED = {
    "oversized": ("dialogues", sparse, "the limit is 256 MB"),
    "workbook bomb": ("dialogues", bomb, "unpacks to 300 MB"),
    "far cell": ("dialogues", far_cell, "limit of 20,000,000 cells"),
    "deep JSON": ("dialogues", lambda path: path.write_text('{"turns":' + "[" * 10**6), "100 levels"),
    "just too deep": ("dialogues", lambda path: path.write_text("[" * 101 + "]" * 101), "100 levels"),
    "many values": ("dialogues", lambda path: path.write_text("[" + "[]," * 11**7), "20,000,000 values"),
    "huge image": ("dialogues", huge_image, "limit of 50,000,000 pixels"),
    "zip bomb": ("faces", lambda path: bomb(path, "sad/a.jpg"), "over 20 times its size"),
    "large entry": (
        "faces",
        lambda path: path.write_bytes(zipped({"sad/a.jpg": bytes(26 * MEGABYTE)})),
        "25 MB",
    ),
    "long index": ("faces", long_index, "lists too many files"),
}


def cap_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DATABASE_URL", "DJANGO_SETTINGS_MODULE")
    }
    return inherited | {"MMCSC_DATA": str(tmp_path_factory.mktemp("data"))}


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_refused(case, tmp_path, environment):
    kind, write, cause = REFUSED[case]
    write(tmp_path / "input")
    command = [sys.executable, "-m", "mmcsc_site", "import", kind, tmp_path / "input"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, preexec_fn=cap_resources)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_an_oversized_upload_is_refused_before_it_is_read(admin_client):
    length = str(2 * MAX_FILE_BYTES)
    response = admin_client.post("/import/votes/", {"file": io.BytesIO(b"x")}, CONTENT_LENGTH=length)
    assert (response.status_code, "the limit is 256 MB" in response.text) == (413, True)
