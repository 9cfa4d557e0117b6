"""A closed form in its shortest shape, where that also keeps its tails from cancelling."""

from functools import lru_cache

import sympy

from vantrees.symbolic.formula import special
from vantrees.symbolic.formula.special import BesselRatio, Mills, Phi, phi


def simplified(entry: sympy.Expr) -> sympy.Expr:
    """The shortest of a few forms: 1/(p (1 - p)) where SymPy has -1/(p (p - 1))."""
    simple = sympy.simplify(entry)
    return min(_factored(simple), simple, key=sympy.count_ops)


def _factored(entry: sympy.Expr) -> sympy.Expr:
    factored = sympy.factor(entry)
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(factored))
    turned = [factored / b**e * -((-b) ** e) for b, e in powers if b.is_Add and e.is_odd]
    return min([factored, *turned], key=sympy.count_ops)


@lru_cache(64)
def collected(entry: sympy.Expr) -> sympy.Expr:
    """As a rational function of its functions' values. `simplify` would take many seconds."""
    entry = sympy.powsimp(entry.replace(sympy.besseli, _by_ratios), deep=True, combine="exp")
    entry = entry.replace(
        lambda f: f.func in (Phi, phi, Mills), lambda f: f.func(_factored(*f.args))
    )
    forms = [_as_rational(entry, by_term=True), _as_rational(entry)]
    if all(isinstance(f, sympy.exp) for f in entry.atoms(sympy.Function)):
        if all(len(f.free_symbols) == 1 for f in entry.atoms(sympy.exp)):
            forms.append(_factored(entry))  # which knows e^(2u) for a square
        elif any(f.args[0].has(sympy.exp) for f in entry.atoms(sympy.exp)):  # as e^(u - T e^u)
            forms.append(_as_rational(sympy.powsimp(sympy.expand(entry), deep=True, combine="exp")))
    if any(f.args[0].has(sympy.log) for f in entry.atoms(sympy.exp)):  # as e^(-a log T)
        forms.append(_as_rational(sympy.powdenest(sympy.expand(entry))))
    if entry.has(Phi):
        forms += [form for form in [_with_complements(entry)] if not _divides_by_tail(form)]
    return min(forms, key=sympy.count_ops)


def _as_rational(entry: sympy.Expr, by_term: bool = False) -> sympy.Expr:
    names = {f: sympy.Dummy() for f in sympy.ordered(entry.atoms(sympy.Function))}
    hidden, back = entry.xreplace(names), {name: f for f, name in names.items()}
    if by_term and names and hidden.is_polynomial(*back):
        parts = sympy.Poly(hidden, *back).as_dict().items()
        hidden = sympy.Add(*(_factored(c) * sympy.prod(map(pow, back, n)) for n, c in parts))
        return min(sympy.factor_terms(hidden), hidden, key=sympy.count_ops).xreplace(back)
    return _factored(hidden).xreplace(back)


def _with_complements(entry: sympy.Expr) -> sympy.Expr:
    """By Phi(u) + Phi(-u) = 1, as in phi(u)^2 / (Phi(u) Phi(-u)) for a probit."""
    entry = entry.replace(Mills, lambda u: phi(u) / Phi(u))
    entry = entry.replace(
        Phi, lambda u: 1 - Phi(_factored(-u)) if u.could_extract_minus_sign() else Phi(u)
    )
    return by_mills(_as_rational(entry).replace(lambda node: node.is_Add, special.complemented))


def by_mills(entry: sympy.Expr) -> sympy.Expr:
    """With 1/Phi as Mills/phi, so that phi cancels where both would underflow."""
    return entry.replace(
        lambda node: node.is_Pow and isinstance(node.base, Phi) and node.exp.is_negative,
        lambda node: (phi(*node.base.args) / Mills(*node.base.args)) ** node.exp,
    )


def _divides_by_tail(entry: sympy.Expr) -> bool:
    return any(p.exp.is_negative and p.base.has(Phi, phi) for p in entry.atoms(sympy.Pow))


def _by_ratios(order: sympy.Expr, z: sympy.Expr) -> sympy.Expr:
    """I_n as a multiple of I_0, which then cancels."""
    if not (order.is_Integer and 0 < order < 10):
        return sympy.besseli(order, z)
    if order == 1:
        return BesselRatio(0, z) * sympy.besseli(0, z)
    return _by_ratios(order - 2, z) - 2 * (order - 1) / z * _by_ratios(order - 1, z)
