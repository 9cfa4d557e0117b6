"""A page as data, and as one HTML file that loads nothing. Every string in it stays text."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from vantrees.display.figures import Figure
from vantrees.display.report import Section, Table


class Code(NamedTuple):
    lines: Sequence[str]


class Quote(NamedTuple):
    """A `text` to copy, and the `references` that it cites by number."""

    text: str
    references: Sequence[str]


class Plate(NamedTuple):
    """Figures by their descriptions. They stand side by side where there is room."""

    figures: dict[str, Figure]
    caption: str


# A string is a paragraph, and a list has bullets.
Block = str | list[str] | Table | Section | Code | Quote | Plate


class Page(NamedTuple):
    """The `summary` has answers by their labels. A chapter with no blocks is left out."""

    title: str
    byline: str
    summary: dict[str, str]
    chapters: dict[str, Sequence[Block]]


STYLE = """\
html { color: #1b1f23; background: #fff; font: 17px/1.5 Georgia, "Times New Roman", serif }
body { max-width: 46rem; margin: 2.5rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1, h2, h3, dt, table, figcaption, header p { font-family: system-ui, Arial, sans-serif }
h1 { font-size: 1.7rem; line-height: 1.2; margin: 0 }
h2 { font-size: 1.15rem; margin: 2rem 0 .4rem; color: #005680; break-after: avoid }
h3 { font-size: .85rem; margin: 1rem 0 0; break-after: avoid }
p, ul, ol { margin: .6rem 0; orphans: 3; widows: 3 }
ul, ol { padding-left: 1.5rem }
li { margin: .25rem 0 }
header p, figcaption, ol { color: #4a5158; font-size: .82rem }
dl { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: .5rem 1rem;
     padding: 1rem; border-left: 4px solid #006ba4; background: #f1f6f9 }
dt { font-weight: 600; font-size: .85rem; padding-top: .12rem }
dd { margin: 0 }
.table { overflow-x: auto; margin: .6rem 0 }
table { border-collapse: collapse; width: 100%; font-size: .82rem; line-height: 1.3 }
th { vertical-align: bottom; border-bottom: 2px solid #6a737d }
td { vertical-align: top; border-bottom: 1px solid #d5dade }
th, td { padding: .35rem .5rem; text-align: left }
td:first-child { max-width: 12rem }
.r { text-align: right; font-variant-numeric: tabular-nums }
figure { margin: 1rem 0 }
figure > div { display: flex; flex-wrap: wrap; gap: .5rem; justify-content: center }
figure > div > div { flex: 1 1 18rem; max-width: 28rem }
svg { display: block; width: 100%; height: auto }
pre, blockquote { margin: .6rem 0; padding: .7rem 1rem; border: 1px solid #d5dade }
pre { font-size: .78rem; white-space: pre-wrap; overflow-wrap: anywhere }
figure, tr, dl, pre, blockquote, li { break-inside: avoid }
p:has(+ figure, + .table, + pre) { break-after: avoid }
@media screen and (max-width: 32rem) {
  html { font-size: 16px }
  body { margin: 1.2rem auto }
  dl { display: block }
  dd + dt { margin-top: .6rem }
  th, td { padding: .3rem .2rem; font-size: .72rem }
}
@page { margin: 18mm }
@media print {
  html { font-size: 10pt; line-height: 1.4 }
  body { max-width: none; margin: 0; padding: 0 }
  h2 { margin-top: 1.3rem }
  figure > div > div { max-width: 19rem }
  .table { overflow: visible; break-inside: avoid }
}"""
TEMPLATE = """\
{% macro show(block) %}
{% if block is string %}
<p>{{ block }}</p>
{% elif block is a "Section" %}
<h3>{{ block.title }}</h3>
{{ show(block.body) }}
{% elif block is a "Table" %}
<div class="table"><table>
<thead><tr>{% for cell in block.header %}
<th scope="col" class="{{ block.align[loop.index0] }}">{{ cell }}</th>{% endfor %}</tr></thead>
{% for row in block.rows %}
<tr>{% for cell in row %}
<td class="{{ block.align[loop.index0] }}">{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% elif block is a "Code" %}
<pre>{{ block.lines | join("\\n") }}</pre>
{% elif block is a "Quote" %}
<blockquote><p>{{ block.text }}</p>
<ol>{% for line in block.references %}<li>{{ line }}</li>{% endfor %}</ol></blockquote>
{% elif block is a "Plate" %}
<figure><div>
{% for name, figure in block.figures.items() %}
<div role="img" aria-label="{{ name }}">{{ figure | svg(name) }}</div>
{% endfor %}
</div><figcaption>{{ block.caption }}</figcaption></figure>
{% else %}
<ul>{% for line in block %}<li>{{ line }}</li>{% endfor %}</ul>
{% endif %}
{% endmacro %}
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ page.title }}</title>
<style>
{{ style }}
</style>
</head>
<body>
<header><h1>{{ page.title }}</h1><p>{{ page.byline }}</p></header>
<main>
<dl>
{% for label, answer in page.summary.items() %}
<dt>{{ label }}</dt><dd>{{ answer }}</dd>
{% endfor %}
</dl>
{% for title, blocks in page.chapters.items() if blocks %}
<section>
<h2>{{ title }}</h2>
{% for block in blocks if block %}{{ show(block) }}{% endfor %}
</section>
{% endfor %}
</main>
</body>
</html>
"""


def _svg(figure: Figure, name: str) -> Markup:
    """Matplotlib has escaped the figure's text."""
    from vantrees.display import drawing

    return Markup(drawing.svg(drawing.draw(figure), name))


_jinja = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
_jinja.filters["svg"] = _svg
_jinja.tests["a"] = lambda block, kind: type(block).__name__ == kind


def as_page(page: Page) -> str:
    return _jinja.from_string(TEMPLATE).render(page=page, style=Markup(STYLE))
