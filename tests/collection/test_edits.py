"""`lstm-ls import`: a spreadsheet's changed rows become decisions."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls.cli import main
from lstm_ls.collection.decisions import history, record, standing
from lstm_ls.collection.edits import find_edits, keep_edited
from lstm_ls.collection.table import Scene, as_rows, write_scenes
from lstm_ls.data.formats import clean_caption
from lstm_ls.storage.digests import digest
from lstm_ls.storage.spreadsheets import write_csv
from projects import Project

COLUMNS = ["video", "start", "end", "caption", "error", "warning"]
TABLE, REVIEWS = "results/custom/scenes.sqlite", "reviews/custom.sqlite"
FIXED = 'Zoë says "hello", twice; then she leaves'


def scene(video, start, end, caption):
    key = digest([video, start], 32)
    return Scene(video, start, end, key, key, caption, "model")


SCENES = [
    scene("-a.mp4", 0.0, 1.5, "A bear."),
    scene("-a.mp4", 1.5, 12.125, "A tree."),
    scene("trips/été.mp4", None, None, "=A road."),
    Scene("torn.mkv", None, None, error="it is not a video"),
]


def publish(folder, scenes):
    write_scenes(folder / TABLE, scenes, {}, {})
    write_csv(file := folder / "results/custom/captions.csv", as_rows(scenes, COLUMNS))
    return file


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Of a project's captions.csv, with the second caption corrected."""
    Project(tmp_path).configure(datasets={"custom": {"videos": "videos", "scenes": True}})
    monkeypatch.chdir(tmp_path)
    found = list(csv.reader(io.StringIO(publish(tmp_path, SCENES).read_text(encoding="utf-8-sig"))))
    found[2][3] = FIXED
    return found


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return str(path)


def decided(folder):
    return {(one.label, one.kind, one.caption) for one in standing(folder / REVIEWS).values()}


def decimal_commas(rows):
    return [
        [row[0], *(time.replace(".", ",").removesuffix(",0") for time in row[1:3]), *row[3:]] for row in rows
    ]


def workbook(path, rows):
    book = openpyxl.Workbook()
    for number, row in enumerate(rows):
        book.active.append([row[0], *(float(one) if number and one else one for one in row[1:3]), *row[3:]])
    book.save(path.with_suffix(".xlsx"))
    return str(path.with_suffix(".xlsx"))


SAVED = {
    "commas": save,
    "German Excel": lambda path, rows: save(path, decimal_commas(rows), "utf-8-sig", delimiter=";"),
    "Unicode text": lambda path, rows: save(path, rows, "utf-16", delimiter="\t"),
    "workbook": workbook,
    "titled and sorted": lambda path, rows: save(path, [["My scenes"], [], rows[0], *rows[:0:-1], []]),
    "capitals and notes": lambda path, rows: save(
        path, [[*map(str.upper, rows[0]), "Checked"], *([*row, "yes"] for row in rows[1:])]
    ),
}


@pytest.mark.parametrize("dialect", SAVED)
def test_only_the_changed_row_becomes_a_decision(rows, tmp_path, dialect):
    file = SAVED[dialect](tmp_path / "mine.csv", rows)
    assert main(["import", file]) == main(["import", file]) == 0
    assert decided(tmp_path) == {("-a.mp4 1.5-12.125", "corrected", FIXED)}
    (decision,) = history(tmp_path / REVIEWS)
    assert decision.ranking == {FIXED: 0, "A tree.": 1} and decision.model_caption == "A tree."


def test_a_windows_code_page_is_refused_until_it_is_named(rows, tmp_path, capsys):
    file = save(tmp_path / "mine.csv", decimal_commas(rows), "cp1252", delimiter=";")
    assert main(["import", file]) == 1
    assert "--encoding" in capsys.readouterr().err and not decided(tmp_path)
    assert main(["import", file, "--encoding", "cp1252"]) == 0
    assert decided(tmp_path) == {("-a.mp4 1.5-12.125", "corrected", FIXED)}


def test_an_empty_caption_rejects_and_a_deleted_row_does_not(rows, tmp_path, capsys):
    rows[1][3] = ""
    assert main(["import", save(tmp_path / "mine.csv", [*rows[:2], *rows[3:]])]) == 0
    assert decided(tmp_path) == {("-a.mp4 0-1.5", "rejected", None)}
    assert "no row stay as they are: 1" in capsys.readouterr().err


def test_an_old_file_undoes_neither_new_captions_nor_later_decisions(rows, tmp_path, capsys):
    publish(tmp_path, [one._replace(video=f"moved/{one.video}", caption="New.") for one in SCENES[:3]])
    record(tmp_path / REVIEWS, SCENES[0].decision(0, "A rabbit", None, []))
    assert main(["import", save(tmp_path / "mine.csv", rows)]) == 0
    assert {caption for *_, caption in decided(tmp_path)} == {"A rabbit", FIXED}
    assert "line 2: -a.mp4" in capsys.readouterr().err.partition("add --all")[2]
    assert main(["import", save(tmp_path / "mine.csv", [rows[0], rows[3]]), "--all"]) == 0
    assert {caption for *_, caption in decided(tmp_path)} == {"A rabbit", FIXED, "=A road."}


def test_a_row_of_no_scene_is_named_and_the_others_are_imported(rows, tmp_path, capsys):
    rows[1][2:4] = "1.25", "A rabbit"
    assert main(["import", save(tmp_path / "mine.csv", rows)]) == 1
    assert "mine.csv, line 2: -a.mp4" in capsys.readouterr().err
    assert {caption for *_, caption in decided(tmp_path)} == {FIXED}


@pytest.mark.parametrize(("caption", "said"), [("A fir", "another caption"), ("???", "has no word")])
def test_an_ambiguous_file_imports_nothing(rows, tmp_path, capsys, caption, said):
    assert main(["import", save(tmp_path / "mine.csv", [*rows, [*rows[2][:3], caption]])]) == 1
    assert said in capsys.readouterr().err and not decided(tmp_path)


def test_a_cleared_column_rejects_nothing(rows, tmp_path, capsys):
    assert (
        main(["import", save(tmp_path / "mine.csv", [rows[0], *([*row[:3], ""] for row in rows[1:4])])]) == 1
    )
    assert "no row has a caption" in capsys.readouterr().err and not decided(tmp_path)


@given(st.lists(st.text("ab ,;'\"=-@[]#:0.é\t", min_size=1, max_size=12), min_size=1, max_size=3))
def test_a_file_that_nobody_edited_has_no_edits(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("project")
    scenes = [scene("a.mp4", n, n + 1.001, clean_caption(text) or "a") for n, text in enumerate(texts)]
    file = publish(folder, scenes)
    edits = find_edits(file, folder / TABLE, [])
    assert not (edits.changed or edits.unknown or edits.absent or keep_edited(file, folder / TABLE, []))
