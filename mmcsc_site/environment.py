"""Reading and checking the environment variables that the settings are made of."""

import hashlib
import os
import re
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import platformdirs

from foundation.errors import UserError
from mmcsc_site.locks import file_lock

DEFAULT_URL = "http://127.0.0.1:8000"
ADDRESS_FILE = "address"
MAX_SOCKET_PATH = 100  # Linux takes 107 bytes and macOS 103.
_SITE_URL = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:(?P<port>\d{1,5}))?")


def data_folder() -> Path:
    folder = Path(os.environ.get("MMCSC_DATA") or platformdirs.user_data_dir("mmcsc")).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder with other things in it may be shared, so there only our own files are private.
        if not any(folder.iterdir()) and folder.stat().st_uid == os.getuid():
            folder.chmod(0o700)
    except OSError as error:
        raise UserError(
            f"{folder} cannot be the data folder: {error.strerror}. Set MMCSC_DATA to another."
        ) from error
    return folder


def write_whole(path: Path, text: str) -> None:
    """Write a private file that no reader ever sees in part."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        draft.touch(0o600)
        with draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def secret_key(folder: Path) -> str:
    if given := os.environ.get("MMCSC_SECRET_KEY"):
        if len(given) < 50:
            raise UserError("MMCSC_SECRET_KEY must have at least 50 characters.")
        return given
    path = folder / "secret_key"
    with file_lock(folder / "secret_key.lock"):
        if not path.exists():
            write_whole(path, secrets.token_urlsafe(48))
    return path.read_text().strip()


def site_url(folder: Path) -> str:
    """MMCSC_URL, or else where `mmcsc serve` last ran, so that invite links lead there."""
    served = folder / ADDRESS_FILE
    given = os.environ.get("MMCSC_URL") or (served.read_text() if served.exists() else DEFAULT_URL)
    url = given.strip().rstrip("/").lower()
    match = _SITE_URL.fullmatch(url)
    if not match or int(match["port"] or 0) > 65535:
        raise UserError(
            f"MMCSC_URL is {given!r}. It must be an address with no path, such as https://study.example.org."
        )
    return url.removesuffix(":443" if url.startswith("https:") else ":80")


def database(folder: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL")
    config: dict[str, Any] = _parse_database_url(url) if url else {"NAME": str(folder / "mmcsc.sqlite3")}
    if "postgresql" in config.get("ENGINE", ""):
        config["CONN_HEALTH_CHECKS"] = True
        config["OPTIONS"] = {"connect_timeout": 5} | config.get("OPTIONS", {})
    else:
        config["ENGINE"] = "django.db.backends.sqlite3"
        pragmas = ["journal_mode=WAL", "synchronous=FULL", "journal_size_limit=67108864", "cache_size=-65536"]
        config["OPTIONS"] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
        }
    return config | {"CONN_MAX_AGE": None}


def _parse_database_url(url: str) -> dict[str, Any]:
    import environ

    # The value may hold a password, so the message does not repeat it.
    refusal = UserError(
        "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/NAME or sqlite:////path/to/file."
    )
    if not url.startswith(("postgres://", "postgresql://", "sqlite:///")):
        raise refusal
    try:
        config = environ.Env.db_url_config(url)
    except ValueError:
        raise refusal from None
    if config["NAME"] in ("", ":memory:"):
        raise refusal
    return config


def redis_socket(folder: Path) -> Path:
    """Where the private Redis listens: in the data folder, unless that path is too long for a socket."""
    path = folder / "redis.sock"
    if len(bytes(path)) <= MAX_SOCKET_PATH:
        return path
    # Not TMPDIR, which can differ between the server and a command, and can be long too.
    short = Path(f"/tmp/mmcsc-{os.getuid()}")
    short.mkdir(mode=0o700, exist_ok=True)
    status = short.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise UserError(f"{short} is open to other users. Remove it, or give MMCSC_DATA a shorter path.")
    return short / f"{hashlib.sha256(bytes(folder)).hexdigest()[:24]}.sock"


def redis_url(socket: Path | None) -> str:
    if socket:
        return f"unix://{quote(str(socket))}"
    url = os.environ["REDIS_URL"]
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise UserError("REDIS_URL must look like redis://HOST:6379/0 or unix:///path/to/socket.")
    return url


def file_storage() -> dict[str, Any]:
    """MMCSC_FILES names a shared folder or a bucket. boto3 reads its own AWS_* variables."""
    url = os.environ.get("MMCSC_FILES", "")
    if url.startswith("/"):
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": url}}
    if not url:
        return {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    parts = urlsplit(url)
    if parts.scheme != "s3" or not parts.netloc:
        raise UserError(f"MMCSC_FILES is {url!r}. It must be an absolute path or s3://BUCKET/PREFIX.")
    try:
        import storages  # noqa: F401
    except ImportError:
        raise UserError('MMCSC_FILES needs the s3 extra. In the checkout, run: pip install ".[s3]"') from None
    return {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": parts.netloc,
            "location": parts.path.strip("/"),
            "file_overwrite": False,
            "max_memory_size": 16 << 20,
        },
    }
