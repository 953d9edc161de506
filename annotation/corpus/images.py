"""Turning a user's image into the JPEG that is stored: upright, small, and without metadata."""

import io
import warnings
from typing import TYPE_CHECKING

from foundation.tables.read_records import MEGABYTE

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

MAX_IMAGE_BYTES = 25 * MEGABYTE
MAX_PIXELS = 50_000_000
STORED_SIDE = 1024
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
_TOO_LARGE = f"has more than the limit of {MAX_PIXELS:,} pixels"


class BadFile(Exception):
    """Its message goes on from the file's name: "is damaged"."""


def clean_image(content: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise BadFile(_TOO_LARGE)
        if _is_clean(image, content):
            image.load()
            return content
        image.draft(None, (STORED_SIDE, STORED_SIDE))
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):
            upright = upright.point(lambda level: level / 257)
        upright = upright.convert("RGBA")
        upright.thumbnail((STORED_SIDE, STORED_SIDE))
    except Image.DecompressionBombError:
        raise BadFile(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise BadFile("is damaged or is not an image") from None
    # A new canvas inherits none of the file's metadata.
    canvas = Image.new("RGB", upright.size, "white")
    canvas.paste(upright, mask=upright)
    stored = io.BytesIO()
    canvas.save(stored, "JPEG", quality=90)
    return stored.getvalue()


def _is_clean(image: "ImageFile", content: bytes) -> bool:
    """Such a file is kept as it is, so an exported face loses nothing when it is imported again."""
    return (
        image.format == "JPEG"
        and image.mode == "RGB"
        and max(image.size) <= STORED_SIDE
        and [(marker, len(data)) for marker, data in getattr(image, "applist", ())] == [("APP0", 14)]
        and content.count(b"\xff\xda") == 1
        and content.find(b"\xff\xd9") == len(content) - 2
    )
