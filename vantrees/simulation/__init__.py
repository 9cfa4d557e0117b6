"""The Bayes risk of real protocols, beside the bound.

`preparing` turns a study into a `Scenario`, with the solver and without PyTorch. Nothing after
that needs the solver.
"""

from vantrees.simulation import report as report
