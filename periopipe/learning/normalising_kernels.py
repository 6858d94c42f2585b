"""The loops of `normalising`, apart from it so that settings can be read without importing Numba."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Scores = NDArray[np.float32]


@njit(cache=True, nogil=True)
def mean_of_two(left: Scores, right: Scores) -> None:
    for index in range(len(left)):
        one, other = left[index], right[index]
        mean = (one + other) * np.float32(0.5)
        left[index] = other if np.isnan(one) else (one if np.isnan(other) else mean)


@njit(cache=True, nogil=True)
def normalise(scores: Scores, row_means: Scores, row_gains: Scores, means: Scores, gains: Scores) -> None:
    for row in range(scores.shape[0]):
        line, mean, gain = scores[row], row_means[row], row_gains[row]
        for column in range(len(line)):
            line[column] = (line[column] - mean) * gain + (line[column] - means[column]) * gains[column]
