"""`periopipe catalog`: the databases that can be run by name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from periopipe.errors import UserError

if TYPE_CHECKING:
    from periopipe.datasets.catalog import Catalog, Totals

app = typer.Typer(help="List the known databases, and check your copies of them.", no_args_is_help=True)

_SHOWN = 10


def _whereabouts(catalog: Catalog, name: str) -> str:
    unset = catalog.entry(name).unset_variables()
    return f"set {', '.join(unset)}" if unset else catalog.locate(name)


def _in_words(totals: Totals) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in totals if count is not None)


@app.command("list")
def list_databases() -> None:
    """Each database's name, its expected totals and where it is."""
    from periopipe.datasets.catalog import load_catalog

    catalog = load_catalog()
    width = max(map(len, ["Name", *catalog.databases])) + 2
    typer.echo(f"Catalog: {catalog.path}\n\n{'Name':<{width}}{'Expected':<29}Location")
    for name, entry in catalog.databases.items():
        typer.echo(f"{name:<{width}}{_in_words(entry.expected) or '-':<29}{_whereabouts(catalog, name)}")


@app.command()
def show(name: str) -> None:
    """One database: what it is, its protocols and terms, and how to obtain and cite it."""
    from periopipe.datasets.catalog import load_catalog

    catalog = load_catalog()
    entry = catalog.entry(name)
    facts = {
        "Content": entry.description,
        "Location": f"{entry.location} ({_whereabouts(catalog, name)})",
        "Reader": entry.reader,
        "Pattern": entry.pattern,
        "Side": entry.side,
        "Protocols": ", ".join(entry.protocols),
        "Expected": _in_words(entry.expected),
        "Terms": entry.terms,
        "Obtain": entry.obtain,
        "Cite": entry.citation,
    }
    typer.echo(entry.title or name)
    for label, fact in facts.items():
        if fact:
            typer.echo(f"  {label + ':':<11}{fact}")


@app.command()
def check(
    source: Annotated[str, typer.Argument(help="A database in the catalog, a folder or a manifest.")],
    location: Annotated[str | None, typer.Option(help="Where your copy of that database is.")] = None,
    reader: Annotated[str | None, typer.Option(help="The reader, where the layout does not tell.")] = None,
    pattern: Annotated[str | None, typer.Option(help="The file names, such as '{subject}_*.jpg'.")] = None,
    side: Annotated[str | None, typer.Option(help="left or right, for plain images of one eye.")] = None,
    everything: Annotated[bool, typer.Option("--all", help=f"List more than {_SHOWN} of a kind.")] = False,
) -> None:
    """Read every file, and report totals, missing and unreadable files, duplicates and odd annotations."""
    from rich.console import Console
    from rich.progress import Progress

    from periopipe.datasets import check as checking
    from periopipe.datasets.catalog import Totals, load_catalog
    from periopipe.datasets.sources import SourceOptions, names_an_entry, open_dataset, open_entry

    options = SourceOptions.parse({"reader": reader, "pattern": pattern, "side": side}, "Options")
    if location or names_an_entry(source):
        dataset, expected = (
            open_entry(source, options, location=location),
            load_catalog().entry(source).expected,
        )
    else:
        dataset, expected = open_dataset(source, options), Totals()
    found = Totals.of(dataset.samples)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=found.files)
        findings = checking.check(dataset, expected, lambda: progress.advance(task))

    typer.echo(f"{dataset.title}{' (synthetic)' * dataset.synthetic} at {dataset.root}")
    typer.echo(f"Found: {_in_words(found)}\nExpected: {_in_words(expected) or 'no totals to compare with'}")
    for finding in findings:
        typer.echo(f"{finding.title}: {len(finding.items) or 'none'}")
        shown = finding.items if everything else finding.items[:_SHOWN]
        for item in shown:
            typer.echo(f"  {item}")
        if len(shown) < len(finding.items):
            typer.echo(f"  and {len(finding.items) - len(shown):,} more; --all lists them")
    for note in dataset.notes:
        typer.echo(f"Note: {note}")
    if faults := [finding.title.lower() for finding in findings if finding.is_fault and finding.items]:
        raise UserError(f"{dataset.title} has {'; '.join(faults)}.")


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path()) -> None:
    """Write a copy of the built-in catalog, to edit. In the working folder, it replaces the built-in one."""
    from periopipe.datasets.catalog import CATALOG_FILE, PACKAGED_CATALOG

    target, content = folder / CATALOG_FILE, PACKAGED_CATALOG.read_bytes()
    if target.exists():
        raise UserError(f"{target} already exists. Edit it, or remove it first.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise UserError(f"{target} cannot be written: {error.strerror}.") from None
    typer.echo(f"Wrote {target}")
