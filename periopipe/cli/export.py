"""`periopipe export`."""

import sys
import warnings
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    bob = "bob"
    pyeer = "pyeer"
    bee = "bee"


def export(
    run: Annotated[str, Argument(metavar="RUN", help="A run's folder.")],
    format: Annotated[Format, Option(case_sensitive=False, help="The tool that will read the scores.")],
    out: Annotated[str, Option(metavar="PATH", help="Where to write. Nothing is overwritten.")],
    method: Annotated[str | None, Option(metavar="NAME", help="Needed if the run has several.")] = None,
    subset: Annotated[
        str | None, Option(metavar="NAME", help="A mask, probe set, fold or split. Default: the headline's.")
    ] = None,
    cache: Annotated[str | None, Option(metavar="DIR", help="The run's cache, if it has moved.")] = None,
) -> None:
    """Write a run's scores as bob, PyEER or BEE files."""
    from periopipe.runs.run import open_run

    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as cautions:
        files = open_run(run, cache=cache).export(out, format=format.value, method=method, subset=subset)
    for file in files:
        print(file)
    for caution in cautions:
        print(f"Warning: {caution.message}", file=sys.stderr)
