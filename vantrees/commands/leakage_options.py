"""Options that the commands on protection and attack share."""

from typing import Any

from vantrees.commands import options
from vantrees.commands.data import data_option
from vantrees.commands.declaring import Decorator, option, together
from vantrees.commands.kinds import NAMES, NUMBER, NUMBERS, WHOLE
from vantrees.commands.study_flags import flag

MECHANISMS = ("privunit2", "privunitg", "gaussian", "laplace")
CONSTANTS = {
    "c_a": "The least ratio of a change in the record to the change in its gradient.",
    "c_b": "The largest ratio of a change in the record to the change in its gradient.",
    "c_0": "The summed gradient mismatch after T iterations is at least c_0 T^p.",
    "c_2": "The summed gradient mismatch after T iterations is at most c_2 T^p.",
    "exponent": "The p in c_0 T^p and c_2 T^p, between 0 and 1.",
}
MEASURING = "The measured attack (with the extra `train`)"


def stated(values: dict[str, Any]) -> dict[str, Any]:
    """What was left out takes the library's default."""
    return {key: value for key, value in values.items() if value is not None}


def tau(remark: str = "", required: bool = False) -> Decorator:
    text = f"The mean error that the attack aims for.{remark}"
    return option("--tau", NUMBER, text, required=required)


delta = option(
    "--delta", NUMBER, "The delta of approximate DP, for the Gaussian mechanism.", default="1e-5"
)
gamma = option("--gamma", NUMBER, "The chance that an interval or formula fails.", default="0.05")
constants = together(
    *(option(flag(key), NUMBER, text, "The attack's constants") for key, text in CONSTANTS.items())
)
candidates = together(
    option("--mechanisms", NAMES, f"Any of {', '.join(MECHANISMS)}.  [default: all]"),
    option("--levels", NUMBERS, "The values of epsilon.  [default: 1,10,100,1000,10000]"),
    delta,
)
measuring = together(
    data_option(MEASURING),
    option("--trials", WHOLE, "How many records to draw and attack.  [default: 24]", MEASURING),
    option("--iterations", WHOLE, "The length of each attack.  [default: 200]", MEASURING),
    options.seed,
    options.device,
)
