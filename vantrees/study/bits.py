"""A study whose clients have a limit on the bits that they send."""

import math

from vantrees.base.errors import InputError
from vantrees.base.spelling import setting
from vantrees.study.roster import Roster
from vantrees.study.rules import Study

REAL_NUMBERS = "the protocols here send real numbers, so none keeps to a limit on bits."


def has_bits(study: Study) -> bool:
    return any(client.bits is not None for client in Roster.of(study.clients).unlike)


def check_no_bits(study: Study) -> None:
    """Before a protocol is set beside the study's floor, or run."""
    if has_bits(study):
        raise InputError(f"{REAL_NUMBERS} To run one, lift it with {setting('bits', math.inf)}.")
