import math

import cv2
import numpy as np
import pytest
import skimage.data

from periopipe.errors import Reason, SampleFailure, UserError
from periopipe.imaging.decode import decode
from periopipe.imaging.geometry import cut, transform, window
from periopipe.imaging.locators import LOCATORS
from periopipe.imaging.observe import OBSERVATION_COLUMNS, observe
from periopipe.imaging.quality import QualityLimits

# NASA's public-domain portrait of Eileen Collins, as scikit-image ships it, and her right and left iris.
PORTRAIT = cv2.cvtColor(skimage.data.astronaut()[:256, 96:352], cv2.COLOR_RGB2BGR)
IRISES = np.array([[107.5, 101.0], [150.5, 103.5]])
MEDIAPIPE = LOCATORS.build("mediapipe")
each_locator = pytest.mark.parametrize(
    "locator", [MEDIAPIPE, LOCATORS.build("viola-jones")], ids=lambda it: it.kind
)


def worse_error(located, irises):
    found = [located.eyes[side].iris for side in ("right", "left")]
    return max(map(math.dist, found, irises, strict=True)) / math.dist(*irises)


def paste(frame, scale, left, top):
    side = round(len(PORTRAIT) * scale)
    frame[top : top + side, left : left + side] = cv2.resize(PORTRAIT, (side, side))
    return (IRISES + 0.5) * scale - 0.5 + (left, top)


def annotated(real_data):
    for path in sorted(real_data.glob("london/neutral_front/*.jpg")):
        yield decode(path.read_bytes()), np.loadtxt(path.with_suffix(".tem"), skiprows=1, max_rows=34)


def faceless():
    random = np.random.default_rng(0)
    yield from (
        np.full(shape, level, np.uint8) for shape, level in (((1, 1), 9), ((2, 900), 0), ((300, 400), 255))
    )
    yield from (random.integers(0, 256, shape, np.uint8) for shape in ((112, 92), (300, 400, 3)))
    yield cv2.resize(
        random.integers(0, 256, (20, 20, 3), np.uint8), (500, 500), interpolation=cv2.INTER_CUBIC
    )
    yield from (skimage.data.page(), skimage.data.text(), skimage.data.coins(), skimage.data.moon())


@each_locator
@pytest.mark.parametrize(
    "image", [PORTRAIT, cv2.cvtColor(PORTRAIT, cv2.COLOR_BGR2GRAY)], ids=["colour", "grey"]
)
def test_a_portrait(locator, image):
    located = locator.locate(image, "both")
    assert worse_error(located, IRISES) < 0.06
    assert located.faces == 1


@each_locator
def test_a_small_face_in_a_large_frame(locator):
    frame = np.full((1704, 2272, 3), 90, np.uint8)
    irises = paste(frame, 2.25, 1500, 950)
    assert worse_error(locator.locate(frame, "both"), irises) < 0.06


@each_locator
def test_of_two_faces_the_larger_is_taken_and_both_are_counted(locator):
    frame = np.full((400, 600, 3), 90, np.uint8)
    paste(frame, 1.0, 0, 20)
    larger = paste(frame, 1.21875, 288, 40)
    located = locator.locate(frame, "both")
    assert located.faces == 2
    assert worse_error(located, larger) < 0.08


@pytest.mark.parametrize("degrees", [30, 90, 180, -90])
def test_a_turned_face_keeps_its_left_and_right(degrees):
    turn = cv2.getRotationMatrix2D((128, 128), degrees, 1)
    located = MEDIAPIPE.locate(cv2.warpAffine(PORTRAIT, turn, (256, 256)), "both")
    assert worse_error(located, transform(turn, IRISES)) < 0.06


@each_locator
def test_no_face_is_made_up(locator):
    for image in faceless():
        with pytest.raises(SampleFailure) as failure:
            locator.locate(image, "both")
        assert failure.value.reason == Reason.NO_FACE


