"""How the floor moves if a site leaves, recruits more, or loosens its budget."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from fractions import Fraction

import numpy as np

from vantrees.base import checks, storage
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.bounds.findings import COSTLY, ClientResult, Limit
from vantrees.bounds.results import Bound, check_study
from vantrees.display import spreadsheet
from vantrees.display.shown import Shown
from vantrees.planning import dials
from vantrees.planning.dials import Dial, Names, Quantity
from vantrees.planning.scenarios import Scenarios
from vantrees.privacy import CONSTANTS, Constants, Kappa
from vantrees.proofs.checker import Choices, check
from vantrees.proofs.claims import Strength
from vantrees.proofs.clipping import Clipping
from vantrees.study.bits import has_bits
from vantrees.study.clients import site_names
from vantrees.study.problem import Problem
from vantrees.study.rules import Family, Rules, Study, is_trusting

# By default every site of a small study is solved afresh, and only the first few of a large one.
SMALL_STUDY, FIRST_FEW = 30, 5
NUDGE, PER_CENT = Fraction(10001, 10000), Fraction(101, 100)
MOVES = ("leaves", "recruits", "loosens", "widens")


@dataclass(frozen=True)
class SiteValue:
    """One of the problem's clients, with its `name`, `n`, `count` of copies and `limit`.

    `share` is its part of the information that decides the bound. `n_slope` and `budget_slope` are
    d log(root floor) / d log(quantity), from the witness. `leaves`, `recruits` and `loosens` are
    proved bounds on the mean squared error, or None where the site was not solved afresh or has no
    budget. Its n records are `worth` so many open ones. A small site of a table has None for all of
    these. Under trust the sites share one noise, and only the three proved bounds are given.
    Where the floor counts a site's bits, `widens` is the proved bound with more of those.
    """

    name: str
    n: int
    count: int
    limit: Limit | None = None
    share: float | None = None
    n_slope: float | None = None
    budget_slope: float | None = None
    leaves: float | None = None
    recruits: float | None = None
    loosens: float | None = None
    worth: float | None = None
    widens: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SiteValues(Shown):
    """The `sites` by falling share of today's `bound`, or under trust by falling size. One
    recruits, loosens or widens by `times`."""

    bound: Bound
    times: float
    sites: tuple[SiteValue, ...]
    strength: Strength
    assumptions: tuple[str, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return self.bound.notes

    def to_csv(self, path: storage.FilePath) -> None:
        """Save a row for each site at `path`."""
        keys = [key for key in asdict(self.sites[0]) if key not in MOVES or key in self._moves]
        rows = [
            {k: spreadsheet.floor(vars(site)[k]) if k in MOVES else vars(site)[k] for k in keys}
            | {"strength": self.strength}
            for site in self.sites
        ]
        spreadsheet.save(path, [list(rows[0]), *(list(row.values()) for row in rows)])

    def __repr__(self) -> str:
        return f"<SiteValues: {len(self.sites)} sites>"

    @property
    def _moves(self) -> tuple[str, ...]:
        return MOVES if any(site.widens is not None for site in self.sites) else MOVES[:-1]

    def _change(self, floor: float) -> float | None:
        """The share by which the root of another `floor` exceeds today's, if that is a number."""
        if math.inf in (floor, self.bound.value) or not self.bound.value:
            return None
        return math.sqrt(floor / self.bound.value) - 1


def sites(
    problem: Study,
    *,
    times: float = 2,
    at: Names = None,
    solve: int | None = None,
    constants: Constants = "sharp",
    progress: Callable[[str], None] | None = None,
) -> SiteValues:
    """The value of each site, or of those named in `at`, for the problem's loss.

    Every site gets its marginal values from one witness. The first `solve` of them are also solved
    afresh: with one client less, and with `times` the n, the budget and any bits. By default
    those are all of up to 30 sites or of the named ones, and otherwise five.
    """
    check_study(problem)
    if (times := checks.number("times", times, most=1e18)) <= 1:
        raise InputError(f"{spelt('times')} must be above 1; found {times:g}.")
    asked = dials.by_site(problem, dials.places(problem, at))
    small = [places for places in asked if problem.clients[places[0]]._is_small]
    asked = [places for places in asked if not problem.clients[places[0]]._is_small]
    if solve is None:
        solve = len(asked) if len(asked) <= SMALL_STUDY or at is not None else FIRST_FEW
    solve = min(checks.whole("solve", solve, 0), len(asked))
    rules = Rules(checks.choice("constants", constants, CONSTANTS))
    scenarios = Scenarios(problem, rules, progress)
    bound, unproved = scenarios.today, scenarios.unproved
    names = site_names(problem.clients)
    plain = [SiteValue(name, c.n, c.count) for name, c in zip(names, problem.clients, strict=True)]
    if bound._is_pooled:
        asked.sort(key=lambda places: -plain[places[0]].n * plain[places[0]].count)
        known = [plain[place] for place, *_ in asked]
    else:
        asked.sort(key=lambda places: -bound._share_of(places))
        known = list(_marginal(bound, names, asked))
    rows = []
    for rank, (places, row) in enumerate(zip(asked, known, strict=True)):
        if rank < solve:
            if progress:
                progress(f"Site {rank + 1} of {solve}")
            moved = _moved(problem, places, Fraction(str(times)), rules.under(problem))
            leaves, recruits, loosens, widens = (
                None if study is None else scenarios.floor(study, places) for study in moved
            )
            row = replace(row, leaves=leaves, recruits=recruits, loosens=loosens, widens=widens)
        rows.append(row)
    rows += [plain[place] for place, *_ in small]
    recruiting = Dial.among(problem, "n")
    stated = (line for line in bound.assumptions if line not in recruiting.implied)
    return SiteValues(
        bound,
        times,
        tuple(rows),
        "numerical" if unproved else bound.strength,
        tuple(dict.fromkeys([*unproved, *stated, *recruiting.assumptions])),
    )


