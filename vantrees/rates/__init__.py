"""Rates up to constants: SymPy holds and prints them, and exponent arithmetic derives them."""

from vantrees.rates.balancing import balance
from vantrees.rates.derivation import rate, rate_table
from vantrees.rates.results import Balance, Rate

__all__ = ["Balance", "Rate", "balance", "rate", "rate_table"]
