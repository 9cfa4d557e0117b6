"""The command line. Commands import the mathematics only when they run, so --help is quick."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from vantrees import __version__
from vantrees.errors import VantreesError


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VantreesError as error:
            raise _Refusal(str(error)) from None
        except MemoryError:
            raise _Refusal("out of memory. List identical clients once, with a count.") from None
        except KeyboardInterrupt:
            ctx.exit(130)  # click's own 1 would read as a failed verification


def _commands() -> Iterator[click.Command]:
    """A command is the function named after its file."""
    for module in iter_modules(__path__):
        found = getattr(import_module(f"{__name__}.{module.name}"), module.name, None)
        if isinstance(found, click.Command):
            yield found


@click.group(
    cls=_Commands,
    commands=list(_commands()),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="vantrees")
def main() -> None:
    """How accurate can any differentially private federated protocol possibly be?

    \b
    Example:
      vantrees init > study.toml
      vantrees bound study.toml
    """
