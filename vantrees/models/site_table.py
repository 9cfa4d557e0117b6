"""Regression on a site table. Its sites become the clients, given their rows' covariates."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import setting, spelt
from vantrees.models import common, logistic, site_clients
from vantrees.models.coefficients import Coefficients
from vantrees.models.laws import Normal
from vantrees.models.model import Model
from vantrees.models.site_rows import SiteRows
from vantrees.numerics import threads
from vantrees.study.clients import Client
from vantrees.study.schema import Document
from vantrees.tables import factors
from vantrees.tables.audit import TableProblem
from vantrees.tables.design import DesignMatrix
from vantrees.tables.layout import Layout
from vantrees.tables.sheet import read_sheet
from vantrees.tables.source import Source

CONDITIONAL = (
    "The bound is conditional on the table's covariates. At the table's own sizes it holds even if "
    "only the outcomes are protected."
)
NOT_PRIVATE = (
    "A report shows no row of the table, and a file holds none unless they were embedded. Both "
    "are computed from the rows without noise, so they are not themselves private."
)
DROPPED = (
    "Rows with a missing cell are dropped ({:,} of {:,}). The bound covers only analyses that "
    "drop them too, and n counts only what is kept."
)
WEIGHTED = "Each row stands for as many people as its {} says."
COMPLETED = (
    "rows with a missing cell count as if they were observed, with the second moments of their "
    "site's complete rows. A site that has none borrows those of all sites."
)
# A claim leaves this over the design's least singular value, so that it still holds with the
# factors and misfits of another machine, or of the rows in another order.
REFACTORING = 5e-15


def read(
    document: Document, model: Mapping[str, Any], assumption: str, regression: Model
) -> TableProblem:
    is_linear = isinstance(regression, Normal)
    common.refuse(document, ["parameters"], "the table's columns name the parameters")
    with inside("model"):
        layout = layout_of(model)
        correlation = _correlation(model, is_linear)
    with inside_table(model["data"]):
        sheet = read_sheet(model["data"], layout, layout.covariates).person_by_person()
        design = DesignMatrix(sheet, layout)
        coefficients = Coefficients.of(design)
        _check_size(design)
    document.names = coefficients.names
    prior, loss = coefficients.prior(document.prior()), coefficients.loss(document.loss())
    with inside("prior"):
        envelope = None if is_linear else logistic.Envelope(prior, coefficients.names)
    overrides = site_clients.overrides(document, design, ("sigma",) if is_linear else ())
    rows = SiteRows(design, coefficients, envelope, correlation)
    batches = rows.batches()
    with threads.mapper([design.width**2]):
        stacks = ((batch.sites, batch.fit.rows) for batch in batches)
        units, blind, least = factors.blind_directions(stacks, layout.intercept == "site")
        clients = site_clients.Maker(document, model, regression, rows).clients(batches, overrides)
    # A stored file has its own wording of the first sentence, and keeps it.
    stored = (text for text in document.remarks()["assumptions"] if isinstance(text, str))
    conditional = next((text for text in stored if text.startswith(CONDITIONAL)), CONDITIONAL)
    remarks = document.remarks([assumption, conditional, *_assumptions(design, correlation)])
    if design.audit.kept > len(design.order):
        remarks["caveats"].insert(0, COMPLETED)
    return TableProblem(
        clients,
        prior,
        loss,
        coefficients.names,
        audit=design.audit,
        blind=blind,
        units=units,
        _exposed=coefficients.exposed(design),
        _rounding=REFACTORING / least,
        _least=least,
        _source=_source(design, model, is_linear, overrides, clients),
        _only_prior=prior if envelope and envelope.centre.any() else None,
        **remarks,
    )


def _source(
    design: DesignMatrix,
    model: Mapping[str, Any],
    is_linear: bool,
    overrides: Mapping[str, Mapping[str, Any]],
    clients: Sequence[Client],
) -> Source:
    settings = {"name": "linear-regression" if is_linear else "logistic-regression"} | {
        key: value for key, value in asdict(design.layout).items() if value is not None
    }
    settings |= {key: float(model[key]) for key in ("sigma", "correlation") if key in model}
    own = numbers_by_site(overrides, ["sigma"])
    return Source(located(model["data"]), design.secret(), settings, own, clients)


def located(data: object) -> object:
    return data.resolve() if isinstance(data, Path) else data


def numbers_by_site(
    entries: site_clients.Overrides, keys: Sequence[str]
) -> dict[str, dict[str, float]]:
    return {name: {k: float(own[k]) for k in keys if k in own} for name, own in entries.items()}


def inside_table(data: object) -> AbstractContextManager[None]:
    return inside(setting("data", checks.shown(str(data))) if isinstance(data, Path) else "data")


def layout_of(model: Mapping[str, Any]) -> Layout:
    if "covariance" in model:
        raise InputError("data and covariance are two ways to give the design; keep one.")
    if "covariates" not in model:
        raise InputError(f"{spelt('covariates')} is missing. List the columns that the model uses.")
    return Layout(**{key.name: model[key.name] for key in fields(Layout) if key.name in model})


def _correlation(model: Mapping[str, Any], is_linear: bool) -> float:
    if "subject" not in model and "correlation" in model:
        raise InputError(
            f"{spelt('correlation')} needs {spelt('subject')}, the column that says whose row it "
            "is."
        )
    if is_linear and "subject" in model and "correlation" not in model:
        raise InputError(
            "subject needs correlation, between the noise in two rows of one person. Write 0 if "
            "they are independent."
        )
    correlation = checks.number("correlation", model.get("correlation", 0), -1, 1)
    if correlation == 1:
        raise InputError("correlation must be below 1.")
    if correlation and not is_linear:
        raise InputError(
            "a correlation does not fix the joint law of binary outcomes, so no bound follows. "
            "Remove it: a person's rows are then independent, given their covariates."
        )
    return correlation


def _check_size(design: DesignMatrix) -> None:
    floats = design.width * int(np.minimum(design.sites.heights, design.width).sum())
    if floats > limits.INFORMATION_NUMBERS:
        raise InputError(
            f"the sites' information takes {floats:.1e} numbers; the limit is "
            f"{limits.INFORMATION_NUMBERS:.0e}. Use fewer sites or covariates."
        )


def _assumptions(design: DesignMatrix, correlation: float) -> Iterator[str]:
    layout, audit = design.layout, design.audit
    if layout.weight:
        yield WEIGHTED.format(layout.weight)
    elif layout.subject is None:
        yield "Each row is a different person."
    else:
        link = f"have correlation {correlation:g}" if correlation else "are independent"
        yield (
            f"n counts people, by {layout.subject}, and each is at one site. A person's rows "
            f"{link}, given the covariates."
        )
    if audit.kept < audit.rows:
        yield DROPPED.format(audit.rows - audit.kept, audit.rows)
    yield NOT_PRIVATE
