"""One listing of a folder, local or behind an fsspec URL, which every reader then shares."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from functools import cache, cached_property
from itertools import accumulate, compress, filterfalse, repeat

from fsspec.implementations.local import LocalFileSystem

from periopipe.datasets.dataset import SYNTHETIC_MARKER
from periopipe.errors import UserError
from periopipe.imaging.suffixes import COMPRESSED_SUFFIX, IMAGE_SUFFIXES, VIDEO_SUFFIXES
from periopipe.locations import absolute, filesystem_of, within

MAX_FILES = 5_000_000
_SYSTEM_NAMES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
# A folder that holds all the names in one of these sets is a run's output or a cache.
_OUTPUT_MARKERS = ({"metrics.json", "samples.parquet"}, {"periopipe-store.json"}, {"zarr.json"})
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_DIGITS = re.compile(r"([0-9]+)")


def natural_key(path: str) -> tuple[str, str]:
    """Sorts `s2/10.pgm` after `s2/9.pgm` and before `s10/1.pgm`."""
    pieces = _DIGITS.split(path)
    pieces[1::2] = map(str.zfill, pieces[1::2], repeat(20))
    return "".join(pieces).casefold().replace("/", "\0"), path


def _in_natural_order(names: Collection[str]) -> list[str]:
    """Sorts the names in one folder. It is quicker to make all their keys at once, as those of one path."""
    keys = natural_key("/".join(names))[0].split("\0")
    return [name for _, name in sorted(zip(keys, names, strict=False))]


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_NAMES


def _is_output(names: Set[str]) -> bool:
    return any(names >= markers for markers in _OUTPUT_MARKERS)


def _outside(folders: Collection[str], paths: list[str]) -> list[str]:
    """The paths that lie below none of `folders`, each of which ends in a slash."""
    if not (shunned := set(folders)):
        return paths

    @cache
    def is_outside(folder: str) -> bool:
        return shunned.isdisjoint(accumulate(f"{name}/" for name in folder.split("/")))

    return [path for path in paths if is_outside(path.rpartition("/")[0])]


class Tree:
    """The files below `root`, without hidden and system files, earlier runs and caches.

    Every path is relative to the root and has forward slashes. Lists are in natural order.
    """

    def __init__(self, root: str, files: list[str] | None = None) -> None:
        self.root = absolute(root)
        self.filesystem, self._path = filesystem_of(self.root)
        self._named: dict[str, dict[str, re.Match[str]]] = {}
        if files is not None:
            self.files = files

    @cached_property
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
        path = within(self._path, folder)
        status = os.stat(path)  # noqa: PTH116
        if (identity := (status.st_dev, status.st_ino)) in ancestors:
            return
        with os.scandir(path) as listing:
            # Reading a named pipe would never end. A broken link stays, to be counted as missing.
            entries = {
                entry.name: entry.is_dir()
                for entry in listing
                if not _is_stray(entry.name) and (entry.is_file() or entry.is_dir() or entry.is_symlink())
            }
        if folder and _is_output(entries.keys()):
            return
        for name in _in_natural_order(entries):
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
        kept = _outside([f"{folder}/" for folder in names if folder and _is_output(names[folder])], files)
        return sorted((path for path in kept if not any(map(_is_stray, path.split("/")))), key=natural_key)

    @cached_property
    def _names(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self.files]

    @cached_property
    def _suffixes(self) -> list[str]:
        """Each file's suffix in lower case. That of a compressed file has two parts, as in `.ppm.bz2`."""
        return [
            name[name.removesuffix(COMPRESSED_SUFFIX).rfind(".") :] for name in map(str.lower, self._names)
        ]

    def with_suffix(self, suffixes: Iterable[str]) -> list[str]:
        return list(compress(self.files, map(set(suffixes).__contains__, self._suffixes)))

    @cached_property
    def media(self) -> list[str]:
        """Images, compressed or not, and videos, apart from those in `set_aside`."""
        return _outside(self.set_aside, self._pictures)

    @cached_property
    def set_aside(self) -> list[str]:
        """Folders whose images are no samples: `masks`, and a synthetic set that lies among real images."""
        folders = dict.fromkeys([path[: path.rfind("/") + 1] for path in self._pictures])
        masks = {match[0]: None for folder in folders if (match := re.match("(.*?/)??masks/", folder))}
        markers = [
            path for path in self.with_suffix([".txt"]) if posixpath.basename(path) == SYNTHETIC_MARKER
        ]
        rendered = tuple(path.removesuffix(SYNTHETIC_MARKER) for path in markers)
        all_rendered = all(folder.startswith(rendered) for folder in folders)
        return [*masks, *(() if all_rendered else rendered)]

    @cached_property
    def _pictures(self) -> list[str]:
        compressed = (suffix + COMPRESSED_SUFFIX for suffix in IMAGE_SUFFIXES)
        paths = self.with_suffix([*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, *compressed])
        if odd := next(filter(_NOT_UTF8.search, filterfalse(str.isascii, paths)), None):
            shown = os.fsencode(odd).decode(errors="backslashreplace")
            raise UserError(f"{self.root} has a name that is not UTF-8: {shown}. Rename it.")
        return paths

    @cached_property
    def images(self) -> list[str]:
        videos = set(self.videos)
        return [path for path in self.media if path not in videos] if videos else self.media

    @cached_property
    def videos(self) -> list[str]:
        return _outside(self.set_aside, self.with_suffix(VIDEO_SUFFIXES))

    def named(self, pattern: str, among: Iterable[str] | None = None) -> dict[str, re.Match[str]]:
        """The files whose whole name, without its folders, fits a regular expression in any case."""
        if pattern not in self._named:
            fits = re.compile(pattern, re.IGNORECASE | re.ASCII).fullmatch
            matches = zip(self.files, map(fits, self._names), strict=True)
            self._named[pattern] = {path: match for path, match in matches if match}
        found = self._named[pattern]
        if among is None or not found:
            return dict(found)
        return {path: found[path] for path in among if path in found}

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
        return within(self.root, path)

    def has(self, path: str) -> bool:
        return self.filesystem.exists(posixpath.join(self._path, path))

    def read_bytes(self, path: str) -> bytes:
        try:
            if isinstance(self.filesystem, LocalFileSystem):
                with open(self.url(path), "rb", buffering=0) as file:  # noqa: PTH123
                    return file.read()
            return self.filesystem.cat_file(posixpath.join(self._path, path))
        except OSError as error:
            raise UserError(f"{self.url(path)} cannot be read: {error.strerror or error}") from None

    def read_text(self, path: str) -> str:
        return self.read_bytes(path).decode("utf-8-sig", "replace")