@each_locator
def test_a_face_locator_refuses_one_eye_samples(locator):
    with pytest.raises(UserError, match="needs whole faces"):
        locator.prepare({"both", "left"})


def test_london_landmarks_match_the_annotations(real_data):
    irises, corners, lids = [], [], []
    for image, points in annotated(real_data):
        located = MEDIAPIPE.locate(image, "both")
        irises.append(worse_error(located, points[:2]))
        right, left, distance = located.eyes["right"], located.eyes["left"], math.dist(*points[:2])
        corners.append(
            ([right.outer, right.inner, left.inner, left.outer] - points[[18, 22, 23, 27]]) / distance
        )
        lids.append(
            ([right.upper, right.lower, left.upper, left.lower] - points[[20, 29, 25, 32]]) / distance
        )
    assert len(irises) == 102
    assert np.mean(np.array(irises) <= 0.05) >= 0.99
    assert np.median(np.linalg.norm([corners, lids], axis=-1), axis=1).max() < 0.04


def test_a_close_up_of_one_eye_is_no_face(real_data):
    random = np.random.default_rng(0)
    for number, (image, points) in zip(range(40), annotated(real_data), strict=False):
        step = math.dist(points[18], points[22]) / random.uniform(140, 280)
        close_up = cut(image, window(tuple(points[number % 2]), 0, step, (300, 400)), (300, 400, 3))
        with pytest.raises(SampleFailure, match="no_face"):
            MEDIAPIPE.locate(close_up, "both")


def strip(image, points, width, height):
    """A strip around the eyes, with its size in eye distances, and the irises within it."""
    distance = math.dist(*points[:2])
    size = np.array([width, height]) * distance
    left, top = corner = (points[:2].mean(axis=0) - size * (0.48, 0.55)).astype(int)
    return image[top : top + int(size[1]), left : left + int(size[0])], points[:2] - corner


@pytest.mark.parametrize(("width", "height"), [(1.7, 0.45), (2.0, 0.8), (3.2, 0.8), (1.6, 1.6)])
def test_both_eyes_are_found_in_a_strip(real_data, width, height):
    for _, (image, points) in zip(range(12), annotated(real_data), strict=False):
        picture, irises = strip(image, points, width, height)
        assert worse_error(MEDIAPIPE.locate(picture, "both"), irises) < 0.05


def test_two_eyes_that_cannot_be_of_one_face_are_no_face(real_data):
    picture, _ = strip(*next(annotated(real_data)), 1.7, 0.45)
    right, left = np.array_split(picture, 2, axis=1)
    cheek = np.full_like(left, picture[-1, -1])
    for parts in ([right, cheek], [right, cheek, cheek, left]):
        with pytest.raises(SampleFailure, match="no_face"):
            MEDIAPIPE.locate(np.hstack(parts), "both")


def usable_eyes(path):
    observation = observe(decode(path.read_bytes()), side="both", given={}, locator=MEDIAPIPE)
    assert observation["faces"] == 1
    table = {name: np.array([observation[name]]) for name in OBSERVATION_COLUMNS}
    return QualityLimits().usable(table)[0][0].tolist()


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("orl/s*/*.pgm", 400), ("london/*_front/*.jpg", 204), ("london/*_3quarter/*.jpg", 408)],
)
def test_both_eyes_are_usable_up_to_a_three_quarter_view(real_data, pattern, count):
    assert [usable_eyes(path) for path in real_data.glob(pattern)] == [[True, True]] * count


@pytest.mark.parametrize(("view", "near_eye_only"), [("left", [True, False]), ("right", [False, True])])
def test_the_hidden_eye_of_a_profile_is_never_used(real_data, view, near_eye_only):
    outcomes = []
    for path in real_data.glob(f"london/*_{view}_profile/*.jpg"):
        try:
            outcomes.append(usable_eyes(path))
        except SampleFailure as failure:
            outcomes.append(failure.reason)
    assert len(outcomes) == 10
    assert all(outcome in (near_eye_only, Reason.NO_FACE) for outcome in outcomes)
