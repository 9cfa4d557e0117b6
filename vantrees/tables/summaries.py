"""Rows that are no records: totals, subtotals and a repeated or second header.

Each would pass for a site, or for a patient with huge covariates.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.tables.cells import UNSAVED, Indices, is_number, readings_of, tidy

SAMPLED = 100  # rows, which show what the rest of their kind are
_WORDS = (
    r"(?:grand |sub-? ?|sous-)?tota(?:ls?|le|al)|sum|summe|somme|suma|zwischensumme|"
    r"gesamt(?:ergebnis|summe)?|ergebnis|mean|average|mittelwert|moyenne|median|"
    r"min(?:imum)?|max(?:imum)?|std?\.? ?dev"
)
SUMMARY = re.compile(rf"\b(?:{_WORDS})\b")
# These mark a summary only if its numbers add up.
MAYBE_SUMMARY = re.compile(rf"\b(?:{_WORDS}|all|overall|count|avg)\b")
_FILLERS = re.compile(r"^(?:for|of) |^(?:all|overall)(?: \w+s)?$|^général$")


def refuse(frame: pd.DataFrame, names: Sequence[str], site: int | None) -> None:
    """Total is also a kind of hip replacement, so a label alone seldom decides."""
    for place in range(frame.shape[1]):
        if (column := frame.iloc[:, place]).dtype.kind != "O":
            continue
        try:
            texts = [cell for cell in column.unique().tolist() if isinstance(cell, str)]
        except TypeError:  # cells that are lists, which hold no label
            continue
        if names[place] and names[place] in texts:
            _refuse_header(frame, names, _rows_with(column, [names[place]]))
        if not (labels := [text for text in texts if MAYBE_SUMMARY.search(text.casefold())]):
            continue
        plain = _rows_with(column, _plain_summaries(labels, texts))
        if len(plain) and _are_bare(frame, plain):
            _stop(frame, plain[0], place)
        if place == site:  # Somme may be a site, if it has several rows
            cells = column.iloc[plain].astype(str)
            for row in plain[~cells.duplicated(keep=False) | cells.str.contains("(?i)total")]:
                _stop(frame, row, place)
        for row in plain[plain >= len(frame) - 3].tolist() if place == 0 and site is None else ():
            if len(_rows_with(column, [column.iloc[row]])) == 1:
                _stop(frame, row, place)
        for rows in plain, _rows_with(column, labels):
            found = list(_summing(frame, rows)) if 0 < 2 * len(rows) < len(frame) else []
            # A few of many rows match their neighbours by chance.
            if 2 * len(found) > min(len(rows), SAMPLED):
                _stop(frame, found[0], place)
    _refuse_sums(frame)
    _refuse_second_header(frame)


def _rows_with(column: "pd.Series[Any]", labels: Sequence[str]) -> Indices:
    return np.flatnonzero(column.isin(labels))


def _plain_summaries(labels: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Those that are such a word alone, or beside another label of the column."""
    others = {"", *(text.strip().casefold() for text in texts)}
    found = []
    for label in labels:
        rest, words = SUMMARY.subn("", tidy(label).casefold())
        if words and _FILLERS.sub("", rest.strip(" :-,()*")) in others:
            found.append(label)
    return found


def _summing(frame: pd.DataFrame, rows: Indices) -> Iterator[int]:
    """The rows in which most numbers are the sums or means of a run of rows next to them."""
    numbers = _all_numbers(frame)
    numbers = numbers[:, ~np.isnan(numbers[rows]).all(axis=0)]
    records = np.delete(numbers, rows, axis=0)
    ends = np.unique([0, *(rows - np.arange(len(rows))), len(records)])
    for count, row in enumerate(rows[:SAMPLED].tolist()):
        at = int(np.searchsorted(ends, row - count))
        runs = [records[ends[i] : ends[i + 1]] for i in (at - 1, at) if 0 <= i < len(ends) - 1]
        runs += [records] * (count in (0, len(rows) - 1))
        if any(_sums_up(numbers[row], run) for run in runs):
            yield row


