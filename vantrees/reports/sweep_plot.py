"""A sweep as curves, or as maps where the second quantity has too many values for curves.

Between two points, what is proved is the floor at the larger value, since more budget or more data
cannot raise the least error. So floors are drawn as steps: a chord could lie above the truth.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from vantrees import plots, storage
from vantrees.planning.axes import Axis
from vantrees.planning.sweeps import Sweep
from vantrees.reports.sweep import FLOORS, label, root_risk

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CURVES, MOST_MARKERS = 6, 30
ACHIEVED = "best protocol"
SYMBOLS = {"rho": r"$\rho$", "epsilon": r"$\varepsilon$", "mu": r"$\mu$", "n": "$n$"}
STYLES = {"lower_bound": "-", "curator": "--", "no_privacy": ":"}


def draw(sweep: Sweep, path: storage.FilePath | None) -> "Figure":
    axes = list(sweep._axes)
    shape = -1, len(axes[0].values)
    roots: dict[str, Any] = {
        key: np.sqrt([row[key] for row in sweep.rows]).reshape(shape) for key in FLOORS
    }
    if sweep.is_simulated:
        achieved = np.array([root_risk(row) for row in sweep.rows]).T
        roots |= {"risk": achieved[0].reshape(shape), "error": achieved[1].reshape(shape)}
    if len(axes) == 2 and len(axes[0].values) < min(len(axes[1].values), MOST_CURVES + 1):
        axes, roots = axes[::-1], {key: values.T for key, values in roots.items()}
    # A logarithmic scale has no place for these.
    roots = {key: np.ma.masked_invalid(np.where(x > 0, x, np.nan)) for key, x in roots.items()}
    title = ("Root" if sweep.is_simulated else "Floor on the root") + " mean squared error"
    if sweep.strength != "certified":
        title += " (numerical floor)" if sweep.is_simulated else " (numerical)"
    as_maps = len(roots["lower_bound"]) > MOST_CURVES and roots["lower_bound"].count()
    with plots.figure(
        path, *((10.5 if sweep.is_simulated else 8.5, 3.2) if as_maps else (6.0, 4.0))
    ) as figure:
        (_maps if as_maps else _curves)(figure, sweep, axes, roots, title)
        if any(row["lower_bound"] == np.inf for row in sweep.rows):
            figure.suptitle("Where nothing is drawn, the floor is infinite.", size="medium")
    return figure


def _curves(
    figure: "Figure", sweep: Sweep, axes: list[Axis], roots: dict[str, Any], title: str
) -> None:
    from matplotlib.lines import Line2D

    panel, (along, *across) = figure.subplots(), axes
    marker = "o" if len(along.values) <= MOST_MARKERS else ""
    handles = []
    for place, (key, name) in enumerate(FLOORS.items()):
        style: Any = {"linestyle": STYLES[key], "linewidth": 1.3 if place else 2}
        for curve, values in enumerate(roots[key]):
            colour = _colour(curve if across else place)
            steps = np.repeat(along.values, 2)[:-1], np.ma.repeat(values, 2)[1:]
            panel.plot(*steps, color=colour, marker=marker, markersize=3, markevery=2, **style)
        handles.append(
            Line2D([], [], color="k" if across else colour, label=_name(sweep, name), **style)
        )
    if sweep.is_simulated:
        handles = [_achieved(panel, along, roots, coloured=bool(across)), *handles]
    if (today := along.today(sweep._study)) and along.values[0] <= today <= along.values[-1]:
        handles.append(panel.axvline(today, color="0.8", linewidth=0.8, zorder=0, label="today"))
    figure.legend(
        handles=handles, loc="outside lower center", ncols=4 - sweep.is_simulated, frameon=False
    )
    for axis in across:
        lines = [
            Line2D([], [], color=_colour(i), label=f"{x:g}") for i, x in enumerate(axis.values)
        ]
        heading = _label(sweep, axis)
        figure.legend(handles=lines, title=heading, loc="outside right upper", frameon=False)
    _scale(panel, "x", sweep, along)
    panel.set_ylabel(title)
    if any(values.count() for values in roots.values()):
        panel.set_yscale("log")
        _readable(panel.yaxis)


def _achieved(panel: "Axes", along: Axis, roots: dict[str, Any], coloured: bool) -> Any:
    """Points with bars of two standard errors, and their entry in the legend."""
    from matplotlib.lines import Line2D

    style: Any = {"marker": "D", "markersize": 4, "linestyle": "", "markerfacecolor": "w"}
    for curve, (values, errors) in enumerate(zip(roots["risk"], roots["error"], strict=True)):
        colour = _colour(curve) if coloured else "k"
        panel.errorbar(along.values, values, 2 * errors.filled(0), color=colour, **style)
    return Line2D([], [], color="k", label=f"{ACHIEVED}, \N{PLUS-MINUS SIGN}2 s.e.", **style)


def _name(sweep: Sweep, floor: str) -> str:
    return f"floor: {floor}" if sweep.is_simulated else floor


def _maps(
    figure: "Figure", sweep: Sweep, axes: list[Axis], roots: dict[str, Any], title: str
) -> None:
    from matplotlib.colors import LogNorm
    from matplotlib.ticker import LogLocator

    names = {"risk": ACHIEVED} if sweep.is_simulated else {}
    names |= {key: _name(sweep, name) for key, name in FLOORS.items()}
    everything = np.concatenate([roots[key].compressed() for key in names])
    norm = LogNorm(everything.min() / 1.001, everything.max() * 1.001)
    panels = figure.subplots(1, len(names), sharex=True, sharey=True)
    for panel, (key, name) in zip(panels, names.items(), strict=True):
        cells = *(_edges(axis) for axis in axes), roots[key]
        filled = panel.pcolormesh(*cells, norm=norm, cmap="viridis", rasterized=True)
        panel.set_title(name, size="medium")
        _scale(panel, "x", sweep, axes[0])
    _scale(panels[0], "y", sweep, axes[1])
    bar = figure.colorbar(filled, ax=panels, ticks=LogLocator())
    bar.set_label(title.replace("root mean", "root\nmean"))
    _readable(bar.ax.yaxis)


def _edges(axis: Axis) -> list[float]:
    """Each value's cell reaches back to the value before it. The first is as wide as the second."""
    first, second = axis.values[:2]
    return [first * first / second, *axis.values]


def _scale(panel: "Axes", side: str, sweep: Sweep, axis: Axis) -> None:
    panel.set(**{f"{side}label": _label(sweep, axis)})
    if axis.values[0] > 0:
        panel.set(**{f"{side}scale": "log"})
        if axis.values[-1] < 30 * axis.values[0]:
            _readable(getattr(panel, f"{side}axis"))


def _label(sweep: Sweep, axis: Axis) -> str:
    name = axis.dial.quantity
    return SYMBOLS.get(name, name) + plots.plain(label(sweep, axis).removeprefix(name))


def _readable(axis: Any) -> None:
    """Plain numbers, and more of them, where a logarithmic axis is short."""
    from matplotlib import ticker

    low, high = axis.get_view_interval()
    if high < 300 * low:
        steps = (1, 1.5, 2, 3, 5, 7) if high < 20 * low else (1, 2, 5)
        even = high < 3 * low
        axis.set_major_locator(ticker.MaxNLocator(5) if even else ticker.LogLocator(subs=steps))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(ticker.NullLocator())


def _colour(place: int) -> str:
    """The style's colours, without its palest."""
    return f"C{(0, 1, 3, 4, 5, 2)[place % MOST_CURVES]}"
