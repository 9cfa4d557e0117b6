"""A table's sites as clients. Of those with the same sizes and settings, only one is checked."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.models import common
from vantrees.models.model import Model
from vantrees.models.overridden import NO_ROWS, Overridden
from vantrees.models.site_rows import Batch, Site, SiteClient, SiteRows
from vantrees.numerics import balls
from vantrees.study.clients import Client
from vantrees.study.roster import Roster
from vantrees.study.schema import Document
from vantrees.tables.cells import label_of
from vantrees.tables.design import DesignMatrix

Overrides = Mapping[str, Mapping[str, Any]]


def overrides(document: Document, design: DesignMatrix, extra_keys: tuple[str, ...]) -> Overrides:
    """The entries of [[clients]] by site, with what was given beside the file."""
    listed = _listed(document, design, extra_keys)
    if not (isinstance(document, Overridden) and document.overrides):
        return listed
    kept = {site.name: site.kept for site in design.audit.sites}
    return document.at_sites(kept, listed, extra_keys)


def _listed(document: Document, design: DesignMatrix, extra_keys: tuple[str, ...]) -> Overrides:
    found: dict[str, dict[str, Any]] = {}
    if document.tables.get("clients", []) == []:
        return found
    sites = design.audit.sites
    by_name = {site.name: site for site in sites}
    by_key = {name.casefold(): site for name, site in by_name.items()}
    for index in document.client_indices():
        with Document.client_table(document, index, extra_keys) as entries:  # not yet overridden
            if "name" not in entries and len(sites) > 1:
                raise InputError("name is missing. Say which of the table's sites this is for.")
            name = entries.pop("name", sites[0].name)
            if (site := by_name.get(str(name)) or by_key.get(label_of(name).casefold())) is None:
                raise InputError(f"the table has no such site. {checks.suggestion(name, by_name)}")
            if site.name in found:
                raise InputError("an earlier entry is for the same site; merge the two.")
            if not site.kept and entries.keys() & {"n", "count"}:
                raise InputError(NO_ROWS)
            found[site.name] = entries
    return found


@dataclass(frozen=True)
class Maker:
    """`model` is the document's [model]."""

    document: Document
    model: Mapping[str, Any]
    regression: Model
    rows: SiteRows

    def clients(self, batches: Sequence[Batch], overrides: Overrides) -> Roster:
        known = self.rows.design.sites
        sites = self.rows.sites(batches)
        sizes = known.n, known.kept, known.heights, known.people, known.small
        settings = (_frozen(overrides[n]) if n in overrides else None for n in known.names)
        keys = zip(settings, *(size.tolist() for size in sizes), strict=True)
        seen: dict[Hashable, int] = {}
        checked: list[Client] = []
        clients, kinds = [], []
        for place, (name, site, key) in enumerate(zip(known.names, sites, keys, strict=True)):
            if (kind := seen.get(key)) is None:
                kind = len(checked)
                with inside(f"site {checks.shown(name)}"):
                    checked.append(self._checked(place, site, overrides.get(name, {})))
                if self.rows.is_even or not checked[-1].privacy.is_approximate:
                    seen[key] = kind
            clients.append(_like(checked[kind], name, site))
            kinds.append(kind)
        return Roster.of_kinds(clients, np.array(kinds))

    def _checked(self, place: int, site: Site, own: Mapping[str, Any]) -> Client:
        known = self.rows.design.sites
        n, kept, height = int(known.n[place]), int(known.kept[place]), int(known.heights[place])
        entries = {"n": n, **own}
        precision = 1.0 if self.rows.envelope else common.noise_precision(entries, self.model)
        with balls.precision():  # from the complete rows' information to that of one of n units
            scale = max(balls.up(arb(precision) * kept / (height * n)), 1 / limits.NUMBER)
        client = self.document.client(entries, factor=site.fisher, scale=scale)
        if client.privacy.is_approximate:
            if not client.privacy.lacks_score:
                raise InputError(
                    "score does not apply: the table supplies the score's tails. Remove it."
                )
            client = client.with_score(self.rows.score(place, site.fisher.rows))
        details: dict[str, Any] = {
            "rows": None,
            "_is_small": bool(known.small[place]),
            "score_shape": self.rows.shape,
            "_table_size": int(known.people[place]),
        }
        return SiteClient(**vars(client) | details, model=self.regression)


def _like(checked: Client, name: str, site: Site) -> Client:
    """`dataclasses.replace` would check it all again, which takes twenty times as long."""
    client, scale = object.__new__(SiteClient), checked.scale
    vars(client).update(
        vars(checked),
        name=name,
        fisher=site.fisher,
        scale=scale if site.growth == 1 else math.nextafter(scale * site.growth, math.inf),
        rows=site.kept,
        _score_rows=site.of_score,
    )
    return client


def _frozen(value: object) -> Hashable:
    """Equal only for settings that are read alike, which 1 and true are not."""
    if type(value) in (str, bool, int, float):
        return type(value).__name__, value
    if isinstance(value, dict):
        return dict, *value, *map(_frozen, value.values())
    return (list, *map(_frozen, value)) if isinstance(value, list) else id(value)
