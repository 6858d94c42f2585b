"""Accuracy and speed of the one-eye locators, on close-ups cut from the London Set's annotated faces.

    python benchmarks/closeups.py DATA_FOLDER

Every second person was used to tune the locators. The figures are for the others.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from periopipe.errors import SampleFailure
from periopipe.imaging.decode import decode
from periopipe.imaging.geometry import transform
from periopipe.imaging.landmarks import SIDES, Eye
from periopipe.imaging.locators import LOCATORS, Locator
from periopipe.synthetic.person import draw_person
from periopipe.synthetic.renderer import Renderer
from periopipe.synthetic.scene import Camera, draw_scene

WIDTH, HEIGHT = 400, 300
# Rows of a London template: pupil, inner corner, outer corner, upper lid, lower lid; then the iris outline.
TEMPLATE_ROWS = {"right": ([0, 22, 18, 20, 29], slice(2, 10)), "left": ([1, 23, 27, 25, 32], slice(10, 18))}


def points_of(eye: Eye) -> np.ndarray:
    return np.array([eye.iris, eye.inner, eye.outer, eye.upper, eye.lower])


@dataclass(frozen=True)
class Closeup:
    image: np.ndarray
    side: str
    points: np.ndarray  # iris centre, inner corner, outer corner, upper lid, lower lid
    iris_radius: float

    @classmethod
    def of(cls, image: np.ndarray, side: str, eye: Eye) -> Closeup:
        return cls(image, side, points_of(eye), eye.iris_radius)

    @property
    def eye_width(self) -> float:
        return float(np.linalg.norm(self.points[1] - self.points[2]))

    def disc(self, radius: float, centre: np.ndarray | None = None) -> np.ndarray:
        """A soft mask, by default about the iris centre."""
        x, y = self.points[0] if centre is None else centre
        rows, columns = np.ogrid[: self.image.shape[0], : self.image.shape[1]]
        return np.clip((radius - np.hypot(columns - x, rows - y)) / 2 + 0.5, 0, 1)

    def moved(self, matrix: np.ndarray, size: tuple[int, int] = (WIDTH, HEIGHT)) -> Closeup:
        image = cv2.warpAffine(
            self.image, matrix, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )
        points = transform(matrix, self.points)
        return Closeup(image, self.side, points, self.iris_radius * float(np.hypot(*matrix[0, :2])))

    def showing(self, pixels: np.ndarray) -> Closeup:
        return replace(self, image=np.clip(pixels, 0, 255).astype(np.uint8))


def annotated_eyes(london: Path, *, held_out: bool = True) -> Iterator[Closeup]:
    """Both eyes of every second person, each still in its whole face."""
    for path in sorted((london / "neutral_front").glob("*.jpg"))[int(held_out) :: 2]:
        face = cv2.imread(str(path))
        template = np.loadtxt(path.with_suffix(".tem"), skiprows=1, max_rows=189)
        for side, (rows, outline) in TEMPLATE_ROWS.items():
            yield Closeup(face, side, template[rows], float(np.ptp(template[outline, 0])) / 2)


def close_up(eye: Closeup, random: np.random.Generator, share: tuple[float, float] = (0.35, 0.7)) -> Closeup:
    """A close-up in which the eye takes a random share of the width, anywhere that it fits."""
    width = random.uniform(*share) * WIDTH
    margin = np.minimum([0.5 * width, 0.3 * width], [WIDTH / 2, HEIGHT / 2])
    place = random.uniform(margin, [WIDTH, HEIGHT] - margin)
    scale = width / eye.eye_width
    return eye.moved(np.column_stack([scale * np.eye(2), place - scale * eye.points[1:3].mean(axis=0)]))


def blurred(eye: Closeup, random: np.random.Generator) -> Closeup:
    return eye.showing(cv2.GaussianBlur(eye.image, (0, 0), random.uniform(3, 7)))


def noisy(eye: Closeup, random: np.random.Generator) -> Closeup:
    return eye.showing(eye.image + random.normal(0, 20, eye.image.shape))


def dark(eye: Closeup, random: np.random.Generator) -> Closeup:
    return eye.showing(eye.image * random.uniform(0.12, 0.3) + random.normal(0, 2, eye.image.shape))


def grey(eye: Closeup, random: np.random.Generator) -> Closeup:
    return eye.showing(cv2.cvtColor(eye.image, cv2.COLOR_BGR2GRAY))


def infrared_like(eye: Closeup, random: np.random.Generator) -> Closeup:
    """The red channel with the iris lightened towards the sclera, and a black pupil with two glints."""
    radius = eye.iris_radius
    pixels = 255 * (eye.image[..., 2] / 255) ** 0.7
    inner, outer, upper, lower = eye.points[1:]
    lids = [np.polyfit(*np.array([inner, lid, outer]).T, 2) for lid in (upper, lower)]
    top, bottom = (np.polyval(lid, np.arange(WIDTH)) for lid in lids)
    rows = np.arange(HEIGHT)[:, None]
    opening = np.clip(np.minimum(rows - top, bottom - rows) / 4, 0, 1)
    iris = opening * eye.disc(radius)
    beside = opening * (eye.disc(1.5 * radius) - eye.disc(1.1 * radius)) > 0.5
    sclera = np.polyval(np.polyfit(np.nonzero(beside)[1], pixels[beside], 1), np.arange(WIDTH))
    pixels += 0.8 * iris * (random.uniform(0.65, 0.9) * sclera - pixels)
    pixels += opening * eye.disc(random.uniform(0.3, 0.55) * radius) * (20 - pixels)
    for offset in (-0.12, 0.12):
        pixels += 255 * eye.disc(0.06 * radius, eye.points[0] + [offset * radius, 0])
    return eye.showing(pixels + random.normal(0, 3, pixels.shape))


def rolled(eye: Closeup, random: np.random.Generator) -> Closeup:
    degrees = random.choice([-1, 1]) * random.uniform(10, 20)
    return eye.moved(cv2.getRotationMatrix2D(tuple(eye.points[0]), degrees, 1))


def bespectacled(eye: Closeup, random: np.random.Generator) -> Closeup:
    """A dark frame drawn around the eye, and three patches of glare on the lens."""
    width = eye.eye_width
    centre = eye.points[0] + random.uniform(-0.15, 0.15, 2) * width
    axes = np.array([random.uniform(1.5, 1.9), random.uniform(0.9, 1.3)]) * width
    thickness = round(random.uniform(0.04, 0.12) * width)
    pixels = cv2.ellipse(eye.image.copy(), (centre, axes, 0), (25, 20, 20), thickness, cv2.LINE_AA) * 1.0
    for _ in range(3):
        glare = eye.disc(random.uniform(0.03, 0.12) * width, centre + random.uniform(-0.4, 0.4, 2) * width)
        pixels += random.uniform(60, 220) * cv2.GaussianBlur(glare, (0, 0), 2)[..., None]
    return eye.showing(pixels)


Degradation = Callable[[Closeup, np.random.Generator], Closeup]
CONDITIONS: dict[str, Degradation] = {
    "clean": lambda eye, random: eye,
    "wrong side": lambda eye, random: replace(
        eye, side="left" if eye.side == "right" else "right", points=eye.points[[0, 2, 1, 3, 4]]
    ),
    "blur": blurred,
    "noise": noisy,
    "dark": dark,
    "grey": grey,
    "infrared-like": infrared_like,
    "roll": rolled,
    "drawn glasses": bespectacled,
}


@dataclass(frozen=True)
class Trial:
    """What a locator found in each close-up. Lengths are in eye widths, and NaN where it found no eye."""

    offsets: np.ndarray  # close-up x point, complex, in a frame that turns with the eye
    radius_errors: np.ndarray  # as a share of the true radius
    milliseconds: float

    @property
    def found(self) -> np.ndarray:
        return ~np.isnan(self.radius_errors)

    @property
    def hits(self) -> np.ndarray:
        return np.abs(self.offsets[:, 0]) <= 0.1


def try_locator(locator: Locator, eyes: Iterable[Closeup]) -> Trial:
    offsets, radius_errors, seconds = [], [], []
    for eye in eyes:
        start = time.process_time()
        try:
            found = locator.locate(eye.image, eye.side).eyes[eye.side]
        except SampleFailure:
            found = Eye()
        seconds.append(time.process_time() - start)
        true = eye.points @ [1, 1j]
        offsets.append((points_of(found) @ [1, 1j] - true) * (1 / (true[2] - true[1])))
        radius_errors.append(found.iris_radius / eye.iris_radius - 1)
    return Trial(np.array(offsets), np.array(radius_errors), 1000 * float(np.mean(seconds)))


def make_closeups(eyes: Iterable[Closeup], condition: str, seed: int) -> list[Closeup]:
    random = np.random.default_rng(seed)
    return [CONDITIONS[condition](close_up(eye, random), random) for eye in eyes]


def located_eyes(paths: Iterable[Path], sides: Iterable[str] = SIDES) -> Iterator[Closeup]:
    """Eyes in faces that have no annotations, model-labelled by the face locator."""
    locator = LOCATORS.build("mediapipe")
    for path in paths:
        face = decode(path.read_bytes())
        eyes = locator.locate(face, "both").eyes
        for side in sides:
            yield Closeup.of(face, side, eyes[side])


def synthetic_closeups(camera: Camera, people: int, **scene: object) -> Iterator[Closeup]:
    for number in range(people):
        person, side = draw_person(2024, number), SIDES[number % 2]
        renderer = Renderer(person, faces=False, infrared=camera.spectrum == "infrared")
        picture = renderer.render(draw_scene(person, 0, 1, **scene), camera, side, 0)
        yield Closeup.of(picture.image, side, Eye.from_columns(picture.landmarks, side))


def eyeless(eyes: Iterable[Closeup], seed: int) -> Iterator[Closeup]:
    """Cheeks, noses, mouths, foreheads and hair: close-ups moved up or down until no eye is left in them."""
    random = np.random.default_rng(seed)
    for eye in eyes:
        shift = [random.uniform(-2, 2), random.choice([-1, 1]) * random.uniform(2.2, 4)]
        yield close_up(replace(eye, points=eye.points + eye.eye_width * np.array(shift)), random)


def all_closeups(data: Path) -> dict[str, list[Closeup]]:
    london = data / "london"
    eyes = list(annotated_eyes(london))
    sets = {name: make_closeups(eyes, name, seed) for seed, name in enumerate(CONDITIONS)}

    def held_out(view: str) -> list[Path]:
        return sorted((london / view).glob("*.jpg"))[1::2]

    unannotated = {
        "smiling": located_eyes(held_out("smiling_front")),
        "three-quarter": chain(
            *(located_eyes(held_out(f"neutral_{near}_3quarter"), [near]) for near in SIDES)
        ),
        "ORL": located_eyes(data / "orl" / f"s{person}" / "1.pgm" for person in range(2, 41, 2)),
    }
    sets |= {f"{name} *": make_closeups(found, "clean", 0) for name, found in unannotated.items()}
    sets["synthetic"] = list(synthetic_closeups(Camera((WIDTH, HEIGHT), 8), 50))
    sets["synthetic, gaze 35"] = list(synthetic_closeups(Camera((WIDTH, HEIGHT), 8), 50, gaze=35))
    sets["synthetic infrared"] = list(synthetic_closeups(Camera((640, 480), 18, "infrared"), 50, distance=2))
    sets["no eye"] = list(eyeless(eyes * 4, 0))
    return sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds `london` and `orl`")
    cv2.setNumThreads(1)
    data = parser.parse_args().data
    sets = all_closeups(data)
    second_closeups = make_closeups(annotated_eyes(data / "london"), "clean", seed=99)
    for kind in ("closeup", "daugman"):
        locator = LOCATORS.build(kind)
        locator.prepare(set(SIDES))
        again = try_locator(locator, second_closeups)  # also loads the model and the compiled code
        print(f"\n{kind:20} images  found   hits  centre  radius  corners   drift      ms")
        for name, closeups in sets.items():
            trial = try_locator(locator, closeups)
            row = f"{name:20} {len(closeups):6} {trial.found.mean():6.1%}"
            if name != "no eye":
                errors = [trial.offsets[:, 0], trial.radius_errors, trial.offsets[:, 1:3]]
                if name in CONDITIONS and name != "wrong side":
                    errors.append((trial.offsets - again.offsets)[:, 1:3])
                row += f" {trial.hits.mean():6.1%}" + "".join(f"{np.nanmedian(abs(e)):8.1%}" for e in errors)
            print(f"{row:73}{trial.milliseconds:8.1f}")
    print(
        "\nhits: the share of all images with the iris centre within a tenth of the eye's width.\n"
        "centre, corners: median errors in eye widths. radius: the iris radius's median relative error.\n"
        "drift: how far the corners move between two close-ups of one photograph.\n"
        "* The reference is model-labelled, by the face locator."
    )


if __name__ == "__main__":
    main()
