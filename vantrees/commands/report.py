"""vantrees report"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import vantrees as vt
from vantrees.commands import options, output
from vantrees.commands.declaring import Command, command, option
from vantrees.commands.kinds import NUMBER, PATH, Kind
from vantrees.commands.study import takes_study
from vantrees.commands.study_flags import FLAGS, flag

if TYPE_CHECKING:
    from vantrees.study.rules import Study


class _Quoting(Command):
    """Keeps the study's words as they were typed, but for folders, which a page need not tell."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = self.make_parser(ctx).parse_args(list(args))[0]
        words = [Path(file).name] if isinstance(file := typed.get("file"), str) else []
        for key in FLAGS:
            given = typed.get(key)
            for value in given if isinstance(given, list) else [given] * (key in typed):
                text = Path(str(value)).name if key == "data" else value
                words += [flag(key), text] if isinstance(text, str) else [flag(key)]
        ctx.meta["source"] = words
        return super().parse_args(ctx, args)


@command("Write one page for an ethics board or a grant.", _Quoting)
@takes_study
@option("--out", PATH, "The page to write, ending in .html.", required=True)
@option("--title", Kind("TEXT"), "The page's heading.")
@option("--rmse", NUMBER, "The target root mean squared error or standard error.")
@option(
    "--power",
    NUMBER,
    "The target power.  [default: 0.8, where one target has an assumed effect]",
)
@options.alpha
@options.constants
@option(
    "--simulate/--no-simulate",
    None,
    "Run a real protocol, to say what is enough.  [default: on]",
    default=True,
)
@output.json_option
def report(study: "Study", out: Path, as_json: bool, **question: Any) -> None:
    """Say in plain words what is protected, what is impossible and what is enough.

    The page is one file that loads nothing and holds no row. Print it from a browser for a PDF.

    \b
    Examples:
      vantrees init logistic-regression > demo.toml
      vantrees report demo.toml --out demo.html --no-simulate
    """
    source = click.get_current_context().meta["source"]
    with output.progress() as progress:
        result = vt.report(study, out, source=source, progress=progress, **question)
    output.show(result, as_json, latex=False)
