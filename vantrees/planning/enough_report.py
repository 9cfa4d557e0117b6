"""What a report on a plan says of the protocol that was simulated."""

from typing import Any

from vantrees.bounds import phrases
from vantrees.display.json import json_of
from vantrees.planning.dials import Dial
from vantrees.planning.plans import Plan, Variant
from vantrees.simulation.outcomes import NOTABLE, among_given

MEASURED = (
    "What is enough was measured, on trials that did not choose it and with their error on the "
    "safe side. A floor rules out what lies below it. Between the two, nothing is known."
)
APPROXIMATE = (
    "The standard error's floor is a bound, but the power that it gives is not. With few events, a "
    "real test can be a few points more powerful."
)


def lines(plan: Plan) -> list[str]:
    if (last := plan._search.last) is None:
        return []
    did = f"a root mean squared error of {last.rmse:.4g}"
    if plan.target_power:
        did = f"a power of {last.power:.1%}"
    did = f"the protocol {last.protocol} had {did} in {last.trials:,} simulated trials"
    did += _intervals(last.coverage, last.withheld or 0)
    where = "the study as it stands"
    if (tried := plan._tried) and (dial := plan._dial):
        where = (
            f"{last.factor:.5g} times today's {dial.quantity}{dial.where}{in_short(tried, dial)}"
        )
    if plan.sufficient:
        return [f"It is reached with {where}: {did}."]
    close = " That is too near the target to rule out chance." * plan._search.is_close
    return [f"No protocol here was shown to reach it. With {where}, {did}.{close}"]


def _intervals(coverage: float | None, withheld: float) -> str:
    if coverage is None:
        return ", on average over the floor's prior. Its worst case can be higher"
    if withheld < NOTABLE:
        return f", and its 95% interval covered in {coverage:.1%}"
    line = f". In {withheld:.1%} the data were too few for an interval"
    if withheld == 1:
        return line
    return (
        f"{line}, and in the rest its 95% interval covered in {among_given(coverage, withheld):.1%}"
    )


def reading(plan: Plan) -> list[str]:
    return [MEASURED if plan.sufficient else phrases.NO_PROMISE, *[APPROXIMATE] * bool(plan.alpha)]


def table(plan: Plan) -> dict[str, Any] | None:
    """For JSON."""
    if (found := plan.sufficient) is None:
        return None
    clients = json_of(plan._tried)["clients"] if plan._tried else []
    return {key: x for key, x in vars(found).items() if key != "study"} | {"clients": clients}


def in_short(variant: Variant, dial: Dial) -> str:
    """The planner's own number, where one says it all."""
    if not dial.is_limit:
        return f" ({variant._total:,} in all)"
    (key, value), *others = {(s.field, s.value) for s in variant._settings}
    return "" if others or isinstance(value, tuple) else f" ({key} = {exact(value)})"


def exact(value: Any) -> str:
    """Text that reads back as the same value."""
    if isinstance(value, tuple):
        return f"{exact(value[0])}, ..."
    return repr(value).removesuffix(".0")
