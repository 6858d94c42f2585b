import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from periopipe.matching.comparators import COMPARATORS

KINDS = ["manhattan", "euclidean", "cosine", "chi2"]
PATHS = [
    *((kind, "float32") for kind in KINDS),
    *((kind, "float64") for kind in KINDS),
    ("manhattan", "uint8"),
    ("manhattan", "uint16"),
]


def scores(kind, a, b=None):
    comparator = COMPARATORS.build(kind)
    prepared = comparator.prepare(a)
    return comparator.score(prepared, prepared if b is None else comparator.prepare(b))


def expected(kind, a, b):
    a, b = a.astype(float), b.astype(float)
    if kind == "chi2":
        return additive_chi2_kernel(a, b)
    if kind == "cosine":
        return 1 - cdist(a, b, "cosine")
    return -cdist(a, b, {"manhattan": "cityblock"}.get(kind, kind))


def assert_agrees(kind, a, b):
    tolerance = {"rtol": 0, "atol": 1e-6} if kind == "cosine" else {"rtol": 2e-6}
    np.testing.assert_allclose(scores(kind, a, b), expected(kind, a, b), **tolerance)


def assert_same_bits(actual, wanted):
    np.testing.assert_array_equal(actual.view(np.uint32), wanted.view(np.uint32))


def histograms(count, length, dtype, seed=0):
    """Skewed, with many empty bins but no empty row. As uint16, a few counts are above 255."""
    random = np.random.default_rng(seed)
    values = random.exponential(45, (count, length)) * (random.random((count, length)) < 0.7)
    values[:, 0] += 1
    return (np.minimum(values, 127) if np.dtype(dtype).itemsize == 1 else values).astype(dtype)


