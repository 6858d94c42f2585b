"""Whether an image shows an open eye, and which candidate it is: with the iris model, or without it."""

import math

import numpy as np

from periopipe.imaging.closeup.cues import clutter, usual_iris
from periopipe.imaging.closeup.lids import fit_lids, usual_middle
from periopipe.imaging.closeup.outline import outline_around
from periopipe.imaging.closeup.search import Iris, find_irises
from periopipe.imaging.geometry import as_grey
from periopipe.imaging.landmarks import midpoint

# The iris, and the lids in the order of `Lids.points`.
Found = tuple[Iris, np.ndarray]

# Candidates that the model is shown: so many at most, with log-odds of at least this.
_CANDIDATES = 3
_WORTH_A_LOOK = -5.0
# An outline with these log-odds ends the search.
_CERTAIN = 4.0
# The evidence that an eye needs from its iris and its lids together. A round mole has no lids.
_LEAST_WITH_MODEL = 2.5
# Without the model, calm surroundings count too.
_LEAST_WITHOUT_MODEL = 3.1
# With more disagreement than this, in iris radii, the model has not seen the eye that the circles found.
_MODEL_IS_LOST = 1.0
# The model's corners follow a turned head better, but they move with the edges of the image. The fitted
# ones are steadier, so they count for more.
_MODELS_SHARE = 0.25


def find_without_model(image: np.ndarray) -> Found | None:
    grey = as_grey(image)
    iris = find_irises(grey)[0]
    rough = fit_lids(image, iris.limbus, usual_middle(iris.limbus))
    calm = -1.3 * math.log(max(clutter(grey, iris.limbus), 0.15))
    if iris.odds + 0.5 * rough.support + calm < _LEAST_WITHOUT_MODEL:
        return None
    return iris, fit_lids(image, iris.limbus, rough.middle).points


def find_with_model(image: np.ndarray) -> Found | None:
    grey = as_grey(image)
    candidates = [iris for iris in find_irises(grey)[:_CANDIDATES] if iris.odds >= _WORTH_A_LOOK]
    outlines = []
    # Glare can leave no round edge to find, so the model also looks where an eye usually is.
    for iris in [*candidates, Iris(-math.inf, usual_iris(grey), None)]:
        outlines.append(outline_around(image, grey, iris))
        if outlines[-1].odds >= _CERTAIN:
            break
    best = max(outlines, key=lambda outline: outline.odds)
    lost = best.disagreement > _MODEL_IS_LOST
    middle = usual_middle(best.iris.limbus) if lost else midpoint(best.lids[0], best.lids[1])
    fitted = fit_lids(image, best.iris.limbus, middle)
    if best.odds < 0 or best.odds + fitted.support < _LEAST_WITH_MODEL:
        return None
    share = 0 if lost else _MODELS_SHARE
    return best.iris, fitted.points + share * (best.lids - fitted.points)
