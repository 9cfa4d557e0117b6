"""The floor over a range of one or two quantities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod, sqrt
from typing import Any

from vantrees.base import checks, executors, journals, limits, storage
from vantrees.base.errors import InputError, inside
from vantrees.base.rounding import root_down
from vantrees.bounds.findings import Note
from vantrees.bounds.results import Bound, Series, check_study
from vantrees.display import shown, spreadsheet
from vantrees.display.shown import Shown
from vantrees.models.site_rows import SiteClient, as_simulated
from vantrees.planning import dials
from vantrees.planning.axes import SweepAxis, Values
from vantrees.planning.dials import Names
from vantrees.planning.goals import effect, power_at
from vantrees.planning.readings import readings
from vantrees.privacy import CONSTANTS, Constants
from vantrees.proofs.claims import Strength
from vantrees.study.bits import check_no_bits, has_bits
from vantrees.study.rules import Rules, Study, is_trusting
from vantrees.tables.audit import TableProblem

Point = tuple[float, ...]
Simulate = Callable[..., Any]  # `simulate` lives in a layer above this one, so it is passed in
FLOORS = {"lower_bound": "federated", "curator": "trusted curator", "no_privacy": "no privacy"}
TRUSTING = {"lower_bound": "with trust", "no_trust": "no trust", "no_privacy": "no privacy"}
PUBLISHED = {"published": "paper's bound"}  # beside a sharp floor
SIMULATED = ("protocol", "risk", "standard_error", "ratio")
INFERRED = ("coverage", "withheld", "power", "power_limit")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Shown):
    """`rows` has a dict for each point, ready for `pandas.DataFrame`.

    A row has the point's values, "lower_bound", "curator", "no_privacy", "relative_gap" and
    "strength". A sharp sweep adds the paper's bound as "published", and one under trust the
    federated floor as "no_trust". The bounds are on the mean squared error.

    A simulated sweep adds the best "protocol", with its "risk", "standard_error" and "ratio". At
    assumed coefficients it adds "coverage" and "withheld", and for one target the "power" and the
    "power_limit" of a Wald test at the floor. `resumed` counts the rows that came from the journal.
    """

    rows: tuple[dict[str, Any], ...]
    resumed: int
    constants: Constants
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    _study: Study = field(kw_only=True)
    _axes: tuple[SweepAxis, ...] = field(kw_only=True)

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that were varied, fastest first. One of multiples ends in "_factor"."""
        return tuple(axis.key for axis in self._axes)

    @property
    def strength(self) -> Strength:
        is_proved = all(row["strength"] == "certified" for row in self.rows)
        return "certified" if is_proved else "numerical"

    @property
    def is_simulated(self) -> bool:
        return "risk" in self.rows[0]

    @property
    def _inferred(self) -> list[str]:
        return [key for key in INFERRED if key in self.rows[0]]

    @property
    def _floors(self) -> dict[str, str]:
        """The keys of a row's bounds, with their titles."""
        own = TRUSTING if is_trusting(self._study) else FLOORS
        if self.constants == "sharp" and has_bits(self._study):
            own = own | {"no_privacy": "bits alone"}
        return own | (PUBLISHED if self.constants == "sharp" else {})

    @property
    def _achieved(self) -> list[tuple[float, float]]:
        """The root of each simulated risk, and its standard error by the delta method."""
        roots = [(sqrt(row["risk"]), row["standard_error"]) for row in self.rows]
        return [(root, error / (2 * root) if root else 0.0) for root, error in roots]

    def to_csv(self, path: storage.FilePath) -> None:
        """Save a row for each point at `path`. Bounds are rounded down.

        The last columns say what multiples come to, in the quantity's own units.
        """
        sites = "; ".join(dict.fromkeys(name for axis in self._axes for name in axis.dial.named))
        plain = "relative_gap", "strength", *SIMULATED * self.is_simulated, *self._inferred
        last = [key for key in self._floors if key not in FLOORS]
        read = zip(self._axes, readings(self._study, self._axes), strict=True)
        units = {own.column: own.of(axis, self.rows) for axis, own in read if own.column}
        rows = [
            [
                *(row[key] for key in self.keys),
                *(spreadsheet.floor(row[key]) for key in FLOORS),
                spreadsheet.floor(root_down(row["lower_bound"])),
                *(row[key] for key in plain),
                *[sites] * bool(sites),
                *(spreadsheet.floor(row[key]) for key in last),
                *(values[place] for values in units.values()),
            ]
            for place, row in enumerate(self.rows)
        ]
        header = [*self.keys, *FLOORS, "rmse", *plain, *["at"] * bool(sites), *last, *units]
        spreadsheet.save(path, [header, *rows])

    def plot(self, path: storage.FilePath | None = None) -> shown.Drawing:
        """Draw the floors. A simulation adds its error, the band between the two, and any power."""
        return shown.plot(self, path)

    def __repr__(self) -> str:
        return f"<Sweep: {len(self.rows)} values of {' and '.join(self.keys)}>"


