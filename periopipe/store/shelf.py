"""A shelf holds what one recipe made of each item, in segments that are written once and never changed.

A segment is `NAME.parquet`, with a `key` for each item, and for arrays also `NAME.zarr`, with a row for each.
The table is written last, so a segment whose table exists is complete.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from periopipe.store.arrays import complete_arrays, read_array, write_array
from periopipe.store.files import DamagedEntry, read_table, sizes_below, write_table
from periopipe.store.keys import key_of

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Rows:
    """Some items of a shelf in a chosen order: small enough to send to a task, which then reads them."""

    count: int
    # For each segment's URL: its rows, and the place of each in the result.
    segments: Mapping[str, tuple[NDArray[np.int32], NDArray[np.int32]]]

    def read(self) -> NDArray[Any]:
        gathered = np.empty(0)
        for url, (rows, places) in self.segments.items():
            segment = read_array(url)
            if not len(gathered):
                gathered = np.empty((self.count, *segment.shape[1:]), segment.dtype)
            gathered[places] = segment[rows]
        return gathered


@dataclass(frozen=True)
class Contents:
    """Where each item of an array shelf lay when the shelf was listed."""

    places: Mapping[str, tuple[str, int]]

    def __contains__(self, key: str) -> bool:
        return key in self.places

    def rows(self, keys: Sequence[str]) -> Rows:
        wanted: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for place, key in enumerate(keys):
            if key not in self.places:
                raise DamagedEntry(f"item {key} is no longer in the cache")
            url, row = self.places[key]
            wanted[url].append((row, place))
        pairs = {url: np.array(found, np.int32) for url, found in wanted.items()}
        return Rows(len(keys), {url: (found[:, 0], found[:, 1]) for url, found in pairs.items()})


@dataclass(frozen=True)
class Shelf:
    url: str

    def put_table(
        self, keys: Sequence[str], columns: Mapping[str, pa.Array], name: str | None = None
    ) -> None:
        import pyarrow as pa

        table = pa.table({"key": text_column(keys), **columns})
        write_table(f"{self.url}/{name or key_of(*keys)}.parquet", table)

    def put_arrays(self, keys: Sequence[str], values: NDArray[Any], item: str) -> None:
        dimensions = (item, "feature") if values.ndim == 2 else (item, "y", "x", "channel")[: values.ndim]
        write_array(f"{self.url}/{key_of(*keys)}.zarr", values, dimensions)
        self.put_table(keys, {})

    def tables(self) -> dict[str, pa.Table]:
        """Every intact segment's table, by name."""
        return self._tables(sizes_below(self.url))

    def contents(self) -> Contents:
        files = sizes_below(self.url)
        complete = complete_arrays(files)
        places: dict[str, tuple[str, int]] = {}
        for name, table in self._tables(files).items():
            if name in complete:
                url = f"{self.url}/{name}.zarr"
                places.update((key, (url, row)) for row, key in enumerate(table["key"].to_pylist()))
        return Contents(places)

    def _tables(self, files: Mapping[str, int]) -> dict[str, pa.Table]:
        names = sorted(file.removesuffix(".parquet") for file in files if file.endswith(".parquet"))
        tables = {name: read_table(f"{self.url}/{name}.parquet") for name in names}
        return {name: table for name, table in tables.items() if table is not None}


def text_column(texts: Sequence[str]) -> pa.Array:
    import pyarrow as pa

    return pa.array(texts, pa.string())
