"""A new gallery takes its method, models, quality limits and thresholds from an evaluation run."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from periopipe.errors import UserError
from periopipe.imaging.landmarks import SIDES
from periopipe.imaging.observe import OBSERVATION_COLUMNS
from periopipe.imaging.quality import QualityLimits
from periopipe.methods.method import Method
from periopipe.methods.stored import StoredSystem
from periopipe.metrics import measurer
from periopipe.metrics.blocks import ScoreBlock
from periopipe.recognition.admission import admit
from periopipe.recognition.charter import CHARTER, FORMAT, LOCK, MODELS, PEOPLE, Charter
from periopipe.recognition.system import cohort_name, parts_of
from periopipe.recognition.thresholds import ImpostorTail, checked_rate
from periopipe.runs.run import Run
from periopipe.store.files import DamagedEntry
from periopipe.store.models import read_model, write_model
from periopipe.store.shelf import Shelf
from periopipe.store.store import Store

# The run's threshold says nothing of images much poorer than any that it saw. So a new image is refused where
# a measure is below this share of the run's lowest percentile.
_SHARE_OF_POOREST = 0.5
_MEASURES = ("size", "brightness", "contrast", "sharpness", "openness")
# Blur leaves the noise of rounding, so sharpness levels off near this value and never falls to a low share.
_SHARPNESS_OF_BLUR, _MOST_SHARE_OF_POOREST = 0.1, 0.8


def found(folder: Path, run: Run, method: str | None, fmr: float) -> None:
    if (folder / CHARTER).exists():
        raise UserError(f"{folder} is in use as a gallery. To add people to it, leave out --run.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use. A new gallery needs a new or empty folder.")
    name, stored, store = run.stored_method(method)
    if stored.system is None:
        raise UserError(
            f"'{name}' cannot take new people's images: it rests on your embeddings, or is a "
            "closed-set classifier."
        )
    if not stored.thresholds:
        raise UserError(
            f"{run.folder} averaged the scores of several samples, so its thresholds would accept too many "
            "impostors here. Run it again without templates or 'reference: person', or with 'combine: max'."
        )
    figures, settings = run.metrics["methods"][name], run.settings
    calibration = figures.get("calibration")
    faces = bool((run.samples["side"] == "both").any())
    limits = _limits(run.samples, QualityLimits.parse(settings["quality"], str(run.folder)))
    tail = ImpostorTail(stored.thresholds, stored.fmr, figures["impostor"])
    if settings["keep_scores"]:
        tail = _tail_without_refused(run, name, QualityLimits(**limits), faces=faces) or tail
    charter = Charter(
        format=FORMAT,
        method=name,
        versions=stored.versions,
        synthetic=run.metrics["synthetic"],
        faces=faces,
        locator=settings["locator"],
        quality=limits,
        eyes=settings["eyes"],
        system=stored.system,
        fmr=checked_rate(fmr),
        tail=tail,
        calibration=calibration and {key: calibration[key] for key in ("slope", "offset")},
    )
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".periopipe-partial-", dir=folder.absolute().parent))
    try:
        for section in (MODELS, PEOPLE):
            (staging / section).mkdir(mode=0o700)
        for part in parts_of(stored.system):
            if part.model:
                write_model(
                    (staging / MODELS / part.model).as_posix(), read_model(store.place("models", part.model))
                )
            if part.cohort:
                write_model(
                    (staging / MODELS / cohort_name(part)).as_posix(), {"cohort": _cohort(part, store)}
                )
        (staging / CHARTER).write_bytes(TypeAdapter(Charter).dump_json(charter, indent=1))
        folder.mkdir(mode=0o700, exist_ok=True)
        for entry in (MODELS, PEOPLE, CHARTER):
            shutil.move(staging / entry, folder / entry)
    except DamagedEntry:
        raise UserError(f"The models of {run.folder} are no longer in its cache. Run it again.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def abandon(folder: Path) -> None:
    """Undo `found`, unless someone has been enrolled. The folder stays, empty, for another try."""
    if not any((folder / PEOPLE).iterdir()):
        for name in (CHARTER, LOCK):
            (folder / name).unlink(missing_ok=True)
        for section in (MODELS, PEOPLE):
            shutil.rmtree(folder / section)


def _tail_without_refused(
    run: Run, method: str, limits: QualityLimits, *, faces: bool
) -> ImpostorTail | None:
    """A few images that the gallery would refuse can give all of the highest impostor scores.

    None if the run scored no such image.
    """
    observations = {name: run.samples[name].to_numpy(float) for name in OBSERVATION_COLUMNS}
    taken = np.ones(len(run.samples), bool)
    taken[list(admit(observations, limits, faces=faces, eyes=run.settings["eyes"])[1])] = False
    if taken[run.samples["status"] == "ok"].all():
        return None
    first_subset = next(iter(run.metrics["methods"][method].get("subsets") or [None]))

    def blocks() -> Iterator[ScoreBlock]:
        for block in run.blocks(method, subset=first_subset):
            yield replace(block, kinds=block.kinds * np.outer(taken[block.probes], taken[block.references]))

    found = measurer.measure(blocks)
    if not found.genuine or not found.impostor:
        raise UserError(
            f"{run.folder} has too few images that a gallery would take: most show profiles or groups."
        )
    return ImpostorTail(found.det.thresholds[:-1].tolist(), found.det.fmr[:-1].tolist(), found.impostor)


def _cohort(part: StoredSystem, store: Store) -> np.ndarray:
    contents = Shelf(store.place("templates", part.cohort_shelf)).contents()
    eyes = [contents.rows(keys).read() for keys in part.cohort]
    join = Method.parse(part.settings, "The run's method").join
    return join.template(eyes, np.array(part.cohort_weights, np.float32)) if join else eyes[0]


def _limits(samples: pd.DataFrame, given: QualityLimits) -> dict[str, float]:
    def seen(measure: str) -> np.ndarray:
        values = np.concatenate([samples[f"{side}_{measure}"][samples[f"{side}_eye_used"]] for side in SIDES])
        return values[np.isfinite(values)]

    limits = given.model_dump()
    for measure in _MEASURES:
        if len(values := seen(measure)):
            poorest = float(np.percentile(values, 1))
            floor = _SHARPNESS_OF_BLUR if measure == "sharpness" else 0
            least = min(floor + _SHARE_OF_POOREST * (poorest - floor), _MOST_SHARE_OF_POOREST * poorest)
            limits[f"min_{measure}"] = max(limits[f"min_{measure}"], float(f"{least:.3g}"))
    headroom = _SHARE_OF_POOREST * (1 - float(np.percentile(seen("brightness"), 99)))
    return limits | {"max_brightness": min(limits["max_brightness"], round(1 - headroom, 3))}
