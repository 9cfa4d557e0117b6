"""The bounds that have a closed form, as SymPy expressions with their constants."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from numbers import Rational
from typing import Any, NamedTuple

import sympy as sp

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.display.json import json_keys
from vantrees.numerics import matrices
from vantrees.privacy import CONSTANTS, Constants
from vantrees.study.clients import place_of
from vantrees.study.score_rows import SCORE_SHAPES, ScoreShape
from vantrees.symbolic import formula, printing, shares
from vantrees.symbolic.formula.operations import checked
from vantrees.symbolic.formula.values import substituted

WHOLE = ("d", "m", "n", "q", "r")
MATRICES = ("I_x", "J_pi")
SINGULAR = (
    "the total information is singular, so there is no closed form. Give the prior some "
    "information, or use lower_bound."
)

Values = Mapping[str, Any]


def _trace(values: Values, groups: Sequence[Values]) -> sp.Expr:
    """Theorem 3.2: d^2 / (Tr J_pi + sum m min(kappa n^2 |I|_op, n Tr I))."""
    total = values["J_tr"]
    for g in groups:
        largest, whole = g["I_op"], g["I_tr"]
        share = 1 if (largest * whole).is_zero else _share(g, whole / largest, values["d"])
        total += g["m"] * g["n"] * sp.Min(g["k"] * largest, share * whole)
    return _quotient(values["d"] ** 2, total)


def _balanced_coverage(values: Values, groups: Sequence[Values]) -> sp.Expr:
    """Corollary 3.6: d / (lambda_pi + sum q n min(1, kappa n / r) / sigma^2)."""
    if any((g["r"] - values["d"]).is_positive for g in groups):
        raise InputError("r is more than d, but a client observes r of the d coordinates.")
    passed = (
        g["q"] * g["n"] * sp.Min(_share(g, g["r"], g["r"]), g["k"] / g["r"]) / g["sigma"] ** 2
        for g in groups
    )
    return _quotient(values["d"], values["lambda_pi"] + sum(passed))


def _rank_one(values: Values, groups: Sequence[Values]) -> sp.Expr:
    """Theorem 3.5 for the loss (c'e)^2: c'(J_pi + sum m n min(1, kappa n) I)^-1 c."""
    contrast = values["c"]
    total = _square("J_pi", values["J_pi"], len(contrast))
    for g in groups:
        # The sharp share is always below k.
        share = _share(g, 1, 1) if g["is_sharp"] else sp.Min(1, g["k"])
        total += g["m"] * g["n"] * share * _square("I_x", g["I_x"], len(contrast))
    # A determinant is a polynomial in the entries, so a sample of them shows whether it is zero.
    atoms = sorted(total.atoms(sp.Min, sp.exp, sp.Symbol, sp.NumberSymbol), key=sp.default_sort_key)
    sample = total.xreplace({a: sp.Rational(sp.prime(1000 + i), 997) for i, a in enumerate(atoms)})
    if all(entry.is_Rational for entry in sample) and sample.det() == 0:
        raise InputError(SINGULAR)
    # Inverting a matrix of placeholders takes a time that does not depend on the entries.
    generic = total.applyfunc(lambda entry: entry if entry.is_Rational else sp.Dummy())
    entries = dict(zip(generic, total, strict=True))
    quadratic = (contrast.T * generic.adjugate() * contrast)[0]
    return _quotient(quadratic.xreplace(entries), generic.det("berkowitz").xreplace(entries))


def _share(group: Values, spread: sp.Expr, rank: sp.Expr) -> sp.Expr:
    """The paper lets a direction pass on all of its information."""
    if not group["is_sharp"]:
        return sp.S.One
    return shares.share(group["rho"], group["n"], group["score_shape"], spread, rank)


class _ClosedForm(NamedTuple):
    """`own` are the keys in which groups of clients may differ, beside their privacy."""

    build: Callable[[Values, Sequence[Values]], sp.Expr]
    shared: tuple[str, ...]
    own: tuple[str, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.shared, *self.own, "rho", "kappa")


FORMS = {
    "trace": _ClosedForm(_trace, ("d", "J_tr"), ("m", "n", "I_op", "I_tr")),
    "balanced-coverage": _ClosedForm(
        _balanced_coverage, ("d", "lambda_pi"), ("q", "n", "r", "sigma")
    ),
    "rank-one": _ClosedForm(_rank_one, ("c", "J_pi"), ("m", "n", "I_x")),
}


def closed_form(
    name: str,
    /,
    *,
    clients: Sequence[Values] | None = None,
    constants: Constants = "sharp",
    score_shape: ScoreShape = "any",
    **values: Any,
) -> sp.Expr:
    """A lower bound on the mean squared error, as a SymPy expression with its constants.

    `name` chooses the form, and the `values` are its letters:

        trace              d^2 / (J_tr + m n min(kappa n I_op, b I_tr))           Theorem 3.2
        balanced-coverage  d / (lambda_pi + q n min(b, kappa n / r) / sigma^2)    Corollary 3.6
        rank-one           c'(J_pi + m n min(b, kappa n) I_x)^-1 c                Theorem 3.5

    - `d`, `m`, `n`: the numbers of parameters, of clients, and of each client's observations.
    - `rho` or `kappa`: the privacy, with kappa = exp(2 rho) - 1.
    - `I_x`, `I_op`, `I_tr`: one observation's information, its operator norm and its trace.
    - `J_pi`, `lambda_pi`, `J_tr`: the same three of the prior's information.
    - `r`, `sigma`, `q`: a client sees r coordinates with noise sigma, and q clients see each.
    - `c`: the contrast whose squared error is the loss.

    With `constants="published"`, or for a stated `kappa`, b = 1. The "sharp" b is this project's
    own, and is not peer reviewed: a formula in rho that is below 1, and lower still if more is
    known of the scores than their information. `score_shape` says what, as for a `Client`.

    Each value is a number or a SymPy expression, and one that is left out stays a plain symbol
    of its name, as in `rate`, `balance` and `fisher`. Where a value has a symbol of that name, that
    one is used. `clients` lists groups of unequal clients, each by the values in which it differs.
    """
    form = FORMS[checks.choice("name", name, FORMS)]
    is_sharp = checks.choice("constants", constants, CONSTANTS) == "sharp"
    shape = checks.choice("score_shape", score_shape, SCORE_SHAPES)
    stated = _read(values, form.keys)
    listed = [{}] if clients is None else checks.listed("clients", clients)
    checks.whole("the number of entries in clients", len(listed), most=limits.CLOSED_FORM_GROUPS)
    entries = []
    for index, entry in enumerate(listed):
        with inside(place_of(index, None)):
            entries.append(_read(entry, (*form.own, "rho", "kappa")))
    own = {s.name: s for e in (stated, *entries) for v in e.values() for s in v.free_symbols}
    # The letters are positive only while the form is built, which settles some of its minima.
    letters = {key: own.get(key, sp.Symbol(key, positive=True)) for key in form.keys}
    del letters["kappa"]
    given = _read(letters, form.keys) | stated
    groups = [given | entry for entry in entries]
    for g in groups:
        g.update(k=g["kappa"] * g["n"], is_sharp=is_sharp and g["rho"] != sp.oo, score_shape=shape)
    bound = form.build(given, groups)
    return bound.xreplace(
        {letter: sp.Symbol(key) for key, letter in letters.items() if key not in own}
    )


class Written(NamedTuple):
    """A closed form for people, for SymPy and for LaTeX, and its number if it has one."""

    text: str
    value: str
    latex: str
    lower_bound: float | None


json_keys(Written, omit="text")


def written(
    name: str, settings: Sequence[str], constants: Constants, score_shape: ScoreShape
) -> Written:
    keys = FORMS[checks.choice("name", name, FORMS)].keys
    values = checks.table(_settings(settings, keys), keys)
    bound = closed_form(name, constants=constants, score_shape=score_shape, **values)
    number = None if bound.free_symbols else math.nextafter(float(bound.evalf(30, maxn=1000)), 0)
    return Written(printing.readable(bound), printing.source(bound), printing.latex(bound), number)


def _settings(settings: Sequence[str], keys: Sequence[str]) -> dict[str, Any]:
    """From settings such as "d = 10, I_tr = d/sigma^2", which may mention each other."""
    stated = [each for text in settings for each in formula.parse_relation(text, known=keys)]
    if not all(each.is_Equality and each.lhs.is_Symbol for each in stated):
        raise InputError('write each setting as NAME=VALUE, such as "d=10".')
    values = {each.lhs: each.rhs for each in stated}
    if len(values) < len(stated):
        raise InputError("one symbol is given two values; keep one.")
    for symbol in values:
        if values[symbol].has(symbol):
            raise InputError(f"{symbol} is set in terms of itself.")
        setting = {symbol: values[symbol]}
        values = {key: substituted(value, setting) for key, value in values.items()}
    return {symbol.name: checked(value) for symbol, value in values.items()}


def _read(table: object, known: Sequence[str]) -> dict[str, Any]:
    values = {key: _value(key, value) for key, value in checks.table(table, known).items()}
    if "rho" in values:
        if "kappa" in values:
            raise InputError("rho and kappa both state the privacy; keep one.")
        values["kappa"] = sp.exp(2 * values["rho"]) - 1
    elif "kappa" in values:
        values["rho"] = sp.oo  # a kappa alone promises no zCDP
    return values


def _value(key: str, value: Any) -> Any:
    if key != "c" and key not in MATRICES:
        return _scalar(key, value)
    rows = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(rows, list | tuple):
        return sp.Matrix([_scalar(key, rows, signed=True)]) if key == "c" else _scalar(key, rows)
    rows = [row if isinstance(row, list | tuple) else [row] for row in rows]
    widths = set(map(len, rows))
    if not 0 < len(rows) <= limits.CLOSED_FORM_SIZE or widths not in (
        {1},
        {1 if key == "c" else len(rows)},
    ):
        shape = "a list" if key == "c" else "a diagonal or a square matrix"
        raise InputError(
            f"{key} must be {shape} of size 1 to {limits.CLOSED_FORM_SIZE}. lower_bound takes "
            "larger ones."
        )
    matrix = sp.Matrix([[_scalar(key, entry, signed=True) for entry in row] for row in rows])
    if key == "c":
        return matrix
    matrix = sp.diag(*matrix) if widths == {1} else matrix
    if not matrix.free_symbols:
        floats = matrices.semidefinite(key, [list(map(float, row)) for row in matrix.tolist()])
        if isinstance(floats, matrices.Dense) and floats.raised:
            raise InputError(f"{key} has a slightly negative eigenvalue. Give more digits.")
    elif matrix != matrix.T:
        raise InputError(f"{key} must be symmetric. Write each pair of entries alike.")
    return (matrix + matrix.T) / 2


def _scalar(key: str, value: Any, signed: bool = False) -> sp.Expr:
    """Numbers are exact, as written in decimal. Text never reaches SymPy, which would run it."""
    if isinstance(value, str):
        raise InputError(
            f"{key} must be a number or a SymPy expression; found the text {checks.shown(value)}."
        )
    is_sympy = isinstance(value, sp.Expr)
    if is_sympy and (value.is_extended_real is False or value is sp.nan):
        raise InputError(f"{key} must be real; found {checks.shown(value)}.")
    if is_sympy and value.free_symbols:
        if value.is_negative and not signed:
            raise InputError(f"{key} cannot be negative; found {checks.shown(value)}.")
        return value
    number = float(value) if is_sympy else value
    if key in WHOLE:
        checks.whole(key, number)
    elif key == "sigma":
        checks.scale(key, number)
    elif key == "rho" and checks.number(key, number):
        # Between these, SymPy can tell exp(2 rho) - 1 from the numbers that it is compared with.
        checks.number(key, number, limits.CLOSED_FORM_LEAST_RHO, limits.CLOSED_FORM_RHO)
    number = checks.number(key, number, -limits.NUMBER if signed else 0)
    return value if is_sympy else _exact(value, number)


def _exact(value: Any, number: float) -> sp.Rational:
    if isinstance(value, Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    return sp.Rational(*Decimal(repr(number)).as_integer_ratio())


def _square(key: str, value: Any, size: int) -> sp.Matrix:
    if not isinstance(value, sp.MatrixBase):
        return value * sp.eye(size)
    if value.rows != size:
        raise InputError(f"{key} has size {value.rows}, but c has size {size}.")
    return value


def _quotient(numerator: sp.Expr, information: sp.Expr) -> sp.Expr:
    if information.is_nonpositive:
        raise InputError(SINGULAR)
    return numerator / information
