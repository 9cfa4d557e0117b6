"""The least distortion that a privacy level costs."""

from vantrees.leakage.protection import report as report
