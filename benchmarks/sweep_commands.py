"""The sweep's rows for commands. Each command and each peer is a new process."""

import grp
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import sweep_inputs as inputs
import sweep_peers as peers
import yaml
from measuring import ENVIRONMENT, PERIOPIPE
from sweep_inputs import (
    FACES,
    LEVELS,
    MANY,
    MANY_IMAGES,
    OUTPUTS,
    SMALL,
    TWO,
    UNEVEN,
    Call,
    Row,
    finished,
    fresh,
)

import periopipe
from periopipe.imaging.landmarks import LANDMARK_COLUMNS
from periopipe.protocols.general import GENERAL
from periopipe.studies.factors import FACTORS


def process(*words) -> Call:
    return partial(subprocess.run, list(map(str, words)), env=ENVIRONMENT, capture_output=True, check=True)


def command(*words) -> Call:
    return process(*PERIOPIPE, *words)


def peer(function: Callable, *words) -> Call:
    return process(sys.executable, peers.__file__, function.__name__, *words)


def with_empty_cache(*words, prefect: bool = False) -> Call:
    def call():
        home = fresh(OUTPUTS)
        command(*words, *["--no-prefect"] * (not prefect), "--out", home / "run", "--cache", home / "cache")()

    return call


def experiment(name: str, **more) -> Path:
    plain = {
        key: str(value) if isinstance(value, Path) else value for key, value in inputs.settings(name).items()
    }
    (file := fresh() / "experiment.yaml").write_text(yaml.safe_dump(plain | more))
    return file


def runs() -> Iterator[Row]:
    def run(name, protocol):
        kind, _, count = protocol.partition(":")
        written = {"name": kind} | ({kind: int(count)} if count else {})
        ours = with_empty_cache("run", experiment(name, protocol=written))
        return ours, peer(peers.embeddings_run, inputs.embeddings(name), protocol)

    def compare(metric, features):
        manifest = inputs.embeddings(UNEVEN, features)
        ours = with_empty_cache(
            "run", manifest, "--embeddings", manifest.with_suffix(".npy"), "--metric", metric
        )
        return ours, peer(peers.distances_run, manifest, metric)

    shapes = [(name, "all-against-all") for name in (SMALL, TWO, UNEVEN, LEVELS)]
    for name, protocol in [*shapes, *product([MANY], GENERAL), (LEVELS, "splits:50"), (LEVELS, "folds:50")]:
        yield f"run, {protocol}", name, "BLAS and a sort", partial(run, name, protocol)
    for metric, features in product(("cosine", "euclidean", "manhattan"), (3, 1031)):
        given = f"{UNEVEN} of length {features:,}"
        yield f"run, {metric}", given, "scikit-learn and a sort", partial(compare, metric, features)


def on_images() -> Iterator[Row]:
    def job(name, repeats, *words):
        manifest = inputs.for_methods(name) if name == FACES else inputs.images(name)
        return with_empty_cache(*words[:2], manifest, *words[2:]), peer(peers.images_run, manifest, repeats)

    def run(name, prefect=False):
        manifest = inputs.images(name)
        ours = with_empty_cache("run", manifest, "--method", "miller", prefect=prefect)
        return ours, peer(peers.images_run, manifest)

    def rerun(name):
        words = "run", inputs.images(name), "--method", "miller", "--no-prefect"
        words += "--cache", finished(name).folder.with_name("cache")
        return lambda: command(*words, "--out", fresh() / "run")(), peer(peers.images_run, words[1])

    def check(name):
        manifest = inputs.images(name)
        return command("catalog", "check", manifest), peer(peers.decode_files, manifest.parent)

    def synth(name):
        people, each, scale = inputs.IMAGE_SETS[name]
        ours = command("synth", fresh(), "--people", people, "--images", each, "--scale", scale)
        return ours, peer(peers.noise_images, fresh(), people * each, scale)

    def schedule(name):
        (ours := command("schedule", experiment(name), "--once"))()
        return ours, peer(peers.stat_files, inputs.images(name).parent)

    def demo():
        manifest = periopipe.synthesise(fresh(), people=40, images=12)
        render, evaluate = peer(peers.noise_images, fresh(), 480, 1), peer(peers.images_run, manifest, 3)
        return with_empty_cache("demo"), lambda: (render(), evaluate())

    script = "scikit-image and SciPy"
    for name in inputs.IMAGE_SETS:
        yield "run, miller", name, script, partial(run, name)
        yield "catalog check", name, "OpenCV decodes each", partial(check, name)
        yield "synth", name, "OpenCV writes blurred noise", partial(synth, name)
        yield "run, miller, with Prefect", name, script, partial(run, name, prefect=True)
        yield "run, miller, all cached", name, script, partial(rerun, name)
        yield "reproduce miller", name, script, partial(job, name, 1, "reproduce", "miller")
        yield "schedule, nothing new", name, "stat each file", partial(schedule, name)
    for name, factor in FACTORS.items():
        words = "study", name, "--method", "miller"
        repeats = len(factor.levels) if factor.changes else 1
        given = FACES if name == "side" else MANY_IMAGES
        yield f"study {name}", given, script, partial(job, given, repeats, *words)
    yield "demo", "480 images", f"OpenCV writes noise; {script}", demo


