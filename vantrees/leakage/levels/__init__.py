"""Levels of Maximum Bayesian Privacy."""

from vantrees.leakage.levels import report as report
