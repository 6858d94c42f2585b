"""Whole files at a path or fsspec URL. Tasks are given URLs, never open file systems with their secrets."""

import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from fsspec.config import conf

from periopipe.errors import PeriopipeError
from periopipe.locations import filesystem_of
from periopipe.store.access import inherit_mode, make_folder
from periopipe.store.keys import content_key

if TYPE_CHECKING:
    import pyarrow as pa

_CHECKSUM_LENGTH = len(content_key(b""))
_TABLE_CHECKSUM = b"periopipe checksum "

# Other processes write to the bucket too, so no listing is remembered. The attempts outlast an outage of
# about a minute. The user's own fsspec configuration wins.
_S3 = conf.setdefault("s3", {})
_S3.setdefault("use_listings_cache", False)
_S3.setdefault("config_kwargs", {}).setdefault("retries", {"mode": "standard", "total_max_attempts": 14})


class DamagedEntry(PeriopipeError):
    """Something in the store was missing or corrupt. It has been removed, so it will be computed again."""


def is_local(url: str) -> bool:
    return "://" not in url


def open_file(url: str) -> BinaryIO:
    if is_local(url):
        return Path(url).open("rb", buffering=0)  # fsspec's own overhead exceeds the time to read an image
    filesystem, path = filesystem_of(url)
    return filesystem.open(path, "rb")


def exists(url: str) -> bool:
    filesystem, path = filesystem_of(url)
    return bool(filesystem.exists(path))


def read_bytes(url: str) -> bytes:
    with open_file(url) as file:
        return file.read()


def write_bytes(url: str, data: bytes) -> None:
    """Readers see the whole file or none of it."""
    filesystem, path = filesystem_of(url)
    if not is_local(url):
        filesystem.pipe_file(path, data)
        return
    make_folder(Path(path).parent)
    partial = f"{path}.{uuid.uuid4().hex}.partial"
    try:
        filesystem.pipe_file(partial, data)
        inherit_mode(Path(partial))
        Path(partial).replace(path)
    except OSError:
        remove(partial)
        raise


def remove(url: str) -> None:
    filesystem, path = filesystem_of(url)
    # Not `rm`, which would read brackets in a folder's name as a pattern.
    with suppress(FileNotFoundError):
        filesystem.rm_file(path)


def remove_all(url: str) -> None:
    """A file, or a folder with all that it holds."""
    filesystem, path = filesystem_of(url)
    for file in filesystem.find(path):
        remove(url + file[len(path) :])
    if is_local(url):
        shutil.rmtree(path, ignore_errors=True)


def sizes_below(url: str) -> dict[str, int]:
    """The size of every file under a folder, by its path from there."""
    filesystem, path = filesystem_of(url)
    filesystem.invalidate_cache()
    found = filesystem.find(path, detail=True)
    return {name[len(path) + 1 :]: details["size"] for name, details in found.items()}


def write_checked(url: str, data: bytes) -> None:
    write_bytes(url, content_key(data).encode() + data)


def read_checked(url: str) -> bytes | None:
    """What `write_checked` wrote, or None if it is absent or has changed since."""
    try:
        stored = read_bytes(url)
    except FileNotFoundError:
        return None
    checksum, data = stored[:_CHECKSUM_LENGTH], stored[_CHECKSUM_LENGTH:]
    return data if checksum == content_key(data).encode() else None


def write_table(url: str, table: pa.Table) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, write_page_checksum=True, use_dictionary=False, write_statistics=False)
    data = sink.getvalue().to_pybytes()
    # Parquet's own checksums leave out the footer. One more goes just before it, where readers never look.
    footer = _footer_start(data)
    write_bytes(url, data[:footer] + _TABLE_CHECKSUM + content_key(data).encode() + data[footer:])


def read_table(url: str) -> pa.Table | None:
    """What `write_table` wrote, or None if it is absent or damaged."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        data = read_bytes(url)
    except FileNotFoundError:
        return None
    footer = _footer_start(data)
    pages, checksum = data[: footer - _CHECKSUM_LENGTH], data[footer - _CHECKSUM_LENGTH : footer]
    if pages.endswith(_TABLE_CHECKSUM):
        data = pages.removesuffix(_TABLE_CHECKSUM) + data[footer:]
        if checksum != content_key(data).encode():
            return None
    try:
        return pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read(use_threads=False)
    except OSError, ValueError:
        return None


def _footer_start(parquet: bytes) -> int:
    return len(parquet) - 8 - int.from_bytes(parquet[-8:-4], "little")
