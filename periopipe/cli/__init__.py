"""The command line. Results go to standard output, progress to standard error."""

import errno
import gc
import sys
from typing import Annotated

import typer

from periopipe import __version__
from periopipe.cli import (
    cache,
    catalog,
    evaluate,
    export,
    methods,
    models,
    observers,
    recognise,
    report,
    reproduce,
    run,
    schedule,
    study,
    synth,
)
from periopipe.cli.group import Commands
from periopipe.errors import PeriopipeError, UserError

app = typer.Typer(
    cls=Commands,
    help="Exact, full-scale evaluation of periocular recognition. Start with 'periopipe demo'.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    run.demo,
    run.run,
    evaluate.evaluate,
    report.report,
    export.export,
    study.study,
    reproduce.reproduce,
    schedule.schedule,
    recognise.enrol,
    recognise.verify,
    recognise.identify,
    methods.methods,
    synth.synth,
):
    app.command()(command)
app.add_typer(catalog.app, name="catalog")
app.add_typer(cache.app, name="cache")
app.add_typer(observers.app, name="observers")
app.add_typer(models.app, name="models")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"periopipe {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exit with 0 on success, 2 for a user's mistake and 1 otherwise."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Importing the libraries makes a great many objects, and no garbage worth the search.
    gc.set_threshold(1_000_000, 20, 100)
    try:
        app(prog_name="periopipe")
    except PeriopipeError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit("Error: the disk is full. Free some space and run again: finished work is kept.")
    finally:
        gc.freeze()
