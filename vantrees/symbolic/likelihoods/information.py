"""`fisher`: the score and the information of one observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.display.shown import report_of
from vantrees.display.text import as_text
from vantrees.symbolic import formula
from vantrees.symbolic.formula.special import Indicator, Phi, phi, standard
from vantrees.symbolic.likelihoods import averages, reading
from vantrees.symbolic.likelihoods.density import Density, Point
from vantrees.symbolic.likelihoods.derivation import averaged, closed_form
from vantrees.symbolic.likelihoods.joint import law_of
from vantrees.symbolic.likelihoods.laws import ACCURACY, Law
from vantrees.symbolic.likelihoods.probing import probe
from vantrees.symbolic.likelihoods.variables import Variable
from vantrees.symbolic.printing import latex

SECONDS = 10.0
_DIGITS = 7


class Printed(NamedTuple):
    """A result's formulas with Phi and indicators kept. The information is a mean `over` these."""

    log_density: sympy.Expr
    score: sympy.Matrix
    information: sympy.Matrix
    over: tuple[str, ...]
    observation: tuple[str, ...]
    is_censored: bool


@dataclass(frozen=True, repr=False)
class Fisher:
    """`score` and `information` are SymPy expressions for one parameter, and matrices for more.

    If the `method` is "symbolic", the information holds where the formula is a density and the
    `conditions` are met. A "numerical" one is an estimate. Both have the `values` put in.
    A mean over covariates that has no closed form is an `Integral`, unless `values` settle it. The
    `score` is that of a value that is not censored. `log_density`, `variable`, `support`,
    `population` and `parameters` are the question as it was read.
    """

    log_density: sympy.Expr
    variable: str
    support: str
    parameters: tuple[str, ...]
    score: Any
    information: Any
    method: Literal["symbolic", "numerical"]
    conditions: tuple[str, ...]
    values: dict[str, sympy.Expr]
    population: tuple[str, ...]
    _printed: Printed

    def latex(self) -> str:
        """The information as an equation for math mode. It needs no package."""

        def entry(value: sympy.Expr) -> str:
            return str(sympy.latex(value)) if value.is_Float else latex(value)

        names = ", ".join(latex(self.values.get(p, sympy.Symbol(p))) for p in self.parameters)
        sign = "=" if self.method == "symbolic" else r"\approx"
        rows = self._printed.information.tolist()
        body = r" \\ ".join(" & ".join(map(entry, row)) for row in rows)
        if rows[1:]:
            body = rf"\left(\begin{{array}}{{{'c' * len(rows)}}}{body}\end{{array}}\right)"
        if over := ", ".join(latex(sympy.Symbol(z)) for z in self._printed.over):
            body = rf"\mathrm{{E}}_{{{over}}}\left[{body}\right]"
        return f"I({names}) {sign} {body}"

    def __repr__(self) -> str:
        return f"Fisher(information={self.information}, method={self.method!r})"

    def __str__(self) -> str:
        return as_text(report_of(self))

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"


