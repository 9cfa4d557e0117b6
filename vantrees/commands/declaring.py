"""How every command and option is declared, so that they all read and speak alike."""

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from vantrees.base.spelling import as_flags
from vantrees.commands.kinds import Choice, Kind

Function = Callable[..., None]
Decorator = Callable[[Function], Function]

OWN = "Options"
HYPHEN = "\N{NON-BREAKING HYPHEN}"


class Option(click.Option):
    def __init__(self, *args: Any, heading: str, **details: Any) -> None:
        super().__init__(*args, **details)
        self.heading = heading


class Command(click.Command):
    def get_help(self, ctx: click.Context) -> str:
        return super().get_help(ctx).replace(HYPHEN, "-")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {OWN: []}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and (row := each.get_help_record(ctx)):
                text = row[1].replace("-", HYPHEN)  # or click would wrap inside gaussian-mean
                sections.setdefault(getattr(each, "heading", OWN), []).append((row[0], text))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=24)

    def invoke(self, ctx: click.Context) -> Any:
        """The library's messages name an argument. Here they name the flag that gave it."""
        with ctx.scope(cleanup=False):
            flags = {name: flag for name in ctx.params for flag in given(name)}
        with as_flags(flags):
            return super().invoke(ctx)


def command(summary: str, cls: type[Command] = Command) -> Callable[[Function], click.Command]:
    """The `summary` is the command's line in the list of commands."""
    return click.command(cls=cls, short_help=summary)


def option(
    names: str, kind: Kind | Choice | None, text: str, heading: str = OWN, **details: Any
) -> Decorator:
    """`names` is the flag, and then its argument if that differs. A switch has no `kind`.

    A default is the text that a user would type. Without one, an absent value is None.
    """
    if isinstance(kind, Kind):
        text += " Repeatable." * details.get("multiple", False)
        details = {"callback": kind, "metavar": kind.metavar, "multiple": kind.is_list} | details
    else:
        details |= {"type": kind} if kind else {"is_flag": True}
    return click.option(
        *names.split(), cls=Option, heading=heading, help=text, show_default=True, **details
    )


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def given(*names: str) -> list[str]:
    """The flags, among the options with these arguments, that the user gave."""
    context = click.get_current_context()
    return [
        each.opts[0]
        for each in context.command.params
        if isinstance(each, Option)
        and each.name in names
        and context.get_parameter_source(str(each.name)) is ParameterSource.COMMANDLINE
    ]
