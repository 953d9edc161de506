"""The layouts that AffectNet comes in. Each lists its images one by one, so memory stays flat."""

import io
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from annotation.corpus.images import SUFFIXES, BadFile
from annotation.corpus.importing.folders import Folder
from annotation.corpus.spellings import EXPRESSION_SPELLINGS
from annotation.corpus.vocabulary import EXPRESSIONS
from foundation.errors import UserError
from foundation.tables.read_grid import stream_rows
from foundation.tables.read_records import MEGABYTE, column_name

# An image's path, and how to get its expression: "" for none. Some layouts keep each in a file of its own.
Listed = tuple[str, Callable[[], str]]

_WITHOUT_EXPRESSION = ("none", "uncertain", "no_face", "non_face", "noface")
_NAMES = EXPRESSION_SPELLINGS | dict.fromkeys(_WITHOUT_EXPRESSION, "")
_AFFECTNET_CODES = {str(code): name for code, name in enumerate((*EXPRESSIONS, "", "", ""))}
_NAMED_CODES = {
    "affectnet": _AFFECTNET_CODES,
    "alphabetical": {str(code): name for code, name in enumerate(sorted(EXPRESSIONS))},
}
_FULL_RELEASE_LISTS = ("training.csv", "validation.csv")
_FULL_RELEASE_IMAGES = re.compile(r"(.*/)?manually_annotated_images/", re.IGNORECASE)
_ASK_FOR_CODES = (
    "Copies of AffectNet number their classes differently, so say what the numbers mean: --codes affectnet "
    "(0 is neutral), --codes alphabetical (0 is anger), or a list such as --codes 0=neutral,1=happy,2=sad."
)


def parse_codes(text: str) -> dict[str, str]:
    if text.strip().casefold() in _NAMED_CODES:
        return _NAMED_CODES[text.strip().casefold()]
    codes = {}
    for pair in filter(str.strip, text.split(",")):
        number, _, name = map(column_name, pair.partition("="))
        if not number.isdecimal() or name not in _NAMES:
            raise UserError(f"{pair.strip()!r} is not a number and an expression. {_ASK_FOR_CODES}")
        codes[number.lstrip("0") or "0"] = _NAMES[name]
    return codes


def _meaning(label: str, meanings: Mapping[str, str]) -> str:
    if (word := column_name(label).removesuffix(".0")) not in meanings:
        raise BadFile(f"has the label {label[:40]!r}, which is no expression")
    return meanings[word]


