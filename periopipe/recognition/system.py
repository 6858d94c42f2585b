"""A fitted method in one process: from an image to templates, and from templates to scores."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periopipe.imaging.frontalised import eye_weights
from periopipe.imaging.landmarks import SIDES
from periopipe.imaging.locators import LOCATORS, Locator
from periopipe.imaging.observe import OBSERVE_VERSION
from periopipe.learning.eye_scores import PreparedEye, score_eyes
from periopipe.learning.fusion import FusionSettings
from periopipe.learning.learners import Model, transform_all
from periopipe.learning.normalising import Scores, cohort_scales
from periopipe.methods.method import Method
from periopipe.methods.stored import StoredSystem
from periopipe.parts import Part
from periopipe.store.keys import key_of

# Arrays by name, each with a row for each sample. They are what a gallery stores of a person.
Enrolled = dict[str, NDArray[Any]]

_FIRST_RELEASED_OBSERVE_VERSION = 2


@dataclass(frozen=True)
class Sighting:
    """A decoded image, what was found in it, and which of its eyes are usable."""

    image: NDArray[np.uint8]
    observation: Mapping[str, float]
    sides: Sequence[str]


class Matcher:
    """One part that compares templates. Its arrays are named `PREFIX/EYE/...`."""

    def __init__(self, stored: StoredSystem, prefix: str, load: Callable[[str], Model]) -> None:
        self._method = method = Method.parse(stored.settings, "The gallery's method")
        assert method.comparator is not None
        self._comparator, self._prefix = method.comparator, prefix
        self._model = load(stored.model) if stored.model else {}
        self._cohort = (
            self._comparator.prepare(load(cohort_name(stored))["cohort"]) if stored.cohort else None
        )
        sides = [side for side in SIDES if method.eyes in (side, "both")]
        self._eyes = sides if method.extractor.region.per_eye else ["both"]

    def enrol(self, sighting: Sighting) -> Enrolled:
        method, extractor = self._method, self._method.extractor
        present = [eye in (*sighting.sides, "both") for eye in self._eyes]
        blank = np.zeros(extractor.region.shape, np.uint8)
        crops = [
            extractor.region.crop(sighting.image, sighting.observation, eye) if seen else blank
            for eye, seen in zip(self._eyes, present, strict=True)
        ]
        templates = transform_all(method.learn, self._model, extractor.extract(np.stack(crops)))
        if method.join:
            weights = eye_weights({name: np.array([value]) for name, value in sighting.observation.items()})
            templates = method.join.template([templates[:1], templates[1:]], weights * np.array(present))
            present = [True]
        arrays = {"templates": templates, "present": np.array(present)}
        if self._cohort and method.cohort:
            against_cohort = self._comparator.score(self._comparator.prepare(templates), self._cohort)
            arrays["scales"] = cohort_scales(against_cohort, method.cohort.nearest).T
        return {f"{self._prefix}/{name}": values[None] for name, values in arrays.items()}

    def prepare(self, enrolled: Enrolled) -> list[PreparedEye]:
        templates, present = (enrolled[f"{self._prefix}/{name}"] for name in ("templates", "present"))
        scales = enrolled.get(f"{self._prefix}/scales")
        return [
            PreparedEye(
                len(present),
                self._comparator.prepare(np.ascontiguousarray(templates[:, eye])),
                np.flatnonzero(~present[:, eye]),
                None if scales is None else np.ascontiguousarray(scales[:, eye].T),
            )
            for eye in range(present.shape[1])
        ]

    def score(self, probes: list[PreparedEye], references: list[PreparedEye]) -> Scores:
        scale = self._model["scale"] if self._method.standardised else None
        return score_eyes(self._comparator, zip(probes, references, strict=True), scale)

    def ceiling(self, enrolled: Enrolled) -> Matcher | None:
        """A quicker system whose scores are never lower, if there is one. All later steps are monotonic."""
        from periopipe.matching.ceilings import MOST_FEATURES, CosineCeiling

        if self._comparator.kind != "cosine" or enrolled[f"{self._prefix}/templates"][0].size > MOST_FEATURES:
            return None
        quicker = copy.copy(self)
        quicker._comparator = CosineCeiling()
        return quicker


class Fusion:
    def __init__(self, stored: StoredSystem, prefix: str, load: Callable[[str], Model]) -> None:
        assert stored.model is not None
        self._settings, self._model = FusionSettings.parse(stored.settings, "The gallery"), load(stored.model)
        self._inputs = [build(each, load, f"{prefix}.{number}") for number, each in enumerate(stored.inputs)]

    def enrol(self, sighting: Sighting) -> Enrolled:
        return {name: values for each in self._inputs for name, values in each.enrol(sighting).items()}

    def prepare(self, enrolled: Enrolled) -> list[Any]:
        return [each.prepare(enrolled) for each in self._inputs]

    def score(self, probes: list[Any], references: list[Any]) -> Scores:
        sides = zip(self._inputs, probes, references, strict=True)
        return self._settings.fuse(self._model, [each.score(rows, columns) for each, rows, columns in sides])

    def ceiling(self, enrolled: Enrolled) -> None:
        """A trained fusion need not rise with its inputs."""


System = Matcher | Fusion


def build(stored: StoredSystem, load: Callable[[str], Model], prefix: str = "0") -> System:
    return (Fusion if stored.inputs else Matcher)(stored, prefix, load)


def cohort_name(stored: StoredSystem) -> str:
    return f"{stored.cohort_shelf}-cohort"


def parts_of(system: StoredSystem) -> Iterator[StoredSystem]:
    yield system
    for each in system.inputs:
        yield from parts_of(each)


def code_versions(stored: StoredSystem, locator: Locator) -> str:
    """A key that changes with the version of any step between an image and its template."""

    def versions(part: StoredSystem) -> list[object]:
        return [versions(each) for each in part.inputs] or [step.version for step in _steps(part)]

    # Galleries of the first release did not record these, so each counts only once it has risen.
    inner = (each for part in parts_of(stored) for step in _steps(part) for each in _built_in_within(step))
    risen = [(each.kind, each.version) for each in inner if each.version > 1]
    if OBSERVE_VERSION > _FIRST_RELEASED_OBSERVE_VERSION:
        risen.append(("observe", OBSERVE_VERSION))
    built_on = [LOCATORS.load(kind).version for kind in locator.built_on]
    return key_of(locator.version, built_on, versions(stored), *risen)


def _steps(stored: StoredSystem) -> list[Part]:
    if stored.inputs:
        return []
    method = Method.parse(stored.settings, "The gallery's method")
    steps = (method.region, *method.preprocess, method.descriptor, *method.learn, method.comparator)
    return [step for step in steps if step]


def _built_in_within(part: Part) -> Iterator[Part]:
    """Such as the descriptors of a `stack`."""
    for _, setting in part:
        for each in setting if isinstance(setting, tuple) else [setting]:
            if isinstance(each, Part) and each.__module__.startswith("periopipe."):
                yield each
                yield from _built_in_within(each)