@pytest.mark.parametrize(("kind", "dtype"), PATHS)
@pytest.mark.parametrize("length", [1, 3, 64, 257, 1653, 16384])
def test_scores_equal_scipy_and_scikit_learn(kind, dtype, length):
    assert_agrees(kind, histograms(9, length, dtype), histograms(35, length, dtype, seed=1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint8", "int16", ">u2", "uint32", "int64", "float16", ">f4"]
)
def test_any_real_type_in_any_layout(kind, dtype):
    templates = np.asfortranarray(histograms(40, 75, dtype))
    assert_agrees(kind, templates[::2], templates[1::2])


@pytest.mark.parametrize("kind", ["manhattan", "euclidean", "cosine"])
def test_signed_features(kind):
    templates = np.random.default_rng(0).standard_normal((40, 512), np.float32)
    assert_agrees(kind, templates, np.vstack([templates[:5] / 2, -templates]))
    assert scores("cosine", templates, -templates).min() == -1


@pytest.mark.parametrize(("dtype", "length"), [("uint8", 5000), ("uint16", 5000), ("uint16", 59)])
def test_counts_are_exact_over_their_whole_range(dtype, length):
    top = np.iinfo(dtype).max
    counts = np.random.default_rng(0).integers(0, top, (40, length), dtype, endpoint=True)
    counts[0], counts[1] = 0, top
    np.testing.assert_array_equal(
        scores("manhattan", counts), expected("manhattan", counts, counts).astype("f4")
    )


def test_counts_of_both_widths_can_be_compared():
    narrow, wide = histograms(40, 300, "uint8"), histograms(50, 300, "uint16")
    assert wide.max() > 255
    np.testing.assert_array_equal(scores("manhattan", narrow, wide), expected("manhattan", narrow, wide))


@pytest.mark.parametrize(("kind", "dtype"), PATHS)
@pytest.mark.parametrize("length", [3, 1653])
def test_a_score_has_the_same_bits_in_any_block_position_and_order(kind, dtype, length):
    templates = histograms(303, length, dtype)
    if templates.dtype.kind == "f":
        templates[7] *= 1e25
        templates[8] *= 1e-25
    whole = scores(kind, templates)
    assert_same_bits(whole, whole.T)
    assert_same_bits(scores(kind, templates, templates), whole)
    random = np.random.default_rng(1)
    for height, width in [(1, 1), (1, 303), (303, 1), (7, 33), (32, 64), (65, 31), (130, 97)]:
        rows, columns = random.permutation(303)[:height], random.permutation(303)[:width]
        block = scores(kind, templates[rows], templates[columns])
        assert block.dtype == np.float32
        assert block.flags.c_contiguous
        assert_same_bits(block, whole[np.ix_(rows, columns)])
        assert_same_bits(scores(kind, templates[rows]), whole[np.ix_(rows, rows)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_bad_rows_leave_the_others_alone(kind, dtype):
    templates = histograms(70, 131, dtype)
    clean = scores(kind, templates)
    templates[0], templates[1], templates[2], templates[3] = np.nan, 0, np.inf, -1
    templates[4, 100] = np.nan
    block = scores(kind, templates)
    assert_same_bits(block[5:, 5:], clean[5:, 5:])
    assert np.isnan(block[[0, 4]]).all()
    assert np.isnan(block[1, 5:]).all() == (kind == "cosine")
    assert np.isnan(block[3, 5:]).all() == (kind == "chi2")


@pytest.mark.parametrize(("kind", "dtype"), PATHS)
def test_identical_templates_score_exactly_zero_or_one(kind, dtype):
    templates = histograms(40, 1653, dtype)
    best = np.full(40, kind == "cosine", np.float32)
    assert_same_bits(scores(kind, templates, templates).diagonal(), best)


def test_a_distance_too_small_for_float32_is_not_negative_zero():
    assert_same_bits(scores("manhattan", np.array([[0], [1e-60]])), np.zeros((2, 2), np.float32))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dtype", "offset"), [("float32", 1e6), ("float64", 1e12), ("int64", 2**40)])
def test_a_large_common_offset_cancels_nothing(kind, dtype, offset):
    templates = (histograms(40, 1653, "float64") + offset).astype(dtype)
    assert_agrees(kind, templates, templates)


@pytest.mark.parametrize("kind", KINDS)
def test_templates_one_bit_apart(kind):
    templates = histograms(40, 1653, "float32")
    nudged = templates.copy()
    nudged[:, 0] = np.nextafter(nudged[:, 0], np.inf)
    assert_agrees(kind, templates, nudged)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1e-7, 1e8, 1e12, 1e30])
def test_any_scale_that_float32_holds(kind, scale):
    templates = histograms(40, 131, "float32") * np.float32(scale)
    assert_agrees(kind, templates, templates)


def test_cosine_ignores_a_scale_beyond_float32():
    templates = histograms(40, 131, "float64")
    assert_same_bits(
        scores("cosine", templates * 2.0**600, templates * 2.0**-600), scores("cosine", templates)
    )


@pytest.mark.parametrize(("kind", "dtype"), PATHS)
def test_empty_blocks(kind, dtype):
    templates = histograms(3, 10, dtype)
    assert scores(kind, templates[:0]).shape == (0, 0)
    assert scores(kind, templates, templates[:0]).shape == (3, 0)
    assert scores(kind, templates[:0], templates).shape == (0, 3)


def test_counts_are_held_in_about_a_byte_each():
    counts = np.ones((64, 1600), np.uint16)
    counts[5, :10] = 600
    assert counts.size < COMPARATORS.build("manhattan").prepare(counts).nbytes < 1.1 * counts.size


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (np.ones((2, 3)), np.ones((2, 4)), "3 and of 4 features"),
        (np.ones((2, 3), "uint8"), np.ones((2, 3), "float32"), "different number types"),
        (np.ones(3), np.ones((2, 3)), "rows of real numbers"),
        (np.ones((2, 3), complex), np.ones((2, 3)), "rows of real numbers"),
    ],
)
def test_templates_that_cannot_be_compared_are_refused(a, b, message):
    with pytest.raises(ValueError, match=message):
        scores("manhattan", a, b)
