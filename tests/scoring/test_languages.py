"""Predictions are scored against references in their own language, or not at all."""

import json

import pytest

from lstm_ls.cli import main
from lstm_ls.data.formats.document import Options
from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.matching import pair_files, pair_with

CLIPS = ("onion", "dog", "piano")
WRITTEN = {
    "en": ["A man is cutting an onion", "A dog runs in the park", "A girl plays the piano"],
    "long": ["A cook is slicing a red onion", "A brown dog runs on grass", "A young girl is at a piano"],
    "de": ["Ein Mann schneidet eine Zwiebel", "Ein Hund rennt im Park", "Ein Mädchen spielt Klavier"],
    "es": ["Un hombre corta una cebolla", "Un perro sigue a un gato", "Una niña toca el piano"],
    "zh": ["一个男人在切洋葱", "一只狗在公园里跑", "一个女孩在弹钢琴"],
}
PREDICTED = {
    "en": ["a man cuts a potato", "a dog is running", "a woman plays the guitar"],
    "de": ["ein Mann schneidet Brot", "ein Hund läuft", "eine Frau spielt Klavier"],
    "zh": ["男人在切菜", "一只狗在跑", "女孩弹琴"],
}


@pytest.fixture
def files(tmp_path):
    def write(language, references):
        (tmp_path / "p").write_text(json.dumps(dict(zip(CLIPS, PREDICTED[language], strict=True))))
        (tmp_path / "r").write_text(references)
        return tmp_path / "p", tmp_path / "r"

    return write


def table(columns):
    """`columns` maps each header to a key of WRITTEN, or to its cells."""
    cells = [WRITTEN[one] if isinstance(one, str) else one for one in columns.values()]
    return "\n".join(map(",".join, [("clip", *columns), *zip(CLIPS, *cells, strict=True)]))


def only(language):
    return {clip: [text] for clip, text in zip(CLIPS, WRITTEN[language], strict=True)}


@pytest.mark.parametrize("language", ["en", "de", "zh"])
@pytest.mark.parametrize(
    "headers",
    [
        ("caption", "caption_de", "caption_zh"),
        ("enCap", "deCap", "chCap"),
        ("English", "Deutsch", "中文"),
        ("text", "Beschreibung", "描述"),
        ("reference", "reference_de", "reference_zh"),
    ],
)
def test_the_column_in_the_predictions_language_is_taken(files, headers, language):
    references = table(dict(zip(headers, ("en", "de", "zh"), strict=True)))
    assert pair_files(*files(language, references)).references == only(language)


def test_numbered_columns_in_another_script_are_left_out(files):
    references = table({"caption 1": "en", "caption 2": "zh", "caption 3": "long"})
    assert pair_files(*files("en", references)).references["dog"] == [WRITTEN["en"][1], WRITTEN["long"][1]]


def test_languages_may_be_keys_or_rows(files):
    nested = {clip: {one: [WRITTEN[one][at]] for one in ("en", "de")} for at, clip in enumerate(CLIPS)}
    rows = "clip,lang,caption\n" + "".join(
        f"{clip},{one},{texts[0]}\n" for clip, own in nested.items() for one, texts in own.items()
    )
    for references in (json.dumps(nested), rows):
        assert pair_files(*files("de", references)).references == only("de")
    with pytest.raises(UserError, match="are in 'en', 'de', and the predictions seem to be in none"):
        pair_files(*files("zh", rows))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"caption": "en", "long_caption": "long"}, "could be in 'caption' or 'long_caption'"),
        ({"caption": "zh", "short": "en", "long": "long"}, "could be in '(short|long)' or '(short|long)'"),
        ({"caption": "zh", "caption_de": "de"}, "none of 'caption', 'caption_de' seems"),
        ({"caption": "zh", "ours": PREDICTED["en"]}, "none of 'caption', 'ours' seems"),
        ({"caption": "zh", "system_b": "en"}, "another language"),
        ({"caption": "zh"}, "another language"),
        ({"caption": "de"}, "another language"),
        ({"caption": "es"}, "another language"),
    ],
)
def test_no_guess_is_made(files, columns, message):
    with pytest.raises(UserError, match=f"(?s){message}.*--reference-column caption=HEADER"):
        pair_files(*files("en", table(columns)))


def test_other_text_beside_the_references_is_no_rival(files):
    references = table({"caption": "en", "comment": "long", "system_b": "long", "ours": PREDICTED["en"]})
    assert pair_files(*files("en", references)).references == only("en")


def test_a_runs_references_are_checked_too(files):
    with pytest.raises(UserError, match="another language than the references of the run"):
        pair_with(files("zh", "")[0], only("en"), None, Options(side="predictions"))


def test_a_named_column_is_checked_unless_the_check_is_turned_off(files, capsys):
    predictions, references = map(str, files("zh", table({"caption": "zh", "english": "en"})))
    words = ["score", predictions, "--references", references, "--no-meteor"]
    words += ["--reference-column", "caption=english"]
    assert main(words) == 1 and "add --no-language-check" in capsys.readouterr().err
    assert main([*words, "--no-language-check"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"]["rouge_l"] == 0
