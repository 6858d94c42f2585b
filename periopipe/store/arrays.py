"""Zarr arrays of one checksummed chunk. Each holds one task's whole result, so no task needs a lock."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from periopipe.locations import filesystem_of
from periopipe.store.access import inherit_mode, make_folder
from periopipe.store.files import DamagedEntry, is_local, read_bytes, remove

_CHECKSUM_BYTES = 4


def write_array(url: str, values: NDArray[Any], dimensions: Sequence[str]) -> None:
    import zarr
    from zarr.codecs import Crc32cCodec
    from zarr.errors import ContainsArrayError

    if is_local(url):
        make_folder(Path(url))
    store = Path(url) if is_local(url) else url
    try:
        array = zarr.create_array(
            store,
            shape=values.shape,
            chunks=values.shape,
            dtype=values.dtype,
            dimension_names=dimensions,
            compressors=Crc32cCodec(),  # scores hardly compress; the checksum catches flipped bits
            chunk_key_encoding={"name": "default", "separator": "."},
        )
    except ContainsArrayError:
        # An interrupted task, or another run, began the same array. Its name fixes its content.
        try:
            array = zarr.open_array(store, mode="r+", zarr_format=3)
        except FileNotFoundError, ValueError, TypeError, KeyError, ZeroDivisionError:
            raise _discard(url) from None
    array.with_config({"write_empty_chunks": True})[...] = values
    if is_local(url):
        inherit_mode(*Path(url).iterdir())


def read_array(url: str) -> NDArray[Any]:
    """Raises `DamagedEntry`. Zarr's own reader would fill a lost chunk with zeros, and copy a sound one."""
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        description = json.loads(read_bytes(f"{url}/zarr.json"))
        shape, dtype = description["shape"], np.dtype(description["data_type"])
        chunk = _bytes_of(f"{url}/c" + ".0" * len(shape))
        content, checksum = chunk[:-_CHECKSUM_BYTES], int.from_bytes(chunk[-_CHECKSUM_BYTES:], "little")
        whole = shape == description["chunk_grid"]["configuration"]["chunk_shape"]
        if whole and google_crc32c.value(content) == checksum:
            return content.view(dtype.newbyteorder("<")).astype(dtype, copy=False).reshape(shape)
    raise _discard(url)


def complete_arrays(files: Iterable[str]) -> set[str]:
    """Of a folder's files, the names of the `NAME.zarr` arrays whose chunk has been written."""
    parts = (file.partition(".zarr/") for file in files)
    return {name for name, _, rest in parts if rest.startswith("c.") and not rest.endswith(".partial")}


def _bytes_of(url: str) -> NDArray[np.uint8]:
    return np.fromfile(url, np.uint8) if is_local(url) else np.frombuffer(read_bytes(url), np.uint8).copy()


def _discard(url: str) -> DamagedEntry:
    filesystem, path = filesystem_of(url)
    for file in filesystem.find(path):
        remove(f"{url}/{file.rpartition('/')[2]}")
    return DamagedEntry(f"{url} was missing or damaged")
