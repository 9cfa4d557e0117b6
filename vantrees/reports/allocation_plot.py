"""Where each client's budget goes: a map of clients against the terms of the loss."""

from typing import TYPE_CHECKING

import numpy as np

from vantrees import plots, storage
from vantrees.bounds import Bound
from vantrees.errors import InputError
from vantrees.matrices import Diagonal
from vantrees.problem import LEAST_PEOPLE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CLIENTS = 25
MOST_LABELS = 16
LONGEST_LABEL = 28


def obstacle(bound: Bound) -> str | None:
    if bound.value == np.inf:
        return "no allocation gives a finite error"
    if all(client.share is None for client in bound.clients):
        return f"every site has fewer than {LEAST_PEOPLE} people"
    return None


def draw(bound: Bound, path: storage.FilePath | None) -> "Figure":
    from matplotlib.ticker import PercentFormatter

    plots.check_path(path)
    if reason := obstacle(bound):
        raise InputError(f"{reason}, so there is nothing to draw.")
    places = [place for place, client in enumerate(bound.clients) if client.share is not None]
    places = sorted(places, key=lambda place: -bound._shares[place])[:MOST_CLIENTS]
    clients = [bound.clients[place] for place in places]
    spent = np.array([bound.allocation.spent(place) for place in places])
    height, terms = spent.shape
    width = 4.6 + 0.5 * (max(terms, 4) if terms <= MOST_LABELS else 7)
    with plots.figure(path, width, 2.1 + 0.3 * height) as figure:
        grid, bars = figure.subplots(1, 2, sharey=True, width_ratios=(width - 3.6, 1.6))
        most = spent.max() or 1
        image = grid.imshow(spent, cmap="Blues", vmin=0, vmax=most, aspect="auto")
        figure.colorbar(
            image, ax=grid, location="top", aspect=35, label="Budget spent on each term"
        )
        grid.set_yticks(
            range(height),
            [
                _label(c.name)
                + f" (each of {c.count:,})" * (c.count > 1)
                + (f", k = {c.budget:.3g}" if c.budget != np.inf else ", no limit")
                for c in clients
            ],
        )
        if terms <= MOST_LABELS:
            names = list(map(_label, _terms(bound, terms)))
            grid.set_xticks(range(terms), names, rotation=30, ha="right", rotation_mode="anchor")
            for (row, column), value in np.ndenumerate(spent):
                text = f"{value:.2g}" if value > 0.005 * most else ""
                colour = "white" if value > 0.6 * most else "black"
                grid.text(column, row, text, color=colour, ha="center", va="center", size="small")
        else:
            grid.set_xlabel("Term of the loss, counted from 0")
        bars.barh(range(height), [client.share or 0 for client in clients], 0.7)
        bars.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
        bars.set_xlabel("Share of the\ninformation (%)")
        if height < len(bound.clients):
            figure.suptitle(f"The {height} of {len(bound.clients):,} clients that supply most")
    return figure


def _terms(bound: Bound, terms: int) -> list[str]:
    weights, problem = bound.problem.loss_weights, bound.problem
    if isinstance(weights, Diagonal):
        return [problem.parameters[j] for j in np.flatnonzero(weights.diagonal(problem.dim))]
    return ["contrast"] if terms == 1 else [f"term {j}" for j in range(terms)]


def _label(name: str) -> str:
    return plots.plain(name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 3] + "...")
