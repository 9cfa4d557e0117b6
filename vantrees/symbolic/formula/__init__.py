"""Formulas as data: text becomes SymPy without being evaluated, and SymPy runs under a limit."""

from vantrees.symbolic.formula.parser import canonical, parse, parse_density, parse_relation
from vantrees.symbolic.formula.timing import TimeLimitError, limited

__all__ = ["TimeLimitError", "canonical", "limited", "parse", "parse_density", "parse_relation"]
