"""The floor of a study, and what it rests on."""

from vantrees.bounds import coefficients_report as coefficients_report
from vantrees.bounds import figure as figure
from vantrees.bounds import report as report
