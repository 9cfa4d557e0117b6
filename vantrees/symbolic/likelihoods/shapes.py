"""What a log-density's formula shows of its score's law, at every value of the parameters."""

import sympy

from vantrees.study.score_rows import ScoreShape
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.levels import is_polynomial


def shape_of(density: Density) -> ScoreShape:
    """Only identities that hold term by term count, so a shape may be missed but is never wrong.

    Censoring replaces the score by its mean beyond the limit, which keeps it on a fixed vector.
    """
    if _is_gaussian(density):
        if density.covariates:  # a Gaussian times a covariate is no Gaussian
            return "gaussian-noise"
        return "gaussian" if density.outcomes[1:] and density.parameters[1:] else "gaussian-scalar"
    products = (sympy.signsimp(sympy.together(score)) for score in density.score)
    random_factors = {each.as_independent(*density.observed, as_Add=False)[1] for each in products}
    return "scalar-noise" if len(random_factors) == 1 else "any"


def _is_gaussian(density: Density) -> bool:
    """Whether the outcomes, or their logarithms, are normal, and every score is linear in those."""
    normals, observed = [sympy.Dummy(real=True) for _ in density.outcomes], {}
    for each, normal in zip(density.outcomes, normals, strict=True):
        forms = {(-sympy.oo, sympy.oo): normal, (0, sympy.oo): sympy.exp(normal)}
        if each.support.discrete or each.limits or each.support.ends not in forms:
            return False
        observed[each.symbol] = forms[each.support.ends]
    degrees = [(density.log, 2), *((score, 1) for score in density.score)]
    return all(is_polynomial(f.xreplace(observed), normals, most) for f, most in degrees)
