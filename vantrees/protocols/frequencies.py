"""Protocols for the probabilities of K categories. Each takes one round.

An entry gives an unbiased estimate, and the server weighs these by their variances at the uniform
law. It shrinks toward that law, unless the value at the uniform law itself is what is measured.
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from vantrees.models.laws import Categorical, Law
from vantrees.models.records import Records
from vantrees.numerics.arrays import Batch
from vantrees.protocols.outline import Entry, Outline
from vantrees.protocols.protocol import Protocol, Rounds
from vantrees.protocols.site import Request, Subsets, Sum


class Question(NamedTuple):
    """The mean answer to `request` is `slope` times the probabilities, plus a constant. The
    estimate that this gives has `variance` along a direction of the simplex."""

    request: Request
    slope: float
    variance: float


class Pooled(Protocol):
    @staticmethod
    def fits(outline: Outline) -> bool:
        return isinstance(outline.law, Categorical)

    is_default = fits

    @staticmethod
    def site(law: Law, records: Records) -> Batch:
        return records.y

    @abstractmethod
    def question(self, entry: Entry) -> Question: ...

    def server(self, start: Batch) -> Rounds:
        questions = [self.question(entry) for entry in self.outline.entries]
        sent = yield {place: one.request for place, one in enumerate(questions)}
        prior = float(np.sum(self.outline.root**2)) / (self.outline.dim - 1)
        total, precision = 0.0, 1 / prior if prior else 0.0
        for place, (_, slope, variance) in enumerate(questions):
            values = sent[place].mean() / slope
            total += (values - values.mean(axis=1, keepdims=True)) / variance
            precision += 1 / variance
        return start + total / precision


class NoisyHistogram(Pooled):
    """Replacing a record moves the counts by sqrt(2), and adding or removing one by 1."""

    def question(self, entry: Entry) -> Question:
        categories, clip = self.outline.dim, entry.n // entry.units
        noise = (math.sqrt(entry.steps) * clip * entry.noise(categories, 1) / entry.n) ** 2
        variance = (1 / (categories * entry.n) + noise) / entry.count
        return Question(Sum(clip=clip, share=1, is_positive=True), entry.n, variance)


class SubsetSelection(Pooled):
    """Each protected unit reports a subset of the size that gives the least variance."""

    def question(self, entry: Entry) -> Question:
        categories, excess = self.outline.dim, entry.excess_odds
        sizes = np.arange(1, categories)
        # The chance of the true category to be in the subset exceeds another's by this much.
        lifts = sizes * (categories - sizes) * excess / (sizes * excess + categories)
        lifts /= categories - 1
        variances = sizes * (1 - sizes / categories) / (categories - 1) / lifts**2
        best = variances.argmin()
        variance = float(variances[best]) / (entry.count * entry.units)
        return Question(Subsets(size=int(sizes[best])), float(lifts[best]) * entry.units, variance)
