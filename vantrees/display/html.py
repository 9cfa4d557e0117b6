"""A report as HTML, with its figures inside."""

import base64

import jinja2

from vantrees.display.figures import Figure
from vantrees.display.report import Report, Section, Table

# The classes keep a notebook from typesetting whatever stands between two dollar signs.
TEMPLATE = """\
<div class="tex2jax_ignore mathjax_ignore">
{% for line in lead %}<p>{{ line }}</p>
{% endfor %}
{% for title, body in sections if body %}<h4>{{ title }}</h4>
{% if body is figure %}<img alt="{{ title }}" src="data:image/png;base64,{{ body | png }}">
{% elif body is table %}<table>
<tr>{% for cell in body.header %}<th>{{ cell }}</th>{% endfor %}</tr>
{% for row in body.rows %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>
{% else %}<ul>{% for line in body %}<li>{{ line }}</li>{% endfor %}</ul>
{% endif %}
{% endfor %}</div>"""


def _png(figure: Figure) -> str:
    from vantrees.display import drawing

    return base64.b64encode(drawing.png(drawing.draw(figure))).decode()


_jinja = jinja2.Environment(autoescape=True, trim_blocks=True)
_jinja.filters["png"] = _png
_jinja.tests["figure"] = lambda body: isinstance(body, Figure)
_jinja.tests["table"] = lambda body: isinstance(body, Table)
_template = _jinja.from_string(TEMPLATE)


def as_html(report: Report) -> str:
    sections = *report.sections, Section("Notes", report.notes)
    return _template.render(lead=report.lead, sections=sections)
