"""One eye: the iris, the sclera with its vessels, the lids' edges and the lashes."""

from enum import IntEnum

import cv2
import numpy as np

from periopipe.synthetic.drawing import curves, fill, mottle, ramp, stroke
from periopipe.synthetic.person import Person, Stream
from periopipe.synthetic.scene import Scene, View
from periopipe.synthetic.skin import Sheet, brow_outline

_EYEBALL = Sheet(left=-24, top=-10, width=48, height=20, density=8)
_IRIS_SHAPE = (32, 256)  # from the pupil outwards, and around
_SWING = 10.5  # millimetres from the eyeball's pivot to the iris
_LID_SAMPLES = 256
# Melanin hides the iris's pattern in visible light, but not in the near infrared.
_IRIS_CONTRAST = {"light": 0.2, "medium": 0.17, "heavy": 0.11}


class Label(IntEnum):
    """The values of a mask. All else is 0."""

    PUPIL = 42
    IRIS = 85
    SCLERA = 170
    BROW = 255


class EyePainter:
    """Makes one eye's textures once, and paints that eye into any number of pictures."""

    def __init__(self, person: Person, side: str, *, infrared: bool) -> None:
        self._shape = person.eyes[side]
        self._iris_radius = person.iris_radius
        random = person.generator(Stream.EYE, int(side == "left"))
        self._iris = _iris_texture(person, random, infrared)
        self._sclera = _sclera_texture(random, infrared)
        self._caruncle = np.array((140, 140, 140) if infrared else (112, 116, 186), np.float32)
        self._lashes = [self._draw_lashes(random, count) for count in (64, 22)]

    def _draw_lashes(self, random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The u of each root, and each lash as a line from (0, 0) that points up."""
        along = random.uniform(0.02, 1, count) ** 0.7
        lean = (1.9 * along - 0.7 + random.normal(0, 0.18, count)) * self._shape.direction
        lengths = self._shape["lash_length"] * random.uniform(0.4, 1, count) * (0.35 + 0.75 * along)
        origin = np.zeros(count)
        return self._shape.across(along), curves(
            origin, origin, np.outer(lean, [1.3, 0.8]) - np.pi / 2, lengths
        )

    def _iris_centre(self, scene: Scene) -> np.ndarray:
        return _SWING * np.sin(np.radians([scene.gaze, scene.gaze_down])) + [self._shape.centre_x, 0]

    def points(self, scene: Scene) -> dict[str, tuple[float, float]]:
        """Where the landmarks lie on the face. Those of the lids are midway between the corners."""
        shape = self._shape
        u = shape.across(np.array([0, 1, 0.5]))
        x, (upper, lower) = shape.x(u), shape.lids(u, scene.openness)
        brow = zip(*shape.brow(np.array([0, 0.5, 1]), 0), strict=True)
        return {
            "eye": tuple(self._iris_centre(scene)),
            "inner": (x[0], upper[0]),
            "outer": (x[1], upper[1]),
            "upper": (x[2], upper[2]),
            "lower": (x[2], lower[2]),
            **dict(zip(("brow_inner", "brow_middle", "brow_outer"), brow, strict=True)),
        }

    def paint(
        self, image: np.ndarray, mask: np.ndarray | None, face: np.ndarray, scene: Scene, view: View
    ) -> None:
        """Paint into `image` and `mask`. `face` holds the face's (x, y) at each pixel."""
        shape = self._shape
        if mask is not None:
            fill(mask, view.project(brow_outline(shape)), Label.BROW, smooth=False)
        u = shape.across(np.linspace(-0.08, 1.08, 9))
        upper, lower = shape.lids(u, scene.openness)
        rim = np.column_stack([np.tile(shape.x(u), 2), np.concatenate([upper - 4.8, lower + 2.6])])
        box = _box(view.project(rim), image)
        if not image[box].size:
            return
        x, y = cv2.split(face[box])
        centre = self._iris_centre(scene)
        ball = cv2.remap(
            self._sclera, _EYEBALL.pixels(face[box] - centre.astype(np.float32)), None, cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip
        labels = np.full(x.shape, Label.SCLERA, np.uint8)
        corner = np.array([box[1].start, box[0].start])
        self._paint_iris(ball, labels, view.project(centre) - corner, scene, view)
        opening = self._paint_lids(image[box], ball, (x - shape.centre_x) * shape.direction, y, scene, view)
        if mask is not None:
            np.copyto(mask[box], labels, where=opening > 0.5)
        self._paint_lashes(image[box], corner, scene, view)

    def _paint_iris(
        self, ball: np.ndarray, labels: np.ndarray, centre: np.ndarray, scene: Scene, view: View
    ) -> None:
        radius = self._iris_radius * view.density
        box = _box(centre + np.array([[-radius - 2], [radius + 2]]), ball)
        if not ball[box].size:
            return
        rows, columns = (np.arange(span.start, span.stop, dtype=np.float32) for span in box)
        level = (columns + 1j * rows[:, None] - complex(*centre)) / (view.rotation * self._iris_radius)
        foreshortening = float(np.cos(np.radians(scene.pose + scene.gaze)))
        reach, angle = cv2.cartToPolar(level.real / foreshortening, level.imag.copy())
        # Daugman's rubber sheet: the pattern stretches evenly between the pupil and the limbus.
        outwards = ((reach - scene.dilation) / (1 - scene.dilation)).clip(0, 1) * (_IRIS_SHAPE[0] - 1)
        around = angle * (_IRIS_SHAPE[1] / (2 * np.pi))
        iris = cv2.remap(self._iris, around, outwards, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        iris = _blend(iris, np.full_like(iris, 12), ramp((scene.dilation - reach) * radius / 1.5))
        ball[box] = _blend(ball[box], iris, ramp((1 - reach) * min(radius, 14)))
        labels[box][reach < 1] = Label.IRIS
        labels[box][reach < scene.dilation] = Label.PUPIL
        glint = centre + radius * (0.2 * np.tanh(scene.light) - [np.sin(np.radians(scene.gaze)) / 2, 0.12])
        spread = (columns - float(glint[0])) ** 2 + (rows[:, None] - float(glint[1])) ** 2
        ball[box] = _blend(ball[box], np.full_like(iris, 255), ramp(0.075 * radius - np.sqrt(spread)))

    def _paint_lids(
        self, skin: np.ndarray, ball: np.ndarray, u: np.ndarray, v: np.ndarray, scene: Scene, view: View
    ) -> np.ndarray:
        """Show `ball` between the lids, shade both, and return how much of each pixel is open."""
        shape = self._shape
        inner, outer = shape["inner_u"], shape["outer_u"]
        lids = np.array(shape.lids(np.linspace(inner, outer, _LID_SAMPLES), scene.openness), np.float32)
        along = (u - inner) / (outer - inner)
        nearest = (along.clip(0, 1) * (_LID_SAMPLES - 1) + 0.5).astype(np.intp)
        below_upper, above_lower = v - lids[0].take(nearest), lids[1].take(nearest) - v
        within = np.minimum(u - inner, outer - u)
        opening = ramp(np.minimum(np.minimum(below_upper, above_lower), within) * min(view.density, 4))

        ball = _blend(
            ball, np.tile(self._caruncle.astype(np.uint8), (*u.shape, 1)), ramp((0.11 - along) * 16)
        )
        shadow = (1 - 0.55 * np.exp(np.abs(below_upper) * -0.7)) * (1 - 1.1 * (along - 0.5) ** 2)
        ball = _shade(ball, shadow)
        fade = ramp(within * 0.7 + 0.5) * (0.55 + 0.45 * np.minimum(along * 2.5, 1))
        lash_line = 0.85 * np.exp((below_upper + 0.3) ** 2 / -(0.7 + 1.6 * scene.liner))
        lower_line = (0.2 + 0.3 * scene.liner) * np.exp((above_lower + 1.1) ** 2 / -0.4)
        skin[:] = _blend(_shade(skin, 1 - fade * np.maximum(lash_line, lower_line)), ball, opening)
        return opening

    def _paint_lashes(self, skin: np.ndarray, corner: np.ndarray, scene: Scene, view: View) -> None:
        ink = np.zeros(skin.shape[:2], np.uint8)
        for lid, (offset, stretch, darkness) in enumerate(((-0.1, (1, 1), 190), (0.9, (0.4, -0.5), 100))):
            u, lines = self._lashes[lid]
            roots = np.column_stack([self._shape.x(u), self._shape.lids(u, scene.openness)[lid] + offset])
            pixels = view.project(roots[:, None] + lines * stretch) - corner
            # A lash is thinner than a pixel in a small picture, so it is fainter there.
            stroke(ink, pixels, darkness * min(view.density / 7, 1), view.density / 8)
        skin[:] = cv2.multiply(skin, cv2.cvtColor(255 - ink, cv2.COLOR_GRAY2BGR), scale=1 / 255)


def _box(points: np.ndarray, image: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of `image` that surround (n, xy) `points`."""
    bounds = np.array([points.min(axis=0), points.max(axis=0) + 2]).astype(int)
    (left, top), (right, bottom) = bounds.clip(0, image.shape[1::-1]).tolist()
    return slice(top, bottom), slice(left, right)


def _blend(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(under, over, 1 - share, share)


def _shade(image: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return cv2.multiply(
        image, cv2.cvtColor(cv2.convertScaleAbs(factor, alpha=255), cv2.COLOR_GRAY2BGR), scale=1 / 255
    )


def _iris_texture(person: Person, random: np.random.Generator, infrared: bool) -> np.ndarray:
    outwards = np.linspace(0, 1, _IRIS_SHAPE[0])[:, None]
    fibres, crypts, patches = (mottle(random, _IRIS_SHAPE, grain) for grain in ((14, 2.5), (5, 5), (9, 12)))
    collarette = np.exp(
        -(((outwards - 0.3 - 0.05 * mottle(random, (2, _IRIS_SHAPE[1]), (1, 9))[0]) / 0.1) ** 2)
    )
    pattern = 0.55 * fibres + 0.75 * crypts + 0.5 * patches + 0.8 * collarette
    contrast = 0.2 if infrared else _IRIS_CONTRAST[person.pigmentation]
    brightness = np.exp(contrast * pattern) * (1 - (0.2 if infrared else 0.5) * outwards**6)
    amber = random.uniform(0, 0.6) * np.exp(-((outwards[..., None] / 0.35) ** 2))
    colour = np.full(3, 100) if infrared else person.iris_colour * (1 + amber * [-0.7, -0.2, 0.25])
    return (brightness[..., None] * colour).clip(0, 255).astype(np.uint8)


def _sclera_texture(random: np.random.Generator, infrared: bool) -> np.ndarray:
    """Vessels that wander in from both sides towards the iris, with thinner branches."""
    count, steps = 14, 14
    x, y = np.resize([-1, 1], count) * random.uniform(13, 20, count), random.uniform(-6, 7, count)
    headings = np.arctan2(-0.6 * y, -x)[:, None] + random.normal(0, 0.45, (count, steps))
    trunks = curves(x, y, headings, np.abs(x) - random.uniform(4, 7, count))
    parents, forks = random.integers(count, size=2 * count), random.integers(2, steps, size=2 * count)
    turns = headings[parents, forks, None] + random.choice([-0.8, 0.8], (2 * count, 1))
    x, y = trunks[parents, forks].T
    branches = curves(x, y, turns + random.normal(0, 0.4, (2 * count, 6)), random.uniform(2, 5, 2 * count))
    vessels = np.zeros(_EYEBALL.shape, np.uint8)
    for lines, strength in ((branches, 130), (trunks[6:], 190), (trunks[:6], 255)):
        stroke(vessels, _EYEBALL.pixels(lines), strength)
    blood = np.arange(256, dtype=np.float32)[:, None] / 255
    white = np.full(3, 190) if infrared else np.array([200, 204, 214]) - random.uniform(0, 14, 3)
    palette = (white * (1 - blood * ((0.1,) * 3 if infrared else (0.56, 0.56, 0.18)))).astype(np.uint8)
    return palette.take(cv2.GaussianBlur(vessels, (0, 0), 0.7), axis=0)
