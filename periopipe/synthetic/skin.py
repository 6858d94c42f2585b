"""A person's face without its eyeballs, painted flat, once. Each picture warps it."""

from dataclasses import dataclass

import cv2
import numpy as np

from periopipe.synthetic.drawing import curves, fill, mottle, streaks, stroke
from periopipe.synthetic.person import EyeShape, Person, Stream

_BACKDROP = np.array([150, 146, 140])
_SHIRT = np.array([96, 84, 78])
_INFRARED_SKIN = np.full(3, 172.0)
# Marks show less on darker skin. This is part of the planted effect of pigmentation.
_DETAIL_CONTRAST = {"light": 1.55, "medium": 1.3, "heavy": 0.8}


@dataclass(frozen=True)
class Sheet:
    """A rectangle of the face in millimetres, and the pixels to the millimetre at which it is painted."""

    left: int
    top: int
    width: int
    height: int
    density: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height * self.density, self.width * self.density

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return (points - np.array([self.left, self.top], np.float32)) * self.density - 0.5


EYE_BAND = Sheet(left=-80, top=-42, width=160, height=76, density=6)
HEAD = Sheet(left=-130, top=-135, width=260, height=320, density=3)


def paint_skin(person: Person, sheet: Sheet, *, infrared: bool) -> np.ndarray:
    """The sheet as uint8 BGR."""
    random = person.generator(Stream.SKIN)
    size = sheet.shape[::-1]
    colour = _INFRARED_SKIN if infrared else person.skin_colour
    tone = (_shading(person, sheet, random) * colour).clip(0, 255).astype(np.uint8)
    skin = cv2.resize(tone, size, interpolation=cv2.INTER_LINEAR)
    if sheet is HEAD:
        _paint_mouth(skin, person, colour, random)
    detail = _detail(person, sheet, random)
    skin = cv2.multiply(skin, cv2.cvtColor(detail, cv2.COLOR_GRAY2BGR), scale=1 / 200)
    _paint_surroundings(skin, person, sheet, colour, random)
    return skin


def _shading(person: Person, sheet: Sheet, random: np.random.Generator) -> np.ndarray:
    """Hollows and highlights as a factor on the skin's colour, at one pixel to the millimetre."""
    eye, nose, mouth, edge = person.eyes["left"].centre_x, person.nose_y, person.mouth_y, person.face_width
    # x, y, spread in x, spread in y, brightness, redness; each is painted on both halves of the face.
    blobs = np.array(
        [
            (eye, -2, 17, 9, -0.17, 0.03),  # socket
            (eye - 16, -3, 4.5, 8, -0.24, 0.02),  # beside the bridge
            (eye + 16, 1, 5, 4, -0.12, 0.02),  # outer corner
            (eye - 4, 11, 11, 3, -0.09, 0.0),  # below the eye
            (eye + 7, -12, 10, 2.5, 0.1, 0.0),  # brow bone
            (eye + 6, 26, 15, 10, 0.07, 0.06),  # cheek
            (0, -45, 35, 16, 0.04, 0.0),  # forehead
            (edge + 2, 20, 12, 90, -0.4, 0.0),  # side of the head
            (0, nose / 2, 3.5, 18, 0.06, 0.01),  # ridge of the nose
            (11, nose - 18, 3.5, 13, -0.15, 0.02),  # side of the nose
            (18.5, nose - 2, 1.8, 5, -0.3, 0.04),  # wing of the nose
            (8.5, nose + 2, 3.6, 1.7, -1.2, 0.15),  # nostril
            (0, nose + 5, 11, 2.8, -0.16, 0.02),  # below the nose
            (28, nose + 14, 3, 10, -0.1, 0.01),  # fold beside the mouth
            (25, mouth, 3, 2.5, -0.25, 0.02),  # corner of the mouth
            (0, mouth + 15, 13, 3, -0.11, 0.0),  # below the lips
            (0, mouth + 48, 45, 7, -0.17, 0.0),  # chin
        ]
    )
    blobs[:, 4] *= random.uniform(0.75, 1.25, len(blobs))
    blobs = np.concatenate([blobs, blobs * [-1, 1, 1, 1, 1, 1]])
    x = sheet.left + 0.5 + np.arange(sheet.width)[:, None]
    y = sheet.top + 0.5 + np.arange(sheet.height)[:, None]
    across = np.exp(-0.5 * ((x - blobs[:, 0]) / blobs[:, 2]) ** 2)
    down = np.exp(-0.5 * ((y - blobs[:, 1]) / blobs[:, 3]) ** 2)
    brightness, redness = ((down * blobs[:, column]) @ across.T for column in (4, 5))
    brightness += 0.015 * mottle(random, brightness.shape, (9, 9))
    redness += 0.012 * mottle(random, redness.shape, (7, 7))
    return np.exp(brightness[..., None] + redness[..., None] * [-0.8, -1.0, 0.4])


