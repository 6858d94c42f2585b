"""The sweep's rows for Python calls, which are timed warm."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import sweep_inputs as inputs
import sweep_peers as peers
from pyarrow import csv, parquet
from sklearn.isotonic import isotonic_regression
from sklearn.metrics import roc_auc_score
from sweep_commands import command, peer
from sweep_inputs import LEVELS, MANY, OUTPUTS, SMALL, Row, finished, fresh

import periopipe
from periopipe import metrics
from periopipe.datasets.sources import open_dataset
from periopipe.synthetic.writer import LAYOUTS


def on_embeddings() -> Iterator[Row]:
    def plan(name):
        settings = inputs.settings(name)
        return partial(periopipe.plan, **settings), partial(peers.plan, settings["source"])

    def run(name):
        def ours():
            periopipe.run(**inputs.settings(name))

        return ours, partial(peers.embeddings_run, inputs.embeddings(name), "all-against-all")

    for name in (SMALL, MANY):
        yield "plan()", name, "read and hash the rows", partial(plan, name)
        yield "run(), embeddings", name, "BLAS and a sort", partial(run, name)


def stored() -> Iterator[Row]:
    def read(name, member):
        run, file = finished(name), fresh() / "values.npy"

        def ours():
            found = getattr(periopipe.open_run(run.folder), member)()
            return [block.scores for block in found] if member == "blocks" else found.compute()

        values = ours()
        np.save(file, np.concatenate([each.ravel() for each in values]) if member == "blocks" else values)
        # The samples' table says what the numbers are.
        return ours, lambda: (np.load(file), pd.read_parquet(run.folder / "samples.parquet"))

    def select(name, kind):
        run, file = finished(name), fresh() / "scores.npy"
        np.save(file, run.scores())

        def bare():
            person = pd.read_parquet(run.folder / "samples.parquet")["subject"].factorize()[0]
            same = person[:, None] == person
            return np.load(file)[np.triu(same if kind == "genuine" else ~same, 1)]

        return lambda: getattr(periopipe.open_run(run.folder), kind)().compute(), bare

    def report(name):
        words = "report", finished(name).folder, "--out"
        command(*words, first := fresh() / "report")()
        figures = len(list(first.rglob("*.svg")))
        return lambda: command(*words, fresh() / "report")(), peer(peers.draw_curves, fresh(), figures)

    for name, member in product((SMALL, MANY), ("scores", "templates", "blocks")):
        yield f"Run.{member}()", name, "numpy.load", partial(read, name, member)
    for name, kind in product((SMALL, MANY), ("genuine", "impostor")):
        yield f"Run.{kind}()", name, "numpy.load and a mask", partial(select, name, kind)
    for name in (SMALL, MANY):
        yield "report", name, "Matplotlib, as many figures", partial(report, name)


def score_files() -> Iterator[Row]:
    def write(name, kind, folder):
        format, file = FORMATS[kind]
        return finished(name).export(folder / file, format=format)

    @cache
    def written(name, kind):
        if kind == "Parquet":
            parquet.write_table(csv.read_csv(written(name, "bob CSV")[0]), file := fresh() / "scores.parquet")
            return [file]
        return [file for file in write(name, kind, fresh()) if file.suffix != ".xml"]

    def load(file):
        if file.suffix in (".mtx", ".mask"):
            return np.fromfile(file, np.uint8)
        if file.suffix in (".parquet", ".csv"):
            return (parquet.read_table if file.suffix == ".parquet" else csv.read_csv)(file)
        return csv.read_csv(
            file, csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter=" ")
        )

    def export(name, kind):
        contents = [load(file) for file in written(name, kind)]

        def bare():
            for content in contents:
                (csv.write_csv if isinstance(content, pa.Table) else np.ndarray.tofile)(
                    content, fresh(OUTPUTS) / "copy"
                )

        return lambda: write(name, kind, fresh(OUTPUTS)), bare

    def evaluate(name, kind):
        files, run = written(name, kind), finished(name)
        genuine, impostor = run.genuine().compute(), run.impostor().compute()
        return (
            lambda: periopipe.evaluate(files, out=fresh() / "run"),
            lambda: (list(map(load, files)), peers.eer(genuine, impostor)),
        )

    for name in (SMALL, LEVELS):
        for kind in FORMATS:
            yield f"export(), {kind}", name, "PyArrow or NumPy writes it", partial(export, name, kind)
        for kind in (*FORMATS, "Parquet"):
            yield f"evaluate(), {kind}", name, "PyArrow or NumPy, and a sort", partial(evaluate, name, kind)


FORMATS = {
    "bob CSV": ("bob", "scores.csv"),
    "bob 4-column": ("bob", "scores.txt"),
    "PyEER": ("pyeer", "scores"),
    "BEE": ("bee", "scores.mtx"),
}


def metric_functions() -> Iterator[Row]:
    def labelled(genuine, impostor):
        return np.repeat([1, 0], [len(genuine), len(impostor)]), np.concatenate([genuine, impostor])

    def pooled(genuine, impostor):
        labels, scores = labelled(genuine, impostor)
        return isotonic_regression(labels[np.argsort(scores)])

    def partitioned(genuine, impostor):
        place = int(0.999 * len(impostor))
        return np.mean(genuine <= np.partition(impostor, place)[place])

    def counted(genuine, impostor):
        return np.count_nonzero(genuine < 1.5), np.count_nonzero(impostor >= 1.5)

    def ranked(genuine, impostor):
        return np.bincount(np.count_nonzero(impostor >= genuine[:, None], axis=1))

    def pair(name, keywords, limit, counts):
        scores = inputs.scores(*counts)
        if name in ("cmc", "open_set_rates"):
            width = max(1, counts[1] // counts[0])
            scores = scores | {"impostor": np.resize(scores["impostor"], (counts[0], width))}
        return partial(getattr(metrics, name), **scores, **keywords), partial(limit, *scores.values())

    limits = {
        "eer": ({}, "NumPy sorts", peers.eer),
        "threshold_at_eer": ({}, "NumPy sorts", peers.eer),
        "fnmr_at_fmr": ({"fmr": 0.001}, "NumPy partitions", partitioned),
        "threshold_at_fmr": ({"fmr": 0.001}, "NumPy partitions", partitioned),
        "error_rates": ({"threshold": 1.5}, "NumPy counts", counted),
        "auc": ({}, "scikit-learn", lambda *scores: roc_auc_score(*labelled(*scores))),
        "d_prime": ({}, "NumPy's moments", lambda *scores: [(each.mean(), each.var()) for each in scores]),
        "cllr": ({}, "NumPy's logaddexp", lambda *scores: [np.logaddexp(0, each).mean() for each in scores]),
        "min_cllr": ({}, "scikit-learn's isotonic fit", pooled),
        "cmc": ({}, "NumPy counts", ranked),
        "open_set_rates": ({"threshold": 1.5}, "NumPy counts", ranked),
    }
    for counts, (name, (keywords, words, limit)) in product([(101, 1013), (5003, 3_000_017)], limits.items()):
        yield (
            f"metrics.{name}()",
            f"{sum(counts):,} scores",
            words,
            partial(pair, name, keywords, limit, counts),
        )


def readers() -> Iterator[Row]:
    def read(name, total):
        source, annotations = inputs.database(name, total)

        def bare():
            if source.is_file():
                return pd.read_csv(source)
            for file in annotations:
                (ElementTree.parse if file.suffix == ".xml" else Path.read_bytes)(file)
            return pd.DataFrame([path.rsplit("/", 2) for path in sorted(peers.files_in(source))])

        return partial(open_dataset, str(source)), bare

    def videos():
        source = periopipe.synthesise(fresh(), layout="mbgc", people=2, scale=0.1)
        return partial(open_dataset, str(source)), partial(peers.decode_videos, source)

    for name, total in product([name for name in LAYOUTS if name != "mbgc"], (100, 3000)):
        words = "list, read annotations, make a table"
        yield f"open_dataset(), {name}", f"up to {total:,} images", words, partial(read, name, total)
    yield "open_dataset(), mbgc", "4 videos", "OpenCV decodes each", videos


def rows() -> Iterator[Row]:
    for group in (metric_functions, readers, stored, score_files, on_embeddings):
        yield from group()
