"""`periopipe synth`: render a synthetic set."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def synth(
    out: Annotated[Path, Argument(help="A new or empty folder, or one that holds an earlier set.")],
    layout: Annotated[
        str,
        Option(
            help="manifest, folders, ubiris-v2, ubipr, ubipr-segmented, ubipr-both-eyes, frgc, "
            "grey-feret, color-feret, mbgc, fgnet, orl, london, ufpr, casia-distance, casia-thousand "
            "or casia-lamp."
        ),
    ] = "manifest",
    people: Annotated[int, Option(help="How many people.")] = 40,
    images: Annotated[int | None, Option(help="Images of each person. The layout sets the default.")] = None,
    total: Annotated[int | None, Option(help="Images in all, in place of --images.")] = None,
    seed: Annotated[int, Option(help="Another seed gives other people.")] = 0,
    side: Annotated[str | None, Option(help="Only left or only right eyes (manifest).")] = None,
    image_format: Annotated[str | None, Option(help="jpg, png, tiff or bmp (manifest, folders).")] = None,
    infrared: Annotated[bool, Option("--infrared", help="Near-infrared light (manifest, folders).")] = False,
    scale: Annotated[float, Option(help="Multiplies the images' width and height: 0.1 to 4.")] = 1.0,
    masks: Annotated[bool, Option("--masks", help="Also write pupil, iris, sclera and brow masks.")] = False,
    workers: Annotated[int | None, Option(help="Processes. By default, up to one a core.")] = None,
) -> None:
    """Render synthetic eyes or faces, with true landmarks and covariates, in a database's layout."""
    from rich.console import Console
    from rich.progress import Progress

    from periopipe.synthetic import synthesise

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Rendering", total=None)
        source = synthesise(
            out,
            layout=layout,
            people=people,
            images=images,
            total=total,
            seed=seed,
            side=side,
            image_format=image_format,
            infrared=infrared,
            scale=scale,
            masks=masks,
            workers=workers,
            progress=lambda done, wanted: bar.update(task, completed=done, total=wanted),
        )
    console.print("Wrote a synthetic set. Give this to 'periopipe run':", highlight=False)
    print(source)
