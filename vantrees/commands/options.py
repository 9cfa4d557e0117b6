"""Options that commands of several families share."""

from vantrees.commands.declaring import Decorator, option
from vantrees.commands.kinds import FIGURE, NUMBER, PATH, WHOLE, Choice, Kind

QUANTITIES = ("rho", "epsilon", "mu", "budget", "n", "count", "bits")
SERVER_RULES = "gd, ema, sofim, sofim-momentum, sofim-lagged, adam, yogi"

constants = option(
    "--constants",
    Choice("published", "sharp"),
    "The paper's bound, or the highest that this project can prove, which is not peer reviewed.",
    default="sharp",
)
at = option(
    "--at",
    Kind("NAME", list, is_list=True),
    "Change only this client or site. Repeatable.  [default: all]",
)
values = option(
    "--set values",
    Kind("NAME=VALUE"),
    'Give symbols a number or a formula, as "m=20, n=d^2".',
    multiple=True,
)
alpha = option("--alpha", NUMBER, "The level of the two-sided test of no effect.  [default: 0.05]")
seed = option("--seed", WHOLE, "The same seed repeats a run.", default="0")
trials = option("--trials", WHOLE, "How many times to draw parameters and data.", default="1000")
device = option(
    "--device",
    Choice("auto", "cpu", "cuda"),
    "Where to compute. auto takes a GPU if there is one.",
    default="auto",
)


def plot(what: str) -> Decorator:
    return option("--plot", FIGURE, f"Draw {what}: .png, .pdf or .svg.")


def csv(row: str) -> Decorator:
    return option("--csv", PATH, f"Save a row for each {row}.")
