"""Write a synthetic set in a layout, one person to a task."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path, PurePosixPath
from typing import Literal

import cv2
from joblib import Parallel, cpu_count, delayed
from pydantic import Field

from periopipe.datasets.dataset import SYNTHETIC_MARKER
from periopipe.errors import UserError
from periopipe.imaging.landmarks import LANDMARK_COLUMNS
from periopipe.settings import Settings, suggestion
from periopipe.synthetic import casia, feret, folder, frgc, plain, portraits, ubi, ufpr
from periopipe.synthetic.encoding import encode
from periopipe.synthetic.layout import Layout, Row, Shot, as_csv, lines
from periopipe.synthetic.person import Person, draw_person
from periopipe.synthetic.renderer import Picture, Renderer
from periopipe.synthetic.scene import Scene, draw_scene, walk

LAYOUTS: dict[str, Layout] = {
    name: layout
    for family in (plain, ubi, frgc, feret, portraits, ufpr, casia)
    for name, layout in family.LAYOUTS.items()
}
_MOST_IMAGES = 500_000


class _Request(Settings):
    layout: str
    people: int = Field(ge=1)
    images: int | None = Field(ge=1)
    total: int | None = Field(ge=1)
    seed: int = Field(ge=0)
    side: Literal["left", "right"] | None
    image_format: Literal["jpg", "png", "tiff", "bmp"] | None
    infrared: bool
    scale: float = Field(ge=0.1, le=4)
    masks: bool
    workers: int | None = Field(ge=1)


def synthesise(
    out: Path | str,
    *,
    layout: str = "manifest",
    people: int = 40,
    images: int | None = None,
    total: int | None = None,
    seed: int = 0,
    side: str | None = None,
    image_format: str | None = None,
    infrared: bool = False,
    scale: float = 1.0,
    masks: bool = False,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Render a synthetic set into the folder `out`, and return the source to give to `periopipe run`.

    Give `images` for each person, or a `total` to share out; the default depends on the layout. An image
    depends only on the seed, the person and its number, so a larger set contains the smaller. `side`,
    `image_format` and `infrared` apply to the `manifest` and `folders` layouts. `scale` multiplies the
    images' width and height. `progress` is called with the images written so far and their total.
    """
    given = locals()
    request = _Request.parse({name: given[name] for name in _Request.model_fields}, "synth")
    counts = _image_counts(request)
    root = Path(out).expanduser().resolve()
    try:
        _write_set(root, request, counts, progress)
    except OSError as error:
        raise UserError(f"Cannot write the set into {root}: {error}") from None
    return root / LAYOUTS[layout].top / LAYOUTS[layout].manifest


def _image_counts(request: _Request) -> list[int]:
    """How many images each person has. Refuses what the layout cannot hold."""
    name, people = request.layout, request.people
    if name not in LAYOUTS:
        raise UserError(f"Unknown layout '{name}'. {suggestion(name, LAYOUTS)}")
    layout = LAYOUTS[name]
    if request.images and request.total:
        raise UserError("Give the number of images for each person or their total, not both.")
    if request.side and name != "manifest":
        raise UserError(f"Only the 'manifest' layout can be limited to one side, not '{name}'.")
    if (request.image_format or request.infrared) and name not in plain.LAYOUTS:
        raise UserError(
            f"The '{name}' layout has its database's image format and spectrum; they cannot be set."
        )
    total = request.total or people * (request.images or layout.images)
    if total < people * layout.least_images:
        raise UserError(
            f"{total:,} images are too few for {people:,} people: "
            f"the '{name}' layout needs at least {layout.least_images} of each."
        )
    if people > layout.most_people or total > min(people * layout.most_images, _MOST_IMAGES):
        raise UserError(
            f"The '{name}' layout holds at most {layout.most_people:,} people, {layout.most_images:,} images "
            f"of each and {_MOST_IMAGES:,} in all, not {total:,} images of {people:,} people."
        )
    each, spare = divmod(total, people)
    return [each + (person < spare) for person in range(people)]


