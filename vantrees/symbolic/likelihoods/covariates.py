"""The laws of covariates, which are independent, in the words of [population]."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.symbolic import formula
from vantrees.symbolic.formula.operations import indicator
from vantrees.symbolic.likelihoods import supports
from vantrees.symbolic.likelihoods.supports import Support
from vantrees.symbolic.likelihoods.variables import Variable, names

_FORMS = (
    "Write { share = 0.5 }, { mean = 0, sd = 1 }, { range = [0, 1] }, { levels = { a = 0.3, "
    'b = 0.7 } }, or { log_density = "-z", support = "positive" }.'
)
_KEYS = ("share", "levels", "mean", "sd", "range", "log_density", "support")
_TYPED = sympy.Rational(2, 1000)  # shares such as 0.333 add up to 1 only this nearly


class Population(NamedTuple):
    """`meanings` has the 0 or 1 that stands for each named level, such as stage_II."""

    covariates: list[Variable]
    meanings: dict[str, sympy.Expr]
    descriptions: list[str]


def read(given: object) -> Population:
    if not isinstance(given, Mapping):
        raise InputError(f"expected a table by covariate; found {checks.shown(given)}. {_FORMS}")
    checks.whole("the number of covariates", len(given), 0, limits.VARIABLES)
    found = Population([], {}, [])
    for name, entry in zip(names(list(given)) if given else [], given.values(), strict=True):
        with inside(name):
            if not isinstance(entry, Mapping):
                raise InputError(f"cannot read {checks.shown(entry)}. {_FORMS}")
            _add(found, sympy.Symbol(name), checks.table(entry, _KEYS))
    return found


def _add(found: Population, z: sympy.Symbol, entries: Mapping[str, Any]) -> None:
    keys, support = entries.keys(), Support(-sympy.oo, sympy.oo)
    if keys == {"share"}:
        share = _share("share", entries["share"])
        support, log = _listed(z, {sympy.S.Zero: 1 - share, sympy.S.One: share})
        words = f"is 1 with chance {share}, and otherwise 0"
    elif keys == {"levels"}:
        shares, meanings = _levels(z, entries["levels"])
        found.meanings.update(meanings)
        support, log = _listed(z, shares)
        pairs = zip(meanings or shares, shares.values(), strict=True)
        words = "is " + ", ".join(f"{level} with chance {share}" for level, share in pairs)
    elif keys == {"mean", "sd"}:
        mean, sd = (_value(key, entries[key]) for key in ("mean", "sd"))
        if sd.is_nonpositive:
            raise InputError(f"sd must be positive; found {sd}.")
        log = -(((z - mean) / sd) ** 2) / 2 - sympy.log(sd) - sympy.log(2 * sympy.pi) / 2
        words = f"is normal with mean {mean} and sd {sd}"
    elif keys == {"range"}:
        ends = [
            _value("each end of range", end) for end in checks.listed("range", entries["range"])
        ]
        if len(ends) != 2 or (ends[1] - ends[0]).is_nonpositive:
            raise InputError("range must be [low, high], with low below high.")
        support, log = Support(ends[0], ends[1]), -sympy.log(ends[1] - ends[0])
        words = f"is uniform on {support}"
    elif keys - {"support"} == {"log_density"}:
        with inside("support"):
            support = supports.read(entries.get("support", "real"), z.name)
        with inside("log_density"):
            log = formula.parse_density(entries["log_density"], [z.name])
        words = f"in {support} has the log-density {log}"
    else:
        raise InputError(f"no law has just these keys. {_FORMS}")
    found.covariates.append(Variable(z, support, log=log))
    found.descriptions.append(f"{z} {words}")


def _value(key: str, given: object) -> sympy.Expr:
    """A number, exactly as it was typed, or a formula."""
    if not isinstance(given, str):
        given = repr(checks.number(key, given, -limits.COVARIATE, limits.COVARIATE))
    with inside(key):
        return formula.parse(given, sympy.Symbol)


def _share(key: str, given: object) -> sympy.Expr:
    if (share := _value(key, given)).is_number and not 0 <= share <= 1:
        raise InputError(f"{key} must lie from 0 to 1; found {given}. Write 20% as 0.2.")
    return share


def _levels(
    z: sympy.Symbol, given: object
) -> tuple[dict[sympy.Expr, sympy.Expr], dict[str, sympy.Expr]]:
    """Levels that are all numbers are the values. Others are counted from 0, and get symbols."""
    if not (isinstance(given, Mapping) and 0 < len(given) <= limits.SUPPORT_VALUES):
        raise InputError("levels must give each level's share, as in { a = 0.3, b = 0.7 }.")
    if any(isinstance(share, Mapping) for share in given.values()):
        raise InputError('put a level with a decimal point in quotes, as in { "0.5" = 0.3 }.')
    shares = [_share(f"the share of {level}", share) for level, share in given.items()]
    if not (total := sympy.Add(*shares)).is_number or abs(total - 1) > _TYPED:
        raise InputError(f"the shares of its levels add up to {total}. Make them add up to 1.")
    meanings = {}
    try:
        values = [_value("a level", float(level)) for level in given]
    except (ValueError, TypeError):
        values = list(map(sympy.Integer, range(len(given))))
        symbols = names([f"{z}_{level}" for level in given])
        meanings = {name: _is(z, value) for name, value in zip(symbols, values, strict=True)}
    if len(set(values)) < len(values):
        raise InputError("levels has one value twice. Merge the two.")
    return {value: share / total for value, share in zip(values, shares, strict=True)}, meanings


def _listed(z: sympy.Symbol, shares: Mapping[sympy.Expr, sympy.Expr]) -> tuple[Support, sympy.Expr]:
    kept = {value: share for value, share in shares.items() if share != 0}
    log = sympy.Add(*(_is(z, value) * sympy.log(share) for value, share in kept.items()))
    return Support(-sympy.oo, sympy.oo, True, tuple(kept)), log


def _is(z: sympy.Symbol, value: sympy.Expr) -> sympy.Expr:
    return indicator(sympy.Eq(z, value, evaluate=False))
