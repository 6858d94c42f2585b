"""From image files to the EER, against the script that a researcher would write, on the same cores.

    python benchmarks/images.py [11102] [25000]

The images are synthetic 400 x 300 JPEGs of right eyes, with their true landmarks. Every run starts with an
empty cache, once the kernels are compiled. The script needs about 16 GB of memory at 25,000 images.
"""

import sys
import tempfile
from pathlib import Path

from measuring import print_table, timed, timed_run

from periopipe import synthesise

SCRIPT = Path(__file__).with_name("usual_script.py")
# The number of images, with the people among them, periopipe's options and the target.
SIZES = {11_102: (261, ["--no-prefect"], "5x"), 25_000: (588, [], "10x")}


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timed_run(folder, synthesise(folder / "warm-up", people=10, side="right"), "--method", "miller")
        for count in map(int, sys.argv[1:] or SIZES):
            people, options, target = SIZES[count]
            manifest = synthesise(folder / str(count), people=people, total=count, side="right")
            ours, metrics = timed_run(folder, manifest, "--method", "miller", *options)
            theirs = timed(sys.executable, SCRIPT, manifest)
            eers = metrics["methods"]["miller"]["eer"], float(theirs.output.split()[-1])
            if abs(eers[0] - eers[1]) > 1e-12:
                sys.exit(f"The EERs differ at {count:,} images: {eers}")
            sides = (f"{usage.seconds:.1f} s, {usage.memory / 1e9:.1f} GB" for usage in (ours, theirs))
            ratio = f"{theirs.seconds / ours.seconds:.1f}x"
            rows.append([" ".join([f"{count:,}", *options]), *sides, ratio, target, f"{eers[0]:.4%}"])
    print_table(["Images", "periopipe", "The script", "Speed-up", "Target", "EER of both"], rows)


if __name__ == "__main__":
    main()
