"""What is public in Python, beyond the names in vantrees/__init__.pyi.

A listed class promises every member whose name has no leading underscore, except those in INTERNAL.
The manual's reference shows the same.
"""

import inspect
import re
import sys
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from runpy import run_module
from unittest import mock

import vantrees

PACKAGE = Path(vantrees.__file__).parent
STRATEGY = "vantrees.experiments.flower.RuleStrategy"

CONSTRUCTED = {
    *("Problem", "Client", "Dataset", "AttackConstants", STRATEGY),
    *("ZCDP", "PureDP", "ApproxDP", "GaussianDP", "Renyi", "Kappa", "Public"),
    *("Box", "Ball", "Gaussian", "PriorInformation", "Target", "Contrast", "LossMatrix"),
}

# Classes that a user meets but never names, each under the way to reach it. A class is given by its
# subject and its name, so it may move between files, and its subject only tells namesakes apart.
PARTS = {
    "load() of a function class": "study.Family",
    "load() of a site table": "tables.TableProblem",
    "load().audit": "tables.TableAudit",
    "load().audit.sites[i]": "tables.SiteAudit",
    "Bound.clients[i]": "bounds.ClientResult",
    "Bound.directions[i]": "bounds.Direction",
    "Bound.targets[name]": "bounds.Reading",
    "Bound.seconds": "bounds.Seconds",
    "Bound.allocation": "solvers.Allocation",
    "verify()": "proofs.Verification",
    "Plan.last_ruled_out, Plan.first_not_ruled_out": "planning.Variant",
    "Plan.sufficient": "planning.Sufficient",
    "SiteValues.sites[i]": "planning.SiteValue",
    "Rate.regimes[i], Balance.regimes[i]": "symbolic.Regime",
    "Rate.sample_size": "symbolic.SampleSize",
    "Rate.sample_size.needs[i]": "symbolic.Need",
    "simulate()'s federation": "simulation.Federation",
    "simulate()'s federation.clients[i]": "simulation.Clients",
    "simulate()'s federation.clients[i].ask()": "protocols.Release",
    "Simulation.protocols[i], Simulation.best": "simulation.ProtocolRisk",
    "Training.conditions, Comparison.conditions": "training.Conditions",
    "Comparison.outcomes[i]": "training.Outcome",
    "Comparison.outcomes[i].over_gd[i]": "training.Difference",
    "Attack.printed[i]": "leakage.Printed",
    "Audit.rows[i]": "leakage.Measurement",
    "Design.candidates[i], Design.best": "leakage.Candidate",
}

# Members that serve other modules or hold an internal form, by class. Subclasses inherit these.
INTERNAL = {
    "Problem": "prior_information loss_weights is_diagonal warnings",
    "TableProblem": "blind units",
    "Family": "hardest",
    "Client": "fisher factor with_score rows_of_score population",
    "Guarantee": "is_approximate lacks_score",
    "ApproxDP": "score",
    "Prior": "information",
    "Gaussian": "covariance",
    "PriorInformation": "matrix",
    "Loss": "weights assumptions caveats",
    "LossMatrix": "matrix",
    "Allocation": "parts spent",
    "Sweep": "is_simulated",
    "RuleStrategy": "summary configure_train aggregate_train aggregate_evaluate",
}

OPERATORS = "__getitem__", "__iter__", "__len__", "__bool__"


@cache
def _sources():
    return {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file.read_text("utf-8")
        for file in PACKAGE.rglob("*.py")
    }


def path_of(name):
    """The dotted path of a public name or a part."""
    if name not in PARTS:
        return name if name == STRATEGY else f"vantrees.{name}"
    subject, cls = PARTS[name].split(".")
    homes = [home for home, text in _sources().items() if re.search(rf"^class {cls}\b", text, re.M)]
    homes = [home for home in homes if home.split(".")[1] == subject] or homes
    assert len(homes) == 1, f"Mend {name!r} in tests/public.py: {cls} is defined in {homes}"
    return f"{homes[0].removesuffix('.__init__')}.{cls}"


@cache
def resolved(name):
    module, _, last = path_of(name).rpartition(".")
    if name != STRATEGY:
        return getattr(resolve_name(module), last)
    # Flower pins versions of its own, so it is seldom installed beside PyTorch.
    for imported in re.findall(r"^from (vantrees\S*) import", _sources()[module], re.M):
        resolve_name(imported)  # the patch would forget what is imported under it
    stand_in = mock.MagicMock(FedAvg=object)
    flower = "flwr", "flwr.app", "flwr.serverapp", "flwr.serverapp.strategy"
    with mock.patch.dict(sys.modules, dict.fromkeys(flower, stand_in)):
        sys.modules.pop(module, None)
        return run_module(module)[last]


def names():
    return [*sorted({*vantrees._names} - {"__version__"}), *PARTS, STRATEGY]


def surface():
    return {name: resolved(name) for name in names()}


def _own_classes(cls):
    return [base for base in reversed(cls.__mro__) if base.__module__.startswith("vantrees")]


def members(cls):
    """The public ones by name: a method, a property, or None for a field."""
    found = {}
    for base in _own_classes(cls):
        found |= dict.fromkeys(inspect.get_annotations(base))
        kinds = property | cached_property
        found |= {
            name: member
            for name in vars(base)
            if isinstance(member := getattr(base, name, None), kinds) or _is_method(member)
        }
    hidden = " ".join(INTERNAL.get(base.__name__, "") for base in cls.__mro__).split()
    return {name: x for name, x in found.items() if name[0] != "_" and name not in hidden}


def _is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


def operators(cls):
    return [name for name in OPERATORS if any(name in vars(base) for base in _own_classes(cls))]


def arguments(function):
    """Without annotations, which name internal aliases and print differently in each Python."""
    given = inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in given if each.name != "self"]


def commands():
    """By the words that call them. A group stands for the commands in it."""
    from vantrees.commands import main

    found = {}
    for name, command in main.commands.items():
        own = getattr(command, "commands", {"": command})
        found |= {f"{name} {word}".strip(): each for word, each in own.items()}
    return found
