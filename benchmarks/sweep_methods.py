"""The sweep's rows for methods: a whole run on a running cluster, beside the method's own kernels."""

import atexit
from collections.abc import Iterator
from functools import cache, partial

import cv2
import sweep_inputs as inputs
from bare_method import CLOSE_UP_ONLY, BareMethod
from sweep_inputs import CLOSE_UPS, FACES, OUTPUTS, Row, fresh

import periopipe
from periopipe.methods.recipes import recipes
from periopipe.pipeline.cluster import Cluster
from periopipe.store.store import Store


@cache
def scheduler() -> str:
    cluster = Cluster(Store.at(str(fresh())), workers=None, scheduler=None)
    atexit.register(cluster.close)
    return cluster.address()


def run(name: str, methods: list[str], fuse: str | None = None) -> periopipe.Run:
    home = fresh(OUTPUTS)
    places = {"out": home / "run", "cache": home / "cache", "scheduler": scheduler(), "prefect": False}
    return periopipe.run(inputs.for_methods(name), methods=methods, fuse=fuse, covariates=[], **places)


@cache
def located(name: str):
    return run(name, ["miller"]).samples.query("status == 'ok'")


def kernels_alone(name: str, methods: list[str]) -> None:
    samples = located(name)
    images = [cv2.imread(str(inputs.for_methods(name).parent / path)) for path in samples["path"]]
    for leaf in (leaf for each in methods for leaf in periopipe.Method.model_validate(each).leaves()):
        for side in ("right", "left") if name == FACES and leaf.region.per_eye else ("right",):
            prepared = leaf.comparator.prepare(BareMethod(leaf, samples, images, side).templates)
            leaf.comparator.score(prepared, prepared)


def rows() -> Iterator[Row]:
    def pair(name, methods, fuse=None):
        located(name)
        return partial(run, name, methods, fuse), partial(kernels_alone, name, methods)

    limit = "decoding and its own kernels"
    for method in recipes():
        name = CLOSE_UPS if method in CLOSE_UP_ONLY else FACES
        yield f"run(), {method}", name, limit, partial(pair, name, [method])
    for rule in ("sum", "max", "product", "logistic", "mlp"):
        yield f"run(), fusion by {rule}", FACES, limit, partial(pair, FACES, ["miller", "lpq"], rule)
