"""Zarr arrays of one checksummed chunk. Each holds one task's whole result, so no task needs a lock."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec
from zarr.errors import ContainsArrayError

from periopipe.locations import filesystem_of
from periopipe.store.access import inherit_mode, make_folder
from periopipe.store.files import DamagedEntry, is_local, remove


def write_array(url: str, values: NDArray[Any], dimensions: Sequence[str]) -> None:
    if is_local(url):
        make_folder(Path(url))
    try:
        array = zarr.create_array(
            _store(url),
            shape=values.shape,
            chunks=values.shape,
            dtype=values.dtype,
            dimension_names=dimensions,
            compressors=Crc32cCodec(),  # scores hardly compress; the checksum catches flipped bits
            chunk_key_encoding={"name": "default", "separator": "."},
        )
    except ContainsArrayError:
        # An interrupted task, or another run, began the same array. Its name fixes its content.
        array = _open(url, "r+")
    array.with_config({"write_empty_chunks": True})[...] = values
    if is_local(url):
        inherit_mode(*Path(url).iterdir())


def read_array(url: str) -> NDArray[Any]:
    """Raises `DamagedEntry` where Zarr itself would fill a lost chunk with zeros."""
    array = _open(url, "r")
    filesystem, path = filesystem_of(url)
    chunk = f"{path}/{array.metadata.encode_chunk_key((0,) * array.ndim)}"
    try:
        # Checked on both sides of the read, since another process may write or discard the chunk meanwhile.
        if array.shape == array.chunks and filesystem.exists(chunk):
            values = np.asarray(array[...])
            if filesystem.exists(chunk):
                return values
    except ValueError, IndexError, FileNotFoundError:
        pass
    raise _discard(url)


def complete_arrays(files: Iterable[str]) -> set[str]:
    """Of a folder's files, the names of the `NAME.zarr` arrays whose chunk has been written."""
    parts = (file.partition(".zarr/") for file in files)
    return {name for name, _, rest in parts if rest.startswith("c.") and not rest.endswith(".partial")}


def _open(url: str, mode: str) -> zarr.Array[Any]:
    try:
        return zarr.open_array(_store(url), mode=mode, zarr_format=3)
    except FileNotFoundError, ValueError, TypeError, KeyError, ZeroDivisionError:
        raise _discard(url) from None


def _store(url: str) -> Path | str:
    return Path(url) if is_local(url) else url


def _discard(url: str) -> DamagedEntry:
    filesystem, path = filesystem_of(url)
    for file in filesystem.find(path):
        remove(f"{url}/{file.rpartition('/')[2]}")
    return DamagedEntry(f"{url} was missing or damaged")
