"""The main verb: solve, check, and say what the number rests on."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from vantrees import solvers
from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError
from vantrees.base.rounding import root_down
from vantrees.base.spelling import spelt
from vantrees.bounds import bit_findings, findings, readings
from vantrees.bounds.findings import ClientResult, Direction
from vantrees.bounds.proving import TOL, Request, Seconds, prove
from vantrees.bounds.readings import Reading
from vantrees.certificates import rows
from vantrees.certificates.certificate import Certificate
from vantrees.display import shown
from vantrees.display.shown import Shown
from vantrees.privacy import CONSTANTS, Constants
from vantrees.proofs.assumptions import Scope, assumptions, scope
from vantrees.proofs.claims import Strength
from vantrees.proofs.clipping import Clipping
from vantrees.solvers import multipliers
from vantrees.solvers.allocation import Allocation, allocate
from vantrees.study.bits import has_bits
from vantrees.study.function_priors import FunctionPrior
from vantrees.study.losses import Target
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules, Study, is_assumed, is_trusting

LOOSE = 0.01  # a search over rows takes a fixed effort, and aims only at this gap


@dataclass(frozen=True, eq=False, repr=False)
class Bound(Shown):
    """No protocol has a mean squared error below `value`.

    `gap` estimates the share by which the theorem's exact value may exceed it. It measures the
    optimisation, not whether a protocol attains the bound. `strength` is "certified" if every
    step is proved, and "numerical" if the first of the `assumptions` names one that is not.
    Where the study trusts its server, `clients` has one entry, for all of them together.
    """

    value: float
    gap: float
    strength: Strength
    solver: str
    clients: tuple[ClientResult, ...]
    directions: tuple[Direction, ...]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    seconds: Seconds
    certificate: Certificate
    scalar: bool
    _request: Request = field(kw_only=True)
    _shares: Sequence[float] = field(kw_only=True)  # of small sites too, so never shown
    _unproved: Sequence[str] = field(kw_only=True)  # those of the assumptions that are not proved

    @property
    def problem(self) -> Problem:
        return self.certificate.problem

    @property
    def rmse(self) -> float:
        """The bound on the root mean squared error, rounded down."""
        return root_down(self.value)

    @property
    def scope(self) -> Scope:
        """The error is the "worst-case" over the parameters' range, a prior's "average", or the
        variance of an unbiased estimate at "assumed" coefficients."""
        return scope(self.problem)

    @cached_property
    def targets(self) -> dict[str, Reading]:
        """At assumed coefficients, each target's own floor, in the units of a study's report.

        Of several, each is solved on first use, as if all budgets served it alone.
        """
        problem, request = self.problem, self._request
        if not problem._is_assumed or self.value == math.inf:
            return {}
        if problem._terms == 1:
            found = readings.reading(problem, self.value)
            return {} if found.name in problem._exposed else {found.name: found}
        deadline, result = time.monotonic() + request.time_limit, {}
        for name in readings.targets(problem):
            alone = replace(problem, loss=Target([name]))
            value = prove(replace(request, study=alone), deadline).value
            result[name] = readings.reading(alone, value)
        return result

    @property
    def records_lost(self) -> float | None:
        """What privacy and limits on bits cost: the sum of count (n - worth), over the clients that
        inform the loss. It is None if a small site's worth is withheld."""
        if any(client.limit is None for client in self.clients):
            return None
        return findings.records_lost(self.clients)

    @property
    def resolution(self) -> int | None:
        """For a function class, the number of basis functions in the hardest submodel."""
        prior = self.problem.prior
        return prior.resolution(self.problem.dim) if isinstance(prior, FunctionPrior) else None

    @property
    def _is_sharp(self) -> bool:
        """Whether it is the sharp bound, and no theorem of the paper with sharper constants."""
        return self.certificate.constants == "sharp" and not self.scalar

    @property
    def _is_pooled(self) -> bool:
        return is_trusting(self.problem)

    def _share_of(self, places: Iterable[int]) -> float:
        """Of the terms that the clients at these places enter. Under trust there is only one."""
        return sum(self._shares if self._is_pooled else (self._shares[place] for place in places))

    @cached_property
    def comparisons(self) -> dict[str, float]:
        """Proved bounds with "no_privacy", "no_data", one trusted "curator", and with "sharp"
        and "published" constants. A study that trusts its server also has "no_trust". Limits
        on bits stay in all of these but the paper's, and are lifted in a further one, "no_bits".

        Each is solved on first use. They share one more `time_limit`, which may leave them low.
        Beside a large table's rough floor, they are solved to a twentieth of its gap.
        """
        request, rules = self._request, self._request.rules
        others = {
            "no_privacy": replace(rules, setting="no-privacy"),
            "curator": replace(rules, setting="curator"),
            "sharp": replace(rules, constants="sharp"),
            "published": replace(rules, constants="published"),
            "no_data": replace(rules, setting="no-data"),
        }
        if rules.counts_bits and has_bits(self.problem) and not self.scalar:
            others["no_bits"] = replace(rules, with_bits=False)
        deadline = time.monotonic() + request.time_limit
        is_rough = self.solver == Clipping.name and LOOSE < self.gap < 5 * LOOSE
        is_rough &= solvers.is_crowded(self.problem, len(self.clients))
        request = replace(request, solver="auto", tol=max(request.tol, is_rough * self.gap / 20))
        values = {
            name: self.certificate.lower_bound
            if other == rules
            else prove(replace(request, rules=other), deadline).value
            for name, other in others.items()
        }
        if self._is_pooled:
            study = replace(request.study, trust="none")
            apart = prove(replace(request, study=study, rules=Rules(rules.constants)), deadline)
            values["no_trust"] = max(apart.value, self.certificate.lower_bound)
        # A bound holds for sharper constants too, and one without privacy holds for a curator.
        return values | {
            "sharp": max(values["sharp"], self.certificate.lower_bound),
            "curator": max(values["curator"], values["no_privacy"]),
        }

    @cached_property
    def allocation(self) -> Allocation:
        """The information A_l that each client passes on at the optimum. Solved on first use.

        It rests on the Fisher information alone. By a table's rows, a site passes on less.
        """
        if self.scalar or self.value == math.inf:
            raise InputError("only a finite matrix bound has an allocation.")
        if self._is_pooled:
            raise InputError("under trust the clients share one noise, so none has an allocation.")
        request = self._request
        if multipliers.applies(self.problem, request.rules):
            raise InputError("no allocation is kept where a Gaussian score has a limit on bits.")
        stop = solvers.Stop(request.tol, time.monotonic() + request.time_limit)
        return allocate(self.problem, request.rules, stop)

    def plot(self, path: storage.FilePath | None = None) -> shown.Drawing:
        """Draw what each client passes on, for each term of the loss."""
        return shown.plot(self, path)

    def __repr__(self) -> str:
        return f"Bound(value={self.value!r}, gap={self.gap:.1e}, strength={self.strength!r})"

    def _repr_html_(self, **options: Any) -> str:
        return super()._repr_html_(comparisons=self.seconds.check < 1)


