"""Stored arrays, against Zarr's own reader."""

import numpy as np
import pytest
import zarr

from periopipe.store.arrays import read_array, write_array
from periopipe.store.files import DamagedEntry, read_bytes, remove, sizes_below, write_bytes


@pytest.fixture(params=["", "memory://"], ids=["disk", "remote"])
def url(request, tmp_path):
    return f"{request.param}{tmp_path}/array.zarr"


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (2, 3, 5, 3)])
def test_an_array_reads_back_as_zarr_reads_it(url, dtype, shape):
    values = np.arange(np.prod(shape)).astype(dtype).reshape(shape, order="F")
    write_array(url, values, "abcd"[: len(shape)])
    found = read_array(url)
    np.testing.assert_array_equal(found, values, strict=True)
    np.testing.assert_array_equal(found, zarr.open_array(url, mode="r")[...], strict=True)
    assert found.flags.writeable and found.flags.aligned and found.flags.c_contiguous


DAMAGE = {
    "lost": None,
    "empty": lambda data: b"",
    "cut": lambda data: data[:-4],
    "zeroed": lambda data: bytes(len(data)),
    "flipped": lambda data: bytes([data[0] ^ 1]) + data[1:],
}


@pytest.mark.parametrize("file", ["c.0.0", "zarr.json"])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_array_is_discarded(url, file, damage):
    write_array(url, np.ones((4, 4), np.float32), "ab")
    if damage:
        write_bytes(f"{url}/{file}", damage(read_bytes(f"{url}/{file}")))
    else:
        remove(f"{url}/{file}")
    with pytest.raises(DamagedEntry):
        read_array(url)
    assert not sizes_below(url)
