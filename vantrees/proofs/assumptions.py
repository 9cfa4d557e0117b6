"""What a bound rests on, in words."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Literal

from vantrees.base.checks import some
from vantrees.privacy import Constants, Kappa, Public
from vantrees.study.bits import has_bits
from vantrees.study.clients import site_names
from vantrees.study.function_priors import FunctionPrior
from vantrees.study.priors import Assumed, Ball, Box, Gaussian
from vantrees.study.problem import Problem
from vantrees.study.score_splits import splits_of

Scope = Literal["worst-case", "average", "assumed"]
SHAPES = {
    "gaussian": "Gaussian, with one law for all of a client's records",
    "gaussian-noise": "Gaussian, given its covariates",
    "gaussian-scalar": "a fixed vector times one Gaussian residual",
    "scalar-noise": "a fixed vector times one residual",
}
OF_TRUST = {
    "none": [
        "The server is not trusted, and each guarantee covers all that its client ever sends. "
        "Secure aggregation and shuffling are outside the bound."
    ],
    "secure-aggregation": [
        "With secure aggregation the server sees only sums over the sites, and each guarantee "
        "covers those sums. The floor is that of one curator who holds all the records.",
        "Each site adds only a part of the one noise. So the guarantees need every site to add its "
        "part and keep it secret: a site that drops out, or colludes with the server, takes its "
        "part away. Making up for that takes more noise, which the floor does not count.",
    ],
    "curator": [
        "One curator is trusted with all the records. Each guarantee covers all that the curator "
        "ever publishes, and hides nothing from the curator."
    ],
}
OF_BITS = (
    "A limit on bits covers all that its client sends in all rounds, to anyone, in the worst case. "
    "Silence, and the length of a message, count as messages. Shared randomness is free."
)


def scope(problem: Problem) -> Scope:
    """A prior that adds no information is the limit of wide ranges."""
    if problem._is_assumed:
        return "assumed"
    is_range = isinstance(problem.prior, Box | Ball | FunctionPrior)
    return "worst-case" if is_range or not problem.prior_information.values.any() else "average"


def assumptions(
    problem: Problem, constants: Constants, unproved: Sequence[str], scalar: bool = False
) -> tuple[str, ...]:
    guarantees = [client.privacy for client in problem.clients]
    lines = [
        *(f"Not proved: {step}" for step in unproved),
        *OF_TRUST[problem.trust],
        _of_observations(problem),
        _meaning_of_prior(problem),
        *problem.assumptions,
    ]
    if scalar:
        lines.append("This is the trace bound (Theorem 3.2). The matrix bound is never lower.")
    tails = (g.is_approximate and (constants != "sharp" or not g.lacks_score) for g in guarantees)
    if any(tails) and not problem._is_assumed:
        lines.append(
            "With delta > 0 the constant is this project's own, under either choice of constants. "
            "It rests on the tails of the score, and is not peer reviewed."
        )
    if constants == "sharp" and not problem._is_assumed:
        lines += _of_scores(problem)
    if has_bits(problem):
        lines += [OF_BITS] * (constants == "sharp") + _of_open_data(problem)
    if any(isinstance(g, Kappa) for g in guarantees):
        only = " It gives only the paper's bound for that client." * (constants == "sharp")
        lines.append(f"A client's own kappa is taken on trust.{only}")
    if any(g.adjacency == "add-remove" and not isinstance(g, Kappa | Public) for g in guarantees):
        lines.append("Add-remove guarantees are converted to replacement; sizes are public.")
    if any(g.unit == "client" for g in guarantees):
        lines.append("A client-level guarantee covers all of that client's records at once.")
    return tuple(lines)


def _of_observations(problem: Problem) -> str:
    if problem._is_assumed:
        return (
            "Each site's records are drawn independently from its population, as under simple "
            "randomisation: allocation in blocks can get below the floor. The guarantee protects "
            "whole records, covariates included."
        )
    if isinstance(problem.prior, FunctionPrior):
        return "Observations are independent."
    if any(map(splits_of, problem._roster.unlike)):
        return (
            "Observations are independent. Their Fisher information, and the moments of their "
            "clipped scores, are at most the stated ones on average over the prior."
        )
    return (
        "Observations are independent, and their Fisher information is at most the stated one "
        "throughout the prior's range."
    )


def _of_open_data(problem: Problem) -> list[str]:
    """A client may have bits in place of a guarantee, which no reader should have to infer."""
    is_open = [c.bits is not None and isinstance(c.privacy, Public) for c in problem.clients]
    names = list(dict.fromkeys(compress(site_names(problem.clients), is_open)))
    whose = "all clients" if all(is_open) else some(names)
    return [f"The data of {whose} are public: no guarantee stands beside the bits."] * bool(names)


def _of_scores(problem: Problem) -> Iterator[str]:
    shapes = {client.score_shape for client in problem.clients}
    if stated := [text for shape, text in SHAPES.items() if shape in shapes]:
        where = "At some clients, each" if "any" in shapes or stated[1:] else "Each"
        yield f"{where} record's score is {'; or '.join(stated)}."


def _meaning_of_prior(problem: Problem) -> str:
    match problem.prior:
        case Assumed():
            return "The estimate is unbiased near the assumed coefficients, and the error is there."
        case Box():
            return "The error is the worst case over the prior's box."
        case Ball():
            return "The error is the worst case over the prior's ball."
        case Gaussian():
            return "The error is the average under the Gaussian prior."
        case FunctionPrior(smoothness, radius, dim):
            return (
                f"The error is the worst case over the periodic Sobolev class on [0, 1]"
                f"{f'^{dim}' * (dim > 1)} with smoothness {smoothness:g} and radius {radius:g}."
            )
    if problem.prior_information.values.any():
        return "The error is the average under any prior with at most the stated information."
    return "The prior adds no information: this is the limit of a wide range of the parameters."
