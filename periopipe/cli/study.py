"""`periopipe study`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from periopipe.cli.run import Cache, NoPrefect, Out, Workers

if TYPE_CHECKING:
    from periopipe.report.tables import Table

_FACTORS = "blur, resolution, channel, occlusion, mask, side, region-size, landmark-error or quality."


def study(
    factor: Annotated[str, Argument(metavar="FACTOR", help=_FACTORS)],
    source: Annotated[
        str, Argument(metavar="SOURCE", help="An experiment YAML, a catalog name, a folder or a manifest.")
    ],
    method: Annotated[list[str] | None, Option(metavar="NAME", help="A method; repeat for several.")] = None,
    levels: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Percentages or names. The undegraded level is always added."),
    ] = None,
    protocol: Annotated[str | None, Option(metavar="NAME", help="As for 'run'.")] = None,
    out: Out = None,
    cache: Cache = None,
    workers: Workers = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use an existing Dask cluster.")] = None,
    no_prefect: NoPrefect = False,
) -> None:
    """Sweep one factor, such as blur or occlusion, and measure what each level costs."""
    from periopipe.studies import sweep
    from periopipe.studies.page import level_tables, shown_measures

    finished = sweep.study(
        factor,
        source,
        levels=levels,
        progress=True,
        methods=method or None,
        protocol=protocol,
        out=out,
        cache=cache,
        workers=workers,
        scheduler=scheduler,
        prefect=False if no_prefect else None,
    )
    if finished.run.metrics["synthetic"]:
        print("SYNTHETIC data\n")
    tables = level_tables(finished.findings, shown_measures(finished.findings)[:1])
    for name, table in tables.items():
        print(f"{name}\n")
        print_cells(table)
        print()
    footnote = max((table.footnote for table in tables.values()), key=len)  # it includes the others
    print(f"{footnote}\n\nPage: {finished.page}\nTable: {finished.table}")


def print_cells(table: Table) -> None:
    from periopipe.cli.summary import print_table

    head, *rows = (
        [cell.text + f" ({cell.detail})" * bool(cell.detail) for cell in row]
        for row in (table.head, *table.rows)
    )
    print_table(head, rows)