def lower_bound(
    problem: Study,
    *,
    constants: Constants = "sharp",
    solver: solvers.Method = "auto",
    scalar: bool = False,
    tol: float = TOL,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Bound:
    """The federated van Trees bound, proved in ball arithmetic. With "published" `constants` it is

        inf Tr C'(J_pi + sum_l J_l^1/2 B_l J_l^1/2)^-1 C  over 0 <= B_l <= I, Tr B_l <= kappa_l n_l

    (Theorem 3.5). The "sharp" bound also limits Tr B_l (I - B_l)^-1, and uses a table's rows. It is
    never lower. `scalar` gives the trace bound (Theorem 3.2) instead, with the chosen constants.
    The solver stops at a relative gap of `tol` or after `time_limit` seconds; the bound is valid
    either way. `progress` receives a line of text now and then.
    """
    check_study(problem)
    if scalar is True and is_assumed(problem):
        raise InputError(
            f"the trace bound needs a prior. Leave out {spelt('scalar')}, or give [prior] in place "
            "of [assume]."
        )
    request = Request(
        problem,
        Rules(checks.choice("constants", constants, CONSTANTS)),
        checks.choice("solver", solver, solvers.METHODS),
        checks.flag("scalar", scalar),
        checks.number("tol", tol, limits.LEAST_TOL, 1),
        math.inf if time_limit is None else checks.number("time_limit", time_limit),
        progress,
    )
    return _bound(request)


def check_study(study: object) -> None:
    if not isinstance(study, Study):
        raise InputError(
            f"problem must be a Problem; found {checks.shown(study)}. Read a file with load()."
        )


class Series:
    """Bounds on studies that differ little. Each solve starts from where the last one ended."""

    def __init__(self, rules: Rules, memory: solvers.Memory | None = None) -> None:
        self.rules, self.memory = rules, memory or solvers.Memory()

    def lower_bound(self, study: Study, progress: Callable[[str], None] | None = None) -> Bound:
        return _bound(Request(study, self.rules, progress=progress), self.memory)

    def proved(self, study: Study) -> float:
        """The value alone, as in `Bound.comparisons`."""
        return prove(Request(study, self.rules), math.inf, self.memory).value


def _bound(request: Request, memory: solvers.Memory | None = None) -> Bound:
    outcome = prove(request, time.monotonic() + request.time_limit, memory)
    certificate, solution, proof = outcome.certificate, outcome.solution, outcome.proof
    chosen, value, scalar = certificate.problem, outcome.value, request.scalar
    unproved = list(chosen.caveats)
    if solution.blind_spot is not None and value < math.inf:
        unproved.append(findings.numerical_rank(value))
        value = math.inf
    gap = 0.0 if scalar or value == solution.upper else outcome.gap
    # The trace theorem takes the sharp constants, and nothing else of the sharp bound.
    rules = replace(request.rules, constants="published") if scalar else request.rules
    notes = findings.warnings(chosen, rules, proof, own_prior=chosen is request.study)
    notes += bit_findings.warnings(chosen, rules)
    if outcome.from_rounding > request.tol:
        notes.append(findings.rounded_singular(outcome.from_rounding))
    # Whether a search gained anything can depend on one small site's rows, so that is not told.
    is_searched = value < math.inf and bool(rows.searched(chosen, rules))
    is_rough = is_searched or (chosen._is_assumed and chosen._terms > 1)
    aim = LOOSE if is_rough else multipliers.LOOSE * (solution.solver == multipliers.NAME)
    if gap > max(request.tol, aim * (not solution.trouble)):
        notes.append(findings.wide_gap(solution, gap))
    stated = assumptions(chosen, request.rules.constants, unproved, scalar)
    return Bound(
        value,
        gap,
        "numerical" if unproved else "certified",
        Clipping.name if is_searched else solution.solver,
        bit_findings.limited(findings.clients(chosen, proof), chosen, rules, solution),
        () if scalar else findings.directions(chosen, solution),
        (*stated, *rows.assumptions(chosen, rules)),
        tuple(notes),
        outcome.seconds,
        certificate,
        scalar,
        _request=request,
        _shares=proof.passed.tolist(),
        _unproved=stated[: len(unproved)],
    )
