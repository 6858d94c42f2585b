"""Which images a gallery takes. Its thresholds come from the run's images that pass the same test."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from periopipe.errors import Reason, SampleFailure
from periopipe.imaging.landmarks import SIDES
from periopipe.imaging.quality import QualityLimits, are_profiles


def admit(
    observations: Mapping[str, np.ndarray], limits: QualityLimits, *, faces: bool, eyes: str
) -> tuple[NDArray[np.bool_], dict[int, SampleFailure]]:
    """Each sample's usable eyes, as (sample, side), and why each refused sample is refused."""
    usable, causes = limits.usable(observations)
    usable &= np.array([eyes in (side, "both") for side in SIDES])
    refusals = {
        row: SampleFailure(Reason.LOW_QUALITY, causes[row] or f"it has no usable {eyes} eye")
        for row in np.flatnonzero(~usable.any(axis=1)).tolist()
    }
    # Profiles of different people can look more alike than a threshold from frontal faces allows for.
    for row in np.flatnonzero(are_profiles(observations) & faces).tolist():
        refusals[row] = SampleFailure(Reason.LOW_QUALITY, "the head is turned so far that one eye is hidden")
    for row in np.flatnonzero(observations["faces"] > 1).tolist():
        refusals[row] = SampleFailure(Reason.SEVERAL_FACES, "crop it to the one that is meant")
    return usable, refusals
