"""Write api.md from the docstrings: python docs/api.py

The tables here decide what is public. A listed class shows every member whose name has no
leading underscore, except those in INTERNAL.
"""

import inspect
import re
import sys
import textwrap
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from runpy import run_module
from unittest import mock

import vantrees

PAGE = Path(__file__).with_suffix(".md")
STRATEGY = "vantrees.experiments.flower.RuleStrategy"

OPENING = """\
# Python reference

<!-- Written by `python docs/api.py`. Edit the docstrings or that script. -->

What this page lists is public, and a program written against it keeps working. Anything else may
change, including the submodules and any member that is left out here. Later releases may add
names, optional arguments and attributes.

- Every name is imported from `vantrees`, except `RuleStrategy`. Simulation, training and `audit`
  need the extra `train`, and `import *` leaves out `train`, `compare` and their results.
- A class that is shown with a signature is yours to construct. The others are results: read them,
  but do not construct or unpack them. No class is meant to be subclassed.
- A problem, a client and a guarantee are immutable. `dataclasses.replace` makes a changed copy.
- A heading such as `Plan.last_ruled_out` describes what that attribute holds, and `[i]` stands
  for one of its entries. Its class has no public name.
- A result that has `latex()` also prints as its report, and renders in Jupyter.
- `plot()` returns a Matplotlib figure, which Jupyter shows once if it ends a cell. With a `path`
  that ends in `.png`, `.pdf` or `.svg`, it also saves it.

Theorem numbers are those of *A Van Trees Lower Bound for Fully Interactive Differentially Private
Federated Learning*. Under "Protection and attack" they are those of *Deciphering the Interplay
between Attack and Protection Complexity in Privacy-Preserving Federated Learning*.
"""

# An argument or attribute of one of these names needs no word in its own docstring.
SHARED = {
    "problem": "A `Problem`, or whatever `load` returns",
    "constants": '"published" or "sharp": the [privacy constants](privacy.md). Of an attack, its '
    "`AttackConstants`",
    "solver": '"auto", "newton", "scs" or "clarabel". In a result, the method that was used',
    "seed": "Repeats a run on one machine and one kind of device",
    "device": '"auto", "cpu", "cuda" or a `torch.device`',
    "progress": "A function that hears how far the work is. Those that take `solver`, and `plan` "
    "and `sites`, pass it a line of text. The others pass the steps done and their total. `print` "
    "serves for both",
    "executor": "Any `concurrent.futures.Executor`; for Dask, `client.get_executor(pure=False)`. "
    "By default the work runs in this process",
    "journal": "A file that keeps finished work, which a later call reuses where it can",
    "path": "Text or a `pathlib.Path`. A file is replaced whole or not at all",
    "adjacency": 'Neighbouring data differ in one unit, which they "replace" or "add-remove"',
    "unit": 'What a guarantee protects: a "record" or a whole "client"',
    "centre": "The middle of a prior, 0 by default. It matters only where the information depends "
    "on the parameters",
    "at": "As an argument, the name of a client or a list of names",
    "strength": '"certified", or "numerical" if a step is not proved',
    "assumptions": "Sentences that say what a result rests on",
    "notes": "Sentences of warning and advice",
}

# A title, the guide to it, and its names.
TOPICS = [
    ("Problems", "problem-file.md", "load Problem Client"),
    ("Guarantees", "privacy.md", "ZCDP PureDP ApproxDP GaussianDP Renyi Kappa Public"),
    (
        "Priors and losses",
        "problem-file.md",
        "Box Ball Gaussian PriorInformation Target Contrast LossMatrix",
    ),
    ("Bounds", "bounds.md", "lower_bound Bound Certificate verify"),
    (
        "Planning",
        "planning.md",
        "lower_bound_each CoefficientBounds plan Plan sites SiteValues sweep Sweep",
    ),
    ("Rates", "rates.md", "rate Rate rate_table balance Balance"),
    ("Closed forms", "closed-forms.md", "closed_form"),
    ("Likelihoods", "likelihoods.md", "fisher Fisher over_prior"),
    ("Simulating protocols", "simulation.md", "simulate Simulation save_scenario"),
    ("Data sets", "datasets.md", "load_dataset Dataset"),
    ("Federated training", "training.md", "train Training compare Comparison mu_for"),
    ("Flower", "flower.md", STRATEGY),
    (
        "Protection and attack",
        "leakage.md",
        "protection Protection mechanism Mechanism privacy_levels PrivacyLevels estimate_level "
        "LevelEstimate attack Attack AttackConstants audit Audit design Design",
    ),
    ("Errors", None, "VantreesError InputError"),
]

CONSTRUCTED = {
    *("Problem", "Client", "Dataset", "AttackConstants", STRATEGY),
    *("ZCDP", "PureDP", "ApproxDP", "GaussianDP", "Renyi", "Kappa", "Public"),
    *("Box", "Ball", "Gaussian", "PriorInformation", "Target", "Contrast", "LossMatrix"),
}

