"""Privacy guarantees, the information budgets that they imply, and the accountant."""

from vantrees.privacy.guarantees import (
    CONSTANTS,
    ZCDP,
    ApproxDP,
    Constants,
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
]
