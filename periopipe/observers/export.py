"""The observers' page, which holds pictures and nothing about them, and the experimenter's key."""

import base64
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from periopipe.datasets.dataset import Dataset
from periopipe.datasets.options import SourceOptions
from periopipe.datasets.sources import open_dataset
from periopipe.errors import UserError
from periopipe.experiment import IN_MEMORY
from periopipe.imaging.degradations import Masked
from periopipe.imaging.landmarks import SIDES
from periopipe.imaging.observe import OBSERVATION_COLUMNS
from periopipe.imaging.quality import measure_eye
from periopipe.imaging.regions import EyeRegion
from periopipe.observers.files import CERTAINTIES, FEATURES, KEY, MOST_PAIRS, PAGE, Key, KeyPair
from periopipe.observers.selection import Rows, choose_pairs
from periopipe.pipeline.tasks.images import SampleFile, fingerprint, pictures
from periopipe.protocols.plan import codes
from periopipe.runs.index import Index
from periopipe.runs.labelled import sample_labels
from periopipe.runs.run import Run
from periopipe.store.keys import content_key, key_of
from periopipe.studies.output import check_folder, rendered

_TEMPLATE = Path(__file__).with_name("templates") / PAGE
_REGION = Masked(
    region=EyeRegion(centre="corners", width=0.9, height=0.75, offset=0.12, pixels=264, colour=True),
    hidden="iris",
)
_JPEG_QUALITY = 92


def export_pairs(
    run: Run, out: str | os.PathLike[str], *, pairs: int = 80, seed: int = 0
) -> tuple[Path, Path]:
    """Write the page and the key, which only their owner can read, and return their paths."""
    page, key_file = Path(out, PAGE), Path(out, KEY)
    if pairs % 2 or not 2 <= pairs <= MOST_PAIRS:
        raise UserError(f"Half of the pairs are genuine, so give an even number from 2 to {MOST_PAIRS}.")
    check_folder(os.fspath(out), ())
    if os.path.lexists(page) or os.path.lexists(key_file):
        raise UserError(f"{out} holds a study already, and its responses need its key. Choose another --out.")
    if not run.settings["methods"]:
        raise UserError(f"{run.location} compared embeddings alone, so it located no eyes to show.")
    if run.settings["source"] == IN_MEMORY:
        raise UserError(f"{run.location} was given a table in memory. Save it, and run again from the file.")

    index = Index(run.folder)
    samples = run.samples.iloc[index.source_rows]
    original = samples["duplicate_of"].mask(samples["duplicate_of"] == "", samples["path"])
    photographs = [codes(original), *([codes(samples["photograph"])] if "photograph" in samples else [])]
    chosen = choose_pairs(index, ~run.forgotten[index.source_rows], photographs, pairs, seed)
    rows = index.source_rows[chosen]
    thresholds, scores = _method_scores(run, index.comparisons.pairings[0].name, rows)
    options = SourceOptions(
        **{name: run.settings[name] for name in SourceOptions.model_fields.keys() & run.settings}
    )
    dataset = open_dataset(run.settings["source"], options)
    shown = [[_picture(dataset, samples.iloc[each], index.eyes[each]) for each in pair] for pair in chosen]

    labels, subjects = sample_labels(run.samples), run.samples["subject"].tolist()
    key = Key(
        study=key_of([content_key(picture.encode()) for pair in shown for picture in pair]),
        title=run.metrics["title"],
        synthetic=run.metrics["synthetic"],
        seed=seed,
        thresholds=thresholds,
        pairs=[
            KeyPair(
                samples=(labels[a], labels[b]),
                subjects=(subjects[a], subjects[b]),
                genuine=subjects[a] == subjects[b],
                scores={name: None if math.isnan(of[number]) else of[number] for name, of in scores.items()},
            )
            for number, (a, b) in enumerate(rows.tolist())
        ],
    )
    values = {"pairs": shown, "study": key.study, "certainties": CERTAINTIES, "features": FEATURES}
    html = rendered(_TEMPLATE, synthetic=key.synthetic, **values)
    Path(out).mkdir(mode=0o700, parents=True, exist_ok=True)
    for path, content in ((key_file, json.dumps(key.model_dump(), indent=1).encode()), (page, html)):
        path.touch(mode=0o600, exist_ok=False)
        path.write_bytes(content)
    return page, key_file


def _method_scores(run: Run, subset: str, rows: Rows) -> tuple[dict[str, float], dict[str, list[float]]]:
    """Each method's threshold, and its scores for the pairs. A method without an EER has no threshold."""
    thresholds, scores = {}, {}
    for name, figures in run.metrics["methods"].items():
        if (threshold := figures.get("subsets", {subset: figures})[subset]["eer_threshold"]) is not None:
            thresholds[name] = threshold
            matrix = run.scores(name, subset=subset).data
            scores[name] = matrix.vindex[rows[:, 0], rows[:, 1]].compute(scheduler="synchronous").tolist()
    return thresholds, scores


def _picture(dataset: Dataset, sample: pd.Series, eyes: np.ndarray) -> str:
    """The sample's masked eyes as on the photograph, as a data URL."""
    observation = {name: float(sample[name]) for name in OBSERVATION_COLUMNS}
    sides = [side for side, used in zip(SIDES, eyes, strict=True) if used][::-1]
    image = _image_as_run(dataset.url(sample["path"]), sample, observation, sides[0])
    crops = [_REGION.crop(image, observation, side)[:, :: -1 if side == "left" else 1] for side in sides]
    jpeg = cv2.imencode(".jpg", np.hstack(crops), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def _image_as_run(url: str, sample: pd.Series, observation: Mapping[str, float], side: str) -> np.ndarray:
    (found,) = fingerprint([url])
    image: object = found
    if isinstance(found, str):
        ((_, image),) = pictures([SampleFile(0, "", url, found, int(sample["frame"]), sample["side"], {})])
    if not isinstance(image, np.ndarray):
        raise UserError(f"{url} could be read in the run, but not now ({image}).")
    now, then = measure_eye(image, observation, side), observation
    if not all(
        math.isclose(now[name], then[name], rel_tol=0.01)
        for name in (f"{side}_brightness", f"{side}_contrast")
    ):
        raise UserError(f"{url} has changed since the run. Run its experiment.yaml again.")
    return image
