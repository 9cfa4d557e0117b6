"""Is a target error ruled out, and up to which budget, sample size or number of clients?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.bounds.results import Bound, check_study, lower_bound
from vantrees.certificates.certificate import Certificate
from vantrees.display.shown import Shown
from vantrees.planning import dials, search
from vantrees.planning.dials import Dial, Names, Quantity
from vantrees.privacy import Constants
from vantrees.proofs.claims import Strength
from vantrees.study.rules import Study

if TYPE_CHECKING:
    from vantrees.display.report import Report

# Clients that supply less than this share of the information no longer move the floor.
LEVELLED_OFF = 1e-4
BEYOND = (
    "Not proved: that the target stays ruled out beyond {} = 1e18. The floor has levelled off "
    "by then, to within the solver's tolerance."
)
OUT_OF_RANGE = "The search ends at this multiple, where the target is still ruled out."


@dataclass(frozen=True, eq=False)
class Variant:
    """The `study` at `factor` times today's values, and its `bound`."""

    factor: float
    study: Study = field(repr=False)
    bound: Bound


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Shown):
    """`ruled_out` says whether today's `bound` excludes `target_rmse`.

    If a quantity was varied, any multiple of today's values below `factor` is ruled out: 0 if none
    is, and infinite if all are. `last_ruled_out` and `first_not_ruled_out` bracket it, and are None
    where there is no such value. If `factor` is infinite, `remedies` maps "budget", "n" and "count"
    to the multiple, at all clients, from which the target is no longer ruled out. It leaves out
    those that do not help.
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

    @property
    def certificate(self) -> Certificate | None:
        """The proof for the last value that is ruled out, if there is one."""
        if self.last_ruled_out:
            return self.last_ruled_out.bound.certificate
        return self.bound.certificate if self.ruled_out else None

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Steps that are not proved come first."""
        lines = [line for bound in self._bounds for line in bound.assumptions]
        if self._dial and self._dial.is_whole:
            lines.append(dials.ASSUMPTIONS[self._dial.quantity])
            if self.factor == math.inf and _share(self.last_ruled_out, self._dial) > 0:
                lines.append(BEYOND.format(self._dial.quantity))
        return tuple(sorted(dict.fromkeys(lines), key=lambda s: not s.startswith("Not proved")))

    @property
    def strength(self) -> Strength:
        return "numerical" if self.assumptions[0].startswith("Not proved") else "certified"

    @property
    def notes(self) -> tuple[str, ...]:
        lines = [line for bound in self._bounds for line in bound.notes]
        if self._dial:
            lines += self._dial.remarks(self._study)
            if not self.first_not_ruled_out and self.factor != math.inf:
                lines.append(OUT_OF_RANGE)
        return tuple(dict.fromkeys(lines))

    @property
    def _bounds(self) -> list[Bound]:
        return [self.bound, *([self.last_ruled_out.bound] if self.last_ruled_out else [])]

    def __repr__(self) -> str:
        return f"Plan(ruled_out={self.ruled_out}, factor={self.factor!r})"

    def _report(self) -> "Report":
        from vantrees.planning.plan_report import of_plan

        return of_plan(self)


def plan(
    problem: Study,
    rmse: float,
    *,
    vary: Quantity | None = None,
    at: Names = None,
    constants: Constants = "published",
    progress: Callable[[str], None] | None = None,
) -> Plan:
    """Whether a root mean squared error of `rmse` is ruled out: the bound is above its square.

    With `vary`, also find the multiple of that quantity at which this stops, for all clients or for
    those named in `at`. It is "rho", "epsilon", "mu", "n", "count", or "budget" for the level of
    any guarantee. Each value is solved exactly as `lower_bound` would solve it.
    """
    check_study(problem)
    question = _Question(problem, checks.scale("rmse", rmse), constants, progress)
    if vary is None and at is not None:
        raise InputError("at names the clients at which to vary something. Give vary too.")
    dial = None if vary is None else Dial.of(problem, vary, at)
    if dial and all(dial.is_zero(problem.clients[place]) for place in dial.places):
        raise InputError(
            f"every multiple of {dial.quantity} = 0 is 0. Start from a positive value."
        )
    today = question.probe(Fraction(1), problem, "the study as stated")
    answer = Plan(question.rmse, today.ruled_out, today.evidence.bound, _study=problem, _dial=dial)
    if dial is None:
        return answer
    found = question.threshold(today, dial)
    answer = replace(
        answer, factor=found.factor, last_ruled_out=found.last, first_not_ruled_out=found.first
    )
    if found.factor < math.inf:
        return answer
    others = question.everywhere(today, dial, found)
    return replace(
        answer,
        remedies={name: other.first.factor for name, other in others.items() if other.first},
        _plateau=others["n"].last if others["n"].factor == math.inf else None,
    )


class _Threshold(NamedTuple):
    """The factor, the last variant that is ruled out, and the first that is not."""

    factor: float
    last: Variant | None
    first: Variant | None


@dataclass(frozen=True)
class _Question:
    study: Study
    rmse: float
    constants: Constants
    progress: Callable[[str], None] | None

    def probe(self, factor: Fraction, study: Study, what: str) -> search.Probe[Variant]:
        show = self.progress or (lambda line: None)
        bound = lower_bound(
            study, constants=self.constants, progress=lambda line: show(f"Trying {what}. {line}")
        )
        excess = math.log(bound.value) - 2 * math.log(self.rmse) if bound.value else -math.inf
        ruled_out = bound.value > Fraction(self.rmse) ** 2
        return search.Probe(factor, ruled_out, excess, Variant(float(factor), study, bound))

    def threshold(self, today: search.Probe[Variant], dial: Dial) -> _Threshold:
        """One proof covers all smaller multiples, since a protocol may always ignore some data or
        keep to a tighter budget."""

        def probe(factor: Fraction) -> search.Probe[Variant]:
            what = f"{float(factor):.5g} times {dial.quantity}"
            return self.probe(factor, dial.times(self.study, factor), what)

        multiples: search.Multiples = search.Decimals()
        if dial.is_whole:
            multiples = search.WholeNumbers(set(dial.values(self.study)))
        elif today.ruled_out:
            lifted = self.probe(multiples.most, dial.lifted(self.study), "no privacy")
            if lifted.ruled_out:
                return _Threshold(math.inf, replace(lifted.evidence, factor=math.inf), None)
        elif not (nothing := probe(Fraction(0))).ruled_out:
            return _Threshold(0.0, None, nothing.evidence)
        ends = search.bracket(today, probe, multiples)
        last, first = (None if end is None else end.evidence for end in ends)
        if last is None:
            return _Threshold(0.0, None, first)
        if first is None and dial.is_whole and _share(last, dial) < LEVELLED_OFF:
            return _Threshold(math.inf, last, None)
        return _Threshold(last.factor, last, first)

    def everywhere(
        self, today: search.Probe[Variant], tried: Dial, known: _Threshold
    ) -> dict[str, _Threshold]:
        """The threshold of each quantity at all clients. That of the `tried` dial is `known`."""
        found = {}
        quantity: Quantity
        for quantity in ("budget", "n", "count"):
            dial = Dial(quantity, ()).among(self.study, dials.places(self.study, None))
            is_new = dial.places != tried.places or quantity != (
                tried.quantity if tried.is_whole else "budget"
            )
            if dial.places:
                found[str(quantity)] = self.threshold(today, dial) if is_new else known
        return found


def _share(variant: Variant | None, dial: Dial) -> float:
    """What the varied clients supply. If exactly 0, the witness proves the same at any size."""
    assert variant
    return sum(variant.bound._shares[place] for place in dial.places)
