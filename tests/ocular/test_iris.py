import cv2
import numpy as np
import pytest

from periopipe.errors import UserError
from periopipe.features.ocular.iris_code import IrisCode
from periopipe.imaging.geometry import transform
from periopipe.imaging.landmarks import LANDMARK_COLUMNS
from periopipe.imaging.ocular.iris import IrisRegion
from periopipe.imaging.ocular.sclera import ScleraRegion
from periopipe.matching.iris import IrisHamming
from periopipe.methods.method import Method
from periopipe.synthetic.eye import Label


def all_pairs(codes, **settings):
    comparator = IrisHamming(**settings)
    prepared = comparator.prepare(codes)
    return comparator.score(prepared, prepared)


def sheet_in_image(eye):
    """The sheet, and the column and row of each of its pixels in the image."""
    sheet = IrisRegion().unwrap(*eye.given)
    points = np.dstack([sheet.points.real, sheet.points.imag])
    return sheet, *np.rint(transform(IrisRegion().window(eye.truth, eye.side), points)).astype(int).transpose(
        2, 0, 1
    )


@pytest.mark.parametrize("rough", [False, True])
def test_the_mask_is_the_renderers_iris(closeups, rough):
    precisions, recalls = [], []
    for eye in closeups:
        sheet, columns, rows = sheet_in_image(eye.misplaced() if rough else eye)
        iris, covered = eye.labels == Label.IRIS, np.zeros(eye.labels.shape, np.uint8)
        covered[rows[sheet.visible], columns[sheet.visible]] = 1
        precisions.append(iris[rows, columns][sheet.visible].mean())
        recalls.append(cv2.morphologyEx(covered, cv2.MORPH_CLOSE, np.ones((3, 3)))[iris].mean())
    assert np.mean(precisions) > 0.97
    # The sheet leaves out a sixth of the ring, at its rims.
    assert np.mean(recalls) > 0.7


@pytest.mark.parametrize("level", [0, 255])
def test_a_lash_or_a_reflection_is_masked(closeups, level):
    eye = max(closeups, key=lambda eye: eye.image[eye.labels == Label.IRIS].mean())
    clean, columns, rows = sheet_in_image(eye)
    spot = (int(columns[16, 30]), int(rows[16, 30]))
    spoilt = eye._replace(image=cv2.circle(eye.image.copy(), spot, 2, (level,) * 3, cv2.FILLED))
    sheet = sheet_in_image(spoilt)[0]
    assert clean.visible[16, 30]
    assert not sheet.visible[16, 30]
    assert sheet.visible.sum() > 0.9 * clean.visible.sum()


def test_what_lies_beyond_the_image_is_masked(closeups):
    eye = closeups[0]
    width = round(eye.truth["left_eye_x"])
    sheet, columns, _ = sheet_in_image(eye._replace(image=eye.image[:, :width]))
    assert sheet.visible.any()
    assert columns[sheet.visible].max() < width


def test_the_code_is_the_quadrant_of_a_waves_phase():
    phase = 2 * np.pi * 18 * np.arange(256) / 256 + 0.3
    sheet = np.full((1, 32, 256, 2), 255, np.uint8)
    sheet[..., 0] = 128 + 60 * np.cos(phase)
    sheet[:, 4:8, :, 1] = 0
    real, imaginary, mask = IrisCode(wavelength=20).describe(sheet).reshape(3, 128).astype(np.uint8)
    rings = 0b11111101
    assert (mask == rings).all()
    clear = np.abs(np.sin(2 * phase[::2])) > 0.02
    np.testing.assert_array_equal(real[clear], rings * (np.cos(phase[::2]) > 0)[clear])
    np.testing.assert_array_equal(imaginary[clear], rings * (np.sin(phase[::2]) < 0)[clear])


def test_a_code_ignores_masked_pixels_and_a_turn(closeups):
    sheet = IrisRegion().crop(*closeups[0].given)
    scribbled = sheet.copy()
    scribbled[sheet[..., 1] == 0, 0] = 255
    codes = IrisCode().describe(np.stack([sheet, scribbled, np.roll(sheet, 10, axis=1)]))
    assert (sheet[..., 1] == 0).any()
    np.testing.assert_array_equal(codes[0], codes[1])
    assert all_pairs(codes, shifts=5)[0, 2] == 0
    assert all_pairs(codes, shifts=4)[0, 2] < -0.05


