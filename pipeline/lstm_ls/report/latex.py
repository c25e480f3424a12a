"""A study's table for a paper. It needs the packages booktabs and graphicx."""

import re
import unicodedata

from lstm_ls.report import tables
from lstm_ls.report.comparison import METRIC_NAMES, Comparison

LEFT_OUT = ("BLEU@1", "BLEU@2", "BLEU@3")  # so that it fits a page
SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", "Δ": r"$\Delta$", "λ": r"$\lambda$", "“": "``", "”": "''", '"': "''", "`": "{`}"},
}
# The accented letters are those that pdfLaTeX sets without a further package.
LATIN = " -~À-ÏÑ-Ýß-ïñ-ýÿĆ-ďĒ-ėĚ-ģĨ-ĭİıĹ-ľŁ-ňŌ-ťŨ-űŴ-ž‘’–—"
PARTS = re.compile(rf"(?P<other>[^{LATIN}{re.escape(''.join(SIGNS))}]+)|(?P<minus>(?<![^ \[])-(?=\d))|.")
PREAMBLE = r"""% Needs \usepackage{booktabs,graphicx}.
% pdfLaTeX prints [?] for other scripts, unless you define \nonlatin.
\providecommand{\nonlatin}[1]{\ifdefined\Umathcode#1\else{[?]}\fi}"""


def latex_table(comparison: Comparison) -> str:
    header, *rows = tables.cells(comparison)
    columns = [place for place, heading in enumerate(header) if heading not in LEFT_OUT]
    bold = {(METRIC_NAMES[metric], name) for metric, name in comparison.winners.items()}

    def line(row: list[str], system: str | None = None) -> str:
        texts = (
            rf"\textbf{{{_text(row[at])}}}" if (header[at], system) in bold else _text(row[at])
            for at in columns
        )
        return " & ".join(texts) + r" \\"

    count, (caption, *footnotes) = len(comparison.systems), tables.footnotes(comparison)
    lines = [
        PREAMBLE,
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_text(f'{comparison.title}. {caption}')}}}",
        rf"\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', comparison.title).strip('-')}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}",
        *(r"\toprule", line(header), r"\midrule", *(line(row, row[0]) for row in rows[:count])),
        *([r"\midrule", *map(line, rows[count:])] if comparison.baselines else []),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\scriptsize\raggedright",
        *(rf"{_text(footnote)}\par" for footnote in (*footnotes, *tables.about_bold(comparison))),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _text(words: str) -> str:
    def part(match: re.Match[str]) -> str:
        if match["other"]:
            return rf"\nonlatin{{{match[0]}}}"
        return "$-$" if match["minus"] else SIGNS.get(match[0], match[0])

    printable = "".join(sign if sign.isprintable() else " " for sign in unicodedata.normalize("NFC", words))
    return PARTS.sub(part, " ".join(printable.split()))
