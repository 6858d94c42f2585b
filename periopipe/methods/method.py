"""A method is data: steps from a region to a comparator, or a fusion of other methods."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from periopipe.features.descriptors import DESCRIPTORS, Descriptor
from periopipe.features.preprocessing import PREPROCESSORS, Preprocessor
from periopipe.imaging.regions import REGIONS, Region
from periopipe.learning.fusion import FusionSettings
from periopipe.learning.learners import LEARNERS, Classifier, Learner
from periopipe.learning.normalising import JoinedEyes
from periopipe.matching.comparators import COMPARATORS, Comparator
from periopipe.methods.recipes import expanded
from periopipe.settings import Settings, suggestion

Eyes = Literal["both", "left", "right"]


def listed(written: object) -> object:
    """Where a list is expected, one item may stand alone."""
    return [written] if isinstance(written, str | Mapping | Settings) else written


Steps = Annotated[tuple[Annotated[Preprocessor, PREPROCESSORS], ...], BeforeValidator(listed)]


class Extractor(Settings):
    """From an image to a template. Methods with equal extractors share their templates."""

    region: Annotated[Region, REGIONS]
    preprocess: Steps = ()
    descriptor: Annotated[Descriptor, DESCRIPTORS]

    def extract(self, crops: NDArray[np.uint8]) -> NDArray[Any]:
        """A template for each crop of the region."""
        return self.descriptor.describe(self.preprocessed(crops))

    def template_bytes(self) -> int:
        """Raises ValueError if the parts do not fit each other."""
        return self.descriptor.length(_described_shape(self)) * self.template_type().itemsize

    def template_type(self) -> np.dtype[Any]:
        return self.descriptor.dtype(_described_shape(self))

    def preprocessed(self, crops: NDArray[np.uint8]) -> NDArray[np.uint8]:
        for step in self.preprocess:
            crops = step.apply(crops)
        return crops


@cache
def _described_shape(extractor: Extractor) -> tuple[int, ...]:
    return extractor.preprocessed(np.zeros((1, *extractor.region.shape), np.uint8)).shape[1:]


class Cohort(Settings):
    """Each sample's scores are scaled by its `nearest` highest scores against training people's templates."""

    size: int = Field(2048, ge=2, le=16384)
    nearest: int = Field(100, ge=2)


class Method(Settings):
    """Written in YAML as a built-in name, its steps, `parts` to fuse, or changes to one it is `like`."""

    name: str = Field(min_length=1, max_length=80)
    description: str = ""

    region: Annotated[Region, REGIONS] | None = None
    preprocess: Steps = ()
    descriptor: Annotated[Descriptor, DESCRIPTORS] | None = None
    learn: Annotated[tuple[Annotated[Learner, LEARNERS], ...], BeforeValidator(listed)] = ()
    # Each entry makes one more training copy of every crop, by steps that come before `preprocess`.
    augment: tuple[Steps, ...] = ()
    comparator: Annotated[Comparator, COMPARATORS] | None = None
    cohort: Cohort | None = None
    eyes: Eyes = "both"
    # Without this, a face's score is the mean of its left and its right eye's.
    join: JoinedEyes | None = None

    parts: tuple[Method, ...] = ()
    fuse: FusionSettings | None = None

    # Takes this method's place where there are too few people to learn from.
    fallback: Method | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, written: Any) -> Any:
        return expanded(written)

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.parts:
            return self._check_parts()
        for step in ("region", "descriptor", "comparator"):
            if getattr(self, step) is None:
                raise ValueError(f"'{self.name}' needs a {step}, or 'parts', or another method to be 'like'")
        assert self.descriptor and self.comparator
        if (form := self.descriptor.form) != self.comparator.form or (self.learn and form != "vectors"):
            reader = self.learn[0] if self.learn and form != "vectors" else self.comparator
            raise ValueError(
                f"in '{self.name}', {self.descriptor.kind} gives {form}, which {reader.kind} cannot read"
            )
        if self.fuse:
            raise ValueError(f"'{self.name}' has no 'parts' to fuse")
        if self.augment and not self.learn:
            raise ValueError(f"'{self.name}' learns nothing, so it has no use for 'augment'")
        if any(isinstance(learner, Classifier) for learner in self.learn[:-1]) or (
            self.closed_set and self.cohort
        ):
            raise ValueError(f"in '{self.name}', a classifier must be the last step, with no cohort")
        if self.join and (self.closed_set or (self.comparator and self.comparator.kind != "cosine")):
            raise ValueError(
                f"in '{self.name}', 'join' needs the comparator 'cosine' and no classifier: set it to null"
            )
        for extractor in self.training_extractors:
            extractor.template_bytes()
        return self

    def _check_parts(self) -> Self:
        own_steps = (self.region, self.preprocess, self.descriptor, self.learn, self.comparator, self.cohort)
        if any(own_steps) or self.augment or self.join or self.eyes != "both":
            raise ValueError(f"'{self.name}' is made of 'parts': give regions, descriptors and eyes to those")
        check_fusion(self.fuse or FusionSettings(), self.parts, [part.name for part in self.parts])
        return self

    @property
    def extractor(self) -> Extractor:
        assert self.region and self.descriptor
        return Extractor(region=self.region, preprocess=self.preprocess, descriptor=self.descriptor)

    @property
    def training_extractors(self) -> list[Extractor]:
        plain = self.extractor
        return [
            plain.model_copy(update={"preprocess": steps + self.preprocess}) for steps in ((), *self.augment)
        ]

    @property
    def closed_set(self) -> bool:
        return any(isinstance(learner, Classifier) for learner in self.learn)

    @property
    def standardised(self) -> bool:
        """Scores of different models share one scale: that of each model's own training impostors."""
        return bool(self.learn) and not self.closed_set and not self.cohort

    @property
    def fewest_people(self) -> int:
        """How many training people it needs. A fused learner gets half of them."""
        own = max((learner.fewest_people for learner in self.learn if not self.closed_set), default=0)
        return max([own, *(2 * part.fewest_people for part in self.parts)])

    def fallen_back(self) -> Method:
        """The fallback under this method's name. A method for one eye stays a method for that eye."""
        assert self.fallback
        return self.fallback._for_eyes(self.eyes).model_copy(update={"name": self.name})

    def _for_eyes(self, eyes: Eyes) -> Method:
        if self.parts:
            return self.model_copy(update={"parts": tuple(part._for_eyes(eyes) for part in self.parts)})
        return self.model_copy(update={"eyes": eyes}) if self.eyes == "both" else self

    def leaves(self) -> Iterator[Method]:
        """The methods in this one that compare templates."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()


def check_fusion(settings: FusionSettings, methods: tuple[Method, ...], names: list[str]) -> None:
    if len(names) < 2:
        raise ValueError("fusion needs at least two methods or parts")
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"two parts are called '{name}'")
    for name in settings.weights:
        if name not in names:
            raise ValueError(f"there is a weight for '{name}', which is not fused. {suggestion(name, names)}")
    for method in methods:
        if method.closed_set:
            raise ValueError(
                f"'{method.name}' is a closed-set classifier: no other people can fit its fusion"
            )
