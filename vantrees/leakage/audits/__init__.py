"""Gradient inversion, measured."""

from vantrees.leakage.audits import report as report
