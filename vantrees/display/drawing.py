"""A figure in Matplotlib: one style, no global state, and an atomic save."""

import io
import re
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from vantrees.base import storage
from vantrees.base.rounding import plain
from vantrees.display.figures import (
    Area,
    Axis,
    Band,
    Bars,
    Curve,
    Figure,
    Guide,
    Heatmap,
    Legend,
    Look,
    Mark,
    Maths,
    Scale,
)

# Journals reject Type 3 fonts, and the default style keeps a user's usetex away from names.
STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


def draw(figure: Figure, path: storage.FilePath | None = None) -> matplotlib.figure.Figure:
    with _style():
        canvas = matplotlib.figure.Figure(figure.size, layout="constrained")
        _fill(canvas, figure)
        # Pyplot would show it a second time, and without pyplot Jupyter shows only its repr.
        vars(canvas)["_repr_png_"] = partial(png, canvas)
        if path is None:
            canvas.draw_without_rendering()  # ticks take the style in which they are first drawn
        else:
            with storage.replacing(path) as draft:
                canvas.savefig(draft, dpi=200)
    return canvas


def png(canvas: matplotlib.figure.Figure) -> bytes:
    with _style():
        canvas.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()


def svg(canvas: matplotlib.figure.Figure, name: str) -> str:
    """An element for an HTML page, with its text as text. Its `name` keeps its ids its own."""
    with _style(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        canvas.savefig(image := io.StringIO(), format="svg", metadata=unsigned)
    # The page gives the size. Only the ids that are referred to stay, and those are salted.
    content = image.getvalue().partition("viewBox")[2]
    content = re.sub(r' xmlns="[^"]*"', "", content, count=1)
    return "<svg viewBox" + re.sub(r'<g id="[^"]*"', "<g", content)


def _style() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", "tableau-colorblind10", STYLE])


def _text(text: str) -> str:
    """Matplotlib would typeset between dollar signs, and keep _names out of a legend."""
    return (
        text if isinstance(text, Maths) else " " * text.startswith("_") + text.replace("$", r"\$")
    )


def _fill(canvas: matplotlib.figure.Figure, figure: Figure) -> None:
    widths = [panel.width for panel in figure.rows[0]]
    grid = canvas.subplots(
        len(figure.rows), len(widths), sharey=not figure.apart, squeeze=False, width_ratios=widths
    )
    users: dict[Scale, list[Axes]] = {}
    for axes, panel in zip(grid.flat, (p for row in figure.rows for p in row), strict=True):
        for mark in panel.marks:
            _mark(axes, mark)
            if isinstance(mark, Heatmap) and mark.scale.label:
                users.setdefault(mark.scale, []).append(axes)
        axes.set_title(_text(panel.title), wrap=True)
        axes.set_frame_on(not panel.x.hidden)
        _axis(axes, "x", panel.x)
        _axis(axes, "y", panel.y)
        if panel.x.log and len(widths) > 2:  # in a narrow panel, level numbers would touch
            axes.tick_params("x", labelrotation=45)
    for scale, panels in users.items():
        shown = (*panels[0].images, *panels[0].collections)[0]
        bar = canvas.colorbar(shown, ax=panels, location=scale.side, aspect=30, label=scale.label)
        if scale.log:
            _readable(bar.ax.yaxis)
    for legend in figure.legends:
        _legend(canvas, legend)
    if figure.title:
        canvas.suptitle(_text(figure.title))


def _line(look: Look) -> dict[str, Any]:
    fill = "none" if look.hollow else "full"
    shape = {"marker": look.marker, "markersize": look.size, "fillstyle": fill}
    return {"color": look.colour, "linestyle": look.line, "linewidth": look.width} | shape


def _mark(axes: Any, mark: Mark) -> None:
    match mark:
        case Curve(x, y, look, label, step, None):
            axes.plot(x, y, label=_text(label), drawstyle=step, **_line(look))
        case Curve(x, y, look, label, _, errors):
            axes.errorbar(x, y, errors, label=_text(label), **_line(look))
        case Band(x, low, high, colour):
            axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
        case Guide(axis, at, look, label, None):
            rule = axes.axvline if axis == "x" else axes.axhline
            rule(at, label=_text(label), zorder=0, **_line(look))
        case Guide(axis, at, _, label, until):
            strip = axes.axvspan if axis == "x" else axes.axhspan
            strip(at, until, label=_text(label), hatch="//", fill=False, linewidth=0)
        case Area(x, y, inside, colour, label):
            axes.contourf(x, y, inside, [0.5, 1.5], colors=[colour])
            axes.fill([], [], color=colour, label=_text(label))
        case Bars(lengths):
            axes.barh(range(np.size(lengths)), lengths, 0.7)
        case Heatmap():
            _cells(axes, mark)


def _cells(axes: Any, cells: Heatmap) -> None:
    scale = cells.scale
    norm = (colors.LogNorm if scale.log else colors.Normalize)(scale.low, scale.high)
    if cells.edges:
        axes.pcolormesh(*cells.edges, cells.values, norm=norm, cmap=scale.colours, rasterized=True)
    else:
        axes.imshow(cells.values, scale.colours, norm, aspect="equal" if cells.square else "auto")
    for (row, column), value in np.ndenumerate(cells.values if cells.numbered else []):
        text, colour = f"{value:.2g}" * int(norm(value) > 0.005), "w" if norm(value) > 0.6 else "k"
        axes.text(column, row, text, color=colour, ha="center", va="center", size="small")


def _axis(axes: Axes, side: str, axis: Axis) -> None:
    drawn = getattr(axes, f"{side}axis")
    drawn.set_label_text(_text(axis.label))
    if axis.log:
        axes.set(**{f"{side}scale": "log"})
    if axis.range:
        axes.set(**{f"{side}lim": axis.range})
    if axis.hidden:
        drawn.set_ticks([])
        drawn.label.set(rotation=0, ha="right", va="center")
    elif axis.names:
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if side == "x" else {}
        drawn.set_ticks(range(len(axis.names)), list(map(_text, axis.names)), **slant)
    elif axis.whole:
        drawn.set_major_locator(
            ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1)
        )
    elif axis.log:
        _readable(drawn)


