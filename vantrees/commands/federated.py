"""The options that train and compare share."""

from vantrees.commands import options
from vantrees.commands.declaring import option, together
from vantrees.commands.kinds import NUMBER, WHOLE, Choice

METHODS = f"{options.SERVER_RULES}, fedavg, scaffold, fedfc or fednew"

conditions = together(
    option("--epsilon", NUMBER, "The privacy budget that sets a whole run's noise.", required=True),
    option("--delta", NUMBER, "The delta of approximate DP.", default="1e-5"),
    option("--rounds", WHOLE, "Share the budget among this many rounds.", default="70"),
    option("--clip", NUMBER, "The largest norm of one record's gradient.", default="10"),
    option("--clients", WHOLE, "The number of clients.", default="20"),
    option(
        "--dirichlet",
        NUMBER,
        "Split each class by a Dirichlet law of this concentration.  [default: an IID split]",
    ),
    option(
        "--start", Choice("zero", "random"), "The weights before the first round.  [default: zero]"
    ),
    options.device,
    options.plot("the learning curves"),
)
