"""What a site's own staff should know of their table. None of it is sent or stored."""

from collections.abc import Iterator

import numpy as np

from vantrees.base.checks import some
from vantrees.exchange.rows import Records
from vantrees.tables import codes

START = "For this site's eyes only:"


def on(records: Records, n: int) -> Iterator[str]:
    rows, people = len(records.is_usable), int(records.is_usable.sum())
    if records.unusable:
        causes = some([f"{name} in {count:,}" for name, count in records.unusable.items()], 8)
        yield (
            f"{START} {rows - people:,} of {rows:,} rows count for nothing. A cell is missing, or "
            f"is no value or level of the study: {causes}."
        )
    if records.people is not None:
        people = len(np.unique(records.people[records.is_usable]))
    if abs(people - n) > 0.1 * n:
        yield (
            f"{START} {people:,} people count, and the declared size is {n:,}. The result is "
            "better if a ledger's first answer declares a rounded size, with --n."
        )
    for name, column in records.values.items():
        ends = np.fmin.reduce(column), np.fmax.reduce(column)
        if np.isfinite(ends).all() and (code := codes.suspect(column, ends, ())) is not None:
            yield f"{START} {code:g} in {name} may mean missing. If so, empty those cells."
