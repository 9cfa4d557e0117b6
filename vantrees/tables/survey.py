"""A first look at a table: which columns could be covariates, and how much they vary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.numerics.matrices import upper_factor
from vantrees.study.clients import LEAST_PEOPLE
from vantrees.tables import bookkeeping, header, terms
from vantrees.tables.cells import Labels, is_number, tidy
from vantrees.tables.codes import UnclearCode
from vantrees.tables.column import Column
from vantrees.tables.design import DesignMatrix
from vantrees.tables.layout import INTERCEPT, Layout
from vantrees.tables.sheet import Sheet, read_sheet

_SITES = ("site", "centre", "center", "hospital", "clinic", "institution", "inst", "client")
SITE_NAMES = (
    *(name + ending for ending in ("", "_id", " id", "id") for name in _SITES),
    *("redcap_data_access_group", "data access group"),
)
MOST_MISSING = 0.1
MOST_LEVELS = 12


@dataclass(frozen=True)
class Survey:
    """`ranges` has each numeric term's least and largest value, and None for a category or
    in a small table.

    `left_out` says why a column is no covariate, and quotes no cell. `outcome` is the response's
    largest size, its range, and its residual standard deviation.
    """

    layout: Layout
    sites: dict[str, int]
    ranges: dict[str, tuple[float, float] | None]
    left_out: dict[str, str]
    outcome: tuple[float, float, float] | None
    slopes: dict[str, list[str]]


def survey(
    source: object,
    covariates: Sequence[str] | None,
    categorical: Sequence[str],
    response: str | None,
    outcomes: Sequence[str] | None = None,
    **keys: Any,
) -> Survey:
    """`keys` are other fields of a `Layout`. The table suggests a site or covariates left out.

    A study at assumed coefficients has no `response` here, but `outcomes`, which are left unread.
    """
    responses = [response] if response else list(outcomes or ())
    categorical = [name for name in categorical if not header.matches(name, responses)]
    layout = Layout(covariates or categorical, categorical=categorical, missing="drop", **keys)
    if response and header.matches(response, [*layout.covariates, *layout.identifiers]):
        raise InputError(
            f"the response {response!r} is also a covariate, the site or the subject. Give it "
            "only as the response."
        )
    sheet = _read(source, layout, responses, is_open=covariates is None)
    if layout.site is None:
        used = [*terms.spellings(layout.covariates), *layout.identifiers, *responses]
        free = {header.key_of(name): name for name in sheet.names if not header.matches(name, used)}
        if site := next((free[key] for key in SITE_NAMES if key in free), None):
            layout = replace(layout, site=site)
            sheet = _read(source, layout, responses, is_open=covariates is None)
    sheet = sheet.person_by_person() if outcomes is None else sheet
    left_out = {}
    if covariates is None:
        taken = [*layout.identifiers, *responses, layout.weight or INTERCEPT, INTERCEPT]
        names = [name for name in sheet.names if name and not header.matches(name, taken)]
        flaws = {name: _flaw(sheet, name, categorical) for name in names}
        left_out = {name: flaw for name, flaw in flaws.items() if flaw}
        layout = replace(layout, covariates=[name for name in names if name not in left_out])
    outcome = sheet.column(response, "response") if response else None
    design = DesignMatrix(sheet, layout)
    is_small = design.sites.n.sum() < LEAST_PEOPLE
    return Survey(
        layout if design.audit.missing else replace(layout, missing=None),
        dict.fromkeys((site.name for site in design.audit.sites), 0)
        | dict(zip(design.sites.names, design.sites.n.tolist(), strict=True)),
        {term: None if is_small else _range(design, term) for term in design.terms},
        dict.fromkeys(left_out, "it does not look like a covariate") if is_small else left_out,
        _outcome(design, outcome) if outcome else None,
        design.slopes,
    )


def _range(design: DesignMatrix, term: str) -> tuple[float, float] | None:
    if all(isinstance(design.values[name], Labels) for name in design.terms[term]):
        return None
    columns = design.columns(term, np.arange(len(design.order)))
    return (float(columns.min()), float(columns.max())) if columns.size else None


def _read(source: object, layout: Layout, responses: list[str], is_open: bool) -> Sheet:
    """While the covariates are open, any column may be measured."""
    sheet = read_sheet(source, layout, [] if is_open else [*layout.covariates, *responses])
    # A record that is taken for the header would be copied into the file.
    columns = (sheet.cells.iloc[:1000, place] for place in range(len(sheet.names)))
    recurs = any(
        name in map(tidy, cells) for name, cells in zip(sheet.names, columns, strict=True) if name
    )
    numbers = sum(map(is_number, sheet.names))
    words = sum(name[:1].isalpha() for name in sheet.names)
    if is_open and (recurs or numbers >= words):
        raise InputError(
            f"no row clearly names the columns. Add a header row, or give {spelt('covariates')}."
        )
    return sheet


def _flaw(sheet: Sheet, name: str, categorical: Sequence[str]) -> str | None:
    if header.matches(name, categorical):
        return None
    if len(header.matches(name, sheet.names)) > 1:
        return "several columns have this name"
    if flaw := bookkeeping.by_name(name):
        return flaw
    try:
        column = sheet.column(name).covariate(categorical=False)
    except UnclearCode:
        raise
    except InputError:
        return "it is not clearly numbers or levels. Add it to covariates to see the cell"
    values = _numbers(column)
    if np.isnan(values).mean() > MOST_MISSING:
        return f"over {MOST_MISSING:.0%} of its cells are missing"
    if np.nanmin(values) == np.nanmax(values):
        return "it is constant"
    if isinstance(column, Labels):
        if len(column.names) == len(values) > 2:
            return "no two rows share a level"
        return f"it has over {MOST_LEVELS} levels" if len(column.names) > MOST_LEVELS else None
    return "it numbers the rows" if bookkeeping.numbers_rows(values) else None


def _numbers(column: Array | Labels) -> Array:
    if isinstance(column, Labels):
        return np.where(column.codes < 0, np.nan, column.codes)
    return column


def _outcome(design: DesignMatrix, response: Column) -> tuple[float, float, float]:
    """Least squares, on the rows that have the response."""
    column = response.covariate(categorical=False)
    if isinstance(column, Labels) and len(column.names) > 2:
        raise InputError(
            f"the response {response.name!r} has {len(column.names)} levels of text. Give a "
            "column of numbers, or of two outcomes."
        )
    responses = _numbers(column)[design.order]
    values = responses[~np.isnan(responses)]
    if len(values) <= design.width or not np.ptp(values):
        raise InputError(
            f"{response.name} has too few values to estimate sigma. Give {spelt('covariates')}, "
            f"and no {spelt('response')}."
        )
    # With [Z y] = QR, the fit and the length of the residuals are those of R's few rows.
    upper = reduce(lambda *two: upper_factor(np.vstack(two)), _triangles(design, responses))
    rows, target = upper[:, :-1], upper[:, -1]
    rows /= np.maximum(np.linalg.norm(rows, axis=0), 1e-100)
    fit, _, rank, _ = np.linalg.lstsq(rows, target, rcond=np.finfo(float).eps * len(values))
    sigma = np.linalg.norm(target - rows @ fit) / np.sqrt(len(values) - rank)
    # A computed column is off by the rounding of the columns that it came from, at most.
    rounding = min(0.6 * np.diff(np.unique(values)).min(), 0.02 * values.std())
    if sigma < max(1e-6 * values.std(), rounding):
        owners = [name for name, slopes in design.slopes.items() for _ in slopes]
        spreads = np.linalg.norm(rows[1:], axis=0) / np.sqrt(len(values))  # row 0 has the means
        shares = (np.abs(fit) * spreads)[1:] / values.std()
        sources = dict.fromkeys(n for n, share in zip(owners, shares, strict=True) if share > 0.02)
        raise InputError(
            f"{response.name} follows from {' and '.join(sources) or 'the covariates'}, with no "
            f"noise left. Give {spelt('covariates')} that leave out whatever is measured with the "
            "response."
        )
    return float(np.abs(values).max()), float(np.ptp(values)), float(sigma)


def _triangles(design: DesignMatrix, responses: Array) -> Iterator[Array]:
    """Of each block's rows that have a response, with it as their last column."""
    for block in design.blocks(0, len(responses)):
        if (known := ~np.isnan(responses[block])).any():
            rows = np.column_stack([design.rows(block), responses[block]])
            yield upper_factor(rows[known])
