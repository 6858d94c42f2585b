"""Everything that lies in a store, and a check of each file against its checksum."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from numpy.typing import NDArray

from periopipe.locations import filesystem_of
from periopipe.store.arrays import read_array
from periopipe.store.files import DamagedEntry, read_checked, read_table, remove
from periopipe.store.store import SECTIONS, Store

# The sections whose segments are an array and a table of its keys.
ARRAY_SHELVES = ("crops", "templates")
_READERS = 4


@dataclass(frozen=True)
class Entry:
    """An array, a table, a checksummed file, or what an interrupted write left."""

    section: str
    path: str  # within the section
    url: str
    size: int
    changed: datetime

    @property
    def shelf(self) -> tuple[str, str]:
        return self.section, self.path.partition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2].partition(".")[0]

    @property
    def kind(self) -> str:
        """`zarr`, `parquet` or `partial`; empty for a checksummed file."""
        return self.path.rpartition(".")[2] if "." in self.path else ""

    @property
    def table_url(self) -> str:
        """For a segment of a shelf: the table that lists its items."""
        return f"{self.url.rpartition('.')[0]}.parquet"

    @property
    def folder(self) -> str:
        return self.url.rpartition("/")[0]

    def values(self) -> NDArray[Any] | None:
        """Of an array. One that is damaged gives None, and is removed."""
        try:
            return read_array(self.url)
        except DamagedEntry:
            return None


def entries(store: Store, *sections: str) -> list[Entry]:
    return [entry for section in sections or SECTIONS for entry in _entries(store, section)]


def verify(store: Store) -> tuple[int, list[Entry]]:
    """How many entries there are, and the damaged ones. These are removed, so a run computes them again."""
    whole = [entry for entry in entries(store) if entry.kind != "partial"]
    arrays = {entry.table_url for entry in whole if entry.kind == "zarr"}

    def is_intact(entry: Entry) -> bool:
        if entry.kind == "zarr":
            return entry.values() is not None
        lost_array = entry.section in ARRAY_SHELVES and entry.url not in arrays
        if lost_array or (read_table if entry.kind == "parquet" else read_checked)(entry.url) is None:
            remove(entry.url)
            return False
        return True

    with ThreadPoolExecutor(_READERS) as pool:
        damaged = [
            entry for entry, intact in zip(whole, pool.map(is_intact, whole), strict=True) if not intact
        ]
    for entry in damaged:
        if entry.section in ARRAY_SHELVES:
            remove(entry.table_url)
    return len(whole), damaged


def _entries(store: Store, section: str) -> Iterator[Entry]:
    url = store.place(section)
    filesystem, root = filesystem_of(url)
    found: dict[str, list[tuple[int, datetime]]] = {}
    for file, details in filesystem.find(root, detail=True).items():
        path = file[len(root) + 1 :]
        if ".zarr/" in path and not path.endswith(".partial"):
            path = path.rpartition("/")[0]
        changed = details.get("LastModified") or datetime.fromtimestamp(details["mtime"], UTC)
        found.setdefault(path, []).append((details["size"], changed))
    for path, files in sorted(found.items()):
        sizes, times = zip(*files, strict=True)
        yield Entry(section, path, f"{url}/{path}", sum(sizes), max(times))
