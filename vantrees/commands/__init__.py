"""The command line. Commands import the mathematics only when they run, so --help is quick."""

from typing import Any

import click

from vantrees import __version__
from vantrees.commands.bound import bound
from vantrees.commands.init import init
from vantrees.commands.verify import verify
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


@click.group(
    cls=_Commands,
    commands=[bound, verify, init],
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
