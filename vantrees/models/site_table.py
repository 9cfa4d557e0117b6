"""Regression on a site table. Its sites become the clients, given their rows' covariates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from flint import arb

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import setting, spelt
from vantrees.models import common, logistic
from vantrees.models.coefficients import Coefficients
from vantrees.models.laws import Normal
from vantrees.models.model import Model
from vantrees.models.site_rows import SiteClient, SiteRows
from vantrees.numerics import balls, threads
from vantrees.study.clients import Client
from vantrees.study.schema import Document
from vantrees.tables import factors
from vantrees.tables.audit import TableProblem
from vantrees.tables.cells import label_of
from vantrees.tables.design import DesignMatrix, SiteSpan
from vantrees.tables.layout import Layout
from vantrees.tables.sheet import read_sheet
from vantrees.tables.source import Source

CONDITIONAL = (
    "The bound is conditional on the table's covariates. At the table's own sizes it holds even if "
    "only the outcomes are protected. The proof starts from each site's triangular factor, found "
    "in floating point."
)
NOT_PRIVATE = (
    "A report shows no row of the table, and a file holds none unless they were embedded. Both "
    "are computed from the rows without noise, so they are not themselves private."
)
DROPPED = (
    "Rows with a missing cell are dropped ({:,} of {:,}). The bound covers only analyses that "
    "drop them too, and n counts only what is kept."
)
COMPLETED = (
    "rows with a missing cell count as if they were observed, with the second moments of their "
    "site's complete rows. A site that has none borrows those of all sites."
)
NEARLY_DEPENDENT = (
    "that rounding leaves the table's information intact. Its columns are nearly dependent, to "
    "one part in {:.0e}. Centre those with a large offset, such as years and their powers."
)
# QR moves the information by about 1e-16 / s, where s is the design's least singular value.
ALLOWANCE, WELL_CONDITIONED = 1e-14, 1e-8
REFACTORING = 1e-15  # a claim leaves this over s, so that it holds after another machine's QR


def read(
    document: Document, model: Mapping[str, Any], assumption: str, regression: Model
) -> TableProblem:
    is_linear = isinstance(regression, Normal)
    common.refuse(document, ["parameters"], "the table's columns name the parameters")
    with inside("model"):
        layout = _layout(model)
        correlation = _correlation(model, is_linear)
    source = model["data"]
    with inside(setting("data", checks.shown(str(source))) if isinstance(source, Path) else "data"):
        design = DesignMatrix(read_sheet(source, layout, layout.covariates), layout)
        coefficients = Coefficients(design)
        sites = [site for site in design.sites if site.n]
        _check_size(sites, design.width, len(coefficients.names))
    document.names = coefficients.names
    prior, loss = coefficients.prior(document.prior()), coefficients.loss(document.loss())
    with inside("prior"):
        envelope = None if is_linear else logistic.Envelope(prior, coefficients.names)
    overrides = _overrides(document, design.sites, ("sigma",) if is_linear else ())
    keeps_rows = (
        design.width * sum(s.span.stop - s.span.start for s in sites) <= limits.CLIPPED_CELLS
    )
    clients = []
    with threads.mapper([design.width**2]):  # BLAS's own threads only slow down a narrow QR
        for index, site in enumerate(sites):
            name = site.audit.name
            entries = {"name": name, "n": site.n, **overrides.get(name, {})}
            with inside(f"site {checks.shown(name)}"):
                rows = SiteRows(
                    design, site.span, coefficients.places(index), envelope, correlation
                )
                precision = common.noise_precision(entries, model) if is_linear else 1.0
                factor = rows.factor(len(coefficients.names))
                client = document.client(entries, factor=factor, scale=_scale(site, precision))
                details: dict[str, Any] = {
                    "rows": (kept := rows.kept()),
                    "_is_small": site.audit.small,
                    "score_shape": rows.shape,
                    "_table_size": rows.people,
                    "_score_rows": rows.of_score(client.fisher, kept) if keeps_rows else None,
                }
                client = SiteClient(**vars(client) | details, model=regression)
                clients.append(_with_tails(client, rows))
        triangles = (c.fisher.values[:, coefficients.places(i)] for i, c in enumerate(clients))
        units, blind, least = factors.blind_directions(triangles, layout.intercept == "site")
    clients = [replace(c, scale=c.scale * (1 + ALLOWANCE / least)) for c in clients]
    remarks = document.remarks([assumption, *_assumptions(design, correlation)])
    if least < WELL_CONDITIONED:
        remarks["caveats"].insert(0, NEARLY_DEPENDENT.format(1 / least))
    if any(site.audit.kept > site.audit.complete for site in sites):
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
    sigmas = {name: float(own["sigma"]) for name, own in overrides.items() if "sigma" in own}
    data = model["data"].resolve() if isinstance(model["data"], Path) else model["data"]
    return Source(data, design.secret(), settings, sigmas, clients)


def _layout(model: Mapping[str, Any]) -> Layout:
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


def _check_size(sites: list[SiteSpan], width: int, dim: int) -> None:
    floats = dim * sum(min(site.audit.complete or width, width) for site in sites)
    if floats > limits.INFORMATION_NUMBERS:
        raise InputError(
            f"the sites' information takes {floats:.1e} numbers; the limit is "
            f"{limits.INFORMATION_NUMBERS:.0e}. Use fewer sites or covariates, or a common "
            "intercept."
        )


def _overrides(
    document: Document, sites: list[SiteSpan], extra_keys: tuple[str, ...]
) -> dict[str, dict[str, Any]]:
    """The entries of [[clients]], by site."""
    by_name = {site.audit.name: site for site in sites}
    by_key = {name.casefold(): site for name, site in by_name.items()}
    found: dict[str, dict[str, Any]] = {}
    for index in document.client_indices() if document.tables.get("clients", []) != [] else ():
        with document.client_table(index, extra_keys) as entries:
            if "name" not in entries and len(sites) > 1:
                raise InputError("name is missing. Say which of the table's sites this is for.")
            name = entries.pop("name", sites[0].audit.name)
            if (site := by_name.get(str(name)) or by_key.get(label_of(name).casefold())) is None:
                hint = checks.suggestion(name, [site.audit.name for site in sites])
                raise InputError(f"the table has no such site. {hint}")
            if site.audit.name in found:
                raise InputError("an earlier entry is for the same site; merge the two.")
            if not site.n and entries.keys() & {"n", "count"}:
                raise InputError("the site has no complete row, so there is nothing to scale.")
            found[site.audit.name] = entries
    return found


def _scale(site: SiteSpan, precision: float) -> float:
    """From the complete rows' information to that of one of the table's n units, rounded up."""
    complete = site.span.stop - site.span.start
    with balls.precision():
        scale = balls.up(arb(precision) * site.audit.kept / (complete * site.n))
    return max(scale, 1 / limits.NUMBER)


def _with_tails(client: Client, rows: SiteRows) -> Client:
    if not client.privacy.is_approximate:
        return client
    if not client.privacy.lacks_score:
        raise InputError("score does not apply: the table supplies the score's tails. Remove it.")
    return client.with_score(rows.score())


def _assumptions(design: DesignMatrix, correlation: float) -> Iterator[str]:
    layout, audit = design.layout, design.audit
    yield CONDITIONAL
    if layout.subject is None:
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
