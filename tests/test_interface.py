"""What holds for every public call and every command."""

import inspect
import re

import pytest
from typer.testing import CliRunner

import periopipe
from periopipe import UserError, api
from periopipe.cli import app


@pytest.mark.parametrize("module", [periopipe, periopipe.metrics])
def test_every_public_call_has_a_signature(module):
    for public in (getattr(module, name) for name in module.__all__):
        if public is not UserError:  # Python's own exceptions have none
            inspect.signature(public)
        for name, member in inspect.getmembers(public, callable) if inspect.isclass(public) else ():
            if not name.startswith("_") and getattr(member, "__module__", "").startswith("periopipe"):
                inspect.signature(member)


def test_the_help_of_run_describes_every_setting():
    described = ", ".join(re.findall(r"^([\w, ]+): ", inspect.getdoc(periopipe.run), re.MULTILINE))
    assert set(described.split(", ")) == {*api.RunSettings.__optional_keys__, "progress"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run p.csv --embeddings a.npy --embeddings=b.npy", "'a.npy' and 'b.npy'.*periopipe report"),
        ("export --method a run --format bob --out s --method b", "--method takes one value"),
        ("cache forget ann --cache a --cache b", "--cache takes one value"),
    ],
)
def test_an_option_with_two_values_is_refused(line, message):
    error = CliRunner().invoke(app, line).exception
    assert isinstance(error, UserError) and re.search(message, str(error))


def test_harmless_repeats_pass_and_an_interrupted_run_says_that_it_resumes(monkeypatch):
    def interrupted(source, **settings):
        assert (settings["methods"], settings["out"]) == (["a", "b"], "x")
        raise KeyboardInterrupt

    monkeypatch.setattr(api, "run", interrupted)
    done = CliRunner().invoke(app, "run p --method a --method b --out x --out x --no-prefect --no-prefect")
    assert done.exit_code == 130
    assert done.stderr == "Interrupted. Finished work is kept: the same command resumes.\n"
