"""A report is data: any medium takes it, and a page can hold a figure."""

import base64
import io
import json
import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import matplotlib.image

import vantrees as vt
from vantrees.display.html import as_html
from vantrees.display.json import as_json, json_keys, json_of
from vantrees.display.latex import as_latex
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import figure_of
from vantrees.display.text import as_text


def test_a_page_holds_a_figure_and_other_media_leave_it_out(heart):
    figure = figure_of(vt.lower_bound(vt.load(heart)))
    table = Table(["<b>"], [["a & b"]], "l")
    report = Report(["Lead."], [Section('"Budgets"', figure), Section("Sites", table)], ["Mind."])
    page = as_html(report)
    image = base64.b64decode(re.search(r'alt="&#34;Budgets&#34;" src="[^,]*,(.*?)"', page)[1])
    assert matplotlib.image.imread(io.BytesIO(image)).shape[1] == round(100 * figure.size[0])
    assert "<th>&lt;b&gt;</th>" in page
    assert as_text(report) == "Lead.\n\nSites\n  <b>\n  a & b\n\nNotes\n  - Mind."
    assert "Budgets" not in as_latex(report)


def test_json_comes_from_the_fields():
    class Part(NamedTuple):
        size: float

    @dataclass
    class Result:
        value: float
        parts: tuple
        extra: dict
        secret: int = 1
        _private: int = 2

    result = Result(math.inf, (Part(3),), {"more": None})
    json_keys(Result, omit="secret", merge=["extra"], floor="value", count=lambda r: len(r.parts))
    assert json_of(result) == {"floor": "inf", "count": 1, "parts": [{"size": 3}], "more": None}


def test_json_is_laid_out_as_the_standard_library_does_it():
    flat = {"a": 1.5, 'b "},\n{': None, 3: "é"}
    for content in {"x": [flat, {}, [], [1, [True]]], 7: {"y": flat}}, [], "text", flat:
        assert as_json(content) == json.dumps(content, indent=2)
