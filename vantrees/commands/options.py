"""Options that several commands share."""

import click

QUANTITIES = ("rho", "epsilon", "mu", "budget", "n", "count")

constants = click.option(
    "--constants",
    type=click.Choice(["published", "sharp"], case_sensitive=False),
    default="published",
    show_default=True,
    help="The paper's privacy constants, or this project's tighter ones.",
)
at = click.option(
    "--at",
    multiple=True,
    metavar="NAME",
    callback=lambda context, option, names: names or None,
    help="Only this client or site. Repeat it for others.  [default: all]",
)
jobs = click.option("--jobs", type=int, metavar="N", help="Run on N local processes.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)
seed = click.option("--seed", default=0, show_default=True, help="The same seed repeats a run.")
device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto takes a GPU if there is one.",
)
