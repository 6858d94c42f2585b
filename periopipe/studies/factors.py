"""The factors that a study can sweep, their levels, and what each level does to a method."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from periopipe.errors import UserError
from periopipe.features.occlusion import Occlude
from periopipe.imaging.degradations import Blurred, Masked, Misplaced, OneChannel, Rescaled, Shrunk
from periopipe.methods.method import Method
from periopipe.settings import suggestion

Level = float | str

MOST_LEVELS = 16


@dataclass(frozen=True, kw_only=True)
class Factor:
    name: str
    axis: str
    description: str
    levels: tuple[Level, ...]  # the first is the undegraded one
    limits: tuple[float, float] | None = None  # of a level that is a number; else `levels` are the choices
    fractions_below: float = 1  # if every level is under this, the user will have meant fractions
    # The steps of a method that a level replaces. None where levels are subsets of one run's pairs.
    changes: Callable[[Method, Any], dict[str, object]] | None = None

    def chosen(self, written: str | Sequence[Level] | None) -> tuple[Level, ...]:
        """The levels that a user asks for, after the undegraded one."""
        if written is None:
            return self.levels
        given = written.split(",") if isinstance(written, str) else written
        levels = tuple(dict.fromkeys([self.levels[0], *map(self._level, given)]))
        if not 2 <= len(levels) <= MOST_LEVELS:
            raise UserError(
                f"Give 1 to {MOST_LEVELS - 1} levels of {self.name} beside the undegraded one, "
                f"{label(levels[0])}. For example: {','.join(map(label, self.levels[1:]))}"
            )
        if not any("%" in str(each) for each in given):
            self._refuse_fractions([level for level in levels[1:] if not isinstance(level, str)])
        return levels

    def variant(self, method: Method, level: Level) -> Method:
        """The method at this level. At the undegraded one it shares every stored result with the original."""
        changed = method if level == self.levels[0] else self._changed(method, level)
        return changed.model_copy(update={"name": variant_name(method.name, level)})

    def _changed(self, method: Method, level: Level) -> Method:
        assert self.changes is not None
        parts = tuple(self._changed(part, level) for part in method.parts)
        steps = {"parts": parts} if parts else self.changes(method, level)
        fallback = method.fallback and self._changed(method.fallback, level)
        return method.model_copy(update={**steps, "fallback": fallback})

    def _refuse_fractions(self, numbers: Sequence[float]) -> None:
        if numbers and max(numbers) < self.fractions_below:
            raise UserError(
                f"Levels of {self.name} are percentages, and these look like fractions. "
                f"Give {','.join(label(100 * each) for each in numbers)}, or if you mean so little, "
                f"{','.join(f'{label(each)}%' for each in numbers)}."
            )

    def _level(self, written: Level) -> Level:
        text = str(written).strip().lower()
        if self.limits is None:
            if text not in self.levels:
                known = map(label, self.levels)
                raise UserError(f"{self.name} has no level '{text}'. {suggestion(text, known)}")
            return text
        try:
            number = float(label(float(text.removesuffix("%"))))
        except ValueError:
            number = math.nan
        if not self.limits[0] <= number <= self.limits[1]:
            raise UserError(
                f"'{text}' is not a level of {self.name}. Give percentages from {self.limits[0]:g} to "
                f"{self.limits[1]:g}, with commas between them and decimal points within."
            )
        return number


def label(level: Level) -> str:
    return level if isinstance(level, str) else f"{level:g}"


def variant_name(method: str, level: Level) -> str:
    return f"{method} ({label(level)})"


_FACTORS = (
    Factor(
        name="blur",
        axis="Blur: sigma (% of the eye's width)",
        description="Every image is blurred by a Gaussian before it is cropped.",
        levels=(0, 1, 2, 4, 8),
        limits=(0, 25),
        fractions_below=0.25,
        changes=lambda method, level: {"region": Blurred(region=method.region, sigma=level / 100)},
    ),
    Factor(
        name="resolution",
        axis="Resolution (% of the original width)",
        description="Every image is averaged down, and enlarged again, before it is cropped.",
        levels=(100, 60, 40, 20, 10),
        limits=(1, 100),
        changes=lambda method, level: {"region": Shrunk(region=method.region, scale=level / 100)},
    ),
    Factor(
        name="channel",
        axis="Colour channel",
        description="One colour channel takes the place of the whole image.",
        levels=("all", "red", "green", "blue"),
        changes=lambda method, level: {"region": OneChannel(region=method.region, channel=level)},
    ),
    Factor(
        name="occlusion",
        axis="Occluded (% of the crop)",
        description="A grey rectangle covers part of every crop, at a place of its own in each.",
        levels=(0, 10, 20, 30),
        limits=(0, 90),
        changes=lambda method, level: {"preprocess": (Occlude(share=level / 100), *method.preprocess)},
    ),
    Factor(
        name="mask",
        axis="Part that is hidden",
        description=(
            "One part of every eye is painted grey; 'eye' is the iris and the sclera. A method that masks or "
            "never sees that part does not change."
        ),
        levels=("none", "eyebrow", "iris", "sclera", "eye"),
        changes=lambda method, level: {"region": Masked(region=method.region, hidden=level)},
    ),
    Factor(
        name="region-size",
        axis="Region (% of the method's own width and height)",
        description=(
            "Every crop takes in more or less of the face, in the same number of pixels. Grids and masks "
            "that are laid on the crop grow with it."
        ),
        levels=(100, 50, 75, 125, 150),
        limits=(10, 400),
        changes=lambda method, level: {"region": Rescaled(region=method.region, scale=level / 100)},
    ),
    Factor(
        name="landmark-error",
        axis="Landmark error: sigma (% of the eye's width)",
        description="Each eye's landmarks are moved together, by another Gaussian error in every image.",
        levels=(0, 2, 5, 10, 20),
        limits=(0, 50),
        fractions_below=0.25,
        changes=lambda method, level: {"region": Misplaced(region=method.region, sigma=level / 100)},
    ),
    Factor(
        name="side",
        axis="Side of the two eyes",
        description=(
            "Each eye is a sample, and is compared with eyes of the same side, of the other side (mirrored), "
            "or of either. The two eyes of one photograph are never a pair."
        ),
        levels=("same", "other", "either"),
    ),
    Factor(
        name="quality",
        axis="Genuine pairs discarded (%)",
        description=(
            "For each quality score, the lowest samples are discarded with all their pairs, at a fixed "
            "threshold. A level is the percentage of samples discarded, or fewer where they tie. A useful "
            "score makes the FNMR fall."
        ),
        levels=(0, 5, 10, 20, 30, 40),
        limits=(0, 90),
    ),
)
FACTORS = {factor.name: factor for factor in _FACTORS}


def factor_behind(name: str) -> Factor:
    """From a finding's `factor`, which in a study of quality is a quality score."""
    return FACTORS.get(name, FACTORS["quality"])


def factor_named(name: str) -> Factor:
    if name.lower() not in FACTORS:
        raise UserError(f"Unknown factor '{name}'. {suggestion(name, FACTORS)}")
    return FACTORS[name.lower()]
