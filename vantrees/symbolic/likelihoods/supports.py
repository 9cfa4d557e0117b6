"""Where an observation lies: an interval, a run of integers, or a few listed values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import sympy

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.symbolic import formula

_WORDS = {
    "real": "(-inf, inf)",
    "positive": "(0, inf)",
    "integers": "-inf..inf",
    "counts": "0..inf",
    "binary": "{0, 1}",
}
_INFINITY = re.compile(r"([-+\u2212]?)\s*(inf|infinity|\\infty|oo|∞)", re.IGNORECASE)
_FORMS = "an interval such as [0, inf), integers such as 0..inf, or values such as {0, 1}"


@dataclass(frozen=True)
class Support:
    """From `low` to `high`. If `discrete`, the integers there, or else just the `values`."""

    low: sympy.Expr
    high: sympy.Expr
    discrete: bool = False
    values: tuple[sympy.Expr, ...] = ()

    @property
    def free_symbols(self) -> set[sympy.Symbol]:
        return set(sympy.Tuple(self.low, self.high, *self.values).free_symbols)

    def changed(self, change: Callable[[sympy.Expr], sympy.Expr]) -> "Support":
        values = tuple(map(change, self.values))
        return Support(change(self.low), change(self.high), self.discrete, values)

    def listed(self) -> tuple[sympy.Expr, ...]:
        """All the values, if they are few."""
        if self.values or not (self.discrete and self.low.is_Integer and self.high.is_Integer):
            return self.values
        few = self.high - self.low < limits.SUPPORT_VALUES
        return tuple(map(sympy.Integer, range(self.low, self.high + 1))) if few else ()

    @property
    def is_line(self) -> bool:
        return not self.discrete and self.ends == (-sympy.oo, sympy.oo)

    def __str__(self) -> str:
        if self.values:
            return "{" + ", ".join(map(str, self.values)) + "}"
        low, high = (str(end).replace("oo", "inf") if end.is_infinite else end for end in self.ends)
        return f"the integers {low}..{high}" if self.discrete else f"({low}, {high})"

    @property
    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        return self.low, self.high


def read(given: object, variable: str) -> Support:
    """A word, "[0, 1]", "x > 0", "0..n", "{-1, 1}", or an interval as a list of its two ends."""
    if isinstance(given, list | tuple) and len(given) == 2:
        given = f"[{given[0]}, {given[1]}]"
    text = checks.label("it", given, 2000)
    text = _WORDS.get(checks.folded(text), text)
    if text[0] + text[-1] == "{}":
        return _set(items(text[1:-1]))
    if re.search("[<>≤≥]", text):
        return _checked(_inequalities(text, sympy.Symbol(variable)))
    if len(ends := re.split(r"\.\.+", text)) == 2:
        return _checked(Support(_end(ends[0]), _end(ends[1]), discrete=True))
    if text[0] in "([" and text[-1] in ")]" and len(ends := items(text[1:-1])) == 2:
        return _checked(Support(_end(ends[0]), _end(ends[1])))
    raise InputError(
        f"cannot read {checks.shown(text)}. Give {_FORMS}; or one of {', '.join(_WORDS)}."
    )


def items(text: str) -> list[str]:
    """The parts between the commas that are outside brackets."""
    depths = accumulate((c in "([{") - (c in ")]}") for c in text)
    commas = [at for at, depth in enumerate(depths) if text[at] == "," and not depth]
    return [text[start + 1 : end].strip() for start, end in pairwise([-1, *commas, len(text)])]


def _end(text: str) -> sympy.Expr:
    if infinite := _INFINITY.fullmatch(text.strip()):
        return sympy.oo if infinite[1] in "+" else -sympy.oo
    return formula.parse(text, sympy.Symbol)


def _set(listed: list[str]) -> Support:
    if {"...", "…"}.intersection(listed) or len(listed) > limits.SUPPORT_VALUES:
        raise InputError(
            f"list at most {limits.SUPPORT_VALUES} values in full, or write 0..9 or 0..inf."
        )
    values = tuple(formula.parse(item, sympy.Symbol) for item in listed)
    if len(set(values)) < len(values):
        raise InputError("it lists a value twice; keep one.")
    return Support(-sympy.oo, sympy.oo, True, values)


def _inequalities(text: str, variable: sympy.Symbol) -> Support:
    lows, highs = [], []
    for relation in formula.parse_relation(text, sympy.Symbol):
        if relation.is_Equality or variable not in relation.args:
            raise InputError(f"each inequality must have {variable} alone on one side.")
        if relation.gts == variable:
            lows.append(relation.lts)
        else:
            highs.append(relation.gts)
    if lows[1:] or highs[1:]:
        raise InputError("give at most one lower end and one upper end.")
    return Support(lows[0] if lows else -sympy.oo, highs[0] if highs else sympy.oo)


def _checked(support: Support) -> Support:
    low, high = support.ends
    if low.is_number and high.is_number and not float(low) < float(high):
        raise InputError(f"its lower end must be below its upper end; found {support}.")
    if support.discrete and any(end.is_finite and not end.is_Integer for end in support.ends):
        raise InputError("a..b is a run of integers. For an interval write [a, b].")
    return support