def cache_care() -> Iterator[Row]:
    def care(name, action, limit):
        folder = finished(name).folder.with_name("cache")
        return command("cache", *action, "--cache", folder), peer(limit, folder)

    def forget(name):
        # Each call needs a person who is still there.
        run = periopipe.run(**inputs.settings(name))
        people, folder = iter(run.samples["subject"].unique()), run.folder.with_name("cache")
        limit = peer(peers.checksum_files, finished(name).folder.with_name("cache"))
        return lambda: command("cache", "forget", next(people), "--cache", folder)(), limit

    for name in (SMALL, MANY):
        for action in (["show"], ["prune"], ["share", grp.getgrgid(os.getgid()).gr_name]):
            yield f"cache {action[0]}", name, "stat each file", partial(care, name, action, peers.stat_files)
        yield "cache verify", name, "CRC of each file", partial(care, name, ["verify"], peers.checksum_files)
        yield "cache forget", name, "CRC of each file", partial(forget, name)


def observers() -> Iterator[Row]:
    def export():
        words = "observers", "export", finished(MANY_IMAGES).folder, "--out"
        limit = peer(peers.decode_files, inputs.images(MANY_IMAGES).parent)
        return lambda: command(*words, fresh() / "study")(), limit

    def judge():
        command("observers", "export", finished(MANY_IMAGES).folder, "--out", study := fresh() / "study")()
        key, folder = json.loads((study / "key.json").read_text()), fresh()
        for sitting, answers in enumerate(np.random.default_rng(0).choice(["same", "different"], (25, 80))):
            responses = [{"answer": answer, "certainty": 3, "features": []} for answer in answers]
            saved = {"format": 1, "study": key["study"], "sitting": f"{sitting:016x}", "responses": responses}
            (folder / f"responses-{sitting}.json").write_text(json.dumps(saved))
        return command("observers", "import", study, folder), peer(peers.draw_curves, fresh(), 1)

    yield "observers export", MANY_IMAGES, "OpenCV decodes each", export
    yield "observers import", "25 observers", "Matplotlib, one figure", judge


def recognition() -> Iterator[Row]:
    @cache
    def enrolled():
        manifest, folder = inputs.images(MANY_IMAGES), fresh() / "gallery"
        command("enrol", folder, manifest, "--run", finished(MANY_IMAGES).folder)()
        samples = pd.read_csv(manifest, dtype=str)
        return folder, samples["subject"][0], [manifest.parent / path for path in samples["path"]]

    def enrol():
        words = inputs.images(MANY_IMAGES), "--run", finished(MANY_IMAGES).folder
        return lambda: command("enrol", fresh() / "gallery", *words)(), peer(
            peers.describe_files, *enrolled()[2]
        )

    def ask(action):
        folder, subject, files = enrolled()
        words = [subject] * (action == "verify")
        return command(action, folder, *words, files[0], "--side", "left"), peer(
            peers.describe_files, files[0]
        )

    def call():
        folder, _, files = enrolled()
        identify = periopipe.Gallery(folder).identify
        landmarks = pd.read_csv(inputs.images(MANY_IMAGES)).filter(LANDMARK_COLUMNS).iloc[0].to_dict()
        sample = periopipe.Sample(files[0], "left", landmarks)
        return partial(identify, sample), partial(peers.describe_files, files[0])

    yield "Gallery.identify()", MANY_IMAGES, "scikit-image describes one", call
    yield "enrol", MANY_IMAGES, "scikit-image describes each", enrol
    for action in ("verify", "identify"):
        yield action, MANY_IMAGES, "scikit-image describes one", partial(ask, action)


def start_up() -> Iterator[Row]:
    numpy = process(sys.executable, "-c", "import numpy")
    for words in (["--help"], ["methods"], ["models"], ["catalog", "list"]):
        yield " ".join(words), "", "import numpy", lambda words=words: (command(*words), numpy)


def rows() -> Iterator[Row]:
    for group in (start_up, runs, on_images, cache_care, observers, recognition):
        yield from group()
