"""The command line, as a user meets it."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil

from tests.pipeline.cases import clustered, command, write_embeddings
from tests.report.browser import chromium, visit


def test_the_demo_runs_through_prefect_and_its_pages_open(tmp_path, monkeypatch):
    monkeypatch.setenv("PERIOPIPE_MODELS", str(tmp_path / "no-models"))
    done = command("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "periopipe-demo"
    assert "SYNTHETIC" in done.stdout and str(out / "report.html") in done.stdout
    assert "pairs" in done.stderr and "Warning" not in done.stderr and "INFO" not in done.stderr
    assert not (tmp_path / "no-models").exists()
    methods = json.loads((out / "metrics.json").read_text())["methods"]
    assert 0.03 < methods["miller"]["eer"] < 0.25

    with closing(sqlite3.connect(f"{os.environ['PREFECT_HOME']}/prefect.db")) as database:
        states = database.execute("SELECT state_type FROM flow_run ORDER BY created").fetchall()
    assert states[-1] == ("COMPLETED",)
    assert not [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(tmp_path)]

    with chromium() as browser:
        with visit(browser, out / "report.html") as page:
            assert f"{methods['miller']['eer']:.1%}" in page.inner_text("body")
            assert page.locator("svg").count() >= 4 and page.locator("img").count() == 0
        with visit(browser, out / "inspect.html") as page:
            assert page.locator("img").count() > 20


def test_a_mistake_is_one_message_and_exit_2(tmp_path):
    done = command("run", tmp_path, "--method", "miler")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "Did you mean 'miller'" in done.stderr


def test_a_mistake_found_inside_the_flow_is_one_message_too(eyes, scheduler, tmp_path):
    for image in eyes.parent.rglob("*.jpg"):
        image.write_bytes(str(image).encode())
    done = command("run", eyes, "--method", "miller", "--scheduler", scheduler, cwd=tmp_path)
    assert done.returncode == 2
    assert "unreadable: 48" in done.stderr and "Traceback" not in done.stderr


def test_a_dry_run_prints_the_plan(eyes, tmp_path):
    done = command("run", eyes, "--dry-run", "--method", "miller", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in ("1,128", "Disk", "Memory", "Cached"))
    assert not (tmp_path / "periopipe-runs").exists()


def test_a_script_needs_no_main_guard_and_may_have_a_flows_folder(eyes, tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows" / "__init__.py").write_text("raise RuntimeError")
    call = f"periopipe.run({str(eyes)!r}, methods='miller', prefect=False, workers=1, cache='cache')"
    (tmp_path / "script.py").write_text(f"import periopipe\nprint({call}.methods)")
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert (done.stdout, done.stderr) == ("['miller']\n", "")


def test_help_imports_nothing_heavy():
    code = "import sys, periopipe.cli; print(list({'numpy', 'pydantic', 'dask', 'rich'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def loads_dask_distributed(source, folder, **settings):
    """No cluster can start without it."""
    call = f"periopipe.run({str(source)!r}, prefect=False, cache='cache', out='out', **{settings!r})"
    code = f"import sys, periopipe; {call}; print('distributed' in sys.modules)"
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True) == "True\n"


def test_cached_images_start_no_cluster_even_when_copied_or_measured_anew(run, eyes, tmp_path):
    run(eyes, methods="miller")
    copy = shutil.copytree(eyes.parent, tmp_path / "copy") / eyes.name
    assert not loads_dask_distributed(copy, tmp_path, methods="miller", measure={"seed": 7})


def test_a_few_embeddings_need_no_cluster_and_give_its_figures(run, tmp_path):
    rows, subjects = clustered(40, 6)
    manifest, settings = write_embeddings(tmp_path / "input", rows, subject=subjects)
    file = str(settings["embeddings"])
    assert not loads_dask_distributed(manifest, tmp_path, embeddings=file, block_size=64)
    on_cluster = run(manifest, **settings, cache=tmp_path / "other")
    assert (
        json.loads((tmp_path / "out" / "metrics.json").read_text())["methods"]
        == on_cluster.metrics["methods"]
    )
    assert loads_dask_distributed(manifest, tmp_path, embeddings=file, metric="euclidean", workers=1)
