"""A booktabs table that compiles by itself, and also through \\input in a paper that loads booktabs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from foundation.tables.table import Bold, Table, numeric_columns, printed

# A tabular cannot break across pages, so a larger table is set in parts.
ROWS_A_PART = 40
COLUMNS_A_PART = 20
LONGEST_LINE = 60

OPENING = r"""% Compile this file by itself, or \input it in a document that loads booktabs.
\ifdefined\toprule\def\mmcscend{}\else
\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[margin=15mm]{geometry}
\def\mmcscend{\end{document}}\begin{document}\fi"""
CHARACTERS = r"""% A character that the font lacks is printed as its code point.
\ifdefined\mmcscchar\else\protected\def\mmcscchar#1#2{\ifdefined\Umathcode
\iffontchar\font"#1 #2\else[U+#1]\fi\else[U+#1]\fi}\fi"""
FITTING = r"""\providecommand{\mmcscfit}{\leavevmode\ifdefined\resizebox\ifdim\wd0>\linewidth
\resizebox{\linewidth}{!}{\box0}\else\box0\fi\else\box0\fi}"""

_SYMBOLS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: "{" + character + "}" for character in "[]"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "-": "-{}",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    "…": r"\dots{}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "α": r"$\alpha$",
    "κ": r"$\kappa$",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_SPECIAL = re.compile(r"""[#$%&_{}\[\]\\~^<>|"`]|-(?=-)|[^ -~]""")


def _spell(match: re.Match[str]) -> str:
    character = match.group()
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if not character.isprintable():
        return " "
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"\\mmcscchar{{{ord(character):04X}}}{{{character}}}"


def escape(text: str) -> str:
    return _SPECIAL.sub(_spell, unicodedata.normalize("NFC", text))


def paragraph(text: str) -> str:
    """For \\input in a document."""
    return f"{CHARACTERS}\n{escape(text)}\n"


def _line(cells: Sequence[object], places: Sequence[int]) -> str:
    texts = (
        rf"\textbf{{{escape(printed(cell))}}}" if isinstance(cell, Bold) else escape(printed(cell))
        for cell in (cells[place] for place in places)
    )
    line = " & ".join(texts)
    # The line break before would take a leading star, and a rule a leading bracket, as its own.
    return ("{}" if line.lstrip().startswith(("*", "(")) else "") + line + r" \\"


def _parts(table: Table) -> Iterator[tuple[Sequence[Sequence[object]], list[int]]]:
    width = len(table.columns)
    for left in range(1, max(width, 2), COLUMNS_A_PART):
        places = [0, *range(left, min(left + COLUMNS_A_PART, width))]
        for top in range(0, max(len(table.rows), 1), ROWS_A_PART):
            yield table.rows[top : top + ROWS_A_PART], places


def to_latex(table: Table) -> str:
    numeric = numeric_columns(table)

    def alignment(place: int, rows: Sequence[Sequence[object]]) -> str:
        if any(len(printed(row[place])) > LONGEST_LINE for row in rows):
            return "p{9cm}"
        return "r" if numeric[place] else "l"

    parts = [
        "\n".join(
            [
                r"\begin{table}[htbp]\centering\small",
                *(
                    [rf"\caption{{{escape(table.caption)}}}\smallskip"]
                    if table.caption and not number
                    else []
                ),
                r"\setbox0\hbox{%",
                rf"\begin{{tabular}}{{{''.join(alignment(place, rows) for place in places)}}}",
                r"\toprule",
                _line(table.columns, places),
                r"\midrule",
                *(_line(row, places) for row in rows),
                r"\bottomrule",
                r"\end{tabular}}\mmcscfit",
                r"\end{table}",
            ]
        )
        for number, (rows, places) in enumerate(_parts(table))
    ]
    return "\n".join([OPENING, CHARACTERS, FITTING, "\n\\clearpage\n".join(parts), "\\mmcscend\n"])