def _sums_up(row: Array, run: Array) -> bool:
    counts, sums = (~np.isnan(run)).sum(axis=0), np.nansum(run, axis=0)
    telling = ~np.isnan(row) & (np.fmax.reduce(run) > np.fmin.reduce(run))
    is_sum = np.isclose(row, sums, rtol=1e-4, atol=0) & ((np.abs(run) > 0).sum(axis=0) > 1)
    is_mean = np.isclose(row, sums / np.maximum(counts, 1), rtol=2e-3, atol=0) & (row % 1 > 0)
    return bool(2 * (telling & (is_sum | is_mean)).sum() > telling.sum())


def _all_numbers(frame: pd.DataFrame) -> Array:
    return np.column_stack([_numbers(frame.iloc[:, j]) for j in range(frame.shape[1])])


def _numbers(column: "pd.Series[Any]") -> Array:
    if column.dtype.kind in "fiu":
        values = column.to_numpy(float, na_value=np.nan)
    elif not any(is_number(tidy(cell)) for cell in column.dropna().head(SAMPLED)):
        values = np.full(len(column), np.nan)
    else:
        places, cells = pd.factorize(column.astype(str))
        options = [min(readings_of(cell).values(), default=np.nan) for cell in cells]
        values = np.array([*options, np.nan])[places]
    is_huge = np.abs(values) >= limits.NUMBER
    return np.where(is_huge, np.nan, values) if is_huge.any() else values


def _are_bare(frame: pd.DataFrame, rows: Indices) -> bool:
    """Whether they alone leave two columns empty."""
    gaps = frame.isna().to_numpy()
    return bool((gaps[rows].all(axis=0) & (gaps.sum(axis=0) == len(rows))).sum() > 1)


def _refuse_sums(frame: pd.DataFrame) -> None:
    """Under any label or none, the first total adds up all the rows above it, or all below."""
    for place in range(frame.shape[1]):
        values = _numbers(frame.iloc[:, place])
        # After a value of half the largest size, none can be twice all before it.
        sizes = np.abs(values)
        is_large = sizes >= np.fmax.reduce(sizes) / 2
        for step in 1, -1:
            for row in _running_totals(values[::step], int(is_large[::step].argmax()) + 1):
                rows = frame.iloc[::step].iloc[: row + 1]
                numbers = _all_numbers(rows)
                if _sums_up(numbers[-1], numbers[:-1]):
                    raise InputError(
                        f"row {checks.shown(rows.index[-1])} holds the sums of other rows. Delete "
                        "each such row."
                    )


def _running_totals(values: Array, end: int) -> Iterator[int]:
    """The places before `end` of values that sum so many before them that it is no coincidence."""
    peaks = np.fmax.accumulate(np.abs(values[:end]))
    for row in (np.flatnonzero(peaks[1:] > 2 * peaks[:-1]) + 1).tolist():
        terms = values[:row][np.abs(values[:row]) > 0]
        # Within a table, a small count is now and then the sum of the first few.
        is_rare = row == len(values) - 1 or abs(values[row]) >= 100 or values[row] % 1
        if is_rare and len(terms) > 4 and np.isclose(values[row], terms.sum(), rtol=1e-4, atol=0):
            yield row


def _refuse_second_header(frame: pd.DataFrame) -> None:
    """Survey tools put each question below its column's name, and people put units there."""
    first = list(map(tidy, frame.iloc[0]))
    if len(frame) > 5 and not any(map(is_number, first)):
        worded = [j for j, text in enumerate(first) if not readings_of(text) and text != UNSAVED]
        below = (frame.iloc[1:SAMPLED, j].dropna() for j in worded)
        if sum(len(c) > 4 and all(is_number(tidy(x)) for x in c) for c in below) > 1:
            raise InputError(
                f"row {checks.shown(frame.index[0])} has words above columns of numbers, like a "
                "second header. Delete the row."
            )


def _refuse_header(frame: pd.DataFrame, names: Sequence[str], rows: Indices) -> None:
    for row in rows[:SAMPLED]:
        pairs = zip(frame.iloc[row], names, strict=False)
        if 2 * sum(tidy(cell) == name for cell, name in pairs if name) > sum(map(bool, names)):
            raise InputError(
                f"row {checks.shown(frame.index[row])} repeats the header. Delete the row, or add "
                "a header if the table has none."
            )


def _stop(frame: pd.DataFrame, row: int, place: int) -> NoReturn:
    raise InputError(
        f"row {checks.shown(frame.index[row])} {'has' if place else 'starts with'} "
        f"{checks.shown(frame.iloc[row, place])}, like a summary of other rows. Delete each such "
        "row, or rename that cell."
    )
