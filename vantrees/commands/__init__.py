"""The command line. Commands import the mathematics only when they run, so --help is quick."""

from collections import UserDict
from importlib import import_module
from typing import Any

import click

from vantrees import __version__
from vantrees.commands import endings

# A command is the function named after its file.
GROUPS = {
    "Bound a study": ("init", "bound", "verify"),
    "Plan a study": ("plan", "sites", "sweep", "report"),
    "Run a study between sites": ("run",),
    "Derive formulas": ("rate", "balance", "closed-form", "fisher"),
    "Try real protocols": ("simulate", "train", "compare"),
    "Protect gradients from attack": ("protection", "mbp", "attack", "audit", "design"),
}


class _OnDemand(UserDict[str, Any]):
    """Commands by name. A module's name stands for its command until that is asked for."""

    def __getitem__(self, name: str) -> Any:
        found = self.data[name]
        if isinstance(found, str):
            return getattr(import_module(f"{__name__}.{found}"), found)
        return found


class _Commands(click.Group):
    def __call__(self, *args: Any, **settings: Any) -> Any:
        """A call is the whole program. Click's test runner uses `main`, and keeps its process."""
        if not settings.get("standalone_mode", True):
            return self.main(*args, **settings)
        with endings.whole_process():
            return self.main(*args, **settings)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with endings.exit_codes():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with endings.exit_codes():
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                listed = [self.commands[name] for name in names]
                formatter.write_dl([(f"{c.name:{width}}", c.short_help or "") for c in listed])


@click.group(
    cls=_Commands,
    commands=_OnDemand({x: x.replace("-", "_") for names in GROUPS.values() for x in names}),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`vantrees COMMAND --help` has a command's options and examples.",
)
@click.version_option(__version__, prog_name="vantrees")
def main() -> None:
    """How accurate can any differentially private federated protocol possibly be?

    \b
    Examples:
      vantrees init > demo.toml
      vantrees bound demo.toml
    """
