import json

import pytest

from benchmarks.quality import invented
from benchmarks.quality.nouns import nouns_of, unsupported
from lstm_ls.runtime.errors import UserError


@pytest.mark.parametrize(
    ("caption", "nouns"),
    [
        ("A woman is cooking in the kitchen.", "woman kitchen"),
        ("A man dancing.", "man"),
        ("A man is doing something.", "man"),
        ("A chef is slicing bread on a cutting board.", "chef bread board"),
        ("Two men are in front of a tall building.", "men building"),
        ("A boy is wearing a ring.", "boy ring"),
        ("A polar bear is swimming.", "bear"),
        ("A man and a woman ride a bike.", "man woman bike"),
        ("A girl talks to a girl.", "girl"),
        ("A group of elephants is walking.", "elephants"),
        ("A person's hands.", "person hands"),
        ("", ""),
    ],
)
def test_nouns_are_told_from_verbs_and_from_words_that_name_no_object(caption, nouns):
    assert nouns_of(caption) == nouns.split()


@pytest.mark.parametrize(
    ("noun", "reference", "is_supported"),
    [
        ("men", "A man sings.", True),
        ("knife", "Some knives.", True),
        ("olive", "Olives are cut.", True),
        ("glass", "Two glasses.", True),
        ("dog", "The dog's tail.", True),
        ("dance", "She is dancing.", True),
        ("person", "Two girls sing.", True),
        ("people", "A chef cooks.", True),
        ("person", "A cat sleeps.", False),
        ("man", "A woman sings.", False),
        ("man", "A person sings.", False),
        ("car", "A carrot is cut.", False),
    ],
)
def test_a_noun_is_supported_by_its_other_forms_and_a_person_by_anyone(noun, reference, is_supported):
    assert unsupported([noun], ["It rains.", reference]) == ([] if is_supported else [noun])


RIGHT, WRONG = "A man is riding a horse.", "A man is riding a camel in a desert."


def write_references(folder, sources):
    rows = [f"video{n},test,{source},a man rides a horse\n" for n, source in enumerate(sources)]
    (folder / "captions.csv").write_text("".join(["clip,split,source video,caption\n", *rows]))
    return folder / "captions.csv"


@pytest.fixture
def figures(tmp_path, capsys):
    """A function that runs the command on each run's captions, and returns what it prints."""

    def run(runs, *options):
        files = [tmp_path / f"run{number}.json" for number in range(len(runs))]
        for file, captions in zip(files, runs, strict=True):
            rows = [{"image_id": f"video{n}", "caption": text} for n, text in enumerate(captions)]
            file.write_text(json.dumps(rows))
        invented.main(list(map(str, [*files, *options])))
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    return run


def test_the_rates_are_of_the_clips_that_every_run_has(tmp_path, figures):
    references = write_references(tmp_path, "abcde")
    runs = [WRONG, WRONG, RIGHT, RIGHT, WRONG], [RIGHT, RIGHT, RIGHT, ""], [WRONG, WRONG, RIGHT, RIGHT]
    first, better, same = figures(runs, "--references", references)
    assert first == {
        "predictions": str(tmp_path / "run0.json"),
        "clips": 4,
        "sources": 4,
        "invented nouns": 40,
        "captions with one": 50,
        "words a caption": 7.5,
        "nouns a caption": 2.5,
        "commonest": {"camel": 2, "desert": 2},
    }
    assert (better["invented nouns"], better["nouns a caption"]) == (0, 1.5)
    assert [value for value, _, _ in better["difference"].values()] == [-40, -50]
    assert same["difference"] == {"invented nouns": [0, 0, 0], "captions with one": [0, 0, 0]}

    config = tmp_path / "mine.yaml"
    config.write_text(json.dumps({"datasets": {"mine": {"captions": str(references)}}}))
    assert figures(runs, "--dataset", "mine", "--configfile", config) == [first, better, same]


def test_clips_of_one_source_are_resampled_together(tmp_path, figures):
    def interval(sources):
        runs = [WRONG] * 10 + [RIGHT] * 30, [RIGHT] * 40
        found = figures(runs, "--references", write_references(tmp_path, sources))
        return found[1]["difference"]["captions with one"]

    value, low, high = interval([f"film{n}" for n in range(40)])
    assert low < value == -25 < high < 0
    value, low, high = interval([f"film{n // 10}" for n in range(40)])
    assert low < value == -25 < 0 < high


def test_mistakes_are_named(tmp_path, figures):
    with pytest.raises(UserError, match="from 2 source videos"):
        figures([[RIGHT] * 4], "--references", write_references(tmp_path, "aabb"))
    with pytest.raises(UserError, match="msvd"):
        figures([[RIGHT]], "--dataset", "msdv")
