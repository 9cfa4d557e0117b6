"""A study at assumed coefficients, whose sites draw their records from the rows of a table."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.models import common, site_clients, site_table
from vantrees.models.assumed import doubts, forms, from_rows, studies
from vantrees.models.assumed.assumption import Assumption
from vantrees.models.assumed.outcome_columns import OutcomeColumns
from vantrees.models.coefficients import Coefficients
from vantrees.models.overridden import Overridden
from vantrees.study.clients import PopulationClient, place_of
from vantrees.study.forms import Form
from vantrees.study.populations import Population, Stratum
from vantrees.study.schema import Document
from vantrees.tables import factors, variables
from vantrees.tables.audit import TableProblem
from vantrees.tables.cells import Labels
from vantrees.tables.design import DesignMatrix
from vantrees.tables.sheet import read_sheet
from vantrees.tables.source import Source, row_hashes

OWN_ROWS = "A site's population is its rows of the table{}."
ALL_ROWS = "Every site's population is the table's rows{}."
COMPLETED = (
    "rows with a missing cell count in n, as if they were drawn from their site's complete rows. "
    "A site that has none borrows those of all sites."
)
REFITTING = 100  # another machine's fit differs by more than its factors do


class Site(NamedTuple):
    """A client's `entries`, and the `place` of its rows among the table's sites."""

    name: str
    place: int
    entries: Mapping[str, Any]


def read(document: Document, settings: Mapping[str, Any], assumption: Assumption) -> TableProblem:
    common.refuse(document, ["population"], "the table is the population")
    model, own_keys = assumption.model, studies.client_keys(assumption.model)
    design, known = _design(settings, assumption)
    document.names = known.names
    with inside("model"):
        is_public = checks.flag("data_is_public", settings.get("data_is_public", False))
    taken = from_rows.taken(design, known, assumption, settings)
    maker = studies.Maker(document, model, {**settings, **taken.settings}, known, taken.values)
    maker.site_sd  # noqa: B018, so that its errors name no client
    sites, strata = _sites(document, design, own_keys), _strata(design)
    studies.check_size(known, len(sites))
    clients = list(_clients(maker, design, sites, strata))
    stacks = ((np.array([place]), stratum.rows[None]) for place, stratum in enumerate(strata))
    units, blind, least = factors.blind_directions(stacks, known.has_own_intercepts)
    frame = maker.frame(clients, [*taken.assumptions, *_assumptions(design)])
    if design.audit.kept > len(design.order):
        frame["caveats"].insert(0, COMPLETED)
    has_follow_up = all("follow_up" in {**settings, **site.entries} for site in sites)
    notes = (
        *taken.notes,
        *doubts.on_defaults(assumption, known, has_follow_up),
        *doubts.on_units(maker, design.terms, from_rows.spreads(design)),
    )
    stated = {key: value for key, value in asdict(design.layout).items() if value is not None}
    source = Source(
        site_table.located(settings["data"]),
        design.secret(),
        _plain({key: x for key, x in settings.items() if key != "data"} | stated),
        site_table.numbers_by_site({site.name: site.entries for site in sites}, own_keys),
        clients,
        assume=_plain(assumption.entries),
    )
    return TableProblem(
        **frame,
        audit=replace(design.audit, notes=(*design.audit.notes, *notes)),
        blind=blind,
        units=units,
        _exposed=taken.exposed,
        _rounding=min(site_table.REFACTORING * REFITTING**assumption.is_fitted / least, 0.5),
        _least=least,
        _source=source,
        _form=_form(model, settings, design),
        _is_public=is_public,
    )


def _form(model: str, settings: Mapping[str, Any], design: DesignMatrix) -> Form:
    levels = {name: x.names for name, x in design.values.items() if isinstance(x, Labels)}
    binary = design.values.keys() - levels.keys() - from_rows.spreads(design).keys()
    return forms.of(model, settings, design.terms, levels, sorted(binary))


def _design(
    settings: Mapping[str, Any], assumption: Assumption
) -> tuple[DesignMatrix, Coefficients]:
    with inside("model"):
        layout = site_table.layout_of(settings)
        columns = OutcomeColumns(assumption.model, settings, layout, assumption.is_fitted)
    with site_table.inside_table(settings["data"]):
        measured = [*layout.covariates, *columns.names.values()]
        sheet = read_sheet(settings["data"], layout, measured)
        design = DesignMatrix(sheet, layout, columns.read(sheet))
        design.audit = replace(design.audit, notes=(*design.audit.notes, *columns.notes))
        known = Coefficients.of(design)
        studies.check_size(known, len(design.sites.names))
    return design, known


def _sites(document: Document, design: DesignMatrix, own_keys: tuple[str, ...]) -> list[Site]:
    """Without a column of sites, each entry of [[clients]] draws from the whole table."""
    if design.layout.site or document.tables.get("clients", []) == []:
        given = site_clients.overrides(document, design, own_keys)
        return [Site(name, at, given.get(name, {})) for at, name in enumerate(design.sites.names)]
    listed: dict[str, Mapping[str, Any]] = {}
    for index in document.client_indices():
        with document.client_table(index, own_keys) as entries:
            name = checks.label("name", entries.pop("name", place_of(index, None)))
            if listed.setdefault(name, entries) is not entries:
                raise InputError("an earlier entry has the same name. Rename one, or give a count.")
    if isinstance(document, Overridden) and document.overrides:
        listed |= document.at_sites(dict.fromkeys(listed, 1), listed, own_keys)
    return [Site(name, 0, entries) for name, entries in listed.items()]


def _strata(design: DesignMatrix) -> list[Stratum]:
    """For each site. Equal rows are merged where their weights add up exactly."""
    sites, height = design.sites, len(design.order)
    owners = np.arange(len(sites.names)).repeat(sites.complete)
    times = design.outcomes.get("follow_up", np.ones(height))
    weights = np.ones(height) if design.weights is None else design.weights
    columns = [owners, times, *map(variables.cells, design.values.values())]
    order = np.lexsort([row_hashes(owners, columns), owners])
    is_first = np.full(height, not design.has_counts)
    is_first[0] = True
    for column in columns:
        is_first[1:] |= np.diff(column[order]) != 0
    firsts = order[is_first]
    merged = np.add.reduceat(weights[order], np.flatnonzero(is_first))
    everyone = Stratum(np.ascontiguousarray(design.rows(firsts)), merged, times[firsts])
    ends = np.searchsorted(owners[firsts], np.arange(len(sites.names) + 1)).tolist()
    return [
        Stratum(everyone.rows[a:b], merged[a:b], everyone.follow_up[a:b]) if a < b else everyone
        for a, b in pairwise(ends)
    ]


def _clients(
    maker: studies.Maker, design: DesignMatrix, sites: Sequence[Site], strata: Sequence[Stratum]
) -> Iterator[PopulationClient]:
    populations: dict[Hashable, Population] = {}
    for name, place, own in sites:
        with inside(f"site {checks.shown(name)}"):
            if "n" not in own and not design.has_counts:
                raise InputError(
                    f"the weights in {design.layout.weight} are not whole, so they count no "
                    "people. Give the site's n, under [[clients]]."
                )
            stratum, time = strata[place], None
            if "follow_up" in own or "follow_up" not in design.outcomes:
                time = checks.scale(
                    "follow_up", {"follow_up": 1, **maker.settings, **own}["follow_up"]
                )
                stratum = stratum._replace(follow_up=np.full(len(stratum.rows), time))
            if (key := (place, time, repr(own.get("sigma")))) not in populations:
                populations[key] = maker.population([stratum], place, own)
            entries = {"n": int(design.sites.n[place]), **own, "name": name}
            is_small = bool(design.sites.small[place])
            client = maker.client(entries, populations[key], _is_small=is_small, _from_table=True)
        yield client


def _assumptions(design: DesignMatrix) -> Iterator[str]:
    layout, audit = design.layout, design.audit
    weighted = f", in proportion to {layout.weight}" if layout.weight else ""
    yield (OWN_ROWS if layout.site else ALL_ROWS).format(weighted)
    if audit.kept < audit.rows:
        yield site_table.DROPPED.format(audit.rows - audit.kept, audit.rows)
    yield site_table.NOT_PRIVATE


def _plain(value: Any) -> Any:
    """As JSON can hold it. Python may have given an array, a Series or a Fraction."""
    if hasattr(value, "items"):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | None) else float(value)
