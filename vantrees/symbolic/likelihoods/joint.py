"""The law of a record that is not one number: a vector, with covariates, or censored."""

from functools import cached_property, lru_cache

import numpy as np
import sympy

from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.symbolic.likelihoods import gauges, levels, nesting, stable
from vantrees.symbolic.likelihoods.density import Density, Point, shown
from vantrees.symbolic.likelihoods.evaluation import UndefinedError, evaluate
from vantrees.symbolic.likelihoods.laws import ACCURACY, Law, MassError, ScalarLaw
from vantrees.symbolic.likelihoods.levels import Level
from vantrees.symbolic.likelihoods.nesting import Nodes
from vantrees.symbolic.likelihoods.variables import Variable

_SLICES = np.array([0.31, 0.73, 0.03, 0.97])
_FAINT = 1e-9  # of the information without censoring
_HEAVY = " If a tail is heavier than 1/x^2, write the model for the logarithm of that variable."


def law_of(density: Density, point: Point) -> Law:
    return (ScalarLaw if density.is_scalar else JointLaw)(density, point)


class JointLaw(Law):
    """Given the covariates that have a value at the point, and averaged over the others."""

    def check_mass(self, least: float = 1 - ACCURACY, most: float = 1 + ACCURACY) -> None:
        mass, _, error = self.moments
        if not least <= mass <= most:
            is_clear = error <= ACCURACY and mass < 1e30
            found = f"{mass:.7g}" if is_clear else "no clear value"
            where = "; ".join(map(str, self.density.outcomes))
            raise (MassError if is_clear else InputError)(
                f"at {shown(self.point)}, the density's mass over {where} comes to {found}, and "
                "not to 1. Give its logarithm, with every constant and before any censoring, and "
                f"check each support.{'' if is_clear else _HEAVY}"
            )

    def _irregular(self, finding: str) -> InputError:
        return InputError(f"{super()._irregular(finding)}{_HEAVY}")

    @cached_property
    def _settled(self) -> tuple[Array, Array, float]:
        with inside(f"at {shown(self.point)}"):
            return nesting.settled(_plan(self.density), self.point, self._sums, ACCURACY)

    @cached_property
    def moments(self) -> tuple[float, Array, float]:
        (mass, *entries, rim), _, error = self._settled
        return mass, np.reshape(entries, (len(self.density.parameters), -1)), max(error, rim)

    @property
    def units(self) -> Array:
        return np.sqrt(self._settled[1][1 : -1 : len(self.density.parameters) + 1])

    def _at(self, nodes: Nodes) -> tuple[Array, Array]:
        """Each node's mass, and its scores."""
        (log, scores), known = self.density.stable, {**self.point, **nodes.values}
        laws = [
            stable.log_density(z.log) for z in self.density.covariates if z.symbol in nodes.values
        ]
        try:
            *values, total = evaluate([*scores, sympy.Add(log, *laws, evaluate=False)], known)
        except UndefinedError as error:
            raise UndefinedError(
                f"{error} somewhere. Check the parameters' range, the covariates' and the support."
            ) from None
        masses = np.nan_to_num(np.exp(total + nodes.weights), nan=0, posinf=np.inf)
        found = np.array([np.broadcast_to(value, masses.shape) for value in values])
        return masses, np.where(np.isfinite(found) & (masses > 0), found, 0)

    def _sums(self, nodes: Nodes) -> tuple[Array, Array]:
        """The mass, E[s s'] and the rim's share of it. A limit's score is the mean beyond it."""
        masses, scores = self._at(nodes)
        weighted, seen = masses * scores, nodes.side == 0
        atom = (2 * nodes.line + (nodes.side > 0))[~seen]
        chances = np.bincount(atom, masses[~seen])
        slopes = np.array([np.bincount(atom, row) for row in weighted[:, ~seen]])
        matrix = weighted[:, seen] @ scores[:, seen].T + slopes / (chances + 1e-300) @ slopes.T
        squares = weighted * scores
        sizes = matrix.diagonal() + _FAINT * squares.sum(axis=1) + 1e-300
        rim = (squares[:, nodes.on_rim(masses)].sum(axis=1) / sizes).max()
        totals = np.r_[masses.sum(), matrix.ravel(), rim]
        return totals, np.r_[1, np.outer(sizes**0.5, sizes**0.5).ravel(), np.inf]

    @np.errstate(all="ignore")
    def records(self) -> list[dict[sympy.Symbol, float]]:
        """The nodes at some quantiles, in the rule's own order."""
        nodes = nesting.rule(_plan(self.density), self.point, 6, {})
        totals = self._at(nodes)[0].cumsum()
        places = np.searchsorted(totals, _SLICES * totals[-1])
        return [{symbol: values[at] for symbol, values in nodes.values.items()} for at in places]

    def check_regular(self) -> None:
        """A jump that moves with a parameter shows on lines through typical records."""
        density, _ = self.density, self.information
        rough = [
            u
            for kind, u in gauges.sources(density.stable[:1])
            if kind not in ("unit", "wave") and u.has(*density.parameters) and not u.is_positive
        ]
        for variable in *density.covariates, *density.outcomes:
            x = variable.symbol
            if not variable.support.discrete and any(u.has(x) for u in rough):
                points = ({**self.point, **record} for record in self.records())
                for point in dict.fromkeys(
                    tuple(p for p in e.items() if p[0] != x) for e in points
                ):
                    line = ScalarLaw(_along(density, variable), dict(point))
                    line.check_smooth(line.moments[1])


@lru_cache(8)
def _plan(density: Density) -> list[Level]:
    return levels.plan(density.covariates, density.outcomes, density.stable[0])


@lru_cache(32)
def _along(density: Density, variable: Variable) -> Density:
    return density.along(variable)
