"""Timelines, as OpenTimelineIO reads them back."""

from fractions import Fraction

import pytest

from lstm_ls.collection.export_manifest import ExportManifest
from lstm_ls.collection.exports import Export
from lstm_ls.collection.table import Scene
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.requests import Timing
from videofiles import numbered_frames, sampled_numbers, write_video

otio = pytest.importorskip("opentimelineio")
NTSC = Fraction(30000, 1001)
CAPTION = "A dog\n002  AX V C"


def frames(clip):
    return round(clip.source_range.start_time.value), round(clip.source_range.duration.value)


def files_of(form, scenes, timings, tmp_path):
    from lstm_ls.collection.timelines import timeline_files

    return {name: text for name, (text, _) in timeline_files(form, scenes, tmp_path, timings).items()}


def test_a_timeline_has_the_frames_of_the_scenes_and_outlasts_an_absent_video(tmp_path):
    def tag(stream):
        stream.container.metadata["timecode"] = "01:00:00;00"

    video = write_video(tmp_path / "videos/é #1.mov", numbered_frames(60), rate=NTSC, prepare=tag)
    scenes = [
        Scene(video.name, 0.434, 1.101, "a", caption=CAPTION),
        Scene(video.name, 1.101, None, "b", caption="B"),
    ]
    assert sampled_numbers(video, 20, start=0.434, end=1.101) == list(range(13, 33))

    def export(form):
        manifest = ExportManifest(tmp_path / "out", "ours", form)
        (name,) = Export(video.parent, scenes, [], manifest, 1, 60).write(form)
        return tmp_path / "out" / name

    clips = list(otio.adapters.read_from_file(str(file := export("otio"))).find_clips())
    assert [frames(clip) for clip in clips] == (expected := [(107_892 + 13, 20), (107_892 + 33, 27)])
    assert clips[0].source_range.start_time.rate == float(NTSC)
    assert clips[0].available_range().start_time.to_timecode() == "01:00:00;00"
    assert [clip.markers[0].name for clip in clips] == ["A dog 002  AX V C", "B"]
    assert clips[0].media_reference.target_url == video.as_uri()
    edl = export("edl")
    assert edl.name == "timeline-29.97fps-drop-frame.edl" and "FCM: DROP FRAME" in edl.read_text()
    assert (
        list(map(frames, otio.adapters.read_from_file(str(edl), rate=float(NTSC)).find_clips())) == expected
    )

    before = file.read_bytes()
    video.unlink()
    with pytest.raises(UserError, match="Nothing was written"):
        export("otio")
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("rate", "timecode", "name", "source", "expected"),
    [
        (NTSC, "01:00:00:00", "29.97", "01:00:02:00", (108_060, 30)),
        (Fraction(24000, 1001), "10:00:00:05", "23.976", "10:00:02:05", (864_053, 24)),
        (Fraction(25), "nonsense", "25", "00:00:02:00", (50, 25)),
        (Fraction(15), None, "30", "00:00:02:00", (60, 30)),
        (Fraction(120), None, "60", "00:00:02:00", (120, 60)),
    ],
)
def test_an_edl_has_the_sources_timecode(rate, timecode, name, source, expected, tmp_path):
    scenes, timings = [Scene("a.mov", 2, 3, caption=CAPTION)], {"a.mov": Timing(rate, 999, timecode, 0)}
    text = files_of("edl", scenes, timings, tmp_path)[f"timeline-{name}fps.edl"]
    exact = float(rate if "." in name else name)
    (clip,) = otio.adapters.read_from_string(text, "cmx_3600", rate=exact).find_clips()
    assert frames(clip) == expected and f"C        {source}" in text and "FCM: NON-DROP" in text


def test_rates_mix_in_otio_and_get_an_edl_each(tmp_path, monkeypatch):
    monkeypatch.setattr("lstm_ls.collection.timelines.MOST_EVENTS", 1)
    scenes = [Scene(video, 1, 2, caption="A") for video in ("a", "b", "a")]
    timings = {
        "a": Timing(Fraction(25), 99, None, 0),
        "b": Timing(Fraction(50), 199, None, 0.2, has_sound=True),
    }
    timeline = otio.adapters.read_from_string(files_of("otio", scenes, timings, tmp_path)["timeline.otio"])
    pictures, sound = timeline.tracks
    assert list(map(frames, pictures)) == [(25, 25), (40, 50), (25, 25)]
    assert [one.schema_name() for one in sound] == [
        "Gap",
        "Clip",
        "Gap",
    ] and sound.duration() == pictures.duration()
    names = ["timeline-25fps.edl", "timeline-25fps-2.edl", "timeline-50fps.edl"]
    assert list(files_of("edl", scenes, timings, tmp_path)) == names
