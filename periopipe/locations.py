"""Paths and URLs, and the file systems that they belong to."""

import os
from pathlib import Path
from typing import IO, TYPE_CHECKING

from periopipe.errors import UserError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem


def absolute(location: str) -> str:
    """A local path made absolute, or a URL as it is; neither ends in a slash."""
    if "://" in location and not location.startswith("file://"):
        return location if location.endswith("://") else location.rstrip("/")
    return Path(os.path.normpath(Path(location.removeprefix("file://")).expanduser().absolute())).as_posix()


def within(root: str, path: str) -> str:
    """Where `path` is, seen from `root`. An absolute path or a URL stays as it is."""
    if "://" in path or os.path.isabs(path):  # noqa: PTH117
        return path
    return f"{root.removesuffix('/')}/{path}"


def filesystem_of(location: str) -> tuple[AbstractFileSystem, str]:
    """Like `fsspec.url_to_fs`, which would take a local name with `::` in it for a chain of URLs."""
    import fsspec

    if "://" not in location:
        return fsspec.filesystem("file"), location
    try:
        return fsspec.url_to_fs(location)
    except (ImportError, ValueError, OSError) as error:
        raise UserError(f"{location} cannot be opened: {error}") from None


def open_binary(location: str) -> IO[bytes]:
    """Open a file to read. A local one does without fsspec, which is slow to import and to call."""
    if "://" not in location:
        return open(os.path.expanduser(location), "rb")  # noqa: PTH111, PTH123
    filesystem, path = filesystem_of(location)
    return filesystem.open(path, "rb")
