"""One part of a method, called directly: no store, cluster, normalising or measuring."""

import numpy as np
import pandas as pd

import periopipe
from periopipe.learning.learners import Training, fit_all, transform_all

CLOSE_UP_ONLY = {"iris-code", "woodard-iris", "sclera"}


class BareMethod:
    def __init__(
        self, method: periopipe.Method, samples: pd.DataFrame, images: list, side: str = "right"
    ) -> None:
        self._method, self._images, self._rows = method, images, samples.to_dict("records")
        self._side = side if method.region.per_eye else "both"
        person = samples["subject"].factorize()[0].astype(np.int32)
        described = self._describe()
        training = Training(
            templates=described, person=person, identity=person, sample=np.arange(len(person))
        )
        self._model = fit_all(method.learn, training, method.comparator)
        self.templates = transform_all(method.learn, self._model, described)

    def extract(self) -> np.ndarray:
        return transform_all(self._method.learn, self._model, self._describe())

    def _describe(self) -> np.ndarray:
        extractor = self._method.extractor
        pairs = zip(self._images, self._rows, strict=True)
        return extractor.extract(np.stack([extractor.region.crop(*pair, self._side) for pair in pairs]))
