"""Columns that keep track of records, and measure nothing."""

import re

import numpy as np

from vantrees.base.checks import Array

_UNIT = (
    r"u?record|patient|pat|pt|p|subject|u?subj|participant|person|case|study|row|obs|sample|serial|"
    r"rand|randomi[sz]ation|screen|screening|enroll?ment|registration|accession|chart|hospital|nhs"
)
_IDENTIFIER = re.compile(
    rf"(.* )?(id|uuid|mrn|identifier)|id .*|({_UNIT}) ?(id|no|nr|num|number|code|key)|"
    r"record|patient|subject|participant|person|row|obs|row ?names|index|seqn|nr|unnamed \d+"
)
_LEFT_BEHIND = ("filter_$", "_merge", "_est_", "_freq_", "_type_", "_n_")  # by SPSS, Stata and SAS
_REDCAP = re.compile(
    r"redcap .*|.* (complete|timestamp)|complete|event name|repeat (instrument|instance)|"
    r"data access group"
)
FEWEST_ROWS = 20  # below this, measurements may be in order by chance


def by_name(name: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=I[dD]\b)", " ", name)
    words = " ".join(re.findall(r"[^\W_]+", spaced)).casefold()
    if _REDCAP.fullmatch(words):
        return "it is REDCap's bookkeeping"
    if name.casefold().startswith(_LEFT_BEHIND):
        return "a statistics program added it"
    if _IDENTIFIER.fullmatch(words):
        return "it names records. If a person has several rows, give it as subject"
    return None


def numbers_rows(values: Array) -> bool:
    """Whole numbers that count up, within each site or not, or that no two rows share."""
    values = values[~np.isnan(values)]
    if (values % 1).any():
        return False
    steps = np.diff(values)
    if values[0] in (0, 1) and (steps == 1).all():
        return True
    if len(values) < FEWEST_ROWS:
        return False
    is_distinct = len(np.unique(values)) == len(values)
    is_dense = np.ptp(values) < 2 * len(values)
    is_code = values.min() >= 1e4 and np.ptp(values) < values.min() / 10
    if is_distinct and (is_dense or is_code or (steps > 0).all()):
        return True
    # Visits 1 to 10 of each person count up too, but in short runs of one length.
    runs = np.diff([-1, *np.flatnonzero(steps != 1), len(steps)])
    return bool(runs.mean() > 10 and (runs.min() < runs.max() or len(runs) < runs.min()))
