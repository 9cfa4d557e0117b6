"""The public Python surface is frozen: it may grow on purpose, and never shrinks or changes.

`python -m tests.test_python_surface` prints the live listing.
"""

import inspect
import re
from pathlib import Path

import pytest

from tests import public
from vantrees.symbolic.closed_forms import FORMS
from vantrees.training.settings import DIALS

FROZEN = Path(__file__).parent / "frozen" / "python.txt"
# What `**settings` and `**values` take, which no signature shows.
KEYWORDS = {"train": DIALS, "closed_form": {name: form.keys for name, form in FORMS.items()}}
# An argument that the reference explains once, for all, needs no word in its own docstring.
REFERENCE = Path(__file__).parents[1] / "docs" / "reference" / "python.md"
SHARED = set(re.findall(r"^\| `(\w+)` \|", REFERENCE.read_text("utf-8"), re.M))


def callables():
    """Everything that a user calls, with the object whose docstring explains it."""
    for name, thing in public.surface().items():
        if name in public.CONSTRUCTED or not inspect.isclass(thing):
            yield name, thing
        if inspect.isclass(thing):
            members = public.members(thing).items()
            yield from ((f"{name}.{key}", member) for key, member in members if callable(member))


def facts():
    """A line for each promise, so that an addition leaves every other line as it is."""
    for name, thing in public.surface().items():
        if inspect.isclass(thing):
            yield f"{name}: class"
            for base in thing.__mro__[1:]:
                if base.__name__ in ("Exception", "ValueError", "VantreesError", "Mapping"):
                    yield f"{name}: derives from {base.__name__}"
            yield from (f"{name}: supports {operator}" for operator in public.operators(thing))
            members = public.members(thing).items()
            yield from (f"{name}.{key}: attribute" for key, x in members if not callable(x))
    for name, function in callables():
        arguments = public.arguments(function)
        required = [a.name for a in arguments if a.default is a.empty and "VAR" not in a.kind.name]
        yield f"{name}: requires ({', '.join(required)})"
        for place, argument in enumerate(arguments):
            order = f" {place}" * (argument.kind <= argument.VAR_POSITIONAL)
            yield f"{name}({argument}): {argument.kind.name.lower()}{order}"
    for name, by_choice in KEYWORDS.items():
        for choice, keys in by_choice.items():
            yield from (f"{name}({key}): keyword of {choice}" for key in keys)


def test_nothing_public_is_removed_or_changed():
    lost = set(FROZEN.read_text("utf-8").splitlines()) - set(facts())
    assert not lost, "Users' programs rely on these. Restore them:\n" + "\n".join(sorted(lost))


def test_nothing_becomes_public_by_accident():
    new = set(facts()) - set(FROZEN.read_text("utf-8").splitlines())
    assert not new, (
        f"If these are to be kept for ever, add them to {FROZEN.name} deliberately. Otherwise use "
        "an underscore, or INTERNAL in tests/public.py:\n" + "\n".join(sorted(new))
    )


@pytest.mark.parametrize(("name", "function"), dict(callables()).items(), ids=dict(callables()))
def test_every_argument_is_explained(name, function):
    names = {argument.name for argument in public.arguments(function)}
    names = names.union(*KEYWORDS.get(name, {}).values())
    assert names - SHARED <= set(re.findall(r"`(\w+)`", function.__doc__ or ""))


if __name__ == "__main__":
    print("\n".join(sorted(facts())))
