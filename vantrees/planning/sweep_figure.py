"""A sweep as curves, or as maps where the second quantity has too many values for curves.

Between two points, what is proved is the floor at the larger value, since more budget or more data
cannot raise the least error. So floors are drawn as steps: a chord could lie above the truth.
"""

import textwrap
from typing import Any

import numpy as np

from vantrees.base.rounding import plain
from vantrees.bounds import phrases
from vantrees.display.figures import (
    Axis,
    Band,
    Curve,
    Figure,
    Guide,
    Heatmap,
    Legend,
    Look,
    Mark,
    Panel,
    Scale,
)
from vantrees.display.shown import figure_of
from vantrees.planning.readings import Reading, readings
from vantrees.planning.sweeps import Sweep

COLOURS = "C0", "C1", "C3", "C4", "C5", "C2"  # the style's, without its palest
PALE = "#e0edf4"  # the first colour, as a band shows it
MARKED_POINTS, TINY = 30, 1e-9
ACHIEVED = "best protocol"
LINES = {
    "lower_bound": "-",
    "curator": "--",
    "no_trust": "--",
    "no_privacy": ":",
    "published": "-.",
}


@figure_of.register
def of_sweep(sweep: Sweep) -> Figure:
    axes = readings(sweep._study, sweep._axes)
    roots: dict[str, Any] = {
        key: np.sqrt([row[key] for row in sweep.rows]) for key in sweep._floors
    }
    if sweep.is_simulated:
        roots["risk"], roots["error"] = np.array(sweep._achieved).T
    roots |= {key: np.array([row[key] for row in sweep.rows]) + TINY for key in sweep._inferred}
    # A logarithmic scale has no place for 0 or infinity.
    roots = {
        key: np.ma.masked_invalid(np.where(x > 0, x, np.nan)).reshape(-1, len(axes[0].values))
        for key, x in roots.items()
    }
    if len(axes) == 2 and len(axes[0].values) < min(len(axes[1].values), len(COLOURS) + 1):
        axes, roots = axes[::-1], {key: values.T for key, values in roots.items()}
    title = ("Floor on the " * (not sweep.is_simulated) + phrases.error(sweep._study)).capitalize()
    if sweep.strength != "certified":
        title += " (numerical floor)" if sweep.is_simulated else " (numerical)"
    as_maps = len(roots["lower_bound"]) > len(COLOURS) and roots["lower_bound"].count()
    figure = (_maps if as_maps else _curves)(sweep, axes, roots, title)
    has_gaps = any(row["lower_bound"] == np.inf for row in sweep.rows)
    return figure._replace(title="Where nothing is drawn, the floor is infinite." * has_gaps)


def _curves(sweep: Sweep, axes: list[Reading], roots: dict[str, Any], title: str) -> Figure:
    along, *across = axes
    x, marker = along.values, "o" * (len(along.values) <= MARKED_POINTS)
    marks: list[Mark] = []
    keys = []
    for place, (key, name) in enumerate(sweep._floors.items()):
        look = Look("k" if across else COLOURS[place], LINES[key], width=1.3 if place else 2)
        keys.append((_name(sweep, name), look))
        for y, colour in zip(roots[key], COLOURS if across else [look.colour], strict=False):
            marks.append(Curve(x, y, look._replace(colour=colour, marker=marker), step="steps-pre"))
    if sweep.is_simulated:
        look = Look("k", "", "D", size=4, hollow=True)
        keys.insert(0, (f"{ACHIEVED}, ±2 s.e.", look))
        measured = roots["risk"], 2 * roots["error"].filled(0), COLOURS if across else "k"
        for y, errors, colour in zip(*measured, strict=False):
            marks.append(Curve(x, y, look._replace(colour=colour), errors=errors))
        for low, high, colour in zip(roots["lower_bound"], roots["risk"], COLOURS, strict=False):
            marks.append(Band(x, low, np.maximum(low, high), colour))
        keys.append(("between the two", Look("0.88" if across else PALE, width=8)))
    if (today := along.today) and x[0] <= today <= x[-1]:
        marks.append(rule := Guide("x", today))
        keys.append(("today", rule.look))
    legends = [Legend("below", keys)]
    for axis in across:
        levels = [(plain(v), Look(c)) for v, c in zip(axis.values, COLOURS, strict=False)]
        legends.append(Legend("right", levels, _axis(axis, 18).label))
    up = Axis(title, log=any(values.count() for values in roots.values()))
    if "power" not in roots:
        return Figure([[Panel(marks, _axis(along, 50 if across else 75), up)]], (6.4, 4), legends)
    panels = [Panel(marks, _axis(along, 40), up), _power(along, roots, bool(across))]
    return Figure([panels], (9.6, 4.2), legends, apart=True)


def _power(along: Reading, roots: dict[str, Any], is_across: bool) -> Panel:
    """The limit is an approximation, so it is drawn as a plain curve."""
    x, marks = along.values, list[Mark]()
    for power, limit, colour in zip(roots["power"], roots["power_limit"], COLOURS, strict=False):
        look = Look(colour if is_across else "k", "", "D", size=4, hollow=True)
        marks += [Band(x, 100 * power, 100 * np.maximum(power, limit), colour)]
        marks += [Curve(x, 100 * limit, Look(colour, width=2)), Curve(x, 100 * power, look)]
    if (today := along.today) and x[0] <= today <= x[-1]:
        marks.append(Guide("x", today))
    up = Axis("Power (%)\nThe line is a Wald test at the floor", range=(0, 102))
    return Panel(marks, _axis(along, 40), up)


def _maps(sweep: Sweep, axes: list[Reading], roots: dict[str, Any], title: str) -> Figure:
    names = {"risk": ACHIEVED} if sweep.is_simulated else {}
    names |= {key: _name(sweep, name) for key, name in sweep._floors.items()}
    everything = np.concatenate([roots[key].compressed() for key in names])
    ends = everything.min() / 1.001, everything.max() * 1.001
    scale = Scale("viridis", *ends, title.replace("root mean", "root\nmean"), log=True)
    x, y = _axis(axes[0], 24), _axis(axes[1], 30)
    edges = _edges(axes[0]), _edges(axes[1])
    panels = [
        Panel([Heatmap(roots[key], scale, edges)], x, y._replace(label=y.label * (not at)), name)
        for at, (key, name) in enumerate(names.items())
    ]
    return Figure([panels], (2.5 + 2 * len(names), 3.2), legends=())


def _name(sweep: Sweep, floor: str) -> str:
    return f"floor: {floor}" if sweep.is_simulated else floor


def _edges(axis: Reading) -> list[float]:
    """Each value's cell reaches back to the value before it. The first is as wide as the second."""
    first, second = axis.values[:2]
    return [first * first / second, *axis.values]


def _axis(axis: Reading, width: int) -> Axis:
    return Axis(textwrap.fill(axis.label, width), log=axis.values[0] > 0)
