"""The sharp bound's share of a client's information, as a formula in rho.

The constants here are explicit, and at least those that the checker finds by a search. The proofs
are in docs/mathematics/rates.md.
"""

from decimal import ROUND_CEILING, Context, Decimal

import sympy as sp

from vantrees.study.score_rows import GAUSSIAN, SCALAR, ScoreShape

UPWARD = Context(prec=10, rounding=ROUND_CEILING)


def share(rho: sp.Expr, n: sp.Expr, shape: ScoreShape, spread: sp.Expr, rank: sp.Expr) -> sp.Expr:
    """The most that each of `spread` equal directions passes on, for scores of at most this `rank`.

    That is 1 / (1 + 1/o), where the odds o are the least of one direction's cap and k' / `spread`.
    """
    twice_gamma = sp.exp(rho) - 1
    twice_odds = [twice_gamma * (1 + 2 * (n - 1) / sp.pi if shape in GAUSSIAN else n)]
    if spread != 1:  # in one direction, the cap is below every k'
        of_record = twice_gamma if shape in SCALAR else _kappa(rho, shape) * (2 + twice_gamma)
        twice_odds.append(n * of_record / spread)
        if shape == "gaussian":
            twice_odds.append(twice_gamma * ((sp.sqrt(n) + sp.sqrt(rank)) ** 2 + 1) / spread)
    found = 1 / (1 + 2 / sp.Min(*twice_odds))
    return found if found.free_symbols else _rounded_up(found)


def _rounded_up(number: sp.Expr) -> sp.Rational:
    """SymPy would take minutes over a determinant whose entries have exponentials."""
    above = number.evalf(30, maxn=1000) * (1 + sp.Rational(1, 10**20))
    return sp.Rational(*min(UPWARD.create_decimal(str(above)), Decimal(1)).as_integer_ratio())


def _kappa(rho: sp.Expr, shape: ScoreShape) -> sp.Expr:
    """For any score, (e^(A rho) - 1) / (A - 1) at A = 2 + 1 / sqrt(rho). An odd one has half."""
    root = sp.sqrt(rho)
    if shape in GAUSSIAN:
        return rho * sp.exp(2 * rho + 3 * root / 2) / 2
    return root * (sp.exp(2 * rho + root) - 1) / (1 + root)
