"""Privacy guarantees, and the information budgets that they imply."""

from vantrees.privacy.budgets import CONSTANTS, Constants, budget
from vantrees.privacy.guarantees import (
    ZCDP,
    ApproxDP,
    GaussianDP,
    Guarantee,
    Kappa,
    Public,
    PureDP,
    Renyi,
    Score,
)

__all__ = [
    "CONSTANTS",
    "ZCDP",
    "ApproxDP",
    "Constants",
    "GaussianDP",
    "Guarantee",
    "Kappa",
    "Public",
    "PureDP",
    "Renyi",
    "Score",
    "budget",
]
