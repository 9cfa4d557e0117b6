"""vantrees bound"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands import output
from vantrees.commands.study import takes_study
from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.rules import Study


@click.command(short_help="Prove a lower bound on the error of every protocol.")
@takes_study
@click.option(
    "--constants",
    type=click.Choice(["published", "sharp"], case_sensitive=False),
    default="published",
    show_default=True,
    help="The paper's privacy constants, or this project's tighter ones.",
)
@click.option(
    "--solver",
    type=click.Choice(["auto", "newton", "scs", "clarabel"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto takes a closed form where there is one, and newton otherwise.",
)
@click.option("--scalar", is_flag=True, help="The trace bound (Theorem 3.2) instead.")
@click.option("--tol", default=1e-6, show_default=True, help="The relative gap to solve to.")
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="Stop solving after this long. The bound is still valid.",
)
@click.option("--certificate", type=Path, metavar="PATH", help="Save the proof as JSON.")
@click.option(
    "--comparisons/--no-comparisons",
    default=None,
    help="Also solve with sharp constants, a trusted curator, no privacy and no data.  "
    "[default: on, except with --json]",
)
@output.json_option
@click.option("--latex", is_flag=True, help="Print the report as LaTeX.")
def bound(
    study: "Study",
    file: Path | None,
    certificate: Path | None,
    comparisons: bool | None,
    as_json: bool,
    latex: bool,
    **options: Any,
) -> None:
    """Prove a lower bound on the mean squared error of every private federated protocol.

    \b
    Examples:
      vantrees bound examples/heart.toml --certificate proof.json
      vantrees bound --model gaussian-mean --dim 10 --sigma 1 --box 1 --n 100 --count 10 --rho 0.01
    """
    from vantrees import reports, storage
    from vantrees.bounds import lower_bound

    if as_json and latex:
        raise InputError("--json and --latex are two forms of output; keep one.")
    if certificate:
        storage.check_writable(certificate, source=file)
    compare = not as_json if comparisons is None else comparisons
    with output.progress() as progress:
        result = lower_bound(study, progress=progress, **options)
        if certificate:
            result.certificate.save(certificate)
        content = reports.bound_json(result, compare) if as_json else None
        report = reports.of_bound(result, compare, notes=latex)
    if content:
        output.print_json(content)
    else:
        click.echo(reports.as_latex(report) if latex else reports.as_text(report))
    output.print_notes(result.notes)
