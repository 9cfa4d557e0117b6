"""Turns each round's views and share toward what lowers the predicted risk.

The risk is Tr C'PC for the final covariance P, so information is worth Y = PC, as in the floor's
witness. But an error in a nuisance direction also lengthens later scores, and so their noise. That
gives earlier rounds a second loss, which is found by going through the rounds backward.
"""

import math

import numpy as np

from vantrees.base.checks import Array
from vantrees.protocols import views
from vantrees.protocols.calibration import Sample
from vantrees.protocols.outline import Entry
from vantrees.protocols.schedules import Schedule, planned

PASSES = 12
FIRST_STRIDE, LONGER, SHORTER = 0.15, 1.3, 0.5
SETTLED = 0.9995  # a pass that changes the risk by less than this factor is the last


def refined(schedule: Schedule, samples: list[Sample]) -> Schedule:
    """Its predicted risk is never higher."""
    stride = FIRST_STRIDE
    for _ in range(PASSES):
        moved = _moved(schedule, samples, stride)
        ratio = moved.predicted / schedule.predicted
        schedule, stride = (moved, stride * LONGER) if ratio < 1 else (schedule, stride * SHORTER)
        if SETTLED < ratio < 1 / SETTLED:
            break
    return schedule


def _moved(schedule: Schedule, samples: list[Sample], stride: float) -> Schedule:
    """Each weight is multiplied by a power of its marginal worth, as in optimal design."""
    outline = schedule.outline
    factors = [entry.factor @ outline.root for entry in outline.entries]
    worths = [np.zeros((entry.rank, entry.rank)) for entry in outline.entries]
    loss = outline.loss @ outline.root / math.sqrt(schedule.predicted)
    turned: list[dict[Entry, Array]] = []
    values = np.zeros(len(schedule.shares))
    for turn in reversed(range(len(values))):
        root, strains, rows = schedule.roots[turn], [], {}
        witness = root @ (loss @ root).T
        parts = zip(outline.entries, schedule.steps[turn], schedule.effects[turn], strict=True)
        for place, (entry, step, (heard, untold, strain)) in enumerate(parts):
            seen = untold @ factors[place] @ witness
            worths[place] += entry.count * seen @ seen.T
            value = np.vdot(heard, heard @ worths[place]) * (entry.level < math.inf)
            rows[entry] = step.view
            if value > 0:
                relative = worths[place] * np.vdot(heard, heard) / value
                rows[entry] = views.turned(step.view, relative, stride, entry.is_pure)
                strains.append(math.sqrt(value) * strain @ factors[place])
                values[turn] += value
        loss = np.linalg.qr(np.vstack([0 * loss, *strains])).R
        turned.append(rows)
    margins = values / schedule.shares
    shares = schedule.shares * np.clip(margins / (values.sum() or 1), 0.1, 10) ** stride
    shares = (shares / shares.sum()).tolist()
    return planned(outline, samples, lambda entry, _, __, left: turned[left][entry], shares)
