"""Whether a prior's range stays where the formula is a density."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import cycle

import numpy as np
import sympy
from flint import arb

from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.numerics import balls
from vantrees.symbolic.formula.special import Phi
from vantrees.symbolic.likelihoods import averages, ranges
from vantrees.symbolic.likelihoods.density import Density, shown
from vantrees.symbolic.likelihoods.evaluation import BALLS, evaluate
from vantrees.symbolic.likelihoods.features import FormulaFeatures
from vantrees.symbolic.likelihoods.gauges import UnresolvedError
from vantrees.symbolic.likelihoods.joint import law_of
from vantrees.symbolic.likelihoods.laws import Law
from vantrees.symbolic.likelihoods.regions import INTERIOR, Maximum, Region

_SCATTERED = 8
_MOST_IN_FEATURES = 40
_FARTHEST_SHIFT = 100.0

Fixed = Mapping[sympy.Symbol, arb]  # the covariates


def survey(density: Density, region: Region) -> tuple[list[Law], list[str]]:
    """Laws across the range that are regular densities, and the caveats on the rest of it."""
    averages.check(density.covariates, {})
    caveats = _check_range(density, region)
    laws, doubts = _sample_laws(density, region)
    return laws, caveats + doubts


def _check_range(density: Density, region: Region) -> list[str]:
    """Refuse a range that leaves the parameter space. Returns the caveats, if that stays open.

    A Gaussian's range is all of space, and the region only says where to start looking.
    """
    caveats = []
    for part, positive in _open_conditions(density):
        used = [z for z in density.covariates if part.has(z.symbol)]
        need = f"{part} must {'be positive' if positive else 'not be zero'}"
        plain = _of_same_sign(part) if used else part
        search, is_proved = _far_search if region.gaussian else _search, True
        for values, is_point in ranges.covering(used):
            centre = density.point(region.centre) | {z: float(v) for z, v in values.items()}
            signed = plain if positive or evaluate([plain], centre)[0] > 0 else -plain
            found = search(signed, density, region, values)
            if found.attained >= 0 and is_point and _is_outside(signed, density, found, values):
                where = shown(centre | density.point(found.point))
                cure = (
                    "Use a box or a ball, with a centre" if region.gaussian else "Move or shrink it"
                )
                raise InputError(
                    f"prior: its range leaves the model's parameter space. There {need}, but the "
                    f"range reaches {where}. {cure}; the centre is 0 unless given."
                )
            is_proved &= found.upper < 0
        if not is_proved:
            caveats.append(f"{need} throughout the prior's range, which was only sampled.")
    return caveats


def _sample_laws(density: Density, region: Region) -> tuple[list[Law], list[str]]:
    """A fault well inside the range is refused. Near its edge it may be the floats' own."""
    # A shift changes nothing, and a large one costs digits.
    reach = np.where([p in density.shifts for p in density.parameters], _FARTHEST_SHIFT, np.inf)

    typical = ranges.typical(density.covariates, {})
    turns = cycle(typical)

    def laws_at(points: Array, covariates: Sequence[ranges.Values] = ({},)) -> list[Law]:
        """The typical covariates take turns, unless others are given."""
        distinct = dict.fromkeys(map(tuple, points.clip(-reach, reach).tolist()))
        pairs = ((density.point(p), own or next(turns)) for p in distinct for own in covariates)
        return [law_of(density, point | values) for point, values in pairs]

    inner, outer = region.scaled(0.618), region.scaled(6 if region.gaussian else 0.999)
    with inside("in the prior's range"):
        laws = laws_at(np.vstack([inner.faces(), inner.scattered(2)]))
        laws += laws_at(inner.scattered(3)[2:], typical) if density.covariates else []
        for law in laws:
            law.check_regular()
        # At the space's edge floats may lose some mass. Far out, the formula need only be real.
        extremes = [(region.scaled(INTERIOR).outline(), 1.01)]
        extremes += [(region.scaled(f).faces(), np.inf) for f in (10, 1e3, 1e6) if region.gaussian]
        for points, most in extremes:
            for law in laws_at(points):
                with suppress(UnresolvedError):  # there a law may shrink to a point
                    law.check_mass(0, most)
        for law in laws_at(inner.scattered(1), ranges.extreme(density.covariates, typical[0])):
            with suppress(UnresolvedError):
                law.check_mass(0, np.inf)
    doubts = []
    others = [outer.outline(_SCATTERED), outer.scattered(_SCATTERED)]
    for law in laws_at(np.vstack([*others, _in_features(density, region)])):
        try:
            law.check_regular()
            laws.append(law)
        except InputError as error:
            doubts.append(f"the formula may not be a regular density throughout the range: {error}")
    return laws, doubts[:1]


