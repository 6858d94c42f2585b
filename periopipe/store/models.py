"""Fitted models: named arrays in a checksummed `.npz`, with no pickle."""

import io
import math
import struct
import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.lib.format import MAGIC_LEN, read_array_header_1_0
from numpy.typing import NDArray

from periopipe.store.files import DamagedEntry, read_checked, remove, write_checked

_KEPT_BYTES = 2**27
# A ZIP member's header, which ends in the lengths of its name and of its extra field.
_MEMBER = struct.Struct("<26xHH")


def write_model(url: str, model: Mapping[str, NDArray[Any]]) -> None:
    stored = io.BytesIO()
    np.savez(stored, allow_pickle=False, **model)
    write_checked(url, stored.getvalue())


def _size(model: Mapping[str, NDArray[Any]]) -> int:
    return 1024 + sum(values.nbytes for values in model.values())


@cached(LRUCache(_KEPT_BYTES, getsizeof=_size), lock=threading.Lock())
def read_model(url: str) -> Mapping[str, NDArray[Any]]:
    stored = read_checked(url)
    if stored is None:
        remove(url)
        raise DamagedEntry(f"{url} was missing or damaged")
    return arrays_from(stored)


def arrays_from(stored: bytes) -> dict[str, NDArray[Any]]:
    """Of what `write_model` wrote. `np.load` is ten times slower on the many small files of a gallery."""
    arrays, at = {}, 0
    # The archive is not compressed, so each member is a ZIP header, its name, an NPY header and the values.
    while stored.startswith(b"PK\3\4", at):
        name_length, extra_length = _MEMBER.unpack_from(stored, at)
        name = stored[at + _MEMBER.size : at + _MEMBER.size + name_length].decode().removesuffix(".npy")
        header = at + _MEMBER.size + name_length + extra_length
        start = stored.index(b"\n", header + MAGIC_LEN + 2) + 1
        shape, fortran, dtype = _layout(stored[header:start])
        values = np.frombuffer(stored, dtype, math.prod(shape), start).copy()
        arrays[name], at = values.reshape(shape, order="F" if fortran else "C"), start + values.nbytes
    return arrays


@lru_cache(maxsize=1024)
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return read_array_header_1_0(io.BytesIO(header[MAGIC_LEN:]))
