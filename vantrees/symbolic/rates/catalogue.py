"""Named models. An entry holds only the inputs from which its rate is derived."""

from typing import NamedTuple


class Envelopes(NamedTuple):
    """Orders, as formulas in the dimension p of the submodel.

    `op` and `trace` bound the operator norm and the trace of one observation's information, and
    `prior` the trace of the prior's. `l1` bounds the sum of (E|score|)^2 over the parameters. The
    loss is at least `scale` times their squared error, and `floor` is a lower bound from another
    argument. `over` has any other resolutions. What holds `usually` is assumed unless the question
    speaks of its symbols. Each group of clients has its own value of the symbols in `per_group`. A
    `rank` says that each client is informed of a subspace of its own, of that dimension.
    """

    op: str
    trace: str
    prior: str
    assume: tuple[str, ...] = ()
    usually: tuple[str, ...] = ()
    over: tuple[str, ...] = ()
    l1: str | None = None
    scale: str = "1"
    score_shape: str = "any"
    clients: str = "m"
    floor: str = "0"
    per_group: tuple[str, ...] = ("m",)
    rank: str | None = None
    setting: str = "The envelopes hold throughout the support of a prior in the parameter space."


_MEAN = Envelopes("1/sigma^2", "p/sigma^2", "p", ("p = d", "d >= 1"))
_BLURRED = (
    "The function lies in a Sobolev ball of smoothness alpha and radius R. It is seen with noise "
    "at random points, through a kernel that scales its j-th Fourier coefficient by at most {}."
)

CATALOGUE = {
    "gaussian-mean": _MEAN._replace(
        score_shape="gaussian",
        setting="The mean of a Gaussian with variance sigma^2 lies in the cube of half-width 1.",
    ),
    "missing-features": Envelopes(
        "1/sigma^2",
        "s/sigma^2",
        "p",
        ("p = d", "1 <= s <= d", "q >= 1"),
        clients="q d/s",
        per_group=("q",),
        rank="s",
        score_shape="gaussian",
        setting="A client sees s coordinates of a Gaussian mean in the cube of half-width 1, "
        "and each coordinate is seen by q clients.",
    ),
    "linear-regression": _MEAN._replace(
        setting="The coefficients lie in the cube of half-width 1, and the design's second "
        "moments are bounded."
    ),
    "target-prediction": Envelopes(
        "1/sigma^2",
        "p/sigma^2",
        "p^2",
        ("p = r", "r >= 1", "q >= 1"),
        clients="q",
        per_group=("q",),
        setting="The loss is on a subspace of dimension r, which only q clients observe. "
        "The coefficients lie in the unit ball.",
    ),
    "nonparametric-regression": Envelopes(
        "1/sigma^2",
        "p/sigma^2",
        "p^(2 + 2 alpha/d)/R^2",
        ("d >= 1",),
        setting="The function lies in a Sobolev ball of smoothness alpha and radius R in d "
        "variables, and the design's density is bounded.",
    ),
    "functional-mean-independent": Envelopes(
        "min(k, p^(2 alpha + 1))",
        "p min(k, p^(2 alpha + 1))",
        "p^(2 alpha + 2)",
        ("alpha > 1/2", "k >= 1"),
        per_group=("m", "k"),
        setting="Each curve is as smooth as the mean, and is measured at k random points.",
    ),
    "functional-mean-common": Envelopes(
        "p",
        "p^2",
        "p^(2 alpha + 2)",
        ("alpha > 1/2", "k >= 1", "p <= k"),
        floor="k^(-2 alpha)",
        score_shape="gaussian",
        setting="Curves may be rough, with bounded energy, and share a public grid of k points.",
    ),
    "pointwise-regression": Envelopes(
        "h^d/sigma^2",
        "h^d/sigma^2",
        "h^(-2 alpha)/R^2",
        ("0 < h <= 1", "d >= 1"),
        over=("h",),
        l1="h^(2 d)/sigma^2",
        setting="The loss is at one point. The function lies in a Hölder ball of smoothness alpha "
        "and radius R in d variables, and the design's density is bounded.",
    ),
    "density": Envelopes(
        "h^d",
        "h^d",
        "h^(-2 alpha)",
        ("0 < h <= 1", "d >= 1"),
        over=("h",),
        l1="h^(2 d)",
        setting="The loss is at one point. The density lies in a Hölder ball of smoothness alpha "
        "in d variables, with a radius of order 1.",
    ),
    "heavy-tailed-mean": Envelopes(
        "x^(k - 2)/sigma^2",
        "x^(k - 2)/sigma^2",
        "x^(2 k - 2)/sigma^2",
        ("k > 1", "x >= 1"),
        usually=("k > 2",),
        over=("x",),
        l1="1/(sigma x)^2",
        setting="An observation is a number, whose k-th absolute moment is at most sigma^k.",
    ),
    "analytic-regression": Envelopes(
        "1/sigma^2",
        "p/sigma^2",
        "p^2 exp(2 gamma p)/R^2",
        setting="The function's j-th Fourier coefficient, times exp(gamma j), lies in a ball of "
        "radius R, and the design's density is bounded.",
    ),
    "deconvolution": Envelopes(
        "p^(-2 beta)/sigma^2",
        "p^(1 - 2 beta)/sigma^2",
        "p^(2 alpha + 2)/R^2",
        setting=_BLURRED.format("j^(-beta)"),
    ),
    "supersmooth-deconvolution": Envelopes(
        "exp(-2 p^beta)/sigma^2",
        "p exp(-2 p^beta)/sigma^2",
        "p^(2 alpha + 2)/R^2",
        setting=_BLURRED.format("exp(-j^beta)"),
    ),
}

# The problems of the paper's Table 1: a title, an entry, and the values that it fixes.
TABLE = (
    ("Gaussian mean", "gaussian-mean", "sigma = 1"),
    ("Linear regression", "linear-regression", "sigma = 1"),
    ("Target prediction, r = 1", "target-prediction", "sigma = 1, r = 1"),
    ("Target prediction, r = d", "target-prediction", "sigma = 1, r = d"),
    ("Nonparametric regression", "nonparametric-regression", "sigma = 1, R = 1, d = 1"),
    ("Functional mean, independent design", "functional-mean-independent", None),
    ("Functional mean, common design", "functional-mean-common", None),
)
