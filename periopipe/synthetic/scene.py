"""What changes from one picture to the next, and where a point of the face lands in the picture."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from periopipe.synthetic.person import Person, Stream


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]  # width, height
    density: float  # pixels to the millimetre of face
    spectrum: str = "colour"  # or "grey", or "infrared"
    wander: float = 0.06  # how far the subject strays from the centre, as a share of the frame
    aim: float | None = None  # the y of the face at the centre, if not the middle of the face or eye region

    def scaled(self, factor: float) -> Camera:
        width, height = self.size
        return replace(
            self, size=(round(width * factor), round(height * factor)), density=self.density * factor
        )


@dataclass(frozen=True)
class Scene:
    """One photograph. Angles are degrees, and positive towards the right of the picture."""

    session: int
    age: int
    distance: float  # metres
    pose: float  # of the head
    gaze: float  # of the eyes within the head
    occlusion: bool  # hair hangs over the eyes
    glasses: bool
    harshness: float  # of the light: 0 is even
    exposure: float
    roll: float
    gaze_down: float
    openness: float
    dilation: float  # the pupil's radius over the iris's
    brow_lift: float  # millimetres
    liner: float  # make-up along the lashes, 0 to 1
    defocus: float
    light: tuple[float, float]
    tint: tuple[float, float, float]


def draw_scene(person: Person, photograph: int, session: int, **fixed: Any) -> Scene:
    """A random scene, apart from the fields that a layout has `fixed`."""
    sitting = person.generator(Stream.SESSION, session)
    random = person.generator(Stream.PHOTOGRAPH, photograph)
    light = sitting.normal(0, 0.45, 2) + random.normal(0, 0.35, 2)
    warmth = float(np.exp(sitting.normal(0, 0.03) + random.normal(0, 0.015)))
    scene = Scene(
        session=session,
        age=person.age,
        distance=int(random.choice((4, 5, 6, 7, 8), p=(0.3, 0.25, 0.2, 0.15, 0.1))),
        pose=int(random.choice((-15, 0, 15), p=(0.15, 0.7, 0.15))),
        gaze=int(random.choice((-10, 0, 10), p=(0.1, 0.8, 0.1))),
        occlusion=random.random() < 0.05,
        glasses=sitting.random() < 0.9 and person.wears_glasses,
        harshness=1.0,
        exposure=float(np.exp(sitting.normal(-0.08, 0.06) + random.normal(0, 0.06))),
        roll=random.normal(0, 2.5),
        gaze_down=random.normal(0, 1.5),
        openness=float(np.clip(random.normal(1, 0.06), 0.7, 1.2)),
        dilation=random.uniform(0.26, 0.48),
        brow_lift=sitting.normal(0, 0.3) + random.normal(0, 0.3),
        liner=sitting.random() ** 2 * (person.gender == "female"),
        defocus=float(np.exp(random.normal(0, 0.15))),
        light=(light[0], light[1]),
        tint=(1 / warmth, 1, warmth),
    )
    return replace(scene, **fixed)


def walk(scene: Scene, frames: int) -> list[Scene]:
    """A walk past the camera: the middle frame is `scene`, and the others grow darker and less sharp."""
    offsets = [abs(frame - frames // 2) / frames for frame in range(frames)]
    return [
        replace(
            scene, exposure=scene.exposure * (1 - 1.8 * offset), defocus=scene.defocus * (1 + 40 * offset)
        )
        for offset in offsets
    ]


def _depth(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Millimetres towards the camera: a rounded face with a nose."""
    return 90 * np.exp(x * x / -20000) - 86 + 17 * np.exp(x * x / -260 - (y - 34) ** 2 / 600)


class View:
    """The mapping between the face and the picture. It is exact for every landmark."""

    # The skin stays put from the upper lid down, and rises in full from the brow up.
    _LIFT_HEIGHTS = (-15.0, -7.0)
    _UNPROJECT_STEPS = 8

    def __init__(self, scene: Scene, density: float, target: tuple[float, float], pixel: complex) -> None:
        """`target`, a point of the face, lands on `pixel`, given as column + row * 1j."""
        self.density = density
        self._lift = scene.brow_lift
        self._cosine, self._sine = (
            float(np.cos(np.radians(scene.pose))),
            float(np.sin(np.radians(scene.pose))),
        )
        self.rotation = complex(density * np.exp(1j * np.radians(scene.roll)))
        self._origin = 0j
        self._origin = pixel - complex(*self.project(np.array(target)))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Face (..., xy) to picture (..., xy)."""
        x, y = points[..., 0], points[..., 1]
        y = y - np.interp(y, self._LIFT_HEIGHTS, (self._lift, 0))
        pixels = (x * self._cosine + _depth(x, y) * self._sine + 1j * y) * self.rotation + self._origin
        return np.stack([pixels.real, pixels.imag], axis=-1)

    def unproject(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The face's (row, column, xy) at a grid of pixels."""
        level = ((columns + 1j * rows[:, None] - self._origin) / self.rotation).astype(np.complex64)
        seen, y = level.real.copy(), level.imag.copy()
        x = seen
        for _ in range(self._UNPROJECT_STEPS if self._sine else 0):
            x = (seen - _depth(x, y) * self._sine) / self._cosine
        brow, lid = self._LIFT_HEIGHTS
        y += np.interp(y, (brow - self._lift, lid), (self._lift, 0))
        return np.stack([x, y], axis=-1)
