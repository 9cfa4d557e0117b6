"""What MkDocs fills in when it builds the manual: public members, limits and formulas."""

import html
import json
import posixpath
import re
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import griffe
from math_core import LatexToMathML

from vantrees.base import limits

TESTS = Path(__file__).parents[1] / "tests"
PROMISES = (TESTS / "frozen" / "python.txt").read_text("utf-8")
public = SimpleNamespace(**run_path(TESTS / "public.py"))

OPERATORS = {
    "__getitem__": "indexing",
    "__iter__": "iteration",
    "__len__": "`len`",
    "__bool__": "`bool`",
}


class PlainDefaults(griffe.Extension):
    """Show a default's value, where the source has the name of an internal constant."""

    def on_function_instance(self, *, func, **_):
        name = func.parent.name if func.name == "__init__" else func.name
        for key, default in re.findall(rf"^(?:\S+\.)?{name}\((\w+)=(.*)\): ", PROMISES, re.M):
            if key in func.parameters and isinstance(func.parameters[key].default, griffe.Expr):
                func.parameters[key].default = default


def entry(name):
    """A name for mkdocstrings, with only the members that the frozen listing promises.

    It leaves out those that have no docstring, so a line after it lists them all.
    """
    start = rf"^{re.escape(name)}"
    members = dict(re.findall(rf"{start}\.(\w+): (attribute|requires)", PROMISES, re.M))
    options = {
        "heading": name.removeprefix("vantrees.experiments.flower."),
        "heading_level": 4 if name in public.PARTS else 3,
        "filters": [f"^({'|'.join(members)})$"],
        "merge_init_into_class": name in public.CONSTRUCTED,
        "separate_signature": name not in public.PARTS,
    }
    listed = [f"`{key}{'()' * (kind == 'requires')}`" for key, kind in members.items()]
    listed += [OPERATORS[key] for key in re.findall(rf"{start}: supports (\w+)", PROMISES, re.M)]
    summary = f"Members: {', '.join(listed)}." if listed else ""
    return f"::: {public.path_of(name)}\n    options: {json.dumps(options)}\n\n{summary}"


def entry_with_parts(match):
    name = match[0].removeprefix("::: ")
    name = name if name == public.STRATEGY else name.removeprefix("vantrees.")
    parts = [part for part in public.PARTS if re.match(r"\w+", part)[0] == name]
    return "\n\n".join(map(entry, [name, *parts]))


def table_of_limits():
    """Each comment on a line of its own is a heading, and each one after a constant is a row."""
    source, rows = Path(limits.__file__).read_text("utf-8"), ["| What | Limit |", "|---|--:|"]
    for name, comment in re.findall(r"^(?:([A-Z_]+) = .*  )?# (.*)", source, re.M):
        if not name:
            rows.append(f"| **{comment}** | |")
            continue
        value = getattr(limits, name)
        figure = f"{value:,}" if 1 <= value < 1e10 else f"{value:g}"
        rows.append(f"| {comment[0].upper()}{comment[1:]} | {figure} |")
    return "\n".join(rows)


def on_page_markdown(markdown, page, **_):
    def within_the_site(link):
        """A file elsewhere in the checkout is named by its path."""
        path = posixpath.normpath(posixpath.join("docs", page.file.src_uri, "..", link[2]))
        return link[0] if path.startswith("docs/") else f"{link[1]} (`{path}`)"

    markdown = re.sub(r"\[([^][]+)\]\((\.\./[^)]+)\)", within_the_site, markdown)
    markdown = re.sub(r"^::: \S+", entry_with_parts, markdown, flags=re.M)
    return markdown.replace("<!-- limits -->", table_of_limits())


def on_page_content(content, **_):
    def mathml(match):
        latex, is_display = html.unescape(match[2]), match[1] == "div"
        if r"\tag" in latex:  # only a numbered environment may have one
            latex = rf"\begin{{equation}}{latex}\end{{equation}}"
        return LatexToMathML().convert_with_local_state(latex, displaystyle=is_display)

    return re.sub(r'<(span|div) class="arithmatex">\\.(.*?)\\.</\1>', mathml, content, flags=re.S)