def _detail(person: Person, sheet: Sheet, random: np.random.Generator) -> np.ndarray:
    """Pores, freckles, folds and brows as a uint8 factor, where 200 changes nothing."""
    density, contrast = sheet.density, _DETAIL_CONTRAST[person.pigmentation]
    pores = mottle(random, sheet.shape, (density * random.uniform(0.4, 0.8),) * 2)
    blotches = mottle(random, sheet.shape, (density * 1.8,) * 2)
    # Skin has a grain, whose direction and strength change from place to place.
    for turn in np.arange(4) * np.pi / 4:
        strength = mottle(random, (sheet.height // 2, sheet.width // 2), (6, 6)).clip(0, 1.4) ** 2
        pores += cv2.resize(strength, sheet.shape[::-1]) * streaks(random, sheet.shape, turn, 0.7 * density)
    detail = cv2.addWeighted(pores, 5.0 * contrast, blotches, 2.0 * contrast, 200, dtype=cv2.CV_8U)

    folds, hairs = np.zeros((2, *sheet.shape), np.uint8)
    for _ in range(int(sheet.width * sheet.height * random.uniform(0.04, 0.17) ** 2)):
        spot = [int(random.integers(length)) for length in sheet.shape[::-1]]
        radius = round(density * random.uniform(0.15, 0.6))
        cv2.circle(folds, spot, radius, contrast * (15 + 70 * random.random() ** 4), -1)
    for eye in person.eyes.values():
        _draw_folds(folds, eye, sheet, contrast * (0.6 + person.age / 60), random)
        _draw_brow(folds, hairs, eye, sheet, 1 - float(person.hair_colour[2]) / 230, random)
    for layer, softness in ((folds, 0.33), (hairs, 0.09)):
        darkness = cv2.GaussianBlur(layer, (0, 0), softness * density)
        detail = cv2.multiply(detail, 255 - darkness, scale=1 / 255)
    return detail


def _draw_folds(
    folds: np.ndarray, eye: EyeShape, sheet: Sheet, wear: float, random: np.random.Generator
) -> None:
    def draw(u: np.ndarray, v: np.ndarray, depth: float, width: float) -> None:
        line = sheet.pixels(np.stack([eye.x(u), v], axis=-1))
        # Each piece has its own depth, so that a fold fades out at both ends.
        for index, fade in enumerate(np.sin(np.linspace(0.25, np.pi - 0.25, len(u) - 1))):
            stroke(folds, line[None, index : index + 2], 255 * max(depth, 0) * fade, width * sheet.density)

    for _ in range(5):
        u = eye.across(np.linspace(random.uniform(0.05, 0.4), random.uniform(0.6, 1.1), 7))
        v = 0.7 * eye.lids(u)[1] + random.uniform(3.5, 11) + random.normal(0, 0.08) * u
        draw(u, v, wear * random.uniform(0.04, 0.13), 0.3)
    for _ in range(4):
        reach, slope = np.linspace(random.uniform(1, 4), random.uniform(7, 14), 5), random.uniform(-0.5, 0.8)
        draw(
            eye["outer_u"] + reach,
            eye["outer_v"] + slope * (reach + 2),
            wear * random.uniform(0.04, 0.13),
            0.3,
        )
    along = np.linspace(0, 1, 17)
    u = eye.across(along)
    upper, lower = eye.lids(u)
    draw(u[2:], lower[2:] + 1 + 3 * np.sin(2.4 * along[2:]), eye["bag_depth"], 0.8)
    draw(
        1.14 * u,
        upper - eye["crease_height"] * (0.6 + 0.4 * np.sin(np.pi * along)),
        eye["crease_depth"] * 1.4,
        0.7,
    )


def _draw_brow(
    folds: np.ndarray,
    hairs: np.ndarray,
    eye: EyeShape,
    sheet: Sheet,
    darkness: float,
    random: np.random.Generator,
) -> None:
    for inset, shade in ((1.0, 0.1), (0.75, 0.2), (0.5, 0.3)):
        fill(folds, sheet.pixels(brow_outline(eye, inset)), 255 * shade * darkness * eye["brow_density"])
    count = int(30 * eye["brow_width"] * eye["brow_density"] * sheet.density / 6)
    for shade in (0.4, 0.65, 0.9):
        along, down = random.random(count) * 0.95, random.normal(0.3, 0.5, count).clip(-1.2, 1.2)
        # Hairs stand up beside the nose and lie down towards the temple.
        heading = -1.2 * np.exp(-along * 7) - 0.55 + along - 0.25 * down + random.normal(0, 0.14, count)
        headings = heading[:, None] + np.array([-0.1, 0.15])
        if eye.direction < 0:
            headings = np.pi - headings
        lines = curves(*eye.brow(along, down), headings, random.uniform(2, 5, count))
        stroke(hairs, sheet.pixels(lines), 255 * shade * darkness)


def brow_outline(eye: EyeShape, inset: float = 1.0) -> np.ndarray:
    along = np.linspace((1 - inset) / 4, 1 - (1 - inset) / 4, 16)
    edges = [np.stack(eye.brow(along, down), axis=-1) for down in (-inset, inset)]
    return np.concatenate([edges[0], edges[1][::-1]])


def _paint_mouth(skin: np.ndarray, person: Person, colour: np.ndarray, random: np.random.Generator) -> None:
    across = np.linspace(-1, 1, 25)
    x, bow = across * random.uniform(23, 27), 1 - across**2
    parting = np.column_stack([x, person.mouth_y + bow])
    upper = -random.uniform(6, 8.5) * (bow - 0.2 * np.exp(-((across * 7) ** 2)))
    for lip, shade in ((upper, 0.8), (random.uniform(8, 11) * bow**0.8, 0.95)):
        edge = parting + np.outer(lip, [0, 1])
        fill(skin, HEAD.pixels(np.concatenate([parting, edge[::-1]])), colour * [0.76, 0.68, 0.9] * shade)
    stroke(skin, HEAD.pixels(parting[None]), colour * [0.3, 0.26, 0.38], HEAD.density)
    skin[:] = cv2.GaussianBlur(skin, (0, 0), 0.6 * HEAD.density)


def _paint_surroundings(
    skin: np.ndarray, person: Person, sheet: Sheet, colour: np.ndarray, random: np.random.Generator
) -> None:
    """Replace all that lies outside the face with backdrop, shoulders, neck, ears and hair."""
    turn = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    sine, cosine = np.sin(turn), np.cos(turn)

    def oval(x: float, y: float, half_width: float, half_height: float, squareness: float = 1) -> np.ndarray:
        across = np.sign(cosine) * np.abs(cosine) ** squareness
        return sheet.pixels(np.column_stack([x + half_width * across, y + half_height * sine]))

    width, chin, hairline = person.face_width, person.mouth_y + 45, random.uniform(-78, -64)
    around = np.empty_like(skin)
    cv2.rectangle(around, (0, 0), sheet.shape[::-1], _BACKDROP.tolist(), -1)
    if person.gender == "female":
        fill(around, oval(0, 20, width + 22, 125, 0.7), person.hair_colour)
    fill(around, oval(0, 215, 128, 75, 0.6), _SHIRT)
    fill(around, oval(0, 100, 0.7 * width, 75, 0.4), colour * 0.66)
    fill(around, oval(0, -30, width + 9, 85, 0.8), person.hair_colour)
    for direction in (-1, 1):
        fill(around, oval(direction * (width + 1), 18, 9, 27), colour * [0.68, 0.68, 0.76])
    face = np.zeros(sheet.shape, np.uint8)
    fill(face, oval(0, 0, width, -hairline, 0.6), 255)
    fill(face, oval(0, 12, width, chin - 12, 0.8)[:37], 255)
    cv2.copyTo(around, cv2.compare(face, 128, cv2.CMP_LT), skin)  # type: ignore[call-overload]
