import numpy as np
import pytest

from periopipe.pipeline.tasks.blocks import _combined


@pytest.mark.parametrize(("rule", "expected"), [("mean", [2, np.nan, 5]), ("max", [3, np.nan, 6])])
def test_a_template_leaves_out_its_failed_comparisons(rule, expected):
    scores = np.array([[1, np.nan, np.nan, 4], [np.nan, 3, np.nan, 6]], np.float32)
    np.testing.assert_array_equal(_combined(scores, np.array([0]), np.array([0, 2, 3]), rule), [expected])