def fisher(
    log_density: str,
    parameters: Any = None,
    *,
    variable: Any = "x",
    support: Any = "real",
    censored: str | None = None,
    population: Mapping[str, Any] | None = None,
    values: str | Mapping[str, Any] | None = None,
    time_limit: float = SECONDS,
) -> Fisher:
    """The score s = d log p / d theta and the information E[s s'] of one observation.

    `log_density` is a formula in the `variable`, whose `support` is text such as "real",
    "positive", "[0, 1]", "counts" or "binary". A vector has a list of variables, or supports by
    name: {"t": "positive", "d": "binary"}. `censored` says where a value is recorded as its limit,
    as in "x > T". `population` gives each covariate a law, as in {"z": {"mean": 0, "sd": 1}}. The
    log-density is then that before censoring, and given the covariates.

    `parameters` are the unknowns: by default theta if
    the formula has it, and otherwise every other symbol. `values` sets symbols, as {"b": 2} or
    "b = 2". If SymPy finds no closed form in `time_limit` seconds, the information is integrated
    numerically, at `values`.
    """
    seconds = checks.number("time_limit", time_limit, most=3600)
    with inside("values"):
        stated = _values(values)
    density = reading.read(log_density, parameters, variable, support, stated, censored, population)
    given = {s: stated[s.name] for s in density.parameters if s.name in stated}
    laws, signs = formula.limited(probe, density, {s: float(v) for s, v in given.items()})
    matrix = closed_form(density, signs, laws, seconds)
    conditions = [f"{s} {'<>'[sign > 0]} 0" for s, sign in signs.items() if sign and s not in given]
    over = list(density.covariates)
    if matrix is not None:
        matrix, over = averaged(matrix, over, signs, laws, seconds)
        # A few values have no range to be written as a Sum.
        matrix = None if any(z.support.values for z in over) else matrix
        over = list(density.covariates) if matrix is None else over
    method: Literal["symbolic", "numerical"] = "symbolic"
    if matrix is None or over:
        free = [symbol for symbol in signs if symbol not in given]
        if matrix is not None:
            free = [s for s in free if matrix.has(s) or any(s in z.free_symbols for z in over)]
        shifts = formula.limited(lambda: density.shifts) if free else []
        if not (needed := [symbol.name for symbol in free if symbol not in shifts]):
            point = {symbol: laws[0].point[symbol] for symbol in signs}
            found = formula.limited(_numerical, laws[0], point, matrix, over)
            matrix, over, method, conditions = _rounded(found), [], "numerical", []
        elif matrix is None:
            raise InputError(
                "no closed form was found in the time allowed. For a numerical answer, set "
                f'values of {", ".join(needed)}, as in "{needed[0]} = 1".'
            )
    printed, (written, score, information), ranges = formula.limited(
        _plain, density, matrix, over, given
    )
    for z, ends in zip(over, ranges, strict=True):
        whole = sympy.Sum if z.support.discrete else sympy.Integral
        information = sympy.Matrix([[whole(f, ends) for f in row] for row in information.tolist()])
    score, information = (each[0] if len(each) == 1 else each for each in (score, information))
    first, *others = density.outcomes
    return Fisher(
        written,
        ", ".join(each.name for each in density.outcomes),
        "; ".join(printed.observation).removeprefix("" if others else f"{first.name} in "),
        tuple(symbol.name for symbol in density.parameters),
        score,
        information,
        method,
        tuple(conditions),
        stated,
        density.described,
        printed,
    )


def _numerical(
    law: Law, point: Point, matrix: sympy.Matrix | None, over: Sequence[Variable]
) -> checks.Array:
    if matrix is not None:
        return averages.mean(matrix, over, point, ACCURACY)
    return (law_of(law.density, point) if over else law).information


def _values(at: str | Mapping[str, Any] | None) -> dict[str, sympy.Expr]:
    if isinstance(at, Mapping):
        pairs = [(formula.canonical(k), formula.parse(str(v))) for k, v in at.items()]
    else:
        relations = [] if at is None else formula.parse_relation(at)
        if not all(relation.is_Equality and relation.lhs.is_Symbol for relation in relations):
            raise InputError('write it as "mu = 0, sigma = 2".')
        pairs = [(relation.lhs.name, relation.rhs) for relation in relations]
    for name, value in pairs:
        checks.number(name, float(value) if value.is_number else value, -limits.NUMBER)
    if len(dict(pairs)) < len(pairs):
        raise InputError("it gives a symbol two values; keep one.")
    return dict(pairs)


def _rounded(matrix: checks.Array) -> sympy.Matrix:
    """To the digits that can be trusted. An entry far below its row and column is noise."""
    units = matrix.diagonal() ** 0.5
    cleaned = matrix * (abs(matrix) > 1e-9 * units[:, None] * units)
    return sympy.Matrix(cleaned).applyfunc(lambda entry: sympy.Float(entry, _DIGITS) or 0)


def _plain(
    density: Density,
    matrix: sympy.Matrix,
    over: Sequence[Variable],
    given: Mapping[sympy.Symbol, Any],
) -> tuple[Printed, list[Any], list[sympy.Tuple]]:
    """The results with the values put in, and in symbols that carry no assumptions.

    The information comes weighted by the density of the covariates `over`, and with their ranges.
    """

    def plain(result: Any, kept: tuple[type, ...] = ()) -> Any:
        bare = {symbol: sympy.Symbol(symbol.name) for symbol in result.free_symbols}
        return standard(result.xreplace(bare), kept)

    score = sympy.Matrix([sympy.factor_terms(entry) for entry in density.score]).xreplace(given)
    matrix = matrix.xreplace(given)
    written, *kept = (plain(f, (Phi, phi, Indicator)) for f in (density.written, score, matrix))
    names, observation = tuple(z.name for z in over), tuple(map(str, density.outcomes))
    weighted = matrix * sympy.exp(sympy.Add(*(z.log for z in over)))
    return (
        Printed(written, kept[0], kept[1], names, observation, density.is_censored),
        [plain(each) for each in (density.written, score, weighted)],
        [plain(sympy.Tuple(z.symbol, *z.support.ends)) for z in over],
    )
