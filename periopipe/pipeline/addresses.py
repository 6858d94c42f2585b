"""Where in the store each result lies, up to the templates. Every key holds the key before it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from periopipe.imaging.landmarks import SIDES
from periopipe.imaging.locators import LOCATORS
from periopipe.imaging.observe import OBSERVE_VERSION
from periopipe.imaging.regions import Region
from periopipe.methods.method import Extractor, Method
from periopipe.store.keys import eye_key, key_of
from periopipe.store.panels import PanelIndex
from periopipe.store.shelf import Shelf

if TYPE_CHECKING:
    from periopipe.pipeline.state import RunState


def observation_shelf(state: RunState) -> Shelf:
    return Shelf(state.store.place("observations", _observation_key(state)))


def crop_shelf(state: RunState, region: Region) -> Shelf:
    return Shelf(state.store.place("crops", _crop_key(state, region)))


def template_key(state: RunState, extractor: Extractor) -> str:
    return key_of(_crop_key(state, extractor.region), extractor.preprocess, extractor.descriptor)


def template_shelf(state: RunState, key: str) -> Shelf:
    return Shelf(state.store.place("templates", key))


def panel_index(state: RunState) -> PanelIndex:
    return PanelIndex(Shelf(state.store.place("panels")), state.keys)


def item_keys(state: RunState, method: Method | None) -> dict[str, Sequence[str]]:
    """For each eye that the method uses, each sample's key on its shelves; empty where it lacks that eye.

    The user's embeddings (None), and a region that spans the face, have one 'eye', called `both`.
    """
    if method is None:
        return {"both": state.keys}
    if method.region and not method.region.per_eye:
        usable = {"both": np.asarray(state.eyes.any(axis=1))}
    else:
        usable = {
            side: eyes
            for side, eyes in zip(SIDES, state.eyes.T, strict=True)
            if method.eyes in (side, "both")
        }
    return {
        side: [
            eye_key(key, side) if used else "" for key, used in zip(state.keys, eyes.tolist(), strict=True)
        ]
        for side, eyes in usable.items()
        if eyes.any()
    }


def _observation_key(state: RunState) -> str:
    locator = state.experiment.locator
    return key_of(OBSERVE_VERSION, locator, [LOCATORS.load(kind).version for kind in locator.built_on])


def _crop_key(state: RunState, region: Region) -> str:
    return key_of(_observation_key(state), region)
