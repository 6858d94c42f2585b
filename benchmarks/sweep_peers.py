"""The bare work that the sweep sets beside periopipe: `python sweep_peers.py FUNCTION ARGUMENT...`.

None of these gives intervals, checks its input or keeps a cache. Each imports only what it needs.
"""

import os
import sys
from pathlib import Path


def eer(genuine, impostor):
    import numpy as np

    genuine, impostor = np.sort(genuine), np.sort(impostor)
    fmr = 1 - np.searchsorted(impostor, genuine) / len(impostor)
    fnmr = np.arange(len(genuine)) / len(genuine)
    closest = np.abs(fmr - fnmr).argmin()
    return (fmr[closest] + fnmr[closest]) / 2


def measure(scores, same, wanted):
    import numpy as np

    best = np.where(wanted, scores, -np.inf).argmax(axis=1)
    return eer(scores[wanted & same], scores[wanted & ~same]), same[np.arange(len(best)), best].mean()


def embeddings_run(manifest, protocol):
    """Cosine scores by BLAS, then the EER and rank 1 of each set of pairs and the EER of each level."""
    import numpy as np
    import pandas as pd

    samples, features = pd.read_csv(manifest), np.load(Path(manifest).with_suffix(".npy"))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    person, session = samples["subject"].factorize()[0], samples["session"].to_numpy()
    rows, random = np.arange(len(person)), np.random.default_rng(0)
    first = session == samples.groupby("subject")["session"].transform("min").to_numpy()
    name, _, count = protocol.partition(":")
    if name == "splits":
        divisions = [(drawn, ~drawn) for drawn in random.random((int(count or 5), len(rows))) < 0.2]
    elif name == "folds":
        divisions = [(person % int(count or 2) == fold,) * 2 for fold in range(int(count or 2))]
    elif name in ("gallery-probe", "open-set"):
        enrolled = first & (person % 2 == 0) if name == "open-set" else first
        divisions = [(~enrolled, enrolled)]
    else:
        divisions = [(rows >= 0,) * 2]
    for probes, references in divisions:
        scores = features[probes] @ features[references].T
        wanted = rows[probes, None] < rows[references] if probes is references else np.ones_like(scores, bool)
        if name == "cross-session":
            wanted &= session[probes, None] != session[references]
        same = person[probes, None] == person[references]
        measure(scores, same, wanted)
        for column in samples.columns.difference(["subject", "session"]):
            for level in samples[column].unique():
                at = (samples[column] == level).to_numpy()
                cell = np.ix_(at[probes], at[references])
                if (wanted[cell] & same[cell]).any() and (wanted[cell] & ~same[cell]).any():
                    measure(scores[cell], same[cell], wanted[cell])


def distances_run(manifest, metric):
    import numpy as np
    import pandas as pd
    from sklearn.metrics import pairwise_distances

    person = pd.read_csv(manifest)["subject"].factorize()[0]
    scores = -pairwise_distances(np.load(Path(manifest).with_suffix(".npy")), metric=metric, n_jobs=-1)
    measure(scores, person[:, None] == person, ~np.tri(len(person), dtype=bool))


def plan(manifest):
    """Recognising what is cached means hashing each row."""
    import hashlib

    import numpy as np
    import pandas as pd

    pd.read_csv(manifest)["subject"].value_counts()
    return [hashlib.blake2b(row).digest() for row in np.load(Path(manifest).with_suffix(".npy"))]


def images_run(manifest, repeats="1"):
    """Decode, resize, a histogram for each cell, city-block distances and the EER."""
    import cv2
    import numpy as np
    import pandas as pd
    from scipy.spatial.distance import cdist

    samples = pd.read_csv(manifest)
    person = samples["subject"].factorize()[0]
    for _ in range(int(repeats)):
        images = (cv2.imread(str(Path(manifest).parent / path), 0) for path in samples["path"])
        features = np.array([describe(image) for image in images], float)
        above = np.triu(np.ones((len(person),) * 2, bool), 1)
        measure(-cdist(features, features, "cityblock"), person[:, None] == person, above)


def describe(image):
    import cv2
    import numpy as np
    from skimage.feature import local_binary_pattern

    codes = local_binary_pattern(cv2.resize(image, (160, 100)), 8, 1, "nri_uniform").astype(int)
    cells = np.arange(100)[:, None] // 25 * 7 + np.arange(160) // 23
    return np.bincount((cells * 59 + codes).ravel(), minlength=28 * 59)


def describe_files(*paths):
    import cv2

    return [describe(cv2.imread(str(path), 0)) for path in paths]


def files_in(folder):
    return [f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names]


def stat_files(folder):
    return [os.stat(path) for path in files_in(folder)]  # noqa: PTH116


def checksum_files(folder):
    import zlib

    return [zlib.crc32(Path(path).read_bytes()) for path in files_in(folder)]


def decode_files(folder):
    import cv2

    return [cv2.imread(path).shape for path in files_in(folder) if path.endswith(".jpg")]


def decode_videos(folder):
    import cv2

    for path in files_in(folder):
        video = cv2.VideoCapture(path) if path.endswith(".avi") else None
        while video and video.read()[0]:
            pass


def noise_images(folder, count, scale):
    """A floor for any renderer: one layer of blurred noise, encoded and written."""
    import cv2
    import numpy as np

    random, shape = np.random.default_rng(0), (round(300 * float(scale)), round(400 * float(scale)), 3)
    for number in range(int(count)):
        noise = cv2.GaussianBlur(random.random(shape, np.float32), (0, 0), 2)
        cv2.imwrite(f"{folder}/{number}.jpg", (255 * noise).astype(np.uint8))


def draw_curves(folder, count):
    """That many plots of one curve, as SVG and PDF."""
    from matplotlib.figure import Figure

    for number in range(int(count)):
        figure = Figure()
        figure.subplots().plot(range(300))
        for suffix in ("svg", "pdf"):
            figure.savefig(Path(folder, f"{number}.{suffix}"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
