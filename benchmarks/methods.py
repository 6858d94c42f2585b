"""Every built-in method's accuracy and speed, as one table: `python benchmarks/methods.py DATA_FOLDER`.

DATA_FOLDER holds `orl` and `london`. Accuracy comes from `periopipe.run`, with located eyes. Methods that
need a larger iris than London's run on synthetic close-ups. Speeds are one core's, for one crop and one pair
of crops.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from bare_method import CLOSE_UP_ONLY, BareMethod
from measuring import print_table

import periopipe
from periopipe.methods.recipes import recipes

CROPS, SECONDS = 48, 0.15


def london_manifest(data: Path, folder: Path, views: str) -> Path:
    images = sorted((data / "london").glob(f"*{views}/*.jpg"))
    manifest = folder / f"london{len(images)}.csv"
    pd.DataFrame({"path": images, "subject": [image.name[:3] for image in images]}).to_csv(
        manifest, index=False
    )
    return manifest


def figures(source: Path, methods: list[periopipe.Method], folder: Path) -> dict[str, dict]:
    """Closed-set classifiers get five splits; the other methods, all against all."""
    found = {}
    for closed_set in (False, True):
        if chosen := [method for method in methods if method.closed_set == closed_set]:
            settings = {"out": folder / "run", "cache": folder / "cache", "prefect": False, "covariates": []}
            found |= periopipe.run(source, methods=chosen, progress=True, **settings).metrics["methods"]
    return found


def rate(job) -> float:
    """Calls a second, after one that is not timed."""
    job()
    start, calls = time.process_time(), 0
    while time.process_time() - start < SECONDS:
        job()
        calls += 1
    return calls / (time.process_time() - start)


def speed(method: periopipe.Method, samples: pd.DataFrame, images: list) -> tuple[float, float]:
    """Seconds for a crop and for a pair, summed over the method's parts."""
    times = [part_speed(leaf, samples, images) for leaf in method.leaves()]
    return tuple(np.sum(times, axis=0))


def part_speed(method: periopipe.Method, samples: pd.DataFrame, images: list) -> tuple[float, float]:
    bare, comparator = BareMethod(method, samples, images), method.comparator
    a_crop = 1 / rate(bare.extract) / len(images)
    copies = 1 if "keypoint" in comparator.kind else 10
    a, b = (comparator.prepare(np.concatenate([bare.templates] * copies)) for _ in range(2))
    return a_crop, 1 / rate(lambda: comparator.score(a, b)) / (a.count * b.count)


def sample_images(source: Path, folder: Path) -> tuple[pd.DataFrame, list]:
    run = periopipe.run(source, methods="miller", out=folder / "run", cache=folder / "cache", prefect=False)
    samples = run.samples.query("status == 'ok'").sort_values("subject")[:CROPS]
    return samples, [cv2.imread(str(source.parent / path)) for path in samples["path"]]


def main() -> None:
    cv2.setNumThreads(1)
    data = Path(sys.argv[1]).absolute()
    methods = [periopipe.Method.model_validate(name) for name in sys.argv[2:] or recipes()]
    on_faces = [method for method in methods if method.name not in CLOSE_UP_ONLY]
    on_eyes = [method for method in methods if method.name in CLOSE_UP_ONLY]
    in_grey = [each for each in on_faces if all(leaf.region.shape[2:] != (3,) for leaf in each.leaves())]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frontal, three_views = (london_manifest(data, folder, views) for views in ("front", "[tr]"))
        close_ups = periopipe.synthesise(folder / "eyes", people=40, images=6, side="right", seed=1)
        columns = [figures(source, on_faces, folder) for source in (frontal, three_views)]
        columns += [figures(data / "orl", in_grey, folder), figures(close_ups, on_eyes, folder)]
        for group, source, shown in ((on_faces, frontal, columns[:3]), (on_eyes, close_ups, columns[3:])):
            samples, images = sample_images(source, folder)
            rows = []
            for method in group:
                found = (column.get(method.name) for column in shown)
                cells = [
                    f"{each['eer']:.1%} / {each['rank1']:.0%}" if each else "needs colour" for each in found
                ]
                a_crop, a_pair = speed(method, samples, images)
                label = f"`{method.name}`" + " †" * method.closed_set
                rows.append(
                    [
                        label,
                        *cells,
                        f"{a_crop * 1e3:.2f}",
                        np.format_float_positional(1e-6 / a_pair, 3, fractional=False, trim="-"),
                    ]
                )
            names = (
                ["London, frontal", "London, three views", "ORL"]
                if group is on_faces
                else ["Synthetic close-ups"]
            )
            print_table(["Method", *names, "ms a crop", "Million pairs/s"], rows)


if __name__ == "__main__":
    main()
