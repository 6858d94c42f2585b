"""`periopipe schedule`: keep an experiment's figures fresh."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from periopipe.errors import UserError


def schedule(
    experiment: Annotated[str, Argument(metavar="EXPERIMENT", help="An experiment YAML, read at each run.")],
    cron: Annotated[
        str | None, Option(metavar="TEXT", help="When: '0 5 * * *' is each day at 05:00.")
    ] = None,
    timezone: Annotated[str, Option(metavar="NAME", help="Of --cron, such as Europe/Lisbon.")] = "UTC",
    once: Annotated[bool, Option("--once", help="Reprocess now, without Prefect, and stop.")] = False,
    accept: Annotated[bool, Option("--accept", help="With --once: publish, or keep, a regression.")] = False,
) -> None:
    """Reprocess an experiment on a schedule: compute only what is new, and publish the result."""
    if once == bool(cron) or (accept and not once):
        raise UserError("Give either --cron, such as --cron '0 5 * * *', or --once. --accept needs --once.")
    from periopipe.scheduling.reprocessing import TABLE_HEAD, load_scheduled, reprocess

    settings = load_scheduled(experiment)
    if cron:
        from periopipe.flows.serve import serve

        serve(experiment if "://" in experiment else str(Path(experiment).absolute()), cron, timezone)
        return
    from periopipe.cli.summary import print_table

    outcome = reprocess(settings, accept=accept, progress=True)
    if outcome.is_news:
        print_table(TABLE_HEAD, outcome.table())
    print(outcome.in_words())
    outcome.raise_regressions()
