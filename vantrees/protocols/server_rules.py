"""Server rules: from the mean G of the clients' noisy gradients to a step.

They see nothing but released values, so they cost no privacy. Gradients run along the last axis
of a NumPy array or a tensor, and a setting may be a column with an entry for each row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from vantrees.base import checks

Vectors = Any  # NumPy's or PyTorch's: the rules use only what the two share


@dataclass(frozen=True)
class Settings:
    beta: Vectors = 0.9
    damping: Vectors = 1.0
    beta2: Vectors = 0.99
    adaptivity: Vectors = 1e-3


class State(NamedTuple):
    """M = beta M + (1 - beta) G, and the running square v of adam and yogi."""

    momentum: Vectors = 0.0
    square: Vectors = 0.0


Rule = Callable[[Vectors, State, Settings], tuple[Vectors, State]]


def gd(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    """G"""
    return gradient, state


def ema(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    """M"""
    momentum = state.momentum - gradient
    momentum *= settings.beta
    momentum += gradient
    return momentum, State(momentum, state.square)


def sofim(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    """(M M' + damping I)^-1 G"""
    momentum, state = ema(gradient, state, settings)
    return _preconditioned(gradient, momentum, settings.damping), state


def sofim_lagged(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    """As sofim, with the previous round's M, which is independent of this round's noise."""
    step = _preconditioned(gradient, state.momentum, settings.damping)
    return step, ema(gradient, state, settings)[1]


def sofim_momentum(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    """(M M' + damping I)^-1 M = M / (damping + |M|^2)"""
    momentum, state = ema(gradient, state, settings)
    return momentum / (settings.damping + _dot(momentum, momentum)), state


def adam(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    """M / (sqrt(v) + tau), with v = beta2 v + (1 - beta2) G^2"""
    square = settings.beta2 * state.square + (1 - settings.beta2) * gradient**2
    return _adaptive(gradient, state._replace(square=square), settings)


def yogi(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    """M / (sqrt(v) + tau), with v = v - (1 - beta2) G^2 sign(v - G^2)"""
    new = gradient**2
    signed = new * (state.square > new) - new * (state.square < new)
    square = state.square - (1 - settings.beta2) * signed
    return _adaptive(gradient, state._replace(square=square), settings)


def _adaptive(gradient: Vectors, state: State, settings: Settings) -> tuple[Vectors, State]:
    momentum, state = ema(gradient, state, settings)
    return momentum / (state.square**0.5 + settings.adaptivity), state


def _preconditioned(gradient: Vectors, along: Vectors, damping: Vectors) -> Vectors:
    """Sherman-Morrison: (G - M (M.G) / (damping + |M|^2)) / damping."""
    if isinstance(along, float):  # no round has passed
        return gradient / damping
    # In place where it can be: at small sizes, making a tensor costs more than the arithmetic.
    share, square = _dot(along, gradient), _dot(along, along)
    square += damping
    share /= square
    step = gradient - along * share
    step /= damping
    return step


def _dot(one: Vectors, other: Vectors) -> Vectors:
    return (one * other).sum(-1, keepdims=True)


RULES: dict[str, Rule] = {
    "gd": gd,
    "ema": ema,
    "sofim": sofim,
    "sofim-momentum": sofim_momentum,
    "sofim-lagged": sofim_lagged,
    "adam": adam,
    "yogi": yogi,
}


class Server:
    """A rule with its state, which has the precision of the gradients: pass them in float64."""

    def __init__(self, rule: str, settings: Settings) -> None:
        self.rule = RULES[checks.choice("method", rule, RULES)]
        self.settings, self.state = settings, State()

    def step(self, gradient: Vectors) -> Vectors:
        step, self.state = self.rule(gradient, self.state, self.settings)
        return step


def uphill_damping(beta: float, noise: float) -> float:
    """Below beta (1 - beta) s / (1 + beta), sofim steps uphill on average, as M holds this
    round's noise. `noise` is s, the expected squared norm of the noise in G."""
    return beta * (1 - beta) * noise / (1 + beta)
