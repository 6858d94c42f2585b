import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from periopipe.store.models import arrays_from

TYPES = hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.floating_dtypes() | hnp.unicode_string_dtypes()
ARRAYS = hnp.arrays(TYPES, hnp.array_shapes(min_dims=0, max_dims=4, min_side=0))


def saved(arrays):
    np.savez(stored := io.BytesIO(), **arrays)
    return stored.getvalue()


@given(st.dictionaries(st.text("ab0./é", min_size=1), ARRAYS | ARRAYS.map(np.transpose), max_size=5))
def test_arrays_are_read_as_numpy_reads_them(arrays):
    found, expected = arrays_from(saved(arrays)), np.load(io.BytesIO(saved(arrays)))
    assert list(found) == list(expected)
    for name, values in found.items():
        np.testing.assert_array_equal(values, expected[name], strict=True)
        assert values.flags.writeable and values.flags.aligned
        assert values.flags.f_contiguous == expected[name].flags.f_contiguous


def test_values_that_look_like_headers_are_only_values():
    inner = np.frombuffer(saved({"inner": np.arange(3)}), np.uint8)
    assert list(arrays_from(saved({"a": inner, "b": inner}))) == ["a", "b"]


def test_pickled_objects_are_refused():
    with pytest.raises(ValueError, match="OBJECT"):
        arrays_from(saved({"a": np.array([{}], object)}))
