"""Is a target error ruled out, and up to which budget, sample size or number of clients?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.rounding import rounded_up
from vantrees.base.spelling import is_flag
from vantrees.bounds.results import Bound, check_study, lower_bound
from vantrees.certificates.certificate import Certificate
from vantrees.display.shown import Shown
from vantrees.planning import dials, search
from vantrees.planning.dials import Dial, Names, Quantity
from vantrees.planning.goals import NORMAL, Goal
from vantrees.planning.trials import Target, Trials
from vantrees.privacy import Constants
from vantrees.proofs.claims import Strength
from vantrees.proofs.clipping import Clipping
from vantrees.study.clients import site_names
from vantrees.study.rules import Study

if TYPE_CHECKING:
    from vantrees.planning.sufficient import Search, Sufficient

REMEDIES: tuple[Quantity, ...] = ("budget", "n", "count", "bits")
# Clients that supply less than this share of the information no longer move the floor.
LEVELLED_OFF = 1e-4
# Of a budget's multiple. The search over a table's rows for several targets is good to fewer.
DIGITS, ROUGH_DIGITS = 5, 3
CHEAP = 10_000  # up to these clients times parameters, a report asks the paper's bound too
BEYOND = (
    "Not proved: that the target stays ruled out beyond {} = 1e18. The floor has levelled off "
    "by then, to within the solver's tolerance."
)
WIDE_GAP = 0.1  # beyond any that a search leaves by design
UNSETTLED = (
    "At the first value that is not ruled out, the floor has a relative gap of {}. The theorem's "
    "exact value may rule out larger multiples too."
)
OUT_OF_RANGE = "The search ends at this multiple, where the target is still ruled out."


@dataclass(frozen=True)
class Setting:
    """The `value` of a `field` at each of a site's `count` clients."""

    name: str
    field: str
    value: Any
    count: int


