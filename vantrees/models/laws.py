"""How a model draws records and scores them, on NumPy's arrays or on PyTorch's tensors.

These stand apart from the models that inherit them, so that they load without python-flint.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from array_api_compat import array_namespace

from vantrees.models.records import Design, Records
from vantrees.numerics.arrays import Batch, Draws, put, sigmoid


@dataclass(frozen=True)
class Law(ABC):
    """The law of the outcomes y, given the predictions x theta. `name` is its model's."""

    name: str
    # The kinds of Design that it is drawn on.
    designs: ClassVar[tuple[str, ...]] = ("identity",)
    # The largest variance of a residual. A record has information at most this times E x'x.
    variance: ClassVar[float] = 1.0

    @abstractmethod
    def outcomes(self, predictions: Batch, random: Draws) -> Batch:
        """A y for each prediction, from `random.normal(shape)` and `random.uniform(shape)`."""

    @abstractmethod
    def residuals(self, y: Batch, predictions: Batch) -> Batch:
        """The derivative of the log-density of y in each prediction."""

    def draw(self, design: Design, shape: Sequence[int], theta: Batch, random: Draws) -> Records:
        """Trials x clients x n records, for `theta` of trials x parameters."""
        blank = Records(random.tensor(design.factor), design.draw(shape, random), None)
        means = blank.predictions(theta)
        if design.spread:
            means = means + design.deviations(blank.z, shape, random)
        means = array_namespace(means).broadcast_to(means, (*shape, design.points))
        return blank._replace(y=self.outcomes(means, random))

    def score(self, records: Records, theta: Batch, view: Batch | None = None) -> Batch:
        """x' residuals at `theta`, for each record; or `view` z' residuals.

        A curve's own deviation is taken as zero, which keeps the mean zero and adds variance.
        """
        residuals = self.residuals(records.y, records.predictions(theta))
        return records.pulled(residuals, records.factor.T if view is None else view)


class Normal(Law):
    """y = x theta + N(0, I)"""

    def outcomes(self, predictions: Batch, random: Draws) -> Batch:
        y = random.normal(predictions.shape)
        y += predictions
        return y

    def residuals(self, y: Batch, predictions: Batch) -> Batch:
        return y - predictions


class Shift(Normal):
    """Every record has the same x."""


class Linear(Normal):
    """x holds covariates."""

    designs = ("gaussian", "table")


class Function(Normal):
    """x holds the basis functions at a random point."""

    designs = ("basis",)


class Curves(Normal):
    """x holds the basis functions at a curve's points, which are random or a common grid."""

    designs = ("basis", "identity")


class Logistic(Law):
    """y is 0 or 1, with log-odds x theta."""

    designs = ("gaussian", "table")
    variance = 0.25

    def outcomes(self, predictions: Batch, random: Draws) -> Batch:
        return random.tensor(random.uniform(predictions.shape) < sigmoid(predictions))

    def residuals(self, y: Batch, predictions: Batch) -> Batch:
        return y - sigmoid(predictions)


class Categorical(Law):
    """y is one-hot, x is the identity, and theta holds the probabilities."""

    def outcomes(self, predictions: Batch, random: Draws) -> Batch:
        xp = array_namespace(predictions)
        ends = xp.cumulative_sum(predictions[:, :1, :1, :-1], axis=-1)  # alike for all records
        chosen = (random.uniform((*predictions.shape[:-1], 1)) >= ends).sum(axis=-1, keepdims=True)
        return put(xp.zeros_like(predictions), chosen, 1.0)

    def residuals(self, y: Batch, predictions: Batch) -> Batch:
        """Only moves that keep the sum at 1 count, so the constant is free to make the mean 0."""
        return y / predictions - 1
