"""Whether a study can be run between real sites, and the record that its run starts from."""

import math
import secrets
from dataclasses import asdict, replace
from itertools import compress

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.bounds import readings
from vantrees.bounds.results import lower_bound
from vantrees.exchange import files
from vantrees.exchange.rows import Reading
from vantrees.numerics.matrices import Diagonal
from vantrees.privacy import Public
from vantrees.protocols.levels import levels
from vantrees.protocols.outline import LEAST_LEVEL
from vantrees.protocols.whole import tuning
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.study import schema
from vantrees.study.bits import check_no_bits
from vantrees.study.clients import Client, place_of
from vantrees.study.forms import Form
from vantrees.study.losses import Target
from vantrees.study.problem import Problem
from vantrees.study.rules import Study, is_assumed, is_trusting
from vantrees.tables.audit import TableProblem


def record(study: Study) -> files.Content:
    check_no_bits(study)
    if not (isinstance(study, Problem) and is_assumed(study) and study._form):
        raise InputError(
            "a real run needs a study with [assume]. `init logistic-regression` starts one."
        )
    _check(study, form := study._form)
    clients = [one for place, client in enumerate(study.clients) for one in _sites(place, client)]
    names = [files.slug(str(client.name)) for client in clients]
    if len(set(names)) < len(names):
        raise InputError("two sites have one name, but for its letter case. Rename one.")
    loss = study.loss
    if isinstance(study.loss_weights, Diagonal):  # each coefficient in its own units
        loss = Target(list(compress(study.parameters, study.loss_weights.diagonal(study.dim))))
    elif study._terms > 1:
        raise InputError(
            "a real run estimates named targets or one contrast. Give one under [loss]."
        )
    problem = Problem(clients, study.prior, loss, study.parameters, caveats=study.caveats)
    if (bound := lower_bound(problem)).value == math.inf:
        raise InputError("no estimate of the target is unbiased. `bound` says what is missing.")
    shares = tuning.shares(Blueprint.of(problem, is_apart=True))
    return {
        "run": secrets.token_hex(16),
        "problem": schema.problem_table(problem),
        "form": asdict(form),
        "shares": shares._asdict(),
        "targets": {name: [x.standard_error, x.scale] for name, x in bound.targets.items()},
        "strength": bound.strength,
        "dropped": [],
        "rounds": [],
    }


def _check(study: Problem, form: Form) -> None:
    if isinstance(study, TableProblem) and not study._is_public:
        raise InputError(
            "the study is tuned on its table, and every request would tell of those rows. Describe "
            "a [population] instead. Or, if the table is public or made up, set data_is_public = "
            "true under [model]."
        )
    if is_trusting(study):
        raise InputError(
            f'trust = "{study.trust}" can be simulated, but not run. Set trust = "none".'
        )
    has_events = form.model == "proportional-hazards"
    if form.outcome is None or (has_events and form.time is None):
        keys = "time and event" if has_events else "response"
        raise InputError(f"model: a real run needs {keys}. Name the outcome's column at the sites.")
    if form.model == "linear-regression" and form.has_intercept and not _has_level(study):
        raise InputError(
            "assume: a real run needs the baseline, the outcome's mean, to within a few sigma. "
            "Give it. If it is 0, write 1e-9."
        )
    for name, each in [*form.levels.items(), (form.outcome, form.event_values or ())]:
        meant = list(map(Reading(decimal=".").key, each))
        for level, key in zip(each, meant, strict=True):
            if key is None or (isinstance(key, float) and meant.count(key) > 1):
                raise InputError(
                    f"{name}: a site cannot tell {checks.shown(level)} from a missing cell or from "
                    "another level. Rename it, in the study and in the tables."
                )
    if sum(client.count for client in study.clients) > limits.SIMULATED_CLIENTS:
        raise InputError(f"a real run takes at most {limits.SIMULATED_CLIENTS} sites.")
    for place, client in enumerate(study.clients):
        assert client.population
        where, (stratum, *others) = place_of(place, client.name), client.population.strata
        if isinstance(client.privacy, Public) or levels(client.privacy).level > limits.EPSILON:
            raise InputError(f"{where}: a real site never answers without noise. Give it a budget.")
        if client.privacy.adjacency != "replace":
            raise InputError(
                f"{where}: a real run protects adding, removing and replacing a person alike. "
                "Remove adjacency."
            )
        if others:
            raise InputError(
                f'{where}: per = "site" leaves its arm open. List each site with its real one, as '
                "population = { arm = 1 }."
            )
        if form.model == "poisson-regression" and not form.time and np.ptp(stratum.follow_up):
            raise InputError(f"{where}: name the column of follow_up under [model], for all sites.")


def _has_level(study: Problem) -> bool:
    pairs = zip(study.parameters, readings.assumed(study), strict=True)
    return any(value for name, value in pairs if readings.is_intercept(name))


def _sites(place: int, client: Client) -> list[Client]:
    """Copies are numbered. A site without a budget is never asked."""
    if levels(client.privacy).level < LEAST_LEVEL:
        return []
    name = client.name or f"site{place + 1}"
    names = [f"{name}{copy + 1}" for copy in range(client.count)] if client.count > 1 else [name]
    return [replace(client, name=checks.label("a site's name", own), count=1) for own in names]
