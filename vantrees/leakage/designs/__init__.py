"""The least distortion that makes an attack costly."""

from vantrees.leakage.designs import report as report
