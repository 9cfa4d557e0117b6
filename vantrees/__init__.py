"""Proved lower bounds on the error of differentially private federated protocols."""

from importlib import import_module
from typing import TYPE_CHECKING

from vantrees.version import __version__ as __version__

if TYPE_CHECKING:
    from vantrees.bounds import Bound as Bound
    from vantrees.bounds import lower_bound as lower_bound
    from vantrees.certificate import Certificate as Certificate
    from vantrees.closed_forms import closed_form as closed_form
    from vantrees.errors import InputError as InputError
    from vantrees.errors import VantreesError as VantreesError
    from vantrees.experiments.accountant import mu_for as mu_for
    from vantrees.experiments.datasets import Dataset as Dataset
    from vantrees.experiments.datasets import load_dataset as load_dataset
    from vantrees.experiments.simulation.results import Simulation as Simulation
    from vantrees.experiments.simulation.results import save_scenario as save_scenario
    from vantrees.experiments.simulation.results import simulate as simulate
    from vantrees.experiments.training import Comparison as Comparison
    from vantrees.experiments.training import Training as Training
    from vantrees.experiments.training import compare as compare
    from vantrees.experiments.training import train as train
    from vantrees.files import load as load
    from vantrees.leakage.attacks import Attack as Attack
    from vantrees.leakage.attacks import AttackConstants as AttackConstants
    from vantrees.leakage.attacks import attack as attack
    from vantrees.leakage.audits import Audit as Audit
    from vantrees.leakage.audits import audit as audit
    from vantrees.leakage.designs import Design as Design
    from vantrees.leakage.designs import design as design
    from vantrees.leakage.levels import LevelEstimate as LevelEstimate
    from vantrees.leakage.levels import PrivacyLevels as PrivacyLevels
    from vantrees.leakage.levels import estimate_level as estimate_level
    from vantrees.leakage.levels import privacy_levels as privacy_levels
    from vantrees.leakage.mechanisms import Mechanism as Mechanism
    from vantrees.leakage.mechanisms import mechanism as mechanism
    from vantrees.leakage.protection import Protection as Protection
    from vantrees.leakage.protection import protection as protection
    from vantrees.likelihoods.information import Fisher as Fisher
    from vantrees.likelihoods.information import fisher as fisher
    from vantrees.likelihoods.quadrature import over_prior as over_prior
    from vantrees.losses import Contrast as Contrast
    from vantrees.losses import LossMatrix as LossMatrix
    from vantrees.losses import Target as Target
    from vantrees.planning.coefficients import CoefficientBounds as CoefficientBounds
    from vantrees.planning.coefficients import lower_bound_each as lower_bound_each
    from vantrees.planning.plans import Plan as Plan
    from vantrees.planning.plans import plan as plan
    from vantrees.planning.site_values import SiteValues as SiteValues
    from vantrees.planning.site_values import sites as sites
    from vantrees.planning.sweeps import Sweep as Sweep
    from vantrees.planning.sweeps import sweep as sweep
    from vantrees.priors import Ball as Ball
    from vantrees.priors import Box as Box
    from vantrees.priors import Gaussian as Gaussian
    from vantrees.priors import PriorInformation as PriorInformation
    from vantrees.privacy import ZCDP as ZCDP
    from vantrees.privacy import ApproxDP as ApproxDP
    from vantrees.privacy import GaussianDP as GaussianDP
    from vantrees.privacy import Kappa as Kappa
    from vantrees.privacy import Public as Public
    from vantrees.privacy import PureDP as PureDP
    from vantrees.privacy import Renyi as Renyi
    from vantrees.problem import Client as Client
    from vantrees.problem import Problem as Problem
    from vantrees.rates import Balance as Balance
    from vantrees.rates import Rate as Rate
    from vantrees.rates import balance as balance
    from vantrees.rates import rate as rate
    from vantrees.rates import rate_table as rate_table
    from vantrees.verification import verify as verify

# Names load on first use, so that `vantrees --help` does not wait for NumPy.
_EXPORTS = {
    "bounds": ["Bound", "lower_bound"],
    "certificate": ["Certificate"],
    "closed_forms": ["closed_form"],
    "leakage.attacks": ["Attack", "AttackConstants", "attack"],
    "leakage.audits": ["Audit", "audit"],
    "leakage.designs": ["Design", "design"],
    "leakage.levels": ["LevelEstimate", "PrivacyLevels", "estimate_level", "privacy_levels"],
    "leakage.mechanisms": ["Mechanism", "mechanism"],
    "leakage.protection": ["Protection", "protection"],
    "likelihoods.information": ["Fisher", "fisher"],
    "likelihoods.quadrature": ["over_prior"],
    "errors": ["InputError", "VantreesError"],
    "experiments.accountant": ["mu_for"],
    "experiments.datasets": ["Dataset", "load_dataset"],
    "experiments.simulation.results": ["Simulation", "save_scenario", "simulate"],
    "experiments.training": ["Comparison", "Training", "compare", "train"],
    "files": ["load"],
    "losses": ["Contrast", "LossMatrix", "Target"],
    "planning.coefficients": ["CoefficientBounds", "lower_bound_each"],
    "planning.plans": ["Plan", "plan"],
    "planning.site_values": ["SiteValues", "sites"],
    "planning.sweeps": ["Sweep", "sweep"],
    "priors": ["Ball", "Box", "Gaussian", "PriorInformation"],
    "privacy": ["ZCDP", "ApproxDP", "GaussianDP", "Kappa", "Public", "PureDP", "Renyi"],
    "problem": ["Client", "Problem"],
    "rates": ["Balance", "Rate", "balance", "rate", "rate_table"],
    "verification": ["verify"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
# Listing training's names would break `import *` and `help` wherever PyTorch is absent.
__all__ = sorted(_MODULE_OF.keys() - set(_EXPORTS["experiments.training"]))


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'vantrees' has no attribute {name!r}")
    return getattr(import_module(f"vantrees.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
