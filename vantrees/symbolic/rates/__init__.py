"""Rates up to constants: SymPy holds and prints them, and exponent arithmetic derives them."""

from vantrees.symbolic.rates import figure as figure
from vantrees.symbolic.rates import report as report
from vantrees.symbolic.rates.asking import rate, rate_table
from vantrees.symbolic.rates.balancing import balance
from vantrees.symbolic.rates.results import Balance, Rate, SummedRate

__all__ = ["Balance", "Rate", "SummedRate", "balance", "rate", "rate_table"]
