"""What holds for every command: an option has one value, and an interruption is acknowledged."""

import sys
from copy import copy
from typing import Any

from typer import Context
from typer.core import TyperGroup, TyperOption

from periopipe.errors import UserError

_RESUMABLE = ("demo", "run", "study", "reproduce")
_INSTEAD = {
    "embeddings": " To compare two models, run each into an --out of its own, "
    "then use 'periopipe report RUN1 RUN2'."
}


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_conflicts(self, args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            resumes = " Finished work is kept: the same command resumes."
            print("Interrupted." + resumes * (ctx.invoked_subcommand in _RESUMABLE), file=sys.stderr)
            raise


def _refuse_conflicts(command: Any, args: list[str]) -> None:
    """Typer keeps only the last value of an option, so a copy of the command that keeps them all is asked."""
    lenient = copy(command)
    lenient.params = [copy(parameter) for parameter in command.params]
    singles = [
        option
        for option in lenient.params
        if isinstance(option, TyperOption) and not (option.multiple or option.is_flag or option.count)
    ]
    for option in singles:
        option.multiple = True
    values, rest, _ = lenient.make_parser(Context(lenient, resilient_parsing=True)).parse_args(list(args))
    for option in singles:
        if len(given := dict.fromkeys(values.get(option.name, ()))) > 1:
            raise UserError(
                f"{option.opts[0]} takes one value, but was given {' and '.join(map(repr, given))}."
                + _INSTEAD.get(str(option.name), "")
            )
    if isinstance(command, TyperGroup) and rest and rest[0] in command.commands:
        _refuse_conflicts(command.commands[rest[0]], rest[1:])
