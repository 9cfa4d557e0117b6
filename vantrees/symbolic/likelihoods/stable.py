"""A log-density and its score, in forms that neither overflow nor cancel in floats."""

import sympy

from vantrees.symbolic.formula.special import LogBesselI, LogBesselK, LogPhi, Phi

# Functions that overflow or underflow, and their logarithms.
LOGARITHMS = {
    sympy.gamma: sympy.loggamma,
    Phi: LogPhi,
    sympy.besseli: LogBesselI,
    sympy.besselk: LogBesselK,
}
_MOST_BITS, _HIGH_POWER = 300, 16


class LogSum(sympy.Function):  # type: ignore[misc]
    """log(c_1 e^(L_1) + c_2 e^(L_2) + ...), of the arguments c_1, L_1, c_2, L_2, ..."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        pair, is_exponent = divmod(argindex - 1, 2)
        weight, exponent = self.args[2 * pair : 2 * pair + 2]
        return (weight if is_exponent else 1) * sympy.exp(exponent - self)


class _Tanh(sympy.tanh):  # type: ignore[misc]
    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        """Times a large slope, 1 - tanh^2 would cancel the terms beside it."""
        return sympy.sech(self.args[0]) ** 2


def score(log: sympy.Expr, parameter: sympy.Symbol) -> sympy.Expr:
    return log.replace(sympy.tanh, _Tanh).diff(parameter).replace(_Tanh, sympy.tanh)


def log_density(log: sympy.Expr) -> sympy.Expr:
    """The same function, with a LogSum for each logarithm of a sum of exponentials."""

    def rewritten(inner: sympy.Expr) -> sympy.Expr:
        terms = _terms(inner)
        if all(exponent == 0 for _, exponent in terms):
            return sympy.log(inner)
        if len(terms) == 1 and terms[0][0].is_number:
            return sympy.log(terms[0][0]) + terms[0][1]
        return LogSum(*(part for term in terms for part in term))

    return log.replace(sympy.log, rewritten)


def _terms(expression: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Expr]]:
    """The expression as a sum of c e^L."""
    base, exponent = expression.as_base_exp()
    if expression.is_Add:
        terms = [term for part in expression.args for term in _terms(part)]
        if any(power != 0 for _, power in terms):
            return terms
    elif expression.is_Mul:
        terms = [(sympy.S.One, sympy.S.Zero)]
        for factor in map(_terms, expression.args):
            terms = [(c * d, a + b) for c, a in terms for d, b in factor]
        return terms
    elif base.func in LOGARITHMS:
        return [(sympy.S.One, exponent * LOGARITHMS[base.func](*base.args))]
    elif expression.is_Rational:
        if (
            abs(bits := int(expression.p).bit_length() - int(expression.q).bit_length())
            > _MOST_BITS
        ):
            return [(expression / sympy.S(2) ** bits, bits * sympy.log(2))]
    elif exponent.is_number and abs(exponent) > _HIGH_POWER and not base.is_number:
        odd = exponent % 2 if exponent.is_Integer else 0
        size = sympy.Max(base, -base) if exponent.is_Integer else base
        return [(base**odd, (exponent - odd) * sympy.log(size))]
    elif base is sympy.E or not (exponent.is_number or base.is_nonpositive):
        return [(sympy.S.One, exponent * sympy.log(base))]
    return [(expression, sympy.S.Zero)]