@dataclass(frozen=True, eq=False)
class Variant:
    """The `study` at `factor` times today's values, and its `bound`."""

    factor: float
    study: Study = field(repr=False)
    bound: Bound
    _dial: Dial = field(kw_only=True, repr=False)

    @property
    def _settings(self) -> list[Setting]:
        """One for each site that varies."""
        names, values = site_names(self.study.clients), self._dial.values(self.study)
        return [
            Setting(names[p], self._dial.fields[p], values[p], self.study.clients[p].count)
            for p, *_ in dials.by_site(self.study, values)
        ]

    @property
    def _total(self) -> int:
        """The observations or the clients of those sites."""
        return sum(s.count * (s.value if s.field == "n" else 1) for s in self._settings)

    @property
    def _share(self) -> float:
        """What those sites supply. If exactly 0, the witness proves the same at any size."""
        return self.bound._share_of(self._dial.fields)


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Shown):
    """`ruled_out` says whether today's `bound` excludes `target_rmse`.

    If a quantity was varied, any multiple of today's values below `factor` is ruled out: 0 if none
    is, and infinite if all are. `last_ruled_out` and `first_not_ruled_out` bracket it, and are None
    where there is no such value. If `factor` is infinite, `remedies` maps "budget", "n", "count"
    and "bits" to the multiple, at all clients, from which the target is no longer ruled out. It
    leaves out those that do not help. With a `target_power` at the level `alpha`, `target_rmse` is
    the largest standard error that gives it, by the normal approximation for a Wald test.
    """

    target_rmse: float
    ruled_out: bool
    bound: Bound
    factor: float | None = None
    last_ruled_out: Variant | None = None
    first_not_ruled_out: Variant | None = None
    remedies: dict[str, float] = field(default_factory=dict)
    _study: Study = field(kw_only=True)
    _dial: Dial | None = field(kw_only=True, default=None)
    # Where the floor levels off above the target as every n grows, if it does.
    _plateau: Variant | None = field(kw_only=True, default=None)
    _goal: Goal | None = field(kw_only=True, default=None)
    _simulates: bool | None = field(kw_only=True, default=False)
    _progress: Callable[[str], None] | None = field(kw_only=True, default=None)

    @property
    def target_power(self) -> float | None:
        return self._goal.power if self._goal else None

    @property
    def alpha(self) -> float | None:
        return self._goal.alpha if self._goal and self._goal.power else None

    @property
    def sufficient(self) -> "Sufficient | None":
        """Where a real protocol reached the target, in simulation. That runs on first use.

        It is None if no protocol applies or got there, or without `simulate`.
        """
        return self._search.found

    @cached_property
    def _tried(self) -> Variant | None:
        """The last multiple at which a protocol was measured."""
        if not (self._dial and (last := self._search.last)):
            return None
        bound = lower_bound(last.study, constants=self.bound.certificate.constants)
        return Variant(last.factor, last.study, bound, _dial=self._dial)

    @cached_property
    def _search(self) -> "Search":
        from vantrees.planning import sufficient  # it loads SciPy

        first = self.first_not_ruled_out
        is_open = first is not None or self.factor == 0 if self._dial else not self.ruled_out
        if self._simulates is False or not (self._goal and is_open):
            return sufficient.Search()
        least, is_asked = first.factor if first else 0.0, bool(self._simulates)
        return sufficient.search(
            self._study, self._dial, least, self._goal, is_asked, self._progress
        )

    @property
    def certificate(self) -> Certificate | None:
        """The proof for the last value that is ruled out, if there is one."""
        if self.last_ruled_out:
            return self.last_ruled_out.bound.certificate
        return self.bound.certificate if self.ruled_out else None

    @cached_property
    def published(self) -> "Plan | None":
        """Beside a sharp plan, the paper's answer, without `remedies`. Solved on first use."""
        is_by_bits = self._dial and self._dial.quantity == "bits"  # which the paper does not count
        if self.bound.certificate.constants == "published" or is_by_bits:
            return None
        return _Question(self._study, Target(self.target_rmse, "published", None)).answer(
            self._dial
        )

    @property
    def _cheaply_published(self) -> "Plan | None":
        problem = self.bound.problem
        return self.published if len(problem.clients) * problem.dim <= CHEAP else None

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Steps that are not proved come first."""
        stated = [line for bound in self._bounds for line in bound.assumptions]
        if self._dial:
            stated = [line for line in stated if line not in self._dial.implied]
            stated += self._dial.assumptions
        return tuple(dict.fromkeys([*self._unproved, *stated]))

    @property
    def strength(self) -> Strength:
        return "numerical" if self._unproved else "certified"

    @property
    def notes(self) -> tuple[str, ...]:
        lines = [line for bound in self._bounds for line in bound.notes]
        if self._dial:
            lines += self._dial.notes
            if not self.first_not_ruled_out and self.factor != math.inf:
                lines.append(OUT_OF_RANGE)
        if (first := self.first_not_ruled_out) and first.bound.gap > WIDE_GAP:
            lines.append(UNSETTLED.format(rounded_up(first.bound.gap)))
        return tuple(dict.fromkeys(lines))

    @property
    def _unproved(self) -> list[str]:
        lines = [NORMAL] * bool(self.target_power)
        lines += [line for bound in self._bounds for line in bound._unproved]
        last = self.last_ruled_out
        if last and self.factor == math.inf and not last._dial.is_limit and last._share > 0:
            lines.append(BEYOND.format(last._dial.quantity))
        return lines

    @property
    def _bounds(self) -> list[Bound]:
        return [self.bound, *([self.last_ruled_out.bound] if self.last_ruled_out else [])]

    def __repr__(self) -> str:
        return f"Plan(ruled_out={self.ruled_out}, factor={self.factor!r})"


def plan(
    problem: Study,
    rmse: float | None = None,
    *,
    power: float | None = None,
    alpha: float | None = None,
    vary: Quantity | None = None,
    at: Names = None,
    constants: Constants = "sharp",
    simulate: bool | None = None,
    progress: Callable[[str], None] | None = None,
) -> Plan:
    """Whether a root mean squared error of `rmse` is ruled out: the bound is above its square.

    With `vary`, also find the multiple of that quantity at which this stops, for all clients or for
    those named in `at`. It is "rho", "epsilon", "mu", "n", "count", "bits", or "budget" for the
    level of any guarantee. `lower_bound` gives the same verdict on each value that is reported.

    At assumed coefficients, the target may instead be the `power` of a two-sided test at the level
    `alpha`, 0.05 by default. With `simulate`, the plan's `sufficient` says what is enough.
    That is the default at assumed coefficients, and for a small Gaussian mean.
    """
    check_study(problem)
    goal = Goal.of(problem, rmse, power, alpha)
    simulate = None if simulate is None else checks.flag("simulate", simulate)
    question = _Question(problem, Target(goal.rmse, constants, progress))
    if vary is None and at is not None:
        at_, vary_ = ("--at", "--vary") if is_flag("at") else ("at", "vary")
        raise InputError(f"{at_} names the clients at which to vary something. Give {vary_} too.")
    dial = None if vary is None else Dial.of(problem, vary, at)
    if dial:
        dial.check_counted(constants)
    if dial and not dial.positive(problem):
        raise InputError(
            f"every multiple of {dial.quantity} = 0 is 0. Start from a positive value."
        )
    answer = replace(question.answer(dial), _goal=goal, _simulates=simulate, _progress=progress)
    if dial is None or answer.factor != math.inf:
        return answer
    others = question.everywhere(
        answer.bound, dial, _Threshold(math.inf, answer.last_ruled_out, None)
    )
    return replace(
        answer,
        remedies={name: other.first.factor for name, other in others.items() if other.first},
        _plateau=others["n"].last if others["n"].factor == math.inf else None,
    )


def _has_levelled_off(last: Variant, trials: Trials) -> bool:
    """Sites that differ at random keep their share, however little more records add."""
    differ = any(population.site_sd.any() for population in last.bound.problem._populations)
    if not (differ or last.bound._is_pooled):
        return last._share < LEVELLED_OFF
    half = trials.at(Fraction(last.factor) / 2).evidence.bound
    return half.value < (1 + LEVELLED_OFF) * last.bound.value


class _Threshold(NamedTuple):
    """The factor, the last variant that is ruled out, and the first that is not."""

    factor: float
    last: Variant | None
    first: Variant | None


@dataclass(frozen=True)
class _Question:
    study: Study
    target: Target

    def answer(self, dial: Dial | None) -> Plan:
        today, rmse = self.target.solved(self.study, "the study as stated"), self.target.rmse
        found = self.threshold(today, dial) if dial else ()
        ruled_out = self.target.is_below(today.value)
        return Plan(rmse, ruled_out, today, *found, _study=self.study, _dial=dial)

    def threshold(self, today: Bound, dial: Dial) -> _Threshold:
        """One proof covers all smaller multiples, since a protocol may always ignore some data or
        keep to a tighter budget."""
        is_rough = today.solver == Clipping.name or today.scope == "assumed"
        is_rough &= today.problem._terms > 1
        multiples: search.Multiples = search.Decimals(ROUGH_DIGITS if is_rough else DIGITS)
        if dial.is_whole:
            multiples = search.WholeNumbers(list(set(dial.values(self.study).values()) - {0}))
        trials = Trials(self.study, dial, self.target)
        low, high = trials.guided(trials.judged(Fraction(1), self.study, today), multiples)
        if dial.is_limit and not high:
            lifted = dial.lifted(self.study)
            if self.target.is_below((bound := self.target.solved(lifted, "no limit")).value):
                return _Threshold(math.inf, Variant(math.inf, lifted, bound, _dial=dial), None)
        if not (dial.is_whole or low or (nothing := trials.at(Fraction(0))).ruled_out):
            return _Threshold(0.0, None, Variant(0.0, *nothing.evidence, _dial=dial))
        low, high = search.closed((low, high), trials.at, multiples)
        while high and (copy := trials.at_next_copy(high.factor)) and copy.ruled_out:
            low, high = search.bracket(copy, trials.at, multiples)
        last, first = (
            end and Variant(float(end.factor), *end.evidence, _dial=dial) for end in (low, high)
        )
        if last is None and dial.is_limit and (nothing := trials.at(Fraction(0))).ruled_out:
            last = Variant(0.0, *nothing.evidence, _dial=dial)  # no bits, and one is not ruled out
        if last is None:
            return _Threshold(0.0, None, first)
        if first is None and not dial.is_limit and _has_levelled_off(last, trials):
            return _Threshold(math.inf, last, None)
        return _Threshold(last.factor, last, first)

    def everywhere(self, today: Bound, tried: Dial, known: _Threshold) -> dict[str, _Threshold]:
        """The threshold of each quantity at all clients. That of the `tried` dial is `known`."""
        return {
            dial.quantity: known if dial.fields == tried.fields else self.threshold(today, dial)
            for dial in (Dial.among(self.study, quantity) for quantity in REMEDIES)
            if dial.positive(self.study)
        }