# Classes that a user meets but never names, each under the way to reach it.
PARTS = {
    "load() of a function class": "study.rules.Family",
    "load() of a site table": "tables.audit.TableProblem",
    "load().audit": "tables.audit.Audit",
    "load().audit.sites[i]": "tables.audit.SiteAudit",
    "Bound.clients[i]": "bounds.findings.ClientResult",
    "Bound.directions[i]": "bounds.findings.Direction",
    "Bound.seconds": "bounds.results.Seconds",
    "Bound.allocation": "solvers.allocation.Allocation",
    "verify()": "proofs.claims.Verification",
    "Plan.last_ruled_out, Plan.first_not_ruled_out": "planning.plans.Variant",
    "SiteValues.sites[i]": "planning.site_values.Site",
    "Rate.regimes[i], Balance.regimes[i]": "symbolic.rates.results.Regime",
    "Rate.sample_size": "symbolic.rates.results.SampleSize",
    "Rate.sample_size.needs[i]": "symbolic.rates.results.Need",
    "simulate()'s federation": "simulation.federation.Federation",
    "simulate()'s federation.clients[i]": "simulation.federation.Clients",
    "simulate()'s federation.clients[i].ask()": "protocols.releases.Release",
    "Simulation.protocols[i], Simulation.best": "simulation.results.ProtocolRisk",
    "Training.conditions, Comparison.conditions": "training.conditions.Conditions",
    "Comparison.outcomes[i]": "training.outcomes.Outcome",
    "Comparison.outcomes[i].over_gd[i]": "training.evidence.Difference",
    "Attack.printed[i]": "leakage.printed.Printed",
    "Audit.rows[i]": "leakage.measures.Measurement",
    "Design.candidates[i], Design.best": "leakage.designs.Candidate",
}

# Members that serve other modules or hold an internal form, by class. Subclasses inherit these.
INTERNAL = {
    "Problem": "prior_information loss_weights is_diagonal warnings",
    "TableProblem": "blind units",
    "Family": "hardest",
    "Client": "fisher factor with_score",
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

OPERATORS = {
    "__getitem__": "indexing",
    "__iter__": "iteration",
    "__len__": "`len`",
    "__bool__": "`bool`",
}


@cache
def resolved(name):
    if name in PARTS:
        return resolve_name(f"vantrees.{PARTS[name]}")
    if name != STRATEGY:
        return getattr(vantrees, name)
    # Flower pins versions of its own, so it is seldom installed beside PyTorch.
    module, _, name = name.rpartition(".")
    resolve_name("vantrees.protocols.server_rules")  # the patch would forget what it imports
    stand_in = mock.MagicMock(FedAvg=object)
    flower = "flwr", "flwr.app", "flwr.serverapp", "flwr.serverapp.strategy"
    with mock.patch.dict(sys.modules, dict.fromkeys(flower, stand_in)):
        sys.modules.pop(module, None)
        return run_module(module)[name]


def headings(names):
    """Each of a topic's names, followed by its parts."""
    for name in names.split():
        yield name
        yield from (part for part in PARTS if re.match(r"\w+", part)[0] == name)


def surface():
    return {name: resolved(name) for *_, names in TOPICS for name in headings(names)}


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


def docstring(thing):
    text = thing.__doc__ or ""
    # A record without a docstring is given its signature for one.
    is_generated = inspect.isclass(thing) and text.startswith(f"{thing.__name__}(")
    return "" if is_generated else inspect.cleandoc(text)


def _signature(name, function):
    text = name + str(inspect.Signature(arguments(function))).replace("'", '"')
    returned = inspect.signature(function).return_annotation
    if inspect.isclass(returned) and returned in map(resolved, vantrees._names):
        return f"{text} -> {returned.__name__}"
    return text


def _filled(text, first="", rest=""):
    return textwrap.fill(
        text, 100, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _entry(name):
    thing = resolved(name)
    yield f"#### `{name}`" if name in PARTS else f"### `{name}`"
    if name in CONSTRUCTED or not inspect.isclass(thing):
        yield f"```py\n{_filled(_signature(thing.__name__, thing), rest='    ')}\n```"
    yield docstring(thing)
    if not inspect.isclass(thing):
        return
    if issubclass(thing, Exception):
        yield f"Derives from {' and '.join(f'`{base.__name__}`' for base in thing.__bases__)}."
    plain, described = [], []
    for key, member in members(thing).items():
        key = f"{name}.{key}" if inspect.ismethod(member) else key  # called on the class
        shown = f"`{_signature(key, member) if _is_method(member) else key}`"
        if member and (text := docstring(member)):
            described.append(_filled(f"{shown}: {' '.join(text.split())}", "- ", "  "))
        else:
            plain.append(shown)
    if plain:
        yield _filled(f"Attributes: {', '.join(plain)}.")
    if supported := operators(thing):
        yield f"Supports {', '.join(OPERATORS[name] for name in supported)}."
    yield "\n".join(described)


def page():
    links = (f"[{title}](#{title.lower().replace(' ', '-')})" for title, *_ in TOPICS)
    rows = "".join(f"\n| `{name}` | {meaning} |" for name, meaning in SHARED.items())
    blocks = [OPENING.rstrip(), " ·\n".join(links)]
    blocks += ["## Shared arguments and attributes", f"| Name | Meaning |\n|---|---|{rows}"]
    for title, guide, names in TOPICS:
        blocks += [f"## {title}", guide and f"The guide is [{guide}]({guide})."]
        blocks += [block for name in headings(names) for block in _entry(name)]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
