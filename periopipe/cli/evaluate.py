"""`periopipe evaluate`: measure score files that other tools wrote."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def evaluate(
    score_files: Annotated[
        list[Path] | None,
        Argument(
            metavar="SCORE_FILE...",
            help="bob CSV, bob 4- or 5-column, Parquet, PyEER or BEE files. Each is a method.",
        ),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="The folder for metrics.json and report.html.")
    ] = None,
    distance: Annotated[bool, Option("--distance", help="A lower score is more alike.")] = False,
    dev: Annotated[
        list[Path] | None,
        Option(
            help="Development scores, on which thresholds are chosen. Repeat it for each method, in order."
        ),
    ] = None,
    genuine: Annotated[list[Path] | None, Option(help="PyEER: a method's genuine scores.")] = None,
    impostor: Annotated[list[Path] | None, Option(help="PyEER: a method's impostor scores.")] = None,
    histogram: Annotated[
        bool, Option("--histogram", help="PyEER: line k of an impostor file counts the scores that equal k.")
    ] = False,
    true_pairs: Annotated[
        Path | None, Option(help="PyEER: the true pairs of an identification file.")
    ] = None,
    mask: Annotated[Path | None, Option(help="BEE: the mask of the matrices.")] = None,
    target_set: Annotated[Path | None, Option(help="BEE: the signature set of the columns.")] = None,
    query_set: Annotated[Path | None, Option(help="BEE: the signature set of the rows.")] = None,
) -> None:
    """Measure score files of any size, with exact figures, intervals over people and a report."""
    from periopipe.cli.summary import print_summary
    from periopipe.scorefiles import evaluation

    finished = evaluation.evaluate(
        score_files or (),
        out=out,
        distance=distance,
        dev=dev or (),
        genuine=genuine or (),
        impostor=impostor or (),
        histogram=histogram,
        true_pairs=true_pairs,
        mask=mask,
        target_set=target_set,
        query_set=query_set,
    )
    print_summary(finished.metrics, finished.folder, finished.location)
