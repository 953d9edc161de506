"""The stored files, wherever Django's storage keeps them."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zipfile import ZipFile, ZipInfo

from django.core.files import File
from django.core.files.storage import default_storage

PREFIX = "files/"


def stored_names(folder: str = "") -> Iterator[str]:
    try:
        folders, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    for name in sorted(names):
        yield folder + name
    for name in sorted(folders):
        yield from stored_names(f"{folder}{name}/")


def pack(archive: ZipFile) -> int:
    count = 0
    for name in stored_names():
        # A job may drop a file meanwhile. A bare ZipInfo is not compressed, which suits images and weights.
        with (
            suppress(FileNotFoundError),
            default_storage.open(name) as file,
            archive.open(ZipInfo(PREFIX + name), "w", force_zip64=True) as entry,
        ):
            shutil.copyfileobj(file, entry)
            count += 1
    return count


def packed(archive: ZipFile) -> dict[str, ZipInfo]:
    entries = (entry for entry in archive.infolist() if not entry.is_dir())
    return {
        entry.filename.removeprefix(PREFIX): entry for entry in entries if entry.filename.startswith(PREFIX)
    }


@contextmanager
def undone_on_failure() -> Iterator[list[str]]:
    """Yields a list for the names of new files, and removes them if the block fails."""
    added: list[str] = []
    try:
        yield added
    except BaseException:
        for name in added:
            default_storage.delete(name)
        raise


def unpack(archive: ZipFile, added: list[str]) -> None:
    """New files go first, so that a full disk is met before anything is overwritten."""
    entries, present = packed(archive), set(stored_names())
    for name in sorted(entries, key=lambda name: name in present):
        if name not in present:
            added.append(name)
        elif _checksum(name) == entries[name].CRC:
            continue
        else:
            default_storage.delete(name)
        with archive.open(entries[name]) as content:
            file = File(content)
            file.size = entries[name].file_size
            default_storage.save(name, file)


def remove_others(archive: ZipFile) -> None:
    for name in set(stored_names()) - set(packed(archive)):
        default_storage.delete(name)


def _checksum(name: str) -> int:
    checksum = 0
    with default_storage.open(name) as file:
        for chunk in file.chunks():
            checksum = zlib.crc32(chunk, checksum)
    return checksum
