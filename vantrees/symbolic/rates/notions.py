"""What each kind of guarantee, and a limit on bits, lets one client pass on."""

from typing import Literal, NamedTuple

import sympy

Privacy = Literal["zcdp", "pure", "approximate", "none"]
p, n, m, d, rho, epsilon, delta = sympy.symbols("p n m d rho epsilon delta")
KAPPA = sympy.Dummy("kappa")


class KappaOrders(NamedTuple):
    """It is of order `small` for a bounded budget, and at most `exact` and e^`growth` for any."""

    small: sympy.Expr
    exact: sympy.Expr
    growth: sympy.Expr


class Notion(NamedTuple):
    """The `theorem` is for clients with one law, and the `uneven_theorem` for any clients."""

    budget: sympy.Symbol | None
    theorem: str
    uneven_theorem: str
    kappa: KappaOrders | None = None
    conditions: tuple[str, ...] = ()


_PURE = Notion(
    epsilon,
    "Corollary 3.3 with rho of order epsilon^2",
    "Theorem 3.4 with rho of order epsilon^2",
    KappaOrders(epsilon**2, sympy.sinh(epsilon / 2) ** 2, epsilon),
)
NOTIONS: dict[Privacy, Notion] = {
    "zcdp": Notion(
        rho, "Corollary 3.3", "Theorem 3.4", KappaOrders(rho, sympy.exp(2 * rho) - 1, 2 * rho)
    ),
    "pure": _PURE,
    # While delta is small enough, which `deltas` spells out.
    "approximate": _PURE._replace(conditions=("delta <= 1", "log(1/delta) >= 1")),
    "none": Notion(None, "the van Trees inequality", "the van Trees inequality"),
}
SUB_GAUSSIAN = NOTIONS["approximate"]._replace(
    theorem="Theorem B.5",
    uneven_theorem="Corollary B.4",
    kappa=KappaOrders(epsilon**2, sympy.sinh(epsilon / 2) ** 2 + delta, epsilon),
)


class Source(NamedTuple):
    """What holds a client's information down, and the method that shows it."""

    limit: str
    method: str = "fisher"


SAMPLING, BITS = Source("sample size"), Source("bits")
PRIVACY, PRIVACY_BY_L1 = Source("privacy"), Source("privacy", "l1")


def sub_gaussian_leak(rank: sympy.Expr) -> sympy.Expr:
    """What delta log(1/delta) adds in Theorem B.5, in units of the operator norm."""
    return rank * n ** sympy.Rational(3, 2)


def directions(bits: sympy.Expr, is_gaussian: bool) -> sympy.Expr:
    """The most directions' worth of information that so many bits carry."""
    if is_gaussian:
        return bits
    times, rest = sympy.expand_mul(bits * sympy.log(2)).as_coeff_Mul()
    if rest.func is sympy.log:
        return rest.args[0] ** times
    return sympy.Float(2) ** bits - 1  # an exact power of 2 may be too large to compute
