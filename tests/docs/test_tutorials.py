"""The tutorials, run as written from an empty folder. A block marked `sh` never ends, and is left out.

PERIOPIPE_TEST_INSTALL may name the `bin` folder of another installation to run them with.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.docs.pages import PROJECT, examples


def follow(page, folder, **variables):
    steps = [
        code if language == "bash" else f"python - <<'END_OF_PYTHON'\n{code}END_OF_PYTHON\n"
        for language, code in examples(PROJECT / "docs" / page, "bash", "python")
    ]
    programs = os.environ.get("PERIOPIPE_TEST_INSTALL") or Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", **variables}
    with (folder / "output.log").open("w+") as log:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", "".join(steps)],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            process_group=0,
        )
        try:
            shell.wait(timeout=600)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    output = (folder / "output.log").read_text()
    assert shell.returncode == 0 and "Warning" not in output and "Traceback" not in output, output
    return output


def test_comparing_embeddings(tmp_path, real_data):
    output = follow("tutorials/embeddings.md", tmp_path, DATA=str(real_data))
    table = output[output.index(r"\toprule") :]
    assert table.index("texture") < table.index("miller") and "embeddings" in table
    assert (tmp_path / "paper" / "figures" / "det.pdf").read_bytes().startswith(b"%PDF")


def test_studying_pose(tmp_path, real_data):
    assert "eer_low" in follow("tutorials/pose.md", tmp_path, DATA=str(real_data))
    assert "pose" in (tmp_path / "pose" / "report.html").read_text()
    assert (tmp_path / "blur" / "study.csv").read_text().count(",eer,") == 2


def test_scheduling_a_growing_collection(tmp_path):
    follow("tutorials/schedule.md", tmp_path)
    stages = json.loads((tmp_path / "results" / "latest" / "metrics.json").read_text())["stages"]
    assert (stages["locate"]["computed"], stages["locate"]["reused"]) == (12, 120)
    assert len(list((tmp_path / "results" / "runs").iterdir())) == 2
