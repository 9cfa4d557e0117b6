"""vantrees closed-form"""

import math
from typing import Any

import click

from vantrees.base.errors import InputError
from vantrees.commands import options, output
from vantrees.commands.declaring import command


@command("Print a bound as a formula, with its constants.")
@click.argument("name")
@options.values
@output.forms
def closed_form(name: str, values: tuple[str, ...], as_json: bool, latex: bool) -> None:
    """Print a lower bound on the mean squared error as a formula.

    NAME is trace (Theorem 3.2), balanced-coverage (Corollary 3.6) or rank-one.

    \b
    Examples:
      vantrees closed-form balanced-coverage --set "d=10, r=2"
      vantrees closed-form trace --set "I_op=1, I_tr=d, J_tr=pi^2 d"
    """
    from vantrees.base.rounding import rounded_down
    from vantrees.symbolic import formula

    found = formula.limited(_described, name, values)
    if as_json:
        output.print_json({key: found[key] for key in ("value", "latex", "lower_bound")})
    elif latex or found["lower_bound"] is None:
        click.echo(found["latex" if latex else "text"])
    else:
        click.echo(f"{found['text']} >= {rounded_down(found['lower_bound'])}")


def _described(name: str, settings: tuple[str, ...]) -> dict[str, Any]:
    from vantrees.base import checks
    from vantrees.symbolic import closed_forms, printing

    keys = closed_forms.FORMS[checks.choice("name", name, closed_forms.FORMS)].keys
    bound = closed_forms.closed_form(name, **checks.table(_values(settings, keys), keys))
    number = None if bound.free_symbols else math.nextafter(float(bound.evalf(30, maxn=1000)), 0)
    return {
        "text": printing.readable(bound),
        "value": printing.source(bound),
        "latex": printing.latex(bound),
        "lower_bound": number,
    }


def _values(settings: tuple[str, ...], keys: tuple[str, ...]) -> dict[str, Any]:
    """From settings such as "d = 10, I_tr = d/sigma^2", which may mention each other."""
    from vantrees.symbolic import formula
    from vantrees.symbolic.formula.operations import checked
    from vantrees.symbolic.rates.reading import substituted

    stated = [each for text in settings for each in formula.parse_relation(text, known=keys)]
    if not all(each.is_Equality and each.lhs.is_Symbol for each in stated):
        raise InputError('write each setting as NAME=VALUE, such as "d=10".')
    values = {each.lhs: each.rhs for each in stated}
    if len(values) < len(stated):
        raise InputError("one symbol is given two values; keep one.")
    for symbol in values:
        if values[symbol].has(symbol):
            raise InputError(f"{symbol} is set in terms of itself.")
        setting = {symbol: values[symbol]}
        values = {key: substituted(value, setting) for key, value in values.items()}
    return {symbol.name: checked(value) for symbol, value in values.items()}
