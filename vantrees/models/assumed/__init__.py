"""Regressions at assumed coefficients, whose records are drawn from a population.

The population is described in words, or a table stands for it.
"""