def _tick(value: float, _: int) -> str:
    """Not a lambda, so that a figure can be pickled."""
    return plain(value)


def _readable(axis: Any) -> None:
    """Plain numbers, and more of them where a logarithmic axis is short."""
    low, high = axis.get_view_interval()
    has_one_power = np.floor(np.log10(high)) <= np.ceil(np.log10(low))
    is_short = has_one_power or high < (300 if axis.axis_name == "y" else 40) * low
    # Side by side, many long numbers would run into each other.
    is_crowded = axis.axis_name == "x" and high > 1e4 * low and not 1e-4 < low < high < 1e6
    if is_short or (1e-7 < low < high < 1e10 and not is_crowded):
        axis.set_major_formatter(_tick)
    if is_short:
        steps = (1, 1.5, 2, 3, 5, 7) if high < 20 * low and axis.axis_name == "y" else (1, 2, 5)
        even = high < 3 * low
        axis.set_major_locator(ticker.MaxNLocator(5) if even else ticker.LogLocator(subs=steps))
        axis.set_minor_locator(ticker.NullLocator())


def _legend(canvas: matplotlib.figure.Figure, legend: Legend) -> None:
    handles: list[Any] = [Line2D([], [], label=_text(t), **_line(look)) for t, look in legend.keys]
    handles = handles or canvas.axes[0].get_legend_handles_labels()[0]
    is_below = legend.side == "below"
    inches = sum(0.7 + 0.075 * len(str(handle.get_label())) for handle in handles)
    fits_a_row = len(handles) < 4 or inches < canvas.get_figwidth()
    canvas.legend(
        handles=handles,
        title=_text(legend.title),
        loc="outside lower center" if is_below else "outside right center",
        ncols=(len(handles) if fits_a_row else 3 + (canvas.get_figwidth() > 9)) ** is_below,
        labelspacing=0.7,
    )
