"""What the engine returns. All of it holds up to constants, so none of it is a `Bound`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import sympy

from vantrees.base import checks
from vantrees.base.storage import FilePath
from vantrees.display import shown
from vantrees.display.latex import as_latex
from vantrees.display.text import as_text
from vantrees.symbolic import printing

Part = Literal["value", "terms", "report", "steps"]


class Sentence(NamedTuple):
    """Words, with a {} for each of the `formulas`."""

    words: str
    formulas: tuple[sympy.Basic, ...] = ()

    @classmethod
    def listing(cls, opening: str, formulas: Sequence[sympy.Basic]) -> list["Sentence"]:
        """One sentence that lists the formulas, if there are any."""
        return [cls(f"{opening} {slots(formulas)}.", tuple(formulas))] if formulas else []

    def __str__(self) -> str:
        return self.words.format(*map(printing.readable, self.formulas))


def slots(formulas: Sequence[object]) -> str:
    return "{}, " * (len(formulas) - 2) + "{} and " * (len(formulas) > 1) + "{}"


class Regime(NamedTuple):
    """The result is of order `value` where `when` holds, and `at` has the best resolutions there.

    Of a rate, `limit` says what holds the error up, and `beyond` is the condition under which the
    regime starts only above rho = 1, where the rate is no longer proved. `method` is "fisher" if it
    comes from the information, "l1" if from the mean absolute score, and otherwise empty.
    """

    value: sympy.Expr
    when: sympy.Basic
    at: Mapping[str, sympy.Expr]
    limit: str = ""
    beyond: sympy.Basic = sympy.false
    method: str = ""


class Need(NamedTuple):
    """One way not to be ruled out: a sample size of order `size` or more, while `when` holds."""

    size: sympy.Expr
    when: sympy.Basic


class SampleSize(NamedTuple):
    """A mean squared error of order `mse` takes one of the `needs` of the symbol `vary`."""

    mse: sympy.Expr
    vary: sympy.Symbol
    needs: tuple[Need, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Derived:
    """What a rate and a balance share. They print and display like the other results."""

    formula: sympy.Expr
    value: sympy.Expr
    terms: sympy.Expr
    regimes: tuple[Regime, ...]
    _assumptions: tuple[Sentence, ...]
    _notes: tuple[Sentence, ...]
    _steps: tuple[Sentence, ...]
    _budgets: tuple[sympy.Symbol, ...]  # those that have no value, and are taken as bounded

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(map(str, self._assumptions))

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self._notes))

    @property
    def steps(self) -> tuple[str, ...]:
        """The derivation, in sentences."""
        return tuple(map(str, self._steps))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(value={self.value})"

    def __str__(self) -> str:
        return as_text(shown.report_of(self))

    def latex(self, part: Part = "value") -> str:
        """The `part` "value" or "terms" for math mode; or the "report", or the report with "steps".

        None needs a package.
        """
        if checks.choice("part", part, get_args(Part)) in ("value", "terms"):
            return printing.latex(getattr(self, part))
        return as_latex(shown.report_of(self, steps=part == "steps"))

    def _repr_latex_(self) -> str:
        return printing.in_notebook(self)


@dataclass(frozen=True, eq=False, repr=False)
class Balance(Derived):
    """The minimum of `formula` is of order `value`. `at` maps each resolution to a minimiser.

    Both hold in all `regimes`. `terms` is the familiar sum, which holds while the best resolutions
    are inside their ranges. All are SymPy expressions.
    """

    at: Mapping[str, sympy.Expr]


@dataclass(frozen=True, eq=False, repr=False)
class Rate(Derived):
    """No protocol has a mean squared error of smaller order than `value`, under the `assumptions`.

    `value` holds in all `regimes`. `terms` is the familiar sum, for all but the prior's. `formula`
    is the order of the lower bound in dimension p, before the supremum over p. All are SymPy
    expressions. `sample_size` is None unless a target error was given. Under approximate DP, all
    this holds if `delta_condition` does, up to constants. It is None if there is no such condition.
    """

    sample_size: SampleSize | None
    delta_condition: sympy.Basic | None
    _has_l1: bool
    _conditions: tuple[sympy.Rel, ...]
    _settings: tuple[sympy.Eq, ...]

    def plot(
        self, path: FilePath | None = None, x: str | None = None, y: str | None = None
    ) -> shown.Drawing:
        """Draw a phase diagram. `x` and `y` are symbols, or ranges such as "1 <= n <= 1e6".

        By default n goes across and rho up. Any other symbol without a value is taken as 1.
        """
        return shown.plot(self, path, x=x, y=y)


@dataclass(frozen=True, eq=False, repr=False)
class SummedRate(Rate):
    """A `Rate` for unlike clients, with a SymPy `Sum` over them. Client l has n(l) observations.

    `value` holds at any value of the resolutions `over` within their ranges. If the equation `best`
    is given, its root is the best one, and there the rate is `terms`. There are no `regimes` of the
    whole: `each_client` has those of a client's term in the sum.
    """

    over: tuple[sympy.Symbol, ...]
    best: sympy.Eq | None
    each_client: tuple[Regime, ...]
