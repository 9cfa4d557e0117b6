# ruff: noqa: RUF001
"""A report, or plain text, as LaTeX that pdflatex takes with no package."""

import re
import unicodedata

from vantrees.display.report import Report, Table, Typeset

_SIGNS = {
    "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∼": r"\sim", "≍": r"\asymp",
    "≡": r"\equiv", "≪": r"\ll", "≫": r"\gg", "∝": r"\propto", "∈": r"\in", "−": "-",
    "±": r"\pm", "×": r"\times", "÷": r"\div", "·": r"\cdot", "⋅": r"\cdot", "∗": "*",
    "∧": r"\wedge", "∨": r"\vee", "∩": r"\cap", "∪": r"\cup", "→": r"\to", "←": r"\gets",
    "↑": r"\uparrow", "↓": r"\downarrow", "√": r"\surd", "∞": r"\infty", "∂": r"\partial",
    "∇": r"\nabla", "∑": r"\sum", "∏": r"\prod", "∫": r"\int", "‖": r"\|", "ℓ": r"\ell",
    "°": r"{}^\circ", "′": r"{}^\prime", "∆": r"\Delta", "\N{OHM SIGN}": r"\Omega",
    "\N{MICRO SIGN}": r"\mu", "ε": r"\varepsilon", "ϵ": r"\epsilon", "φ": r"\varphi",
    "ϕ": r"\phi", "ϑ": r"\vartheta", "ϱ": r"\varrho", "ς": r"\varsigma", "λ": r"\lambda",
    "Λ": r"\Lambda",
}  # fmt: skip


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1]
    return "\\" + (name.lower() if letter.islower() else name.capitalize())


def _script(character: str) -> str:
    mark = "^" if "SUPERSCRIPT" in unicodedata.name(character) else "_"
    plain = unicodedata.normalize("NFKC", character)
    return f"{{}}{mark}{{{_SIGNS.get(plain, plain)}}}"


_MATHS = (
    {letter: _greek(letter) for letter in "αβγδζηθικμνξπρστυχψωΓΔΘΞΠΣΥΦΨΩ"}
    | {character: _script(character) for character in "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱ₀₁₂₃₄₅₆₇₈₉₊₋₍₎ᵢⱼₖₘₙₜ"}
    | _SIGNS
)
LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "#$%&_{}"}
    | {mark: "{" + mark + "}" for mark in "[]*`"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # these have no command
    | {character: rf"\ensuremath{{{maths}}}" for character, maths in _MATHS.items()}
)
LONG = 24  # characters in a cell
_OPENING_QUOTE = re.compile(r'(?<![^\s(\[])"(?=\S)')


def escaped(line: str) -> str:
    if isinstance(line, Typeset):
        return line.latex
    return "``".join(part.translate(LATEX) for part in _OPENING_QUOTE.split(line))


def _columns(table: Table) -> str:
    """A last column of sentences wraps, so that the table fits the page."""
    cells = (row[-1] for row in table.rows if not isinstance(row[-1], Typeset))
    wraps = table.align.endswith("l") and any(len(cell) > LONG for cell in cells)
    return table.align[:-1] + r"p{0.27\linewidth}" if wraps else table.align


def as_latex(report: Report) -> str:
    blocks = ["\n".join(map(escaped, report.lead))]
    for title, body in report.written():
        if isinstance(body, Table):
            rows = (body.header, *body.rows)
            header, *rest = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
            begin = rf"\begin{{center}}\begin{{tabular}}{{{_columns(body)}}}"
            lines = [begin, header, r"\hline", *rest, r"\end{tabular}\end{center}"]
        else:
            items = (rf"\item {escaped(line)}" for line in body)
            lines = [r"\begin{itemize}\raggedright", *items, r"\end{itemize}"]
        blocks.append("\n".join([rf"\noindent\textbf{{{escaped(title)}}}", *lines]))
    return "\n\n".join(blocks)
