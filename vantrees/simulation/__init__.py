"""The Bayes risk of real protocols, beside the bound.

`preparing` turns a study into a `Scenario`, with the solver and without PyTorch. Everything after
that needs only PyTorch, NumPy and SciPy.
"""
