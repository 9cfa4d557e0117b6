"""Bounds on the work of gradient inversion."""

from vantrees.leakage.attacks import report as report
