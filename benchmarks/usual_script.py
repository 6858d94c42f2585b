"""The script that a researcher would write for Miller's method: `python usual_script.py MANIFEST`.

It borrows periopipe's alignment, so that both describe the same pixels and must give the same EER.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.spatial.distance import pdist
from skimage.feature import local_binary_pattern
from sklearn.metrics import roc_curve

from periopipe import Method

MILLER = Method.model_validate("miller").extractor


def template(folder, sample):
    crop = MILLER.region.crop(cv2.imread(str(folder / sample["path"])), sample, sample["side"])
    codes = local_binary_pattern(MILLER.preprocessed(crop[None])[0], 8, 1, "nri_uniform").astype(int)
    top, left, rows, columns, height, width = MILLER.descriptor.grid(codes.shape)
    cells = [
        codes[top + row * height :, left + column * width :][:height, :width]
        for row in range(rows)
        for column in range(columns)
    ]
    return np.concatenate([np.bincount(cell.ravel(), minlength=59) for cell in cells])


def main():
    manifest = Path(sys.argv[1])
    samples = pd.read_csv(manifest, dtype={"subject": str})
    jobs = (delayed(template)(manifest.parent, sample) for sample in samples.to_dict("records"))
    distances = pdist(np.array(Parallel(n_jobs=-1)(jobs), float), "cityblock").astype(np.float32)
    person = samples["subject"].factorize()[0]
    genuine = np.concatenate([person[row + 1 :] == person[row] for row in range(len(person))])
    fmr, true_match_rate, thresholds = roc_curve(genuine, -distances, drop_intermediate=False)
    # roc_curve rounds its counts to float32, so the errors at its threshold are counted again.
    accepted = distances <= -thresholds[np.abs(fmr - (1 - true_match_rate)).argmin()]
    print((accepted[~genuine].mean() + 1 - accepted[genuine].mean()) / 2)


if __name__ == "__main__":
    main()
