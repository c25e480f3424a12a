import argparse
import csv
import json
import subprocess
import sys

import pytest

from lstm_ls.cli import caption, main
from lstm_ls.cli import score as command
from lstm_ls.runtime.errors import UserError
from lstm_ls.scoring.matching import pair_files

REFERENCES = "dog\tA dog runs in the park\ndog\tA puppy plays\n007\tA man cuts an onion\ncat\tA cat sleeps\n"
MAPPING = "dog vid1\r\n007 vid2\r\ncat vid3"


def numbered(text):
    return text.replace("dog\t", "vid1\t").replace("007\t", "vid2\t").replace("cat\t", "vid3\t")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(predictions, references=REFERENCES, options=("--no-meteor",), name="predictions.tsv"):
        for file, text in (name, predictions), ("references.tsv", references), ("mapping.txt", MAPPING):
            header = "clip\tcaption\n" if file.endswith(".tsv") else ""
            (tmp_path / file).write_text(header + text)
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        assert command.run(parser.parse_args([name, "--references", "references.tsv", *options])) == 0
        return json.loads(capsys.readouterr().out)

    return run


PREDICTIONS = "dog\ta dog runs in the park\n007\ta man cuts an apple\n"


def test_prints_clips_scores_and_notes(run):
    result = run(PREDICTIONS)
    assert result["clips"] == 2
    assert result["scores"]["bleu1"] == pytest.approx(100 * 10 / 11)
    assert "no prediction, which were left out: 1 of 3" in result["notes"][-1]