def _is_image(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def _beside_images(path: str, folder: str, ending: str) -> str:
    """`set/images/7.jpg` has its label at `set/<folder>/7<ending>`."""
    before, _, after = f"/{path}".rpartition("/images/")
    return f"{before}/{folder}/{posixpath.splitext(after)[0]}{ending}"[1:]


@dataclass
class Listing:
    """`trust` says which wins where labels.csv and a folder's name disagree: by default, neither."""

    folder: Folder
    codes: Mapping[str, str] = field(default_factory=dict)
    trust: str = ""
    disputed: int = 0
    unlabelled: Counter[str] = field(default_factory=Counter)

    def __iter__(self) -> Iterator[Listed]:
        found: dict[str, list[str]] = {}
        full_release_images = None
        for path in self.folder.walk():
            name = path.rpartition("/")[2].lower()
            if name.endswith("_exp.npy"):
                return self._affectnet_8()
            if name in (*_FULL_RELEASE_LISTS, "data.yaml", "labels.csv"):
                found.setdefault(name, []).append(path)
            elif not full_release_images and _is_image(name):
                full_release_images = _FULL_RELEASE_IMAGES.match(path)
        if lists := sorted(path for name in _FULL_RELEASE_LISTS for path in found.get(name, ())):
            return self._full_release(lists, full_release_images[0] if full_release_images else None)
        if "data.yaml" in found:
            return self._yolo(min(found["data.yaml"]))
        return self._class_folders(sorted(found.get("labels.csv", ())))

    def _images(self) -> Iterator[str]:
        return filter(_is_image, self.folder.walk())

    def _label_file(self, path: str) -> bytes:
        try:
            return self.folder.read(path, MEGABYTE)
        except BadFile:
            raise BadFile(f"has no readable label at {path}") from None

    def _list(self, path: str, image_names: set[str], label_names: set[str]) -> Iterator[tuple[str, str]]:
        """Each image and its label. Without a header, the columns are the full release's."""
        places = None
        try:
            with self.folder.open(path) as file:
                for cells in stream_rows(file):
                    if places is None:
                        names = list(map(column_name, cells))
                        if image_names & set(names) and label_names & set(names):
                            places = [
                                names.index(min(each & set(names))) for each in (image_names, label_names)
                            ]
                            continue
                        if _is_image(cells[0]) and len(cells) >= 7:
                            places = [0, 6]
                    if places:
                        image, label = (
                            cells[place].strip() if place < len(cells) else "" for place in places
                        )
                        yield image.replace("\\", "/"), label
        except BadFile as error:
            raise UserError(f"{path} {error}.") from None
        if places is None:
            raise UserError(f"{path} has no columns {min(image_names)} and {min(label_names)}.")

    def _full_release(self, lists: list[str], images: str | None) -> Iterator[Listed]:
        meanings = _AFFECTNET_CODES | _NAMES
        for path in lists:
            for image, label in self._list(path, {"subdirectory_filepath"}, {"expression"}):
                yield (
                    posixpath.join(images or posixpath.dirname(path), image),
                    partial(_meaning, label, meanings),
                )

    def _affectnet_8(self) -> Iterator[Listed]:
        import numpy

        def expression(path: str) -> str:
            content = self._label_file(_beside_images(path, "annotations", "_exp.npy"))
            try:
                label = numpy.load(io.BytesIO(content), allow_pickle=False).astype(str).item()
            except (ValueError, EOFError, MemoryError, AttributeError):
                raise BadFile("has a damaged _exp.npy") from None
            return _meaning(label, _AFFECTNET_CODES)

        return ((path, partial(expression, path)) for path in self._images())

    def _yolo(self, settings: str) -> Iterator[Listed]:
        import yaml

        try:
            names = yaml.safe_load(self.folder.read(settings, MEGABYTE))["names"]
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            words = {str(code): column_name(name) for code, name in numbered if isinstance(name, str)}
        except (BadFile, yaml.YAMLError, KeyError, TypeError, RecursionError):
            raise UserError(f"{settings} does not list the classes under `names`.") from None
        codes = self.codes or {code: _NAMES[word] for code, word in words.items() if word in _NAMES}
        if not codes:
            raise UserError(f"{settings} names no expression. {_ASK_FOR_CODES}")

        def expression(path: str) -> str:
            lines = self._label_file(_beside_images(path, "labels", ".txt")).splitlines()
            classes = {line.split()[0].decode("ascii", "replace") for line in lines if line.strip()}
            if len(classes) != 1:
                raise BadFile(f"has {len(classes)} classes in its label, not one")
            return _meaning(classes.pop(), codes)

        return ((path, partial(expression, path)) for path in self._images())

    def _class_of(self, name: str) -> str | None:
        word = column_name(name)
        if not word.isdecimal():
            return _NAMES.get(word)
        if not self.codes:
            raise UserError(f"The classes are numbered. {_ASK_FOR_CODES}")
        return self.codes.get(word.lstrip("0") or "0")

    def _class_of_folder(self, path: str) -> str | None:
        folders = path.split("/")[-2::-1] if "/" in path else []
        named = (_NAMES[word] for word in map(column_name, folders) if word in _NAMES)
        if (expression := next(named, None)) is not None:
            return expression
        return self._class_of(folders[0]) if folders else None

    def _class_folders(self, lists: list[str]) -> Iterator[Listed]:
        # Only what a list says against the folders is held in memory.
        relabelled: dict[str, str] = {}
        for path in lists:
            for image, label in self._list(path, {"pth", "path"}, {"label"}):
                stated = self._class_of(label)
                if stated is not None and stated != self._class_of_folder(image):
                    relabelled[_tail(image)] = stated
        for path in self._images():
            expression = self._class_of_folder(path)
            stated = relabelled.get(_tail(path), relabelled.get(path.rpartition("/")[2].lower()))
            if expression is not None and stated not in (None, expression):
                self.disputed += not self.trust
                expression = {"folder": expression, "labels": stated}.get(self.trust, "")
            elif expression is None and (expression := stated) is None:
                self.unlabelled[path.partition("/")[0] if "/" in path else "."] += 1
            yield path, partial(str, expression or "")


def _tail(path: str) -> str:
    """labels.csv gives a path from the class's folder on, without Train/ or Test/."""
    return "/".join(path.lower().split("/")[-2:])