def _in_features(density: Density, prior: Region) -> Array:
    """Points where the formula changes quickly, which samples would miss."""
    with suppress(UnresolvedError):  # which is for quadrature to say, if that is used
        if prior.axes.any():
            places = FormulaFeatures(density.own_sources(), density.parameters, prior).places()
            places = places[np.abs(places).max(axis=1) < (6 if prior.gaussian else 0.999)]
            return prior.at(places[:: 1 + len(places) // _MOST_IN_FEATURES])
    return np.zeros((0, prior.dim))


def _open_conditions(density: Density) -> list[tuple[sympy.Expr, bool]]:
    """Those that do not hold by their form alone, with the ones on signs first."""
    conditions = sorted(dict.fromkeys(density.conditions()), key=lambda pair: not pair[1])
    return [(part, positive) for part, positive in conditions if not part.is_positive]


def _of_same_sign(part: sympy.Expr) -> sympy.Expr:
    """u - v for Phi(u) - Phi(v) or e^u - e^v, which cancel at a covariate's far end."""
    top, bottom = sympy.together(part).as_numer_denom()
    terms = sympy.Add.make_args(sympy.expand_mul(top, deep=False) if bottom.is_positive else part)
    more, less = ([s * t for t in terms if (s * t).is_positive] for s in (1, -1))
    if not (len(terms) == 2 and more and less):
        return sympy.S.One if more and len(terms) == 1 else part
    if isinstance(more[0], Phi) and isinstance(less[0], Phi):
        return more[0].args[0] - less[0].args[0]
    gap = sympy.expand_log(sympy.log(more[0]) - sympy.log(less[0]))
    if gap.has(sympy.log) or not sympy.Tuple(*terms).has(sympy.exp):
        return part
    return sympy.Mul(*(factor for factor in sympy.Mul.make_args(gap) if not factor.is_positive))


def _is_outside(part: sympy.Expr, density: Density, found: Maximum, fixed: Fixed) -> bool:
    """At a covariate's far end, a ball around 0 may only have lost its digits."""
    with balls.precision():
        return not fixed or _ceiling(-part, density, list(map(arb, found.point)), fixed) <= 0


def _ceiling(part: sympy.Expr, density: Density, box: Sequence[arb], fixed: Fixed) -> float:
    return balls.up(-evaluate([part], {**density.point(box), **fixed}, BALLS)[0])


def _search(part: sympy.Expr, density: Density, region: Region, fixed: Fixed) -> Maximum:
    """The maximum of -part, as far as its sign."""
    return region.scaled(INTERIOR).maximum(
        lambda box: _ceiling(part, density, box, fixed),
        [part.has(parameter) for parameter in density.parameters],
        lambda found: found.upper < 0 or found.attained >= 0,
    )


def _far_search(part: sympy.Expr, density: Density, region: Region, fixed: Fixed) -> Maximum:
    """A point where the part is surely not positive, if ever wider outlines meet one."""
    points: Array = np.vstack([region.scaled(4.0**k).outline() for k in range(30)])
    with balls.precision():
        for point in points:
            if _ceiling(-part, density, list(map(arb, point.tolist())), fixed) <= 0:
                return Maximum(math.inf, 0.0, point)
    return Maximum(math.inf, -math.inf, region.centre)
