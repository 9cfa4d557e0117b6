"""The parameters of a regression on a table, and the names that stand for several of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import TYPE_CHECKING, Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import choosing
from vantrees.numerics.matrices import Indices
from vantrees.study.losses import Loss, Target
from vantrees.study.priors import Box, Prior
from vantrees.study.problem import parameter_names
from vantrees.tables import disclosure, header
from vantrees.tables.layout import INTERCEPT

if TYPE_CHECKING:  # it loads pandas
    from vantrees.tables.design import DesignMatrix


class Coefficients:
    """The intercepts, then the slopes. `cp` stands for every `cp[...]`, and so does `intercept`."""

    def __init__(
        self,
        slopes: Mapping[str, list[str]],
        intercept: str,
        sites: Sequence[str],
        references: Mapping[str, str],
    ) -> None:
        """`slopes` has those of each term, and `references` each category's reference level."""
        own = (f"{INTERCEPT}[{name}]" for name in sites)
        kinds = {"site": own, "common": [INTERCEPT], "none": []}
        self.intercepts = list(kinds[intercept])
        self.has_own_intercepts = intercept == "site"
        self.slopes = [name for names in slopes.values() for name in names]
        self.groups = {INTERCEPT: self.intercepts, **slopes}
        self.references = {f"{name}[{level}]": name for name, level in references.items()}
        if (dim := len(self.intercepts) + len(self.slopes)) > limits.DENSE_PARAMETERS:
            raise InputError(
                f"an intercept for each site makes {dim:,} parameters; the limit is "
                f"{limits.DENSE_PARAMETERS:,}. Set {choosing('intercept', 'common')}."
            )
        self.names = parameter_names([*self.intercepts, *self.slopes])

    @classmethod
    def of(cls, design: "DesignMatrix") -> "Coefficients":
        references = design.audit.reference_levels
        return cls(design.slopes, design.layout.intercept, design.sites.names, references)

    def places(self, sites: Indices) -> Indices:
        """For each of these sites, the parameters that the columns of its design belong to."""
        if len(self.intercepts) < 2:
            return np.broadcast_to(np.arange(len(self.names)), (len(sites), len(self.names)))
        slopes = np.arange(len(self.intercepts), len(self.names))
        return np.column_stack([sites, np.tile(slopes, (len(sites), 1))])

    def exposed(self, design: "DesignMatrix") -> frozenset[str]:
        """The parameters that belong to one small site or one person."""
        owners = disclosure.owners(design.audit.sites, design.people(slice(None)))
        rows = np.arange(len(owners))
        if design.weights is not None and design.has_counts:  # such a row has a second owner
            shared = np.flatnonzero((design.weights > 1) & (owners >= 0))
            rows = np.append(rows, shared)
            owners = np.append(owners, owners.max() + 1 + shared)
        flags = [
            disclosure.exposed(column, owners)
            for term in design.terms
            for column in design.parts(term, rows)
        ]
        slopes = compress(self.slopes, chain.from_iterable(flags))
        small = design.sites.small
        own = compress(self.intercepts, small) if design.layout.intercept == "site" else ()
        # In a table of one small site every floor is that site's, the one that was asked for too.
        return frozenset([*own, *slopes] if len(small) > 1 or not small[0] else ())

    def prior(self, given: Prior) -> Prior:
        with inside("prior"):
            changes = {"centre": self._spread("centre", given.centre)}
            if isinstance(given, Box):
                changes["half_widths"] = self._spread("box", given.half_widths)
            return replace(given, **changes)

    def loss(self, given: Loss | None) -> Loss:
        """By default the slopes count, or the intercepts if there is nothing else."""
        if not isinstance(given, Target):
            return given or Target(self.slopes or self.intercepts)
        with inside("loss"):
            return Target([n for name in given.parameters for n in self._members("target", name)])

    def by_place(self, key: str, given: object) -> dict[int, float]:
        """From a table by name, in which a category may have a table by level."""
        if not hasattr(given, "items"):
            raise InputError(f"{key} must be a table by name, such as {{ arm = 0.5 }}.")
        flat: dict[str, object] = {}
        for name, value in given.items():
            is_nested = isinstance(value, Mapping)
            flat |= {f"{name}[{k}]": x for k, x in value.items()} if is_nested else {name: value}
        values = self._spread(key, checks.vector(key, flat))
        return dict(zip(checks.positions(key, values, self.names), values.values(), strict=True))

    def _spread(self, key: str, values: Any) -> Any:
        """A table by parameter. One member's own entry wins over its group's."""
        if not isinstance(values, Mapping):
            return values
        shared: dict[str, float] = {}
        own = {}
        for name, value in values.items():
            if (members := self._members(key, name)) == [name]:
                own[name] = value
            else:
                shared |= dict.fromkeys(members, value)
        places = checks.positions(key, own, self.names)
        return shared | {self.names[j]: x for j, x in zip(places, own.values(), strict=True)}

    def _members(self, key: str, name: Any) -> list[Any]:
        if name not in self.slopes and header.matches(name, list(self.references)):
            raise InputError(
                f"{checks.shown(name)} in {key} is the reference level, which has no coefficient. "
                "The other levels are measured against it."
            )
        groups = list(self.groups)
        if len(found := header.matches(name, groups)) != 1:
            self._check_interaction(key, name)
            return [name]
        if (members := self.groups[groups[found[0]]]) == [groups[found[0]]]:
            return [name]
        if key not in ("box", "centre") and not members:
            raise InputError(
                f"{checks.shown(name)} in {key} has no coefficient: the model leaves it out, or "
                "it has only one level."
            )
        return list(members)

    def _check_interaction(self, key: str, name: object) -> None:
        """The nearest name would be a main effect's."""
        if isinstance(name, str) and ":" in name and not header.matches(name, self.names):
            listed = [own for own in self.slopes if ":" in own]
            hint = f"Its interactions are {checks.some(listed, 6)}." if listed else ""
            raise InputError(
                f"{checks.shown(name)} in {key} is not a parameter of the model. "
                + (hint or "List the interaction in covariates too.")
            )
