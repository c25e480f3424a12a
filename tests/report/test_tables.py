"""A study's tables."""

import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparisons import BASELINES, comparison, report_of, system
from defaults import experiment
from lstm_ls.config.load import load_config
from lstm_ls.report import settings, tables
from lstm_ls.report.latex import latex_table
from lstm_ls.scoring.statistics import Interval

HOSTILE = [
    r"\input{missing} \end{tabular} \\ ^^5c",
    "[1ex] 50% & #1 $x_2^3$ ~ }{",
    '*<a|b> !` "c"',
    "猫 ж λ 🎥 e\u0301 \x00\x7f\n\nend",
    *("".join(map(chr, range(start, start + 32))) for start in range(0x20, 0x180, 32)),
]


@given(st.tuples(*[st.floats(-0.2, 0.2)] * 3), st.sampled_from([".1f", "+.1f"]))
def test_zero_has_no_sign(numbers, style):
    text = tables.interval_text(Interval(*numbers), style)
    assert not re.search(r"[-+]0\.0", text)
    assert list(map(float, re.findall(r"[-+\d.]+", text))) == [round(one, 1) for one in numbers]


def test_no_table_has_a_negative_zero():
    study = comparison(system("a", [[1, 2]]), system("b", [[1, 2 - 1e-6]]))
    assert "| 0.0 [0.0, 0.0] |" in tables.markdown(study)
    assert "-0.0" not in tables.markdown(study) + str(tables.csv_rows(study))
    assert "$-$" not in latex_table(study)


def test_a_warning_names_its_rows_unless_it_is_of_all():
    study = comparison(
        system("a", [[1, 2]], warnings=["All."]), system("b", [[1, 2]], warnings=["Own.", "All."])
    )
    assert study.warnings == ["All.", "b: Own."]
    assert "\n\nWarning: b: Own.\n" in tables.markdown(study)
    header, *rows = tables.csv_rows(study)
    assert [row[header.index("warnings")] for row in rows] == ["All.", "Own. All."]


def bold(*systems):
    """The scores that are bold, which must be the same in LaTeX and on the page."""
    study = comparison(*systems, baselines=BASELINES)
    page = report_of(study)
    found = re.findall(r"\\textbf{([\d.]+)", latex_table(study))
    assert re.findall(r'class="score best">([\d.]+)', page) == found
    return found


def seeded(name, *ciders, **more):
    return system(name, [[cider] * 9 for cider in ciders], **more)


def test_every_table_has_the_interval_over_clips_and_seeds():
    study = comparison(seeded("control", 10, 12), seeded("lucky", 11, 13))
    assert "| +1.0 [-5.1, +7.1] |" in tables.markdown(study)
    assert "& +1.0 {[}$-$5.1, +7.1]" in latex_table(study)
    header, _, row = tables.csv_rows(study)
    assert row[header.index("cider_difference_low")] == pytest.approx(-5.1, abs=0.05)
    assert "interval over clips and seeds." in tables.markdown(study) and not study.warnings


def test_only_a_system_that_beats_every_other_is_bold():
    control, better = seeded("control", 10, 12), seeded("better", 30, 32)
    assert bold(control, seeded("lucky", 11, 13)) == []
    assert bold(control, better) == bold(better, control) == ["31.0"]
    assert bold(control, better, seeded("as good", 29, 31)) == []


def test_one_seed_a_side_makes_no_winner():
    once = seeded("a", 10), seeded("b", 30)
    assert bold(*once) == []
    assert "how much another training run would differ" in tables.markdown(comparison(*once))
    assert "For b, both systems" in tables.markdown(comparison(*once, seeded("c", 20, 21)))
    assert bold(seeded("a", 10, is_trained=False), seeded("b", 30, is_trained=False)) == ["30.0"]


def test_a_single_clip_has_scores_and_no_interval():
    assert bold(system("a", [[1], [2]]), system("b", [[30], [31]])) == []


def test_the_latex_table_has_a_caption_a_label_and_the_baselines():
    latex = latex_table(comparison(system("a", [[5, 6]]), system("b", [[1, 2]]), baselines=BASELINES))
    assert r"\caption{my\_study on msvd. One seed, in percent, on 30 test clips.}" in latex
    assert r"\label{tab:my-study-on-msvd}" in latex
    assert "& $-$4.0 {[}$-$4.0, $-$4.0] &" in latex
    assert "\\midrule\nConstant caption &" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles_and_fits_whatever_the_names(tmp_path):
    rows = (system(name, [[n, 2], [n, 3]], warnings=[name] * (n < 4)) for n, name in enumerate(HOSTILE))
    (tmp_path / "table.tex").write_text(latex_table(comparison(*rows, baselines=BASELINES)), encoding="utf-8")
    paper = (
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}\end{document}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def test_a_row_says_what_it_changes():
    rows = {
        "a": {"extends": "siglip2"},
        "b": {
            "extends": "siglip2",
            "features": [{"backbone": "siglip2", "frames": 2}],
            "subset": {"clips": 5},
        },
        "c": {"extends": "siglip2", "features": ["siglip2", "dinov2"]},
    }
    a, b, c = map(load_config({"experiments": rows}).experiments.get, rows)
    assert settings.changes(b, a) == [("features.siglip2.frames", "6", "2"), ("subset.clips", "none", "5")]
    assert settings.changes(c, a) == [("features", "siglip2", "siglip2, dinov2")]


def test_a_backbone_that_stands_twice_is_compared_in_its_place():
    one, other = (experiment(features=["siglip2", {"backbone": "siglip2", "frames": n}]) for n in (2, 3))
    assert settings.changes(one, one) == []
    assert settings.changes(other, one) == [("features.siglip2-2.frames", "2", "3")]
