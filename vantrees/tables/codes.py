"""Values such as 999 and -99, which may be measurements or codes for a missing one."""

import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.tables import header
from vantrees.tables.cells import Indices

KEYS = "missing_codes", "real_values"
Value = float | str
Listed = Sequence[Value] | Mapping[str, Sequence[Value]]

_NINES = re.compile(r"-?99+(\.9+)?|-?9\.99+|-9(\.9)?")
# These are also ordinary numbers, so they count only if they occur twice or lie very far out.
_OTHERS = re.compile(r"-?(9+[678]|77+|88+|666+)|9(\.9)?|-[178]")


class UnclearCode(InputError):
    """Only the table's author can say whether the value is real."""


def checked(key: str, given: object) -> Listed:
    """Values for every covariate, or a table of them by column. The result is plain JSON."""
    if isinstance(given, Mapping):
        return {checks.label(f"a column in {key}", n): _values(key, v) for n, v in given.items()}
    return _values(key, given)


def _values(key: str, given: object) -> list[Value]:
    values: list[Value] = []
    for value in given if isinstance(given, list | tuple | np.ndarray) else [given]:
        if isinstance(value, str):
            values.append(checks.label(f"each of {key}", value))
        else:
            number = checks.number(f"each of {key}", value, -limits.NUMBER)
            values.append(int(value) if isinstance(value, Integral) else number)
    return values


def for_column(listed: Listed | None, name: str, is_identifier: bool) -> list[Value]:
    """A site called 99 is a site, unless the codes name its column."""
    if isinstance(listed, Mapping):
        keys = list(listed)
        return [value for place in header.matches(name, keys) for value in listed[keys[place]]]
    return [] if is_identifier else list(listed or ())


def suspect(values: Array, ends: tuple[float, float], real: Sequence[float]) -> float | None:
    """A usual code at either end of the values, with a wide gap between it and the others."""
    if not any(map(_is_code, ends)):
        return None
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    kept = ~np.isin(distinct, real)
    distinct, counts = distinct[kept], counts[kept]
    low, high = 0, len(distinct)
    while low < high and distinct[low] < 0 and _is_code(distinct[low]):
        low += 1
    # In 0, 1, 9, 99 the 9 may be real or not, so each place for the gap is tried.
    while high > low + 1 and distinct[high - 1] > 0 and _is_code(distinct[high - 1]):
        high -= 1
        if _is_far(distinct[high:], counts[high:], distinct[low:high], counts[low:high].sum()):
            return float(distinct[high])
    for cut in range(1, min(low, high - 1) + 1):
        codes, others = distinct[:cut][::-1], distinct[cut:high]
        if _is_far(codes, counts[:cut], others, counts[cut:high].sum()):
            return float(codes[0])
    return None


def labelled(values: Array, labels: Collection[object], real: Sequence[float]) -> float | None:
    """A usual code that has a label, as "refused" for 99, among measurements that have none."""
    marked = [x for x in labels if isinstance(x, int | float)]
    for code in marked:
        if not _is_code(code) or code in real or code not in values:
            continue
        # The ends of a scale from 1 to 9, or from -7 to 7, have labels too.
        if abs(code) > 9 or (code < 0 and not (values[~np.isin(values, marked)] < 0).any()):
            return code
    return None


def written(value: float) -> str:
    return f"{value:.7g}" if abs(value) < 1e6 else f"{value:.15g}"  # 99.9 may be single precision


def _is_code(value: float) -> bool:
    return bool(_NINES.fullmatch(written(value)) or _OTHERS.fullmatch(written(value)))


def _is_far(codes: Array, counts: Indices, others: Array, rows: int) -> bool:
    """`codes` start with the one that is nearest to the `others`, which fill so many `rows`."""
    code, least, most, is_repeated = codes[0], others[0], others[-1], counts.sum() > 1
    is_nines = any(_NINES.fullmatch(written(value)) for value in codes)
    gap, span = (code - most if code > 0 else least - code), most - least
    is_remote = abs(code) > 80 and gap > 3 * span > 0 and rows >= 20
    if rows < 3 or not (is_nines or is_remote or (is_repeated and counts.sum() < rows)):
        return False
    if -9 < code < 0 and least < 0:  # as in changes from baseline
        return False
    if code == -1:  # as in -1, 0, 1, or the day before day 0
        return bool(len(others) > 4 and least > 1 and gap > span / 4)
    if code == 9:  # as in doses of 1, 3 and 9
        return bool(gap > span > 0 and (np.diff(others) == 1).all())
    if (
        code < 0 <= least
        and is_nines
        and rows >= 20
        and (is_repeated or code <= -99 or gap > span / 5)
    ):
        return True
    share = 0.5 if is_repeated and abs(code) > 900 else 1
    return bool(gap > max(share * span, abs(most if code > 0 else least) / 2))
