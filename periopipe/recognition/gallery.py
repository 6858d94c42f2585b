"""Enrol people, verify a claim, and identify a stranger."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from periopipe.errors import Reason, SampleFailure, UserError
from periopipe.imaging.decode import decode
from periopipe.imaging.landmarks import LANDMARK_COLUMNS, SIDES, needs_locating
from periopipe.imaging.locators import LOCATORS
from periopipe.imaging.observe import observe
from periopipe.imaging.quality import QualityLimits
from periopipe.learning.learners import Model
from periopipe.learning.normalising import Scores
from periopipe.recognition.admission import admit
from periopipe.recognition.charter import MODELS, PEOPLE, read_charter
from periopipe.recognition.roll import Roll
from periopipe.recognition.system import Enrolled, Sighting, build, code_versions
from periopipe.recognition.thresholds import checked_rate
from periopipe.runs.run import Run, open_run
from periopipe.settings import suggestion
from periopipe.store.files import read_bytes, read_checked
from periopipe.store.keys import content_key
from periopipe.store.models import arrays_from

DEFAULT_FMR = 1e-3
PathLike = str | os.PathLike[str]


class RefusedImage(UserError):
    """An image too poor to enrol or to recognise. `reason` is a stable code, such as `no_face`."""

    def __init__(self, name: str, failure: SampleFailure) -> None:
        super().__init__(f"{name} is refused ({failure}).")
        self.reason = failure.reason


@dataclass(frozen=True)
class Sample:
    """An image, as a file or as uint8 BGR or grey pixels. One of a single eye needs its `side`."""

    image: PathLike | NDArray[np.uint8]
    side: str = "both"
    landmarks: Mapping[str, float] | None = None


Image = Sample | PathLike | NDArray[np.uint8]


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float  # against the best of the person's samples
    log_likelihood_ratio: float | None  # natural log; None if the run had too few people to calibrate


@dataclass(frozen=True)
class Answer:
    match: str | None  # the subject, or None for no match
    candidates: tuple[Candidate, ...]  # best first, whether or not they reach the threshold
    threshold: float
    fmr: float  # the chance that this answer names someone, for a person who is not the one or ones searched
    comparisons: int
    extrapolated: bool  # the run had too few impostor pairs to measure so high a threshold


class Gallery:
    """A folder of enrolled people, with the fitted method that made their templates."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        self.charter = charter = read_charter(Path(folder))
        self._locator = LOCATORS.build(charter.locator)
        # Preparing checks the models against their checksums, which takes as long as a search.
        self._prepared_sides: set[str] = set()
        if charter.versions != code_versions(charter.system, self._locator):
            raise UserError(
                f"{folder} was enrolled with another version of '{charter.method}', whose templates do not "
                "compare with this one's. Use that periopipe, or run the evaluation and enrol again."
            )
        self._limits = QualityLimits(**charter.quality)
        self._system = build(charter.system, self._model)
        self._roll = Roll(self.folder / PEOPLE, self._system)

    def __repr__(self) -> str:
        return f"Gallery({str(self.folder)!r}, method={self.charter.method!r})"

    @classmethod
    def create(
        cls, folder: PathLike, run: Run | PathLike, *, method: str | None = None, fmr: float = DEFAULT_FMR
    ) -> Self:
        """An empty gallery that needs neither the run nor its cache afterwards. `fmr` is its default."""
        from periopipe.recognition.founding import abandon, found

        found(Path(folder), run if isinstance(run, Run) else open_run(run), method, fmr)
        try:
            return cls(folder)
        except UserError:
            abandon(Path(folder))
            raise

    @property
    def subjects(self) -> dict[str, int]:
        """Each enrolled person, and the number of their samples."""
        return self._roll.sizes()

    def enrol(self, subject: str, *images: Image) -> int:
        """Add all of the images or, if one is refused, none. Returns how many were new."""
        return self.enrol_described(subject, map(self.describe, images))

    def enrol_described(self, subject: str, described: Iterable[Enrolled]) -> int:
        return self._roll.add(subject, list(described))

    def remove(self, subject: str) -> None:
        """Erase a person's templates."""
        if not self._roll.remove(subject):
            raise self._unknown(subject)

    def verify(self, subject: str, image: Image, *, fmr: float | None = None) -> Answer:
        """Whether the image shows this enrolled person."""
        if (enrolled := self._roll.person(subject)) is None:
            raise self._unknown(subject)
        probe = self._system.prepare(self.describe(image))
        scores = self._system.score(probe, self._system.prepare(enrolled))[0]
        return self._answer({subject: scores}, _comparisons(scores), fmr)

    def identify(self, image: Image, *, fmr: float | None = None, top: int = 5) -> Answer:
        """Which enrolled person the image shows, if any. The threshold rises with the gallery's size."""
        return self.identify_described(self.describe(image), fmr=fmr, top=top)

    def identify_described(self, probe: Enrolled, *, fmr: float | None = None, top: int = 5) -> Answer:
        if top < 1:
            raise UserError("Ask for at least one candidate.")
        best, comparisons = self._roll.search(probe, top)
        return self._answer(best, comparisons, fmr, top)

    def describe(self, image: Image) -> Enrolled:
        """An image's templates. Raises RefusedImage, with the reason, for a poor one."""
        sample = image if isinstance(image, Sample) else Sample(image)
        try:
            sighting = self.sight(sample)
        except SampleFailure as failure:
            name = "The image" if isinstance(sample.image, np.ndarray) else os.fspath(sample.image)
            raise RefusedImage(name, failure) from None
        key = content_key(np.ascontiguousarray(sighting.image)) + sample.side
        return self._system.enrol(sighting) | {"image": np.array([key])}

    def sight(self, sample: Sample) -> Sighting:
        """Decode an image, and locate and judge its eyes."""
        if sample.side not in (["both"] if self.charter.faces else SIDES):
            holds = "faces: give no side" if self.charter.faces else "single eyes: give --side left or right"
            raise UserError(f"This gallery holds {holds}.")
        given = sample.landmarks or {}
        for name in given.keys() - LANDMARK_COLUMNS.keys():
            raise UserError(f"Unknown landmark '{name}'. {suggestion(name, LANDMARK_COLUMNS)}")
        pixels = _pixels(sample.image)
        if sample.side not in self._prepared_sides and needs_locating(sample.side, given):
            self._locator.prepare({sample.side})
            self._prepared_sides.add(sample.side)
        observation = observe(pixels, side=sample.side, given=given, locator=self._locator)
        columns = {name: np.array([value]) for name, value in observation.items()}
        usable, refusals = admit(columns, self._limits, faces=self.charter.faces, eyes=self.charter.eyes)
        if refusals:
            raise refusals[0]
        return Sighting(pixels, observation, list(compress(SIDES, usable[0])))

    def _answer(
        self, scores: Mapping[str, Scores], comparisons: int, fmr: float | None, top: int = 1
    ) -> Answer:
        if not comparisons and not self.subjects:
            raise UserError(f"Nobody is enrolled in {self.folder}. Add people with 'periopipe enrol'.")
        if not comparisons:
            raise UserError(
                "No enrolled sample shows the same eye as this image, so there is nothing to compare."
            )
        rate = self.charter.fmr if fmr is None else checked_rate(fmr)
        threshold, extrapolated = self.charter.tail.threshold(rate, comparisons)
        candidates = [self._candidate(subject, own[~np.isnan(own)]) for subject, own in scores.items()]
        ranked = tuple(sorted(candidates, key=lambda each: (-each.score, each.subject))[:top])
        match = ranked[0].subject if ranked[0].score >= threshold else None
        return Answer(match, ranked, threshold, rate, comparisons, extrapolated)

    def _candidate(self, subject: str, scores: Scores) -> Candidate:
        ratio = None
        if line := self.charter.calibration:
            # The mean ratio over the person's samples: the best one's alone would grow with their number.
            ratios = line["slope"] * scores.astype(float) + line["offset"]
            ratio = float(np.logaddexp.reduce(ratios)) - math.log(len(ratios))
        return Candidate(subject, float(scores.max()), ratio)

    def _model(self, name: str) -> Model:
        stored = read_checked((self.folder / MODELS / name).as_posix())
        if stored is None:
            raise UserError(f"{self.folder / MODELS / name} is missing or damaged. Restore it from a backup.")
        return arrays_from(stored)

    def _unknown(self, subject: str) -> UserError:
        near = "".join(
            f" Did you mean '{name}'?" for name in get_close_matches(subject, self.subjects, 1, 0.8)
        )
        return UserError(f"Nobody is enrolled as '{subject}' in {self.folder}.{near}")


def _comparisons(scores: Scores) -> int:
    return len(scores) - int(np.count_nonzero(np.isnan(scores)))


def _pixels(image: Any) -> NDArray[np.uint8]:
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
            raise UserError(
                f"Pixels must be uint8, grey (h, w) or BGR (h, w, 3), not {image.dtype} {image.shape}."
            )
        return image
    if not isinstance(image, str | os.PathLike):
        raise UserError(
            f"An image is a file, a NumPy array or a Sample, not a {type(image).__name__}. "
            "Give several to 'enrol' as separate arguments."
        )
    try:
        return decode(read_bytes(os.fspath(image)))
    except OSError as error:
        reason = Reason.MISSING if isinstance(error, FileNotFoundError) else Reason.UNREADABLE
        raise SampleFailure(reason, error.strerror or "") from None