def _marginal(bound: Bound, names: list[str], asked: list[list[int]]) -> Iterator[SiteValue]:
    """What today's witness tells of each site."""
    terms = np.array(bound._shares), bound.value
    if bound.solver == "interior-point":  # its own choices would bias a small difference
        terms = _checked(bound.problem, bound)
    by_n, by_budget = _slopes(bound, *terms, "n"), _slopes(bound, *terms, "budget")
    for places in asked:
        parts = [bound.clients[place] for place in places]
        c = max(parts, key=lambda c: c.limit in COSTLY)
        share, of_n, of_budget = (
            sum(each[p] for p in places) for each in (bound._shares, by_n, by_budget)
        )
        name = names[places[0]]
        yield SiteValue(name, c.n, c.count, c.limit, share, of_n, of_budget, worth=_worth(parts))


def _worth(parts: list[ClientResult]) -> float:
    """Of a site's entries together: n times their share, over what that would be if open."""
    whole = sum(c.share / c.passed for c in parts if c.share and c.passed)
    return max(c.n for c in parts) * sum(c.share or 0 for c in parts) / whole if whole else 0.0


def _moved(study: Study, places: list[int], times: Fraction, rules: Rules) -> list[Study | None]:
    """One for each of the MOVES."""
    budget, bits = Dial.among(study, "budget", places), Dial.among(study, "bits", places)
    return [
        _left(study, places),
        Dial.among(study, "n", places).times(study, times),
        budget.times(study, times) if budget.fields else None,
        bits.times(study, times) if bits.fields and rules.counts_bits else None,
    ]


def _left(study: Study, places: list[int]) -> Study:
    """The last client of an entry stays listed, and sends nothing. A curator's floor would still
    count its information, so under trust it is taken off the list, if another stays."""
    left = {place: study.clients[place].count - 1 for place in places}
    study = dials.changed(
        study, {p: {"count": n} if n else {"privacy": Kappa(0)} for p, n in left.items()}
    )
    if not is_trusting(study):
        return study
    kept = [place for place in range(len(study.clients)) if left.get(place, 1)] or places
    if isinstance(study, Family):
        return study._of_clients(kept)
    return replace(study, clients=[study.clients[place] for place in kept])


def _checked(problem: Problem, bound: Bound) -> tuple[Array, float]:
    """The shares and the value, from the bound's witness and its clips. The other choices are
    quickly made again."""
    proved = bound.certificate
    proof = check(problem, proved.witness, Rules(proved.constants), _clips(bound), portable=True)
    return proof.passed, proof.value


def _clips(bound: Bound) -> Choices:
    choices = bound.certificate._choices.items()
    return {kind: own for kind, own in choices if kind == Clipping.name or bound.scope == "assumed"}


def _slopes(bound: Bound, shares: Array, value: float, quantity: Quantity) -> list[float]:
    """By the envelope theorem the witness may stay fixed, and then the floor is N / sum_l D_l.

    So d log(root floor) = -1/2 share_l d log D_l. Each D_l depends on client l alone, and one
    pass of the checker with every client nudged gives them all, under any kind of guarantee.
    """
    problem = bound.problem
    if not 0 < bound.value < math.inf:
        return [0.0] * len(problem.clients)
    dial = Dial.among(problem, quantity)
    # The bound from the rows bends sharply at a whole copy of a table, so it takes the whole step.
    is_from_rows = Clipping.name in _clips(bound)
    nudged = dial.times(problem, PER_CENT if dial.is_whole and is_from_rows else NUDGE)
    if dial.is_whole and has_bits(problem):
        nudged = dials.changed(nudged, _whole_copies(bound, nudged))
    assert isinstance(nudged, Problem)
    new_shares, new_value = _checked(nudged, bound)
    steps = np.full(len(problem.clients), math.log(NUDGE))
    if dial.is_whole:
        sizes = [c.n for c in nudged.clients], [c.n for c in problem.clients]
        steps = np.log(np.divide(*sizes, dtype=float))
    moves = (shares > 0) & (steps > 0)
    growth = np.log(new_shares[moves] / shares[moves] * (value / new_value))
    slopes = np.zeros(len(steps))
    slopes[moves] = -shares[moves] * np.maximum((growth / steps[moves]).round(6), 0) / 2
    return [slope + 0.0 for slope in slopes.tolist()]


def _whole_copies(bound: Bound, nudged: Study) -> dict[int, dict[str, int]]:
    """The limit on bits is looser between whole copies of a table, so such a site doubles."""
    triples = enumerate(zip(bound.clients, bound.problem.clients, nudged.clients, strict=True))
    return {
        place: {"n": 2 * old.n}
        for place, (result, old, new) in triples
        if result.limit != "privacy" and old.bits and old._has_gaussian_sum
        if new._drawn and not old._drawn
    }
