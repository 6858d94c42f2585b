"""`periopipe enrol`, `verify` and `identify`."""

import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from periopipe.errors import UserError

if TYPE_CHECKING:
    from periopipe.recognition.gallery import Answer, Gallery

Folder = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's folder.")]
Image = Annotated[Path, Argument(metavar="IMAGE", help="A face, or one eye with --side.")]
Side = Annotated[str | None, Option(metavar="left|right", help="For images of one eye: the subject's side.")]
Fmr = Annotated[
    float | None, Option(metavar="RATE", help="The false match rate, as a fraction: 0.001 is 0.1%.")
]
Json = Annotated[bool, Option("--json", help="Print the answer as JSON.")]


def enrol(
    gallery: Folder,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE]...", help="Folders or manifests; with --subject, that person's images."),
    ] = None,
    subject: Annotated[str | None, Option(metavar="NAME", help="Whom the images show.")] = None,
    run: Annotated[
        Path | None,
        Option("--run", metavar="RUN", help="Start a gallery with this run's model and thresholds."),
    ] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="Which of the run's methods.")] = None,
    fmr: Fmr = None,
    side: Side = None,
    remove: Annotated[list[str] | None, Option(metavar="NAME", help="Erase this person.")] = None,
) -> None:
    """Add people to a gallery, or remove them. With no images, list who is enrolled."""
    from periopipe.recognition.gallery import DEFAULT_FMR, Gallery

    if run is None and (method or fmr is not None):
        raise UserError("--method and --fmr are for a new gallery: give them with --run.")
    if subject is not None and not sources:
        raise UserError("Give the images of the --subject.")
    if run is None:
        _change(Gallery(gallery), sources, subject, side, remove)
        return
    from periopipe.recognition.founding import abandon

    opened = Gallery.create(gallery, run, method=method, fmr=DEFAULT_FMR if fmr is None else fmr)
    try:
        _change(opened, sources, subject, side, remove)
    except BaseException:
        abandon(gallery)
        raise


def _change(
    opened: Gallery,
    sources: list[str] | None,
    subject: str | None,
    side: str | None,
    remove: list[str] | None,
) -> None:
    from periopipe.cli.summary import print_table, printable
    from periopipe.recognition.gallery import Sample

    for name in remove or ():
        opened.remove(name)
        print(printable(f"Removed {name}."))
    if subject is not None:
        added = opened.enrol(subject, *(Sample(image, side or "both") for image in sources or ()))
        print(printable(f"Enrolled {added} new of {len(sources or ())} images as {subject}."))
    elif sources:
        from periopipe.recognition.bulk import enrol_source

        done = [each for source in sources for each in enrol_source(opened, source, side)]
        refused = [refusal for each in done for refusal in each.refused]
        for refusal in refused:
            print(printable(str(refusal)), file=sys.stderr)
        added, people = sum(each.added for each in done), sum(each.added > 0 for each in done)
        if refused and not opened.subjects:
            raise UserError(f"All {len(refused):,} images were refused.")
        print(f"Enrolled {added:,} new images of {people:,} people; {len(refused):,} were refused.")
    elif not remove:
        print_table(["Subject", "Samples"], [[name, str(count)] for name, count in opened.subjects.items()])


def verify(
    gallery: Folder,
    subject: Annotated[
        str, Argument(metavar="SUBJECT", help="The enrolled person whom the image should show.")
    ],
    image: Image,
    fmr: Fmr = None,
    side: Side = None,
    as_json: Json = False,
) -> None:
    """Say whether an image shows an enrolled person."""
    from periopipe.recognition.gallery import Gallery, Sample

    opened = Gallery(gallery)
    _print_answer(opened, opened.verify(subject, Sample(image, side or "both"), fmr=fmr), as_json)


def identify(
    gallery: Folder,
    image: Image,
    fmr: Fmr = None,
    top: Annotated[int, Option(metavar="N", help="How many candidates to list.")] = 5,
    side: Side = None,
    as_json: Json = False,
) -> None:
    """Say which enrolled person an image shows, if any."""
    from periopipe.recognition.gallery import Gallery, Sample

    opened = Gallery(gallery)
    _print_answer(opened, opened.identify(Sample(image, side or "both"), fmr=fmr, top=top), as_json)


def _print_answer(gallery: Gallery, answer: Answer, as_json: bool) -> None:
    from periopipe.cli.summary import print_table, printable

    if as_json:
        print(json.dumps(asdict(answer)))
        return
    print("no match" if answer.match is None else printable(f"match: {answer.match}"), end="\n\n")
    rows = [
        [each.subject, f"{each.score:.4g}", _ratio(each.log_likelihood_ratio)] for each in answer.candidates
    ]
    print_table(["Candidate", "Score", "Likelihood ratio"], rows)
    basis = "extrapolated from" if answer.extrapolated else "measured on"
    data = "SYNTHETIC " * gallery.charter.synthetic
    print(
        f"\nThreshold {answer.threshold:.4g}, for a false match rate of {answer.fmr * 100:g}% over "
        f"{answer.comparisons:,} enrolled samples; {basis} "
        f"{gallery.charter.tail.pairs:,} {data}impostor pairs."
    )


def _ratio(log_ratio: float | None) -> str:
    return "-" if log_ratio is None else f"{math.exp(min(log_ratio, 700)):.3g}"