@pytest.mark.parametrize("rough", [False, True])
def test_the_recipe_tells_synthetic_irises_apart(closeups, rank_one, rough):
    extractor = Method.model_validate("iris-code").extractor
    crops = [extractor.region.crop(*(eye.misplaced() if rough else eye).given) for eye in closeups]
    assert rank_one(all_pairs(extractor.extract(np.stack(crops)))) > 0.95


def test_an_iris_that_cannot_be_coded_scores_nan(closeups):
    image, truth, side = closeups[0].given
    small = truth | {"left_iris_radius": 20}
    views = [(image, truth), (image, small), (np.full_like(image, 90), truth)]
    scores = all_pairs(IrisCode().describe(np.stack([IrisRegion().crop(*view, side) for view in views])))
    assert scores[0, 0] == 0
    assert np.isnan(scores.ravel()[1:]).all()


@pytest.mark.parametrize("region", [IrisRegion(), ScleraRegion()])
@pytest.mark.parametrize(
    "landmarks",
    [
        {"left_iris_radius": 19},
        {"right_eye_x": -200, "right_eye_y": 0},
        {"left_inner_x": -43, "left_inner_y": 0, "left_outer_x": 43, "left_outer_y": 0},
    ],
)
def test_small_irises_are_refused_with_the_reason(region, landmarks):
    def observed(*scales):
        known = {"left_eye_x": 0, "left_eye_y": 0} | landmarks
        return {name: known.get(name, np.nan) * np.array(scales) for name in LANDMARK_COLUMNS}

    assert region.has_needs
    assert "median radius of 19.0 pixels" in region.unsupported(observed(1, 1, 2))
    assert region.unsupported(observed(1, 2, 2)) is None


def hamming_bit_by_bit(codes, shifts, least_bits):
    bits = np.unpackbits(codes.view(np.uint8), axis=1).reshape(len(codes), 3, -1).astype(bool)
    best = np.full((len(codes),) * 2, np.nan)
    for shift in range(-shifts, shifts + 1):
        turned = np.roll(bits, 16 * shift, axis=2)[:, None]
        valid = (turned & bits)[:, :, 2:]
        differing, compared = ((turned ^ bits)[:, :, :2] & valid).sum((2, 3)), 2 * valid.sum((2, 3))
        best = np.fmin(best, differing / np.where(compared < least_bits, np.nan, compared))
    return -best.astype(np.float32)


@pytest.mark.parametrize(("count", "angles", "shifts"), [(1, 128, 8), (45, 128, 8), (300, 6, 2), (33, 2, 0)])
def test_hamming_distances_are_exact_in_any_block(count, angles, shifts):
    codes = np.random.default_rng(0).integers(0, 2**16, (count, 3 * angles), np.uint16)
    codes[1::7, 2 * angles :] = 0
    wanted = hamming_bit_by_bit(codes, shifts, 8 * angles)
    np.testing.assert_array_equal(all_pairs(codes, shifts=shifts, least_bits=8 * angles), wanted)
    comparator = IrisHamming(shifts=shifts, least_bits=8 * angles)
    for part in (slice(0, 3), slice(1, None), slice(0, 0)):
        whole, some = comparator.prepare(codes), comparator.prepare(codes[part])
        np.testing.assert_array_equal(comparator.score(some, whole), wanted[part])
        np.testing.assert_array_equal(comparator.score(whole, some), wanted[:, part])


def test_opposite_codes_overflow_no_counter():
    codes = np.full((2, 3 * 128), 0xFFFF, np.uint16)
    codes[1, : 2 * 128] = 0
    assert all_pairs(codes, shifts=8, least_bits=8)[0, 1] == -1


def test_parts_that_do_not_fit_are_named():
    with pytest.raises(UserError, match="region 'iris'"):
        Method.parse({"name": "mine", "like": "iris-code", "region": "eye"}, "method")
    with pytest.raises(UserError, match="descriptor 'iris-code'"):
        IrisHamming().prepare(np.zeros((2, 384), np.float32))
