"""The sweep's synthetic inputs, in shapes that nothing was tuned to. Each is made when first needed."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import periopipe
from periopipe.synthetic import folder, writer

Call = Callable[[], object]
# The job, its input, the peer in words, and what makes the input and returns our call and the peer's.
Row = tuple[str, str, str, Callable[[], tuple[Call, Call]]]

FEATURES = 131
# Each sample's person.
POPULATIONS = {
    "7 people, 61 samples": np.arange(61) % 7,
    "2 people, 5,003 samples": np.arange(5003) % 2,
    "5,000 people, 10,007 samples": np.arange(10_007) % 5000,
    "uneven, 5,187 samples": np.repeat(np.arange(601), 1 + 700 // np.arange(1, 602))[:5187],
    "300 levels, 3,001 samples": np.arange(3001) % 211,
}
SMALL, TWO, MANY, UNEVEN, LEVELS = POPULATIONS
# People, images of each, and the scale of the images.
IMAGE_SETS = {"30 images of 532 x 399": (5, 6, 1.33), "402 images of 228 x 171": (67, 6, 0.57)}
FEW_IMAGES, MANY_IMAGES = IMAGE_SETS
FACES, CLOSE_UPS = "203 faces", "203 close-ups"

SCRATCH = tempfile.TemporaryDirectory(prefix="periopipe-sweep-")
# Emptied after each row.
OUTPUTS = Path(SCRATCH.name, "outputs")


def fresh(within: Path | str = SCRATCH.name) -> Path:
    Path(within).mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(dir=within))


@cache
def embeddings(population: str, features: int = FEATURES) -> Path:
    """A manifest, with the embeddings beside it under the same name."""
    random, manifest = np.random.default_rng(0), fresh() / "people.csv"
    person = random.permutation(POPULATIONS[population])
    samples = pd.DataFrame({"subject": [f"p{each}" for each in person]})
    samples["session"] = 1 + samples.groupby("subject").cumcount() % 3
    if population == LEVELS:
        for name, levels in (("camera", 300), ("site", 37), ("light", 11)):
            samples[name] = [f"{name}{level}" for level in random.integers(levels, size=len(person))]
    samples.to_csv(manifest, index=False)
    centres = 0.5 * random.standard_normal((person.max() + 1, features), np.float32)
    noise = random.standard_normal((len(person), features), np.float32)
    np.save(manifest.with_suffix(".npy"), centres[person] + noise)
    return manifest


@cache
def images(name: str) -> Path:
    people, each, scale = IMAGE_SETS[name]
    return periopipe.synthesise(fresh(), people=people, images=each, scale=scale, side="left")


@cache
def for_methods(name: str) -> Path:
    """A manifest with landmarks."""
    layout = {"layout": "folders"} if name == FACES else {"side": "right"}
    periopipe.synthesise(root := fresh(), people=29, images=7, seed=3, **layout)
    return root / "truth.csv"


def settings(name: str) -> dict:
    """The keywords of `periopipe.run` for a population or a set of images, with an empty cache."""
    home = fresh()
    places = {"out": home / "run", "cache": home / "cache", "prefect": False}
    if name in IMAGE_SETS:
        return {"source": images(name), "methods": ["miller"], **places}
    return {"source": embeddings(name), "embeddings": embeddings(name).with_suffix(".npy"), **places}


@cache
def finished(name: str) -> periopipe.Run:
    return periopipe.run(**settings(name))


@cache
def scores(genuine: int, impostor: int) -> dict:
    random = np.random.default_rng(0)
    return {
        "genuine": 3 + random.standard_normal(genuine, np.float32),
        "impostor": random.standard_normal(impostor, np.float32),
    }


@cache
def database(name: str, total: int) -> tuple[Path, list[Path]]:
    """A layout's tree with empty images, which no reader opens, and the annotations that it must read."""
    layout, root = writer.LAYOUTS[name], fresh()
    people = min(layout.most_people, max(6, total // layout.images))
    person, first = writer.draw_person(0, 0), layout.shot(0, 0)
    scene = writer.draw_scene(person, first.photograph, first.session, **first.fixed)
    renderer = writer.Renderer(
        person, faces=first.side == "both", infrared=first.camera.spectrum == "infrared"
    )
    pictures, rows, annotations = {}, [], []
    for shot in (layout.shot(who, number) for who in range(people) for number in range(layout.images)):
        if shot.side not in pictures:
            pictures[shot.side] = renderer.render(scene, first.camera.scaled(0.1), shot.side, 0, masked=True)
        rows.append(writer._truth(shot, person, scene, pictures[shot.side]))
        folder.write(root, shot.path, b"")
        for path, content in layout.annotate(rows[-1], pictures[shot.side]):
            folder.write(root, path, content)
            annotations += [] if path.endswith(".png") else [root / path]
    for path, content in layout.index(rows):
        folder.write(root, path, content)
        annotations += [root / path] if path.endswith(".xml") else []
    return root / layout.top / layout.manifest, annotations
