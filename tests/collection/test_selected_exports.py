"""What an export with a selection takes, counts and removes."""

import json

import pytest

from films import write_film
from lstm_ls.api import exporting
from lstm_ls.api.collection import Collection
from lstm_ls.api.searching import Found
from lstm_ls.collection.duplicates import without_copies
from lstm_ls.collection.search import Hit
from lstm_ls.collection.table import Scene, write_scenes
from lstm_ls.storage.digests import digest

MUTE, SPOKEN, OTHER = SCENES = [
    Scene("a.mp4", start, start + 0.2, digest(caption, 32), digest(caption), caption, "model", **more)
    for start, caption, more in [
        (0.0, "Mute", {}),
        (0.2, "Spoken", {"speech": "open the window", "duplicate_of": "a.mp4#t=0.0,0.2"}),
        (0.4, "Other", {}),
    ]
]


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Return a function that exports SCENES, of which a query matches the `good` ones in that order."""
    write_film(tmp_path / "videos/a.mp4", [("red", 6)])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(exporting, "usable_cores", lambda: 1)
    monkeypatch.setattr(Collection, "require_index", lambda _: None)
    monkeypatch.setattr(Collection, "warn_if_stale", lambda _, of_index: None)
    collection = Collection.open({"datasets": {"custom": {"videos": "videos", "scenes": True}}}, None)
    write_scenes(collection.table, SCENES, {}, {"has_speech": True})

    def run(form, good=(), **options):
        def search(_, query, top, among):
            found = without_copies(one for one in [*good, *SCENES] if one.vector_id in among)
            return Found([Hit(one, 0, one in good) for one in found[:top]], [])

        monkeypatch.setattr(exporting, "search", search)
        return exporting.export(collection, {"format": form, "to": "out", **options})

    return run


def test_a_query_takes_a_copy_whose_own_speech_matches(export):
    selection = export("csv", [SPOKEN], query="open the window", top=5).selection
    assert list(selection.chosen) == [SPOKEN]
    assert selection.left_out == {MUTE: "duplicates", OTHER: "query"}


def test_a_good_match_beyond_the_top_is_counted_as_that(export):
    selection = export("csv", [OTHER, MUTE], query="red", top=1).selection
    assert selection.left_out == {SPOKEN: "duplicates", MUTE: "top"}


def test_removed_clips_are_counted_and_leave_the_table_of_the_other_format(export, tmp_path):
    assert "Removed" not in " ".join(export("jsonl", prefix="ohwx").messages())
    assert "Removed 2 files of an earlier export" in " ".join(export("txt", top=1).messages())
    rows = [json.loads(line) for line in (tmp_path / "out/metadata.jsonl").read_text().splitlines()]
    assert [(row["file_name"], row["caption"]) for row in rows] == [("a-Scene-001.mp4", "ohwx Mute")]
    assert [clip.name for clip in (tmp_path / "out").glob("*.mp4")] == ["a-Scene-001.mp4"]
