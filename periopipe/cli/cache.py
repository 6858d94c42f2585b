"""`periopipe cache`: show, verify, prune and share the store, and erase a person from it."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from periopipe.cli.run import Cache
from periopipe.errors import PeriopipeError, UserError

if TYPE_CHECKING:
    from periopipe.store.store import Store

app = typer.Typer(help="Look after the stored crops, templates and scores.", no_args_is_help=True)


@app.command()
def show(cache: Cache = None) -> None:
    """Show what the cache holds, and the runs that use it."""
    from rich.filesize import decimal

    from periopipe.cli.summary import print_table
    from periopipe.runs.folder import holds_run
    from periopipe.store.files import is_local
    from periopipe.store.inventory import entries
    from periopipe.store.ledger import read_records
    from periopipe.store.store import SECTIONS

    store = _existing(cache)
    sizes = {section: [entry.size for entry in entries(store, section)] for section in SECTIONS}
    print(f"{store.url}: {decimal(sum(map(sum, sizes.values())))}")
    if is_local(store.url):
        print(f"Shared with the group {store.group()}." if store.group() else "Only its owner can read it.")
    print()
    rows = [[section, f"{len(found):,}", decimal(sum(found))] for section, found in sizes.items()]
    print_table(["Section", "Entries", "Size"], rows)
    records = sorted(filter(None, read_records(store.place("runs")).values()), key=lambda run: run.time)
    rows = [
        [
            run.folder,
            f"{run.time.astimezone():%Y-%m-%d %H:%M}",
            f"{len(run.keys):,}",
            "unfinished" if not run.finished else "kept" if holds_run(run.folder) else "folder gone",
        ]
        for run in records
    ]
    if rows:
        print()
        print_table(["Run", "Time", "Samples", "State"], rows)


@app.command()
def verify(cache: Cache = None) -> None:
    """Check every checksum. Damaged entries are removed, so that the next run computes them again."""
    from periopipe.store import inventory

    count, damaged = inventory.verify(_existing(cache))
    for entry in damaged:
        print(f"Damaged: {entry.section}/{entry.path}")
    if damaged:
        raise PeriopipeError(
            f"{len(damaged):,} of {count:,} entries were damaged, and are removed. "
            "Run your experiments again: only what is missing will be computed."
        )
    print(f"All {count:,} entries are intact.")


@app.command()
def prune(
    cache: Cache = None,
    gone: Annotated[
        bool, Option("--gone", help="Also give up the runs whose folders were deleted or moved.")
    ] = False,
    older_than: Annotated[
        float | None,
        Option(metavar="DAYS", min=0, max=100_000, help="Also give up older runs. Their figures stay."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
) -> None:
    """Remove what no run uses."""
    from rich.filesize import decimal

    from periopipe.store import pruning

    age = None if older_than is None else timedelta(days=older_than)
    pruned = pruning.prune(_existing(cache), gone=gone, older_than=age, dry_run=dry_run)
    for run in pruned.released:
        print(f"{'Would give' if dry_run else 'Gave'} up the scores and templates of {run.folder}")
    size = decimal(sum(entry.size for entry in pruned.removed))
    print(f"{'Would remove' if dry_run else 'Removed'} {len(pruned.removed):,} entries, {size}.")


@app.command()
def forget(
    subject: Annotated[str, Argument(metavar="SUBJECT", help="The person, as the source names them.")],
    cache: Cache = None,
    source: Annotated[
        list[str] | None, Option(metavar="DIR", help="Whose, if several sources use that name; repeatable.")
    ] = None,
    run: Annotated[
        list[str] | None, Option(metavar="DIR", help="A run's folder that was moved or copied; repeatable.")
    ] = None,
) -> None:
    """Erase one person's landmarks, crops, templates, scores and pictures, and the models fitted on them."""
    from periopipe.locations import absolute
    from periopipe.store import forgetting

    sources = [absolute(each) for each in source or ()]
    done = forgetting.forget(_existing(cache), subject, sources=sources, runs=run or ())
    erased = done.erased
    print(
        f"Erased {done.samples:,} samples of {subject!r}: {erased['observations']:,} sets of landmarks, "
        f"{erased['crops']:,} crops, {erased['templates']:,} templates, and their scores in "
        f"{erased['scores']:,} blocks."
    )
    for folder in done.runs:
        print(f"Erased their rows, and inspect.html, in {folder}")
    for file in done.manifests:
        print(f"Erased their rows in {file}")
    for folder in done.missing_runs:
        print(f"Not found: {folder}. If it was moved, delete its inspect.html and samples.parquet.")
    if done.models:
        print("These were fitted on that person. They are erased, and the next run fits them again:")
        for title, count in sorted(done.models.items()):
            print(f"  {title} ({count:,})")
    called = {place: f" (as {', '.join(map(repr, names))})" for place, names in done.other_names.items()}
    places = " and ".join(place + called.get(place, "") for place in done.sources)
    print(f"The images themselves are untouched. Remove them from {places or 'your source'}.")


@app.command()
def share(
    group: Annotated[str | None, Argument(metavar="[GROUP]", help="A Unix group that you belong to.")] = None,
    cache: Cache = None,
    stop: Annotated[bool, Option("--stop", help="Close the cache to all but its owner again.")] = False,
) -> None:
    """Let a group read and write the cache, from now on."""
    from periopipe.store.store import Store

    if stop == bool(group):
        raise UserError("Give either a group to share the cache with, or --stop.")
    store = Store.at(cache)
    store.share(group)
    print(f"{store.url} is {f'shared with the group {group}' if group else 'closed to all but its owner'}.")


def _existing(cache: str | None) -> Store:
    from periopipe.store.store import Store

    store = Store.at(cache)
    if not store.exists():
        raise UserError(f"There is no cache at {store.url}. Name yours with --cache.")
    return store
