"""One listing of a folder, local or behind an fsspec URL, which every reader then shares."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from periopipe.datasets.dataset import SYNTHETIC_MARKER
from periopipe.errors import UserError
from periopipe.imaging.suffixes import COMPRESSED_SUFFIX, IMAGE_SUFFIXES, VIDEO_SUFFIXES
from periopipe.locations import filesystem_of

MAX_FILES = 5_000_000
_SYSTEM_NAMES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
# A folder that holds all the names in one of these sets is a run's output or a cache.
_OUTPUT_MARKERS = ({"metrics.json", "samples.parquet"}, {"periopipe-store.json"}, {"zarr.json"})
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_DIGITS = re.compile(r"[0-9]+")


def natural_key(path: str) -> tuple[str, str]:
    """Sorts `s2/10.pgm` after `s2/9.pgm` and before `s10/1.pgm`."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), path).casefold().replace("/", "\0"), path


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_NAMES


def _is_output(names: Collection[str]) -> bool:
    return any(all(marker in names for marker in markers) for markers in _OUTPUT_MARKERS)


def absolute(location: str) -> str:
    """A local path made absolute, or a URL as it is; neither ends in a slash."""
    if "://" in location and not location.startswith("file://"):
        return location if location.endswith("://") else location.rstrip("/")
    return Path(os.path.normpath(Path(location.removeprefix("file://")).expanduser().absolute())).as_posix()


class Tree:
    """The files below `root`, without hidden and system files, earlier runs and caches.

    Every path is relative to the root and has forward slashes. Lists are in natural order.
    """

    def __init__(self, root: str, files: list[str] | None = None) -> None:
        self.root = absolute(root)
        self.filesystem, self._path = filesystem_of(self.root)
        if files is not None:
            self.files = files

    @property
    def name(self) -> str:
        return posixpath.basename(self.root)

    @cached_property
    def files(self) -> list[str]:
        try:
            if isinstance(self.filesystem, LocalFileSystem):
                files: list[str] = []
                self._walk("", frozenset(), files)
                return files
            return self._list_remote()
        except OSError as error:
            raise UserError(f"{self.root} cannot be listed: {error}") from None

    def _walk(self, folder: str, ancestors: frozenset[tuple[int, int]], files: list[str]) -> None:
        # fsspec would ask for the size of every file, and does not follow links to folders.
        path = Path(self._path, folder)
        status = path.stat()
        if (identity := (status.st_dev, status.st_ino)) in ancestors:
            return
        with os.scandir(path) as listing:
            # Reading a named pipe would never end. A broken link stays, to be counted as missing.
            entries = {
                entry.name: entry.is_dir()
                for entry in listing
                if not _is_stray(entry.name) and (entry.is_file() or entry.is_dir() or entry.is_symlink())
            }
        if folder and _is_output(entries):
            return
        for name in sorted(entries, key=natural_key):
            if entries[name]:
                self._walk(f"{folder}{name}/", ancestors | {identity}, files)
            else:
                files.append(folder + name)
        if len(files) > MAX_FILES:
            raise UserError(
                f"{self.root} holds more than {MAX_FILES:,} files. Name the database's own folder."
            )

    def _list_remote(self) -> list[str]:
        prefix = self._path.rstrip("/") + "/"
        files = [path.removeprefix(prefix) for path in self.filesystem.find(self._path)]
        names: dict[str, set[str]] = defaultdict(set)
        for folder, _, name in (path.rpartition("/") for path in files):
            names[folder].add(name)
        outputs = tuple(f"{folder}/" for folder in names if folder and _is_output(names[folder]))
        kept = (path for path in files if not path.startswith(outputs))
        return sorted((path for path in kept if not any(map(_is_stray, path.split("/")))), key=natural_key)

    def with_suffix(self, suffixes: Iterable[str]) -> list[str]:
        endings = tuple(suffixes)
        return [path for path in self.files if path.lower().endswith(endings)]

    @cached_property
    def media(self) -> list[str]:
        """Images, compressed or not, and videos, apart from those in `set_aside`."""
        aside = tuple(self.set_aside)
        return [path for path in self._pictures if not path.startswith(aside)] if aside else self._pictures

    @cached_property
    def set_aside(self) -> list[str]:
        """Folders whose images are no samples: `masks`, and a synthetic set that lies among real images."""
        folders = dict.fromkeys(path[: path.rfind("/") + 1] for path in self._pictures)
        masks = {match[0]: None for folder in folders if (match := re.match("(.*?/)??masks/", folder))}
        markers = [path for path in self.files if path.endswith(SYNTHETIC_MARKER)]
        rendered = tuple(path.removesuffix(SYNTHETIC_MARKER) for path in markers)
        all_rendered = all(folder.startswith(rendered) for folder in folders)
        return [*masks, *(() if all_rendered else rendered)]

    @cached_property
    def _pictures(self) -> list[str]:
        compressed = (suffix + COMPRESSED_SUFFIX for suffix in IMAGE_SUFFIXES)
        paths = self.with_suffix([*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, *compressed])
        if odd := next(filter(_NOT_UTF8.search, paths), None):
            shown = os.fsencode(odd).decode(errors="backslashreplace")
            raise UserError(f"{self.root} has a name that is not UTF-8: {shown}. Rename it.")
        return paths

    @cached_property
    def images(self) -> list[str]:
        videos = set(self.videos)
        return [path for path in self.media if path not in videos] if videos else self.media

    @cached_property
    def videos(self) -> list[str]:
        endings = tuple(VIDEO_SUFFIXES)
        return [path for path in self.media if path.lower().endswith(endings)]

    def named(self, pattern: str, among: Iterable[str] | None = None) -> dict[str, re.Match[str]]:
        """The files whose whole name, without its folders, fits a regular expression in any case."""
        fits = re.compile(pattern, re.IGNORECASE | re.ASCII).fullmatch
        paths = self.files if among is None else among
        return {path: match for path in paths if (match := fits(path, path.rfind("/") + 1))}

    def below(self, folder: str) -> Tree:
        """The tree of one sub-folder, from the same listing."""
        if not (folder := folder.strip("/")):
            return self
        inside = [path[len(folder) + 1 :] for path in self.files if path.startswith(f"{folder}/")]
        return Tree(self.url(folder), inside)

    @cached_property
    def parent(self) -> Tree:
        """The folder above. It is listed only if its `files` are asked for; `has` and `read` need no list."""
        return Tree(posixpath.dirname(self.root))

    def url(self, path: str) -> str:
        return path if "://" in path else posixpath.join(self.root, path)

    def has(self, path: str) -> bool:
        return self.filesystem.exists(posixpath.join(self._path, path))

    def read_bytes(self, path: str) -> bytes:
        try:
            if isinstance(self.filesystem, LocalFileSystem):
                return Path(self._path, path).read_bytes()
            return self.filesystem.cat_file(posixpath.join(self._path, path))
        except OSError as error:
            raise UserError(f"{self.url(path)} cannot be read: {error.strerror or error}") from None

    def read_text(self, path: str) -> str:
        return self.read_bytes(path).decode("utf-8-sig", "replace")
