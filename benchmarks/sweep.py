"""Time every command and public call beside a peer or a plain limit: `python benchmarks/sweep.py [WORD...]`.

A word selects the rows whose job or input holds it. Commands and their peers are new processes; calls are
warm. The peers do less: they give no intervals, checks, cache or report. All data is synthetic.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from itertools import chain

import numpy as np
import sweep_calls
import sweep_commands
import sweep_methods
from measuring import print_table
from sweep_inputs import OUTPUTS, SMALL, Call, finished

# A call that is quicker than this is repeated, so that its first imports do not count.
REPEAT_BELOW_SECONDS = 1.5


def seconds(call: Call) -> tuple[float, float]:
    """Wall and CPU time, the latter with all child processes."""

    def clocks():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])

    taken = []
    while len(taken) < 3 and sum(cpu for _, cpu in taken) < REPEAT_BELOW_SECONDS:
        start = clocks()
        call()
        taken.append(clocks() - start)
    return tuple(np.min(taken, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument(
        "--cpu",
        action="store_true",
        help="compare CPU time, as on a busy machine; it omits the methods' shared cluster",
    )
    arguments = parser.parse_args()
    finished(SMALL)  # so that no call pays for the first imports
    results, failed = [], False
    for job, given, limit, make in chain(sweep_calls.rows(), sweep_commands.rows(), sweep_methods.rows()):
        if arguments.words and not any(word in f"{job}; {given}" for word in arguments.words):
            continue
        try:
            ours, theirs = (seconds(call)[arguments.cpu] for call in make())
        except subprocess.CalledProcessError as error:
            print(f"FAILED {job}; {given}: {error.stderr.decode()}", file=sys.stderr)
            failed = True
            continue
        shutil.rmtree(OUTPUTS, ignore_errors=True)
        print(f"{job}; {given}: {ours:.4f} s against {theirs:.4f} s", file=sys.stderr)
        results.append((ours / theirs, job, given, f"{1000 * ours:,.2f}", limit, f"{1000 * theirs:,.2f}"))
    unit = "CPU ms" if arguments.cpu else "ms"
    print_table(
        ["Job", "Input", f"Ours, {unit}", "Peer or limit", f"Its {unit}", "Ratio"],
        [[*cells, f"{ratio:,.2f}"] for ratio, *cells in sorted(results, reverse=True)],
    )
    sys.exit(failed)


if __name__ == "__main__":
    main()
