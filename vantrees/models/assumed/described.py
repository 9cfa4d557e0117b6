"""A study whose sites' covariates are described in [population], with no rows."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models.assumed import covariates, quadrature
from vantrees.models.assumed.covariates import Continuous, Covariate, Discrete
from vantrees.models.assumed.doubts import Spread
from vantrees.models.assumed.studies import check_size
from vantrees.models.coefficients import Coefficients
from vantrees.study.clients import place_of
from vantrees.study.populations import Stratum
from vantrees.study.schema import Document
from vantrees.tables import header, terms
from vantrees.tables.layout import Layout

QUADRATURE = (
    "the average over the population is taken by quadrature, since a covariate is continuous or "
    "there are too many combinations to list."
)


@dataclass(frozen=True)
class Site:
    """Its entry of [[clients]], the `laws` of its variables, and its `follow_up`: a number, or the
    name of a variable."""

    entries: Mapping[str, Any]
    laws: Mapping[str, Covariate]
    follow_up: float | str

    @property
    def key(self) -> Hashable:
        return *self.laws.values(), self.follow_up


class Description:
    """The sites, and the coefficients that their covariates have."""

    def __init__(
        self, document: Document, model: Mapping[str, Any], own_keys: Sequence[str]
    ) -> None:
        with inside("population"):
            self._shared = _by_name(document.tables.get("population", {}))
        self._laws = {name: _law(name, given, "population") for name, given in self._shared.items()}
        with inside("model"):
            self.layout = Layout(model.get("covariates", list(self._unused(model))))
            self.intercept = checks.choice(
                "intercept", model.get("intercept", "common"), ("common", "site", "none")
            )
            self.terms = terms.parsed(self.layout.covariates, lambda name: bool(self._find(name)))
            self.terms = {
                ":".join(term): term
                for term in (
                    tuple(self._find(name) or name for name in own) for own in self.terms.values()
                )
            }
            if not self.terms and self.intercept == "none":
                raise InputError("there is nothing to estimate. Give covariates or an intercept.")
            self.variables = terms.variables(self.terms)
            for role in model.keys() & {"response", "time", "event"}:
                if header.matches(name := checks.label(role, model[role]), self.variables):
                    raise InputError(
                        f"the {role} {name!r} would be a covariate too. Leave it out of "
                        "[population] and covariates: [assume] says how often it happens."
                    )
            _follow_up(model.get("follow_up", 1))
        self.sites = []
        for index in document.client_indices():
            with document.client_table(index, ("population", *own_keys)) as entries:
                self.sites.append(self._site(entries, model))
        self._check_constants()
        with inside("model"):
            self.levels = self._levels(model.get("reference", {}))
            others = {name: levels[1:] for name, levels in self.levels.items()}
            self.known = Coefficients(
                {name: terms.slopes(term, others) for name, term in self.terms.items()},
                self.intercept,
                [
                    str(s.entries.get("name") or place_of(at, None))
                    for at, s in enumerate(self.sites)
                ],
                {name: levels[0] for name, levels in self.levels.items()},
            )
        arms = (math.prod(len(x.values) for x in _per_site(site).values()) for site in self.sites)
        check_size(self.known, sum(arms))
        self.is_exact = True

    @property
    def assumptions(self) -> list[str]:
        lines = [f"The reference level of {name} is {own[0]}." for name, own in self.levels.items()]
        return ["Within a site, the covariates are independent."] * (
            len(self.variables) > 1
        ) + lines

    @property
    def spreads(self) -> dict[str, Spread]:
        laws = {name: self._laws.get(name) or self.sites[0].laws[name] for name in self.variables}
        return {name: Spread(x.mean, x.sd) for name, x in laws.items() if isinstance(x, Continuous)}

    @property
    def typical(self) -> Array:
        """The slopes' columns where a baseline is stated, by the study's own population."""
        values = {}
        for name in self.variables:
            laws = [self._laws[name]] if name in self._laws else [s.laws[name] for s in self.sites]
            values[name] = np.array([np.mean([law.typical for law in laws])])
        return self._rows(values, 1)[0, self.intercept != "none" :]

    @property
    def binary(self) -> list[str]:
        def is_binary(law: Covariate) -> bool:
            return isinstance(law, Discrete) and set(law.values) <= {0, 1}

        return [x for x in self.variables if all(is_binary(site.laws[x]) for site in self.sites)]

    def randomised(self, site: Site) -> list[int]:
        """The columns that are a randomised covariate's own."""
        laws = {x: law for x, law in site.laws.items() if isinstance(law, Discrete)}
        marks = [False] * (self.intercept != "none")
        for name, term in self.terms.items():
            is_own = not term[1:] and term[0] in laws and laws[term[0]].is_randomised
            marks += [is_own] * len(self.known.groups[name])
        return np.flatnonzero(marks).tolist()

    def strata(self, site: Site) -> list[Stratum]:
        whole = _per_site(site)
        arms = quadrature.Points({}, np.ones(1))
        for name, law in whole.items():
            arms = arms.times(name, np.arange(len(law.shares), dtype=float), np.array(law.shares))
        points = quadrature.of({name: law for name, law in site.laws.items() if name not in whole})
        self.is_exact &= points.is_exact
        count, found = len(points.weights), []
        for at, chance in enumerate(arms.weights.tolist()):
            drawn = points.values | {name: np.full(count, x[at]) for name, x in arms.values.items()}
            values = {name: self._values(name, site.laws[name], x) for name, x in drawn.items()}
            time = site.follow_up
            follow_up = values[time] if isinstance(time, str) else np.full(count, time)
            found.append(Stratum(self._rows(values, count), points.weights, follow_up, chance))
        return found

    def _values(self, name: str, law: Covariate, drawn: Array) -> Array:
        """A level's value is its place among the study's levels."""
        if isinstance(law, Continuous):
            return drawn
        places = [header.matches(level, self.levels[name])[0] for level in law.levels]
        return np.take(np.array(places or law.values, float), drawn.astype(int))

    def _rows(self, values: Mapping[str, Array], count: int) -> Array:
        def coded(name: str) -> Array:
            column = values[name][:, None]
            return (
                1.0 * (column == np.arange(1, len(self.levels[name])))
                if name in self.levels
                else column
            )

        slopes = (terms.columns(map(coded, term)) for term in self.terms.values())
        return np.hstack([np.ones((count, int(self.intercept != "none"))), *slopes])

    def _unused(self, model: Mapping[str, Any]) -> Iterator[str]:
        return (name for name in self._shared if name != self._find(str(model.get("follow_up"))))

    def _find(self, name: str) -> str | None:
        names = list(self._shared)
        return next((names[place] for place in header.matches(name, names)), None)

    def _site(self, entries: Mapping[str, Any], model: Mapping[str, Any]) -> Site:
        time = _follow_up(entries.get("follow_up", model.get("follow_up", 1)))
        needed = list(self.variables)
        if isinstance(time, str):
            needed.append(time := self._find(time) or time)
        laws, known = dict(self._laws), list(dict.fromkeys([*needed, *self._shared]))
        with inside("population"):
            own = _by_name(entries.get("population", {}))
        for name, given in own.items():
            if not (places := header.matches(name, known)):
                raise InputError(
                    f"population: {name!r} is no covariate. {checks.suggestion(name, known)}"
                )
            meant = known[places[0]]
            laws[meant] = _law(meant, given, "population", self._shared.get(meant))
        for name in needed:
            if name not in laws:
                hint = checks.suggestion(name, laws) if laws else "Or give a table, as data."
                hint = 'List terms apart, as in ["arm", "age"].' if "+" in name else hint
                raise InputError(f"[population] does not describe {name!r}. Add it there. {hint}")
        if isinstance(time, str):
            _check_follow_up(time, laws[time])
        if self.intercept == "site" and _per_site(site := Site(entries, laws, time)):
            raise InputError(
                f'with intercept = "site", nothing tells {next(iter(_per_site(site)))} from the '
                "site's own intercept. Give site_sd instead."
            )
        return Site(entries, {name: laws[name] for name in needed}, time)

    def _check_constants(self) -> None:
        """A number alone is easily written for a share."""
        for name in self.variables if self.intercept != "none" else ():
            law, *others = {site.laws[name] for site in self.sites}
            if not others and isinstance(law, Discrete) and not (law.levels or law.values[1:]):
                raise InputError(
                    f"population: {name} is {law.values[0]:g} for everyone, so it is no covariate. "
                    f"{covariates.FORMS}"
                )

    def _levels(self, references: object) -> dict[str, list[str]]:
        """Each category's, with its reference first."""
        found: dict[str, list[str]] = {}
        for name in self.variables:
            laws = [
                self._laws.get(name) or self.sites[0].laws[name],
                *(s.laws[name] for s in self.sites),
            ]
            first, *others = (law.levels if isinstance(law, Discrete) else [] for law in laws)
            for place, own in enumerate(others):
                if bool(own) != bool(first) or not all(header.matches(x, first) for x in own):
                    raise InputError(
                        f"{name} has the levels {checks.some(first) or 'of a number'}, but others "
                        f"at {place_of(place, self.sites[place].entries.get('name'))}. Give every "
                        "level in [population], with a share of 0 where it is absent."
                    )
            found |= {name: list(first)} if first else {}
        for name, level in terms.references(references, found).items():
            found[name].insert(0, found[name].pop(found[name].index(level)))
        return found


def _by_name(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"expected a table by covariate; found {checks.shown(given)}.")
    return {checks.label("each name", name): entry for name, entry in given.items()}


def _law(name: str, given: object, place: str, shared: object = None) -> Covariate:
    with inside(place), inside(name):
        return covariates.read(covariates.merged(given, shared))


def _per_site(site: Site) -> dict[str, Discrete]:
    return {
        name: law for name, law in site.laws.items() if isinstance(law, Discrete) and law.per_site
    }


def _follow_up(given: object) -> float | str:
    if isinstance(given, list | Mapping):
        raise InputError(
            'follow_up must be a number or a name. For one that varies, write follow_up = "years", '
            "and years = { range = [2, 5] } under [population]."
        )
    return given if isinstance(given, str) else checks.scale("follow_up", given)


def _check_follow_up(name: str, law: Covariate) -> None:
    if not (law.low >= 0 if isinstance(law, Continuous) else law.typical > 0):
        raise InputError(
            f"follow_up is {name}, which must be a positive time. Give it a range, such as "
            "{ range = [1, 3] } for even recruitment."
        )
