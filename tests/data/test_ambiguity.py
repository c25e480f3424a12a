"""Tables that could be read in two ways, and edits that must move no clip."""

import pytest

from lstm_ls.config.load import dataset_settings
from lstm_ls.data.read import read_catalog
from lstm_ls.runtime.errors import UserError


def clips_of(folder, text):
    (folder / "captions.csv").write_text(text)
    return read_catalog(dataset_settings(captions=folder / "captions.csv", videos=folder)).clips


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clip,start,duration,caption\ntalk,0,2,a dog\n", "'duration' may hold times at which to cut clips"),
        (
            "clip,Start (ms),End (ms),caption\ntalk,0,2000,a dog\n",
            r"'Start \(ms\)' and 'End \(ms\)' may hold times at which to cut clips",
        ),
        ("clip,In,Out,caption\ntalk,0,2,a dog\n", "'In' and 'Out' may hold times at which to cut clips"),
        ("clip,caption\n7.12346E+18,a dog\n", "line 2.*a spreadsheet rounded"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        clips_of(tmp_path, text)


def test_a_duration_alone_cuts_nothing(tmp_path):
    assert list(clips_of(tmp_path, "clip,duration,caption\ntalk,2,a dog\n")["clip"]) == ["talk"]


def test_a_path_copied_from_explorer(tmp_path):
    (tmp_path / "talk.mp4").touch()
    assert list(clips_of(tmp_path, 'clip,caption\n"""C:\\clips\\talk.mp4""",a dog\n')["video"]) == [
        "talk.mp4"
    ]


def test_an_unrelated_text_file_does_not_displace_the_table(tmp_path):
    for name, text in {"a.mp4": "", "a.txt": "take two", "captions.csv": "clip,caption\na,a dog\n"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=r"could be in this file, or in \.txt files"):
        read_catalog(dataset_settings(videos=tmp_path))


def test_a_row_without_a_split_leaves_drawn_validation_clips_alone(tmp_path):
    text = "clip,caption,split\n" + "".join(
        f"v{n},a dog,{'train' if n < 30 else 'test'}\n" for n in range(33)
    )
    before, after = (
        clips_of(tmp_path, text + more).set_index("clip")["split"] for more in ("", "new,a cat,\n")
    )
    assert "validation" in set(before)
    assert after.drop("new").equals(before)
