"""What a log-density's formula shows of its score's law, at every value of the parameters."""

import sympy

from vantrees.study.score_rows import ScoreShape
from vantrees.symbolic.likelihoods.density import Density


def shape_of(density: Density) -> ScoreShape:
    """Only identities that hold term by term count, so a shape may be missed but is never wrong."""
    if _is_gaussian(density):
        return "gaussian-scalar"
    products = (sympy.signsimp(sympy.together(score)) for score in density.score)
    random_factors = {each.as_independent(density.variable, as_Add=False)[1] for each in products}
    return "scalar-noise" if len(random_factors) == 1 else "any"


def _is_gaussian(density: Density) -> bool:
    """Whether x, or log x, is normal, and every score is linear in it."""
    support, normal = density.support, sympy.Dummy(real=True)
    observed = {(-sympy.oo, sympy.oo): normal, (0, sympy.oo): sympy.exp(normal)}.get(support.ends)
    if support.discrete or observed is None:
        return False

    def has_degree(formula: sympy.Expr, most: int) -> bool:
        formula = formula.xreplace({density.variable: observed})
        return bool(formula.is_polynomial(normal)) and formula.diff(normal, most + 1) == 0

    return has_degree(density.log, 2) and all(has_degree(score, 1) for score in density.score)
