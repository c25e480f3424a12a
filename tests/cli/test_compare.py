"""Comparing files of predictions. Runs are compared in tests/report/test_history.py."""

import json

import pytest

from lstm_ls.cli import main
from lstm_ls.storage.documents import write_document

pytestmark = pytest.mark.quick

REFERENCES = {"dog": "a dog runs in the park", "007": "a man cuts an onion", "cat": "a cat is fast asleep"}
FILES = {
    "references.tsv": REFERENCES,
    "a.tsv": {"dog": "a dog runs", "007": "a man cuts an apple", "cat": "a bird"},
    "b.tsv": {"cat": "a cat is fast asleep", "007": "a man cuts an apple", "dog": "a dog runs in"},
    "two.tsv": {"dog": "a dog", "007": "a man"},
    "a2.tsv": {"dog": "a dog runs", "007": "a man cuts an apple"},
    "stock.tsv": dict.fromkeys(REFERENCES, "a man is"),
    "russian.tsv": {"dog": "собака бежит", "007": "мужчина режет лук", "cat": "кошка спит"},
    "cat.tsv": {"cat": "a cat"},
}
GIVEN = ["--references", "references.tsv", "--no-meteor"]


@pytest.fixture
def said(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, rows in FILES.items():
        (tmp_path / name).write_text("\n".join(map("\t".join, [("clip", "caption"), *rows.items()])))
    write_document(tmp_path / "elsewhere/metrics.json", "metrics", {})

    def said(*words, status=0):
        assert main(list(words)) == status
        return capsys.readouterr()[status]

    return said


def test_the_differences_are_those_of_the_scores(said):
    result = json.loads(said("compare", "a.tsv", "b.tsv", *GIVEN, "a.tsv", "--format", "json"))
    a, b = (json.loads(said("score", name, *GIVEN))["scores"] for name in ("a.tsv", "b.tsv"))
    _, other, same = result["systems"]
    for metric, found in other["differences"].items():
        assert found["low"] < found["value"] == pytest.approx(b[metric] - a[metric]) and found["high"] > 0
        assert same["differences"][metric] == {"value": 0, "low": 0, "high": 0, "verdict": "no difference"}
    assert [one["clip"] for one in other["clips"]] == ["cat", "dog"] and same["clips"] == []
    assert other["clips"][0]["captions"] == ["a bird", "a cat is fast asleep"]
    seeds, few = result["warnings"]
    assert "single seed of a.tsv and of b.tsv" in seeds and "Too few clips are compared: 3" in few


def test_other_sets_of_clips_are_scored_anew_on_what_they_share(said):
    result = json.loads(said("compare", "a.tsv", "two.tsv", *GIVEN, "--format", "json"))
    alone = json.loads(said("score", "a2.tsv", *GIVEN))["scores"]
    assert (result["clips"], result["systems"][0]["scores"]) == (2, pytest.approx(alone))
    assert (
        "Only the 2 clips that all the runs or files share are compared; a.tsv has 3."
        in result["warnings"][0]
    )


def test_the_side_whose_captions_collapsed_is_named(said):
    warnings = json.loads(said("compare", "a.tsv", "stock.tsv", *GIVEN, "--format", "json"))["warnings"]
    assert [one for one in warnings if "collapsed" in one] == [
        "stock.tsv: The captions have collapsed: 3 of 3 clips get “a man is”. The features may not show how "
        "the clips differ. If they differ in motion or in the order of events, "
        "use the experiment tuned or best, with ten clips "
        "or more of each kind, from at least three source videos."
    ]


def test_all_sides_are_scored_against_the_same_column(said, tmp_path):
    rows = (f"{clip},{text},{FILES['russian.tsv'][clip]}\n" for clip, text in REFERENCES.items())
    (tmp_path / "both.csv").write_text("clip,caption,caption_ru\n" + "".join(rows))
    given = ["--references", "both.csv", "--no-meteor", "--format", "json"]
    result = json.loads(said("compare", "russian.tsv", "russian.tsv", *given))
    assert result["systems"][0]["scores"]["rouge_l"] == pytest.approx(100)
    assert "Compare only predictions in the same language" in said(
        "compare", "a.tsv", "russian.tsv", *given, status=1
    )


def test_the_text_has_the_table_the_clips_and_the_warnings(said):
    text = said("compare", "a.tsv", "b.tsv", *GIVEN, "--top", "1")
    assert "95% over clips\n" in text and "Warning: There is a single seed" in text
    assert "]  may be noise\n" in text and "“May be noise”: the interval includes zero." in text
    assert "): a bird\n" in text and "a dog runs" not in text
    assert max(map(len, text.splitlines())) < 80


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["compare", "two.tsv", "cat.tsv", *GIVEN], "The runs or files have no clip in common"),
        (["compare", "a.tsv", "russian.tsv", *GIVEN], "russian.tsv: the predictions seem to be in another"),
        (["compare", "a.tsv", "b.tsv"], "Add --references"),
        (["compare", "a.tsv", "best", *GIVEN], "'best' is not a file, a finished run or a row"),
        (["compare", "a.tsv", "b.tsv", "--top", "-1"], "cannot be negative"),
        (["compare", "a.tsv", "elsewhere", *GIVEN], "elsewhere is no run of this project"),
        (["runs"], "No run has been scored here"),
    ],
)
def test_a_mistake_gets_one_message(said, words, message):
    assert message in said(*words, status=1)