def sweep(
    problem: Study,
    vary: str | Mapping[str, Values],
    *,
    at: Names = None,
    constants: Constants = "sharp",
    simulate: Simulate | None = None,
    executor: Executor | None = None,
    journal: storage.FilePath | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """The floor at every combination of the values in `vary`, for all clients or those in `at`.

    `vary` maps one or two of the quantities of `plan` to a list of values, to text such as
    "1e-4:1:30" or "0.5x,2x", or to None for a range around today's value; a quantity alone means
    that too. To run protocols at each point, pass `vantrees.simulate` as `simulate`, or a
    `functools.partial` of it. `progress` counts rows.
    """
    check_study(problem)
    constants = checks.choice("constants", constants, CONSTANTS)
    axes = _axes(problem, {vary: None} if isinstance(vary, str) else vary, at)
    for axis in axes:
        axis.dial.check_counted(constants)
    if simulate:
        check_no_bits(problem)
    # A simulation that is too large is refused at the first point, and not after all the others.
    points = _path([replace(a, values=a.values[::-1]) for a in axes] if simulate else axes)
    sent = problem if simulate else _without_rows(problem, constants)
    context: list[object] = [sent, constants, [(axis.dial, axis.relative) for axis in axes]]
    if simulate is not None:
        context += _settings(simulate, is_kept=journal is not None)
    found, resumed = executors.run(
        partial(_solved, sent, axes, constants, simulate),
        points,
        executor=executor,
        journal=None if journal is None else journals.Journal(journal, context),
        progress=progress,
    )
    keys = [axis.key for axis in axes]
    rows: list[executors.Row] = [
        dict(zip(keys, p, strict=True)) | row for p, row in zip(points, found, strict=True)
    ]
    rows.sort(key=lambda row: [row[key] for key in reversed(keys)])
    assumptions = *_remarks(rows, "assumptions"), *(s for a in axes for s in a.dial.assumptions)
    notes = *_remarks(rows, "notes"), *(line for axis in axes for line in axis.dial.notes)
    return Sweep(tuple(rows), resumed, constants, assumptions, notes, _study=problem, _axes=axes)


def _axes(study: Study, vary: object, at: Names) -> tuple[SweepAxis, ...]:
    if not isinstance(vary, Mapping) or len(vary) not in (1, 2):
        raise InputError(f"vary takes one or two quantities; found {checks.shown(vary)}.")
    axes = tuple(SweepAxis.of(study, quantity, values, at) for quantity, values in vary.items())
    turned = [pair for axis in axes for pair in axis.dial.fields.items()]
    if len(set(turned)) < len(turned):
        raise InputError(f"{' and '.join(vary)} change the same thing; keep one.")
    if (points := prod(len(axis.values) for axis in axes)) > limits.SWEEP_POINTS:
        raise InputError(f"the sweep has {points:,} points; the limit is {limits.SWEEP_POINTS:,}.")
    return axes


def _without_rows(study: Study, constants: Constants) -> Study:
    """Workers get a table's rows only for a simulation or a sharp bound."""
    held = [p for p, c in enumerate(study.clients) if isinstance(c, SiteClient)]
    unused = dict.fromkeys(["rows"] if constants == "sharp" else ["rows", "_score_rows"])
    if isinstance(study, TableProblem):
        study = replace(study, _source=None)
    return dials.changed(study, dict.fromkeys(held, unused)) if held else study


def _settings(simulate: object, is_kept: bool) -> list[object]:
    """What a journal's rows depend on. It cannot see into a function, so it takes no protocol's."""
    if not callable(simulate):
        raise InputError(
            "simulate takes the function vantrees.simulate, or a functools.partial of it; "
            f"found {checks.shown(simulate)}."
        )
    keywords = getattr(simulate, "keywords", {})
    given = keywords.get("protocols")
    is_own = any(map(callable, given if isinstance(given, list | tuple) else [given]))
    function = getattr(simulate, "func", simulate)
    if is_kept and (is_own or not getattr(function, "__module__", "").startswith("vantrees.")):
        raise InputError("a journal cannot tell when your own function changes. Leave it out.")
    return [function, sorted(keywords.items())]


def _path(axes: Sequence[SweepAxis]) -> list[Point]:
    """Back and forth along the first axis, so that each point starts from a neighbour."""
    first = axes[0].values
    if len(axes) == 1:
        return [(x,) for x in first]
    return [(x, y) for turn, y in enumerate(axes[1].values) for x in first[:: (-1) ** turn]]


def _solved(
    study: Study,
    axes: Sequence[SweepAxis],
    constants: Constants,
    simulate: Simulate | None,
    points: Sequence[Point],
) -> Iterator[executors.Row]:
    federated, curator, public = (
        Series(Rules(constants, setting)) for setting in ("federated", "curator", "no-privacy")
    )
    paper, apart = Series(Rules("published")), Series(Rules(constants))
    implied = {line for axis in axes for line in axis.dial.implied}
    without_privacy: dict[Point, float] = {}
    for point in points:
        variant = study
        for axis, value in zip(axes, point, strict=True):
            variant = axis.applied(variant, value)
        variant = as_simulated(variant) if simulate else variant
        sizes = tuple(value for axis, value in zip(axes, point, strict=True) if axis.dial.is_whole)
        bound = federated.lower_bound(variant)
        if sizes not in without_privacy:
            without_privacy[sizes] = public.proved(variant)
        is_pooled = is_trusting(variant)
        pooled = bound.value if is_pooled else curator.proved(variant)
        if has_bits(variant) and not is_pooled:  # as in `Bound.comparisons`
            pooled = max(pooled, without_privacy[sizes])
        where = ", ".join(f"{a.key} = {x:g}" for a, x in zip(axes, point, strict=True))
        with inside(f"at {where}"):
            simulated = (
                _simulated(simulate(variant, constants=constants), bound) if simulate else {}
            )
        row: executors.Row = {
            "lower_bound": bound.value,
            "curator": pooled,
            **({"no_trust": apart.proved(replace(variant, trust="none"))} if is_pooled else {}),
            "no_privacy": without_privacy[sizes],
            **({"published": paper.proved(variant)} if constants == "sharp" else {}),
            "relative_gap": bound.gap,
            "strength": bound.strength,
            "assumptions": bound.assumptions,
            "notes": bound.notes,
        } | simulated
        # Assumptions keep their order, after those that are not proved: a place is a topic.
        stated = [line for line in row["assumptions"] if line not in implied]
        yield row | {
            "assumptions": list(enumerate(stated, -len(stated))),
            "notes": [(s.topic if isinstance(s, Note) else s, str(s)) for s in row["notes"]],
        }


def _simulated(simulation: Any, bound: Bound) -> executors.Row:
    best, inferred = simulation.best, {}
    if bound.scope == "assumed":
        inferred = {"coverage": simulation.coverage, "withheld": simulation.withheld}
    if (size := effect(bound.problem)) is not None:
        limit = power_at(size / bound.rmse, simulation.alpha)
        inferred |= {"power": simulation.power, "power_limit": limit}
    return inferred | {
        "protocol": best.name,
        **{key: getattr(best, key) for key in ("risk", "standard_error", "ratio")},
        "assumptions": [
            *simulation.assumptions,
            f"Each point has {simulation.trials:,} trials on {simulation.device}, with seed "
            f"{simulation.seed}. The protocols protect {best.protects}.",
        ],
        "notes": simulation.notes,
    }


def _remarks(rows: Sequence[executors.Row], part: str) -> list[str]:
    """Take out what is said of every row, and one example of each topic of only some."""
    by_row = [row.pop(part) for row in rows]
    everywhere = set.intersection(*({line for _, line in pairs} for pairs in by_row))
    topics: dict[object, str] = {}
    for topic, line in (pair for pairs in by_row for pair in pairs):
        if line in everywhere:
            topics[line] = line
        else:
            topics.setdefault(topic, f"At some points, for example: {line}")
    return list(dict.fromkeys(topics.values()))