def test_a_table_of_clips_keeps_text_as_text_and_can_be_scored_again(run, capsys):
    result = run(PREDICTIONS + "cat\t=1+1\n", options=["--no-meteor", "--per-clip", "out/clips.csv"])
    with open("out/clips.csv", encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        dog, onion, cat = csv.DictReader(file)
    assert list(dog) == ["clip", "prediction", *result["scores"], "reference_1", "reference_2"]
    assert (dog["bleu1"], dog["rouge_l"], dog["reference_2"]) == ("100.0", "100.0", "A puppy plays")
    assert (onion["clip"], onion["bleu1"], onion["reference_2"]) == ("007", "80.0", "")
    assert (cat["prediction"], cat["rouge_l"]) == ("'=1+1", "0.0")
    assert main(["score", "out/clips.csv", "--references", "out/clips.csv", "--no-meteor"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"]["cider"] == pytest.approx(result["scores"]["cider"])


@pytest.mark.parametrize(("table", "message"), [("p.csv", "would replace"), ("p.json", "ends in .csv")])
def test_the_table_of_clips_never_replaces_what_is_scored(run, tmp_path, table, message):
    with pytest.raises(UserError, match=message):
        run("clip,caption\ndog,a dog\n", name="p.csv", options=["--per-clip", table])
    assert (tmp_path / "p.csv").read_text() == "clip,caption\ndog,a dog\n"


def test_coco_results(run):
    results = [
        {"image_id": "dog", "caption": "a dog runs in the park"},
        {"image_id": "007", "caption": "a man cuts an apple"},
    ]
    assert run(json.dumps(results), name="predictions.json") == run(PREDICTIONS)


@pytest.mark.parametrize("predictions", [PREDICTIONS, numbered(PREDICTIONS)], ids=["names", "numbers"])
@pytest.mark.parametrize("references", [REFERENCES, numbered(REFERENCES)], ids=["names", "numbers"])
def test_clips_match_by_name_or_number(run, predictions, references):
    assert run(predictions, references, ["--no-meteor", "--mapping", "mapping.txt"]) == run(PREDICTIONS)


def test_clips_match_by_path(run):
    paths = PREDICTIONS.replace("dog\t", "clips/dog.mp4\t").replace("007\t", "007.AVI\t")
    assert run(paths) == run(PREDICTIONS)


def test_a_path_tells_clips_of_one_name_apart(run):
    result = run("videos/b/dog.mp4\ta puppy\n", "a/dog.mp4\ta dog\nb/dog.mp4\ta puppy\n")
    assert result["scores"]["rouge_l"] == pytest.approx(100)


def test_an_empty_prediction_counts(run):
    result = run(PREDICTIONS + "cat\t\n")
    assert result["clips"] == 3
    assert result["scores"]["rouge_l"] == pytest.approx(run(PREDICTIONS)["scores"]["rouge_l"] * 2 / 3)


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (PREDICTIONS + "bird\ta bird\n", REFERENCES, "(?s)1 of 3 predictions have no references.*  bird"),
        (PREDICTIONS, numbered(REFERENCES), "(?s)'vid1'.*--mapping"),
        (PREDICTIONS + "dog\ta puppy\n", REFERENCES, "only one prediction, but\n  dog has 2"),
        ("dog\ta dog\n", "a/dog.mp4\ta dog\nb/dog.mp4\ta puppy\n", "dog could be a/dog.* or b/dog"),
        ("", REFERENCES, "predictions.tsv"),
    ],
    ids=["unknown", "numbered", "twice", "ambiguous", "empty"],
)
def test_files_that_do_not_pair(run, predictions, references, message):
    with pytest.raises(UserError, match=message):
        run(predictions, references)


def test_meteor_without_java_names_the_way_out(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(UserError, match="--no-meteor"):
        run(PREDICTIONS, options=())


def test_imports_stay_light():
    code = (
        "import sys, lstm_ls.cli.score, lstm_ls.scoring.java\n"
        "assert 'numpy' not in sys.modules\n"
        "import lstm_ls.scoring.metrics, lstm_ls.scoring.matching\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_second_column_of_sentences_is_asked_about(run):
    sheet = "clip,caption,ours\ndog,a puppy plays,a dog runs in the park\n"
    sheet += "007,a man cuts an onion,a man cuts an apple\n"
    with pytest.raises(UserError, match=r"could be in 'caption' or 'ours'.*\(--column caption=HEADER\)"):
        run(sheet, name="a.csv")
    assert run(sheet, name="a.csv", options=["--no-meteor", "--column", "caption=ours"]) == run(PREDICTIONS)


def test_the_encoding_is_for_the_file_that_needs_it(tmp_path, capsys):
    for name in ("cp1251", "utf-8"):
        (tmp_path / name).write_text("clip,caption\na,человек бежит\n", encoding=name)
    words = ["score", str(tmp_path / "utf-8"), "--references", str(tmp_path / "cp1251"), "--no-meteor"]
    assert main(words) == 1 and "--encoding" in capsys.readouterr().err
    assert main([*words, "--encoding", "cp1251"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["scores"]["rouge_l"] == pytest.approx(100)
    assert "Every prediction is one of its own references" in result["notes"][-1]


def test_a_whole_videos_subtitle_is_its_caption(run):
    result = run("WEBVTT\n\n00:00.000 --> 00:03.200\nA puppy plays\n", name="dog.vtt")
    assert result["scores"]["rouge_l"] == pytest.approx(100)


def test_the_first_of_several_parts_is_not_the_whole_video(run):
    with pytest.raises(UserError, match="2 of 2 predictions have no references"):
        run("dog.mp4\t0.000\t2.000\ta dog\ndog.mp4\t2.000\t4.000\ta puppy\n", name="parts.txt")


@pytest.mark.parametrize("candidates", [0, 1, 3])
@pytest.mark.parametrize("times", [(None, None), (2.5, 4.0033333)], ids=["whole", "parts"])
@pytest.mark.parametrize("form", ["json", "text"])
def test_what_caption_writes_is_scored(tmp_path, form, times, candidates):
    from lstm_ls.captioning.backends.interface import Candidate
    from lstm_ls.captioning.captioner import Result

    texts = {"dog": "A dog runs in the park.", "cat": "A cat sleeps."}
    others = [Candidate("A man is talking.", -2.0), Candidate("A man is cooking.", -3.0)]
    results = [
        Result(f"in/{clip}.mp4", *times, text, (Candidate(text, -1.0), *others)[:candidates], "it ends early")
        for clip, text in texts.items()
    ]
    if form == "json":
        failed = Result("in/bird.mp4", *times, error="it is not a video")
        written = json.dumps([caption._record(one) for one in (failed, *results)])
    else:
        written = "".join(caption._text(one, form, 1) for one in results)
    (tmp_path / "p").write_text(written)
    records = [{"clip": clip, "start": times[0], "end": times[1], "text": texts[clip]} for clip in texts]
    (tmp_path / "r").write_text(json.dumps(records))
    assert list(pair_files(tmp_path / "p", tmp_path / "r").predictions.values()) == list(texts.values())


def test_numbers_do_not_match_by_accident(tmp_path, run):
    def paired(*numbers):
        images = [{"id": n, "file_name": f"{n + 1}.mp4"} for n in range(3)]
        annotations = [{"image_id": n, "caption": "x"} for n in range(3)]
        (tmp_path / "r.json").write_text(json.dumps({"images": images, "annotations": annotations}))
        (tmp_path / "p.json").write_text(json.dumps([{"image_id": n, "caption": f"c{n}"} for n in numbers]))
        return pair_files(tmp_path / "p.json", tmp_path / "r.json").predictions

    assert paired(0, 1) == {"1": "c0", "2": "c1"}
    assert paired(2, 3) == {"2": "c2", "3": "c3"}
    with pytest.raises(UserError, match="1 could be the file 1 or the id of 2"):
        paired(1, 2)
    with pytest.raises(UserError, match=r"(?s)no references.*test/0001"):
        run("test/0001.mp4\ta dog\n", "train/0001.mp4\ta dog\n")


def test_arabic_is_scored_without_its_optional_marks(run):
    result = run("a\tرَجُلٌ يَقْطَعُ البَصَلَ\nb\tامرأة تطـــبخ\n", "a\tرجل يقطع البصل\nb\tامراة تطبخ\n")
    assert result["scores"]["rouge_l"] == pytest.approx(100)
    assert any(note.startswith("Arabic is compared without") for note in result["notes"])


def test_a_column_of_predictions_is_not_taken_for_the_references(tmp_path):
    (sheet := tmp_path / "a.csv").write_text("clip,human,prediction\na,a man runs by,a dog sits\n")
    with pytest.raises(
        UserError, match=r"references could be in 'prediction' or 'human'.*--reference-column"
    ):
        pair_files(sheet, sheet)


def test_short_answers_beside_captions_are_asked_about(run):
    with pytest.raises(UserError, match="could be in 'caption' or 'output'"):
        run("clip,caption,output\ndog,a puppy plays,dog runs\n", name="a.csv")


def test_an_id_is_not_taken_for_a_files_number(tmp_path, capsys):
    (tmp_path / "p").write_text("id,caption\n1,a man runs\n2,a dog sits\n")
    (tmp_path / "r").write_text("id,video,caption\n1,2.mp4,a man runs\n2,1.mp4,a dog sits\n")
    words = ["score", str(tmp_path / "p"), "--references", str(tmp_path / "r"), "--no-meteor"]
    assert main(words) == 1 and "could match this file's column 'id' or 'video'" in capsys.readouterr().err
    assert main([*words, "--reference-column", "clip=id"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"]["rouge_l"] == pytest.approx(100)


def test_a_name_in_another_of_the_references_folders_is_another_clip(run):
    with pytest.raises(UserError, match=r"(?s)no references.*cats/rex"):
        run("cats/rex.mp4\ta cat\n", "dogs/rex.mp4\ta dog\ncats/tom.mp4\ta cat\n")


def test_two_files_that_differ_only_in_their_suffix_are_not_merged(tmp_path, capsys):
    (references := tmp_path / "references.csv").write_text("clip,caption\na.mp4,a dog\na.mkv,a cat\n")
    (predictions := tmp_path / "predictions.csv").write_text("clip,caption\na.mp4,a cat\n")
    assert main(["score", str(predictions), "--references", str(references), "--no-meteor"]) == 1
    assert "a.mkv and a.mp4 would be taken for one clip" in capsys.readouterr().err
