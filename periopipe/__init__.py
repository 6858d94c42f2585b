"""Exact, full-scale evaluation of periocular recognition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from periopipe.api import demo, plan, run
    from periopipe.errors import UserError
    from periopipe.experiment import Experiment
    from periopipe.methods.method import Method
    from periopipe.recognition.gallery import Gallery, Sample
    from periopipe.report.comparison import compare
    from periopipe.reproduction import reproduce
    from periopipe.runs.run import Run, open_run
    from periopipe.scorefiles.evaluation import evaluate
    from periopipe.studies.sweep import study
    from periopipe.synthetic import synthesise

__version__ = "0.1.0"
__all__ = [
    "Experiment",
    "Gallery",
    "Method",
    "Run",
    "Sample",
    "UserError",
    "compare",
    "demo",
    "evaluate",
    "open_run",
    "plan",
    "reproduce",
    "run",
    "study",
    "synthesise",
]

# Imported on first use, so that `periopipe --help` and worker processes start quickly.
_HOMES = {
    "Experiment": "experiment",
    "Gallery": "recognition.gallery",
    "Sample": "recognition.gallery",
    "Method": "methods.method",
    "Run": "runs.run",
    "UserError": "errors",
    "compare": "report.comparison",
    "demo": "api",
    "evaluate": "scorefiles.evaluation",
    "open_run": "runs.run",
    "plan": "api",
    "reproduce": "reproduction",
    "run": "api",
    "study": "studies.sweep",
    "synthesise": "synthetic",
}


def __dir__() -> list[str]:
    return [*__all__, "metrics", "__version__"]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("periopipe.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'periopipe' has no attribute '{name}'")
    return getattr(import_module(f"periopipe.{_HOMES[name]}"), name)