def _write_set(
    root: Path, request: _Request, counts: list[int], progress: Callable[[int, int], None] | None
) -> None:
    root.mkdir(parents=True, exist_ok=True)
    folder.clear(root)
    notice = "These images were rendered by periopipe. They show no real person and come from no database."
    settings = request.model_dump_json(exclude={"workers"})
    for place in {"", LAYOUTS[request.layout].top}:
        folder.write(root, posixpath.join(place, SYNTHETIC_MARKER), lines([notice, settings]))
    total = sum(counts)
    workers = min(request.workers or _workers_worth_starting(request, total), request.people)
    tasks = (delayed(_write_person)(root, request, person, images) for person, images in enumerate(counts))
    rows: list[Row] = []
    for written in Parallel(workers, return_as="generator")(tasks):
        rows += written
        if progress:
            progress(len(rows), total)
    folder.write(root, "truth.csv", as_csv(rows))
    for path, content in LAYOUTS[request.layout].index(rows):
        folder.write(root, path, content)


def _workers_worth_starting(request: _Request, total: int) -> int:
    """A process takes half a second to start, so each should get about twice that in work."""
    shot = next(_shots(request, 0))
    width, height = shot.camera.size
    seconds = 0.02 * request.people + total * shot.frames * (0.002 + 1e-8 * width * height)
    return max(1, min(cpu_count(), int(seconds)))


def _shots(request: _Request, person: int) -> Iterator[Shot]:
    for number in count():
        shot = LAYOUTS[request.layout].shot(person, number)
        if request.side not in (None, shot.side):
            continue
        camera = shot.camera.scaled(request.scale)
        if request.infrared:
            camera = replace(camera, spectrum="infrared")
        if request.image_format:
            shot = replace(shot, path=str(PurePosixPath(shot.path).with_suffix(f".{request.image_format}")))
        yield replace(shot, camera=camera)


def _write_person(root: Path, request: _Request, number: int, images: int) -> list[Row]:
    layout = LAYOUTS[request.layout]
    person = draw_person(request.seed, number)
    shots = list(islice(_shots(request, number), images))
    threads = cv2.getNumThreads()
    # The pictures are too small for OpenCV's own threads to pay.
    cv2.setNumThreads(1)
    renderer = Renderer(
        person, faces=shots[0].side == "both", infrared=shots[0].camera.spectrum == "infrared"
    )
    rows = []
    for shot in shots:
        scene = draw_scene(person, shot.photograph, shot.session, **shot.fixed)
        masked = request.masks or layout.needs_masks
        pictures = [
            renderer.render(
                moment, shot.camera, shot.side, shot.photograph * shot.frames + frame, masked=masked
            )
            for frame, moment in enumerate(walk(scene, shot.frames))
        ]
        folder.write(root, shot.path, encode(shot.path, [picture.image for picture in pictures]))
        picture = pictures[shot.frames // 2]
        row = _truth(shot, person, scene, picture)
        if request.masks and picture.mask is not None:
            path = f".masks/{shot.path}.png"
            folder.write(root, path, encode(path, [picture.mask]))
        for path, content in layout.annotate(row, picture):
            folder.write(root, path, content)
        rows.append(row)
    cv2.setNumThreads(threads)
    return rows


def _truth(shot: Shot, person: Person, scene: Scene, picture: Picture) -> Row:
    return {
        "path": shot.path,
        "subject": shot.subject,
        "side": shot.side,
        "session": shot.session,
        **({"frame": shot.frames // 2} if shot.frames > 1 else {}),
        **{
            name: round(picture.landmarks[name], 2) if name in picture.landmarks else ""
            for name in LANDMARK_COLUMNS
        },
        "distance": scene.distance,
        "pose": scene.pose,
        "gaze": scene.gaze,
        "pigmentation": person.pigmentation,
        "occlusion": "yes" if scene.occlusion else "no",
        "glasses": "yes" if scene.glasses else "no",
        "gender": person.gender,
        "age": scene.age,
        **shot.columns,
        "points": picture.points,
    }
