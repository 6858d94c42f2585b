"""`periopipe reproduce`."""

import math
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from periopipe.cli.run import Cache, NoPrefect, Out, Workers

if TYPE_CHECKING:
    from periopipe.reproduction import Reproduction

_MEASURES = {"rank1": "Rank 1", "eer": "EER"}
_EXPERIMENTS_NAMED = 3
_PAPERS = (
    "karahan, kumari, lcpr, santos-proenca or sclera; or one system of the survey: adams, bharadwaj, "
    "juefei-xu, miller, padole, park, woodard or xu."
)


def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help=_PAPERS)],
    source: Annotated[str, Argument(metavar="SOURCE", help="A catalog name, a folder or a manifest.")],
    out: Out = None,
    cache: Cache = None,
    workers: Workers = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use an existing Dask cluster.")] = None,
    no_prefect: NoPrefect = False,
    locator: Annotated[str | None, Option(metavar="NAME", help="As for 'run'.")] = None,
    reader: Annotated[str | None, Option(metavar="NAME", help="As for 'run'.")] = None,
    pattern: Annotated[str | None, Option(metavar="TEXT", help="As for 'run'.")] = None,
    side: Annotated[str | None, Option(metavar="left|right", help="As for 'run'.")] = None,
) -> None:
    """Run a paper's experiments on your copy of its database, and print our figures beside its own."""
    from periopipe import reproduction

    found = reproduction.reproduce(
        paper,
        source,
        out=out,
        cache=cache,
        workers=workers,
        scheduler=scheduler,
        prefect=not no_prefect,
        locator=locator,
        reader=reader,
        pattern=pattern,
        side=side,
        progress=True,
    )
    print_reproduction(found)


def print_reproduction(found: Reproduction) -> None:
    from periopipe.cli.summary import print_table, printable
    from periopipe.report.wording import counted, listed, percent
    from periopipe.reproduction.comparison import TABLE

    for reason, rows in found.table[found.table["not_run"] != ""].groupby("not_run", sort=False):
        which = listed(rows["experiment"].unique().tolist(), _EXPERIMENTS_NAMED)
        print(printable(f"Not run: {counted(len(rows), 'figure')} of {which}. {reason}"))
    print()
    table = found.table[found.table["not_run"] == ""]
    remarks = table["note"].tolist()
    numbers = {remark: f"[{number}]" for number, remark in enumerate(dict.fromkeys(filter(None, remarks)), 1)}
    for title, rows in table.groupby("table", sort=False):
        print(f"{title}{' (measured on SYNTHETIC data)' if rows['synthetic'].any() else ''}")
        cells = [
            [
                row["experiment"],
                row["method"],
                _MEASURES[row["measure"]],
                "-" if math.isnan(row["published"]) else f"{100 * row['published']:g}%",
                "-" if math.isnan(row["measured"]) else percent(row["measured"]),
                numbers.get(row["note"], ""),
            ]
            for row in rows.to_dict("records")
        ]
        print_table(["Experiment", "Method", "Figure", "Published", "Measured", "Note"], cells)
        print()
    for remark, number in numbers.items():
        print(printable(f"{number} {remark}"))
    if failed := int(table["failed_samples"].fillna(0).max()):
        print(f"Note: Up to {failed:,} samples of an experiment failed, and count in no figure.")
    for caveat in found.caveats:
        print(printable(f"Note: {caveat}"))
    print(f"\nTable: {found.folder / TABLE}\nEach experiment's report: {found.folder / 'runs'}")
