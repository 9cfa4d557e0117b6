"""The notes on a run or a comparison: what went wrong, or is expected to."""

import math
from collections.abc import Iterator

import numpy as np

from vantrees.datasets import Dataset
from vantrees.protocols import server_rules as rules
from vantrees.training.outcomes import Outcome
from vantrees.training.runs import DIVERGED
from vantrees.training.settings import Scales, Setting

NOTABLE_GAIN = 0.005  # in validation accuracy


def uphill(method: str, setting: Setting, scales: Scales) -> list[str]:
    if method != "sofim":
        return []
    if setting["damping"] >= (least := rules.uphill_damping(setting["beta"], scales.noise)):
        return []
    return [
        f"sofim is expected to step uphill once M has built up: M holds this round's noise, and "
        f"the damping {setting['damping']:g} is below {least:.4g}. Raise the damping, or choose "
        "sofim-lagged or sofim-momentum."
    ]


def divergence(loss: float) -> list[str]:
    how = (
        f"grew to {loss:.3g}, over {DIVERGED} times" if loss < math.inf else "is not finite, unlike"
    )
    return [f"The run diverged: the test loss {how} that at the start. Lower the learning rate."]


def no_gain(subject: str, accuracy: float, data: Dataset) -> list[str]:
    guess = np.bincount(data.test_labels).max() / len(data.test_labels)
    if accuracy > guess + 1e-12:  # a mean over seeds may round up
        return []
    return [
        f"{subject} ended no better than always naming the commonest class ({guess:.1%}). "
        "Common causes are features that are not centred and on one scale, and too few records "
        "for each client at this budget."
    ]


def on_outcome(found: Outcome) -> Iterator[str]:
    if found.diverged:
        yield f"{found.method} diverged on {found.diverged} of {len(found.runs)} seeds."
    if found.edge_gain > NOTABLE_GAIN:
        yield (
            f"{found.method} may be undertuned: its best candidate has "
            f"{' and '.join(found.edges)} at the edge of the range, "
            f"{100 * found.edge_gain:.1f} points above the best further in."
        )
