"""A first look at a table: which columns could be covariates, and how much they vary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vantrees.errors import InputError
from vantrees.tables import header
from vantrees.tables.cells import Column, Labels
from vantrees.tables.design import Design
from vantrees.tables.layout import INTERCEPT, Layout
from vantrees.tables.sheet import Sheet, read_sheet

SITE_NAMES = ("site", "centre", "center", "hospital", "clinic", "institution", "inst", "client")
MOST_MISSING = 0.1
MOST_LEVELS = 12


@dataclass(frozen=True)
class Survey:
    """`ranges` has each numeric covariate's least and largest value, and None for a category.

    `left_out` says why a column is no covariate. `outcome` is the response's largest size, its
    range, and its residual standard deviation.
    """

    layout: Layout
    sites: dict[str, int]
    ranges: dict[str, tuple[float, float] | None]
    left_out: dict[str, str]
    outcome: tuple[float, float, float] | None


def survey(
    source: object,
    covariates: Sequence[str] | None,
    site: str | None,
    subject: str | None,
    categorical: Sequence[str],
    response: str | None,
) -> Survey:
    """Where `site` or `covariates` is None, the table's columns suggest it."""
    others = [name for name in (subject, response) if name]
    measured = [*(covariates or ()), *others] if covariates else []
    labelled = [name for name in (site, subject, *categorical) if name]
    sheet = read_sheet(source, measured, labelled)
    if not any(name[:1].isalpha() for name in sheet.names):
        raise InputError("no row names the columns. Add a header row.")
    if site is None:
        used = [*measured, *labelled, *others]
        free = [name for name in sheet.names if not header.matches(name, used)]
        site = next((name for name in free if header.key_of(name) in SITE_NAMES), None)
        sheet = read_sheet(source, measured, [*labelled, site]) if site else sheet
    left_out = {}
    if covariates is None:
        taken = [*others, *([site] if site else []), INTERCEPT]
        names = [name for name in sheet.names if name and not header.matches(name, taken)]
        flaws = {name: _flaw(sheet, name, categorical) for name in names}
        left_out = {name: flaw for name, flaw in flaws.items() if flaw}
        covariates = [name for name in names if name not in left_out]
    layout = Layout(covariates, site, subject, categorical, missing="drop")
    outcome = sheet.column(response) if response else None
    design = Design(sheet, layout)
    return Survey(
        layout if design.audit.missing else replace(layout, missing=None),
        {entry.audit.name: entry.n for entry in design.sites},
        {
            name: None if isinstance(x, Labels) else (float(x.min()), float(x.max()))
            for name, x in design.values.items()
        },
        left_out,
        _outcome(design, outcome) if outcome else None,
    )


def _flaw(sheet: Sheet, name: str, categorical: Sequence[str]) -> str | None:
    if header.matches(name, categorical):
        return None
    try:
        column = sheet.column(name).covariate(categorical=False)
    except InputError as error:
        return str(error).partition(". ")[0]
    values = (
        np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Labels) else column
    )
    if (share := np.isnan(values).mean()) > MOST_MISSING:
        return f"{share:.0%} of its cells are missing"
    if np.nanmin(values) == np.nanmax(values):
        return "it is constant"
    if isinstance(column, Labels):
        return f"it has {len(column.names)} levels" if len(column.names) > MOST_LEVELS else None
    counts_rows = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return "it numbers the rows" if counts_rows else None


def _outcome(design: Design, response: Column) -> tuple[float, float, float]:
    """Least squares, on the rows that have the response."""
    if header.matches(response.name, design.layout.covariates):
        raise InputError(f"the response {response.name!r} is also a covariate. Remove it there.")
    values = response.covariate(categorical=False)
    if isinstance(values, Labels):
        if len(values.names) > 2:
            raise InputError(
                f"the response {response.name!r} has {len(values.names)} levels of text. Give a "
                "column of numbers, or of two outcomes."
            )
        values = np.where(values.codes < 0, np.nan, values.codes)
    known = ~np.isnan(values[design.order])
    rows, values = design.rows(slice(None))[known], values[design.order][known]
    if len(rows) <= design.width or not np.ptp(values):
        raise InputError(f"{response.name} has too few values to estimate sigma. Leave it out.")
    rows /= np.maximum(np.linalg.norm(rows, axis=0), 1e-100)
    fit, _, rank, _ = np.linalg.lstsq(rows, values)
    sigma = np.linalg.norm(values - rows @ fit) / np.sqrt(len(values) - rank)
    return float(np.abs(values).max()), float(np.ptp(values)), float(sigma)
