"""Every track is heard and exported, on the picture's clock, also where recordings were joined."""

import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from lstm_ls.collection.transcripts import merged
from lstm_ls.video import sound
from lstm_ls.video.decoding import probe
from lstm_ls.video.excerpts import excerpt
from lstm_ls.video.requests import Span
from lstm_ls.video.sound import sounds
from videofiles import add_video, frame_numbers, frames_of, numbered_frames, sampled_numbers

RATE, FPS = 48_000, 25
LOW, HIGH = 300, 1000  # hertz


def tone(hertz, seconds=1, level=0.4):
    return (level * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)).astype(np.float32)


def beep(hertz, seconds=2):
    """It lasts from 0.5 to 1 s."""
    return np.pad(tone(hertz, 0.5), (RATE // 2, (seconds - 1) * RATE))


def write_tracks(path, *tracks, codec="pcm_s16le", frames=range(FPS), clock=0, languages=(), **picture):
    """`tracks` are (layout, channels). The time stamps start at `clock` seconds."""
    with av.open(str(path), "w") as file:
        video = add_video(file, (32, 32), rate=FPS, codec=picture.get("video", "libx264"))
        audios = [file.add_stream(codec, RATE, layout=layout) for layout, _ in tracks]
        for audio, language in zip(audios, languages, strict=False):
            audio.metadata["language"] = language
        packets = []
        for number, pixels in enumerate(numbered_frames(frames.stop, 32, 32)[frames.start :]):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = clock * FPS + number, Fraction(1, FPS)
            packets += video.encode(frame)
        for audio, (layout, channels) in zip(audios, tracks, strict=True):
            samples = np.int16(32767 * np.stack(channels, 1))
            for first in range(0, len(samples), RATE // FPS):
                block = samples[first : first + RATE // FPS].reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(block, "s16", layout)
                frame.rate, frame.pts, frame.time_base = RATE, clock * RATE + first, Fraction(1, RATE)
                packets += audio.encode(frame)
            packets += audio.encode()
        file.mux(sorted(packets + video.encode(), key=lambda one: one.dts * one.time_base))
    return path


def level(samples, hertz):
    return 2 * abs(samples @ np.exp(2j * np.pi * hertz * np.arange(len(samples)) / RATE)) / len(samples)


def tones(samples):
    return {hertz for hertz in (LOW, HIGH) if level(samples, hertz) > 0.1}


def heard(path):
    return [tones(samples) for samples in sounds(Span(path), RATE)]


def exported(span):
    """Return the sound of a span's clip, as a program gets it that averages the channels."""
    excerpt(span, clip := span.path.with_name("clip.mp4"), None)
    with av.open(str(clip)) as file:
        return np.concatenate([frame.to_ndarray().mean(0) for frame in file.decode(audio=0)])


@pytest.mark.parametrize(
    ("name", "tracks", "expected"),
    [
        ("second.mkv", [("mono", [tone(LOW)]), ("mono", [tone(HIGH)])], [{LOW}, {HIGH}]),
        ("unused.mxf", [("mono", [tone(0)]), ("mono", [tone(HIGH)])], [{HIGH}]),
        ("opposed.mkv", [("stereo", [tone(HIGH), -tone(HIGH)])], [{HIGH}]),
        ("opposed tracks.mkv", [("mono", [tone(HIGH)]), ("mono", [-tone(HIGH)])], [{HIGH}, {HIGH}]),
        ("nine.mkv", [("9 channels", [*[tone(0)] * 8, tone(HIGH)])], [{HIGH}]),
        ("eight.mkv", [("7.1", [tone(LOW), tone(0), tone(0), tone(HIGH), *[tone(0)] * 4])], [{LOW}, {HIGH}]),
    ],
)
def test_every_track_is_heard_and_exported(tmp_path, name, tracks, expected):
    path = write_tracks(tmp_path / name, *tracks, video="mpeg2video")
    assert heard(path) == expected
    assert tones(exported(Span(path))) == set().union(*expected)


def test_a_voice_in_opposite_phase_is_heard_beside_other_sound(tmp_path):
    hum, voice = tone(LOW, level=0.15), tone(HIGH)
    assert heard(write_tracks(tmp_path / "a.mkv", ("stereo", [hum + voice, hum - voice]))) == [
        {LOW},
        {LOW, HIGH},
    ]


def test_surround_sound_does_not_clip(tmp_path):
    path = write_tracks(tmp_path / "a.mkv", ("5.1", [tone(HIGH, level=0.9)] * 6), codec="flac")
    for samples in (*sounds(Span(path), RATE), exported(Span(path))):
        assert level(samples[:RATE], HIGH) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(("first", "kept"), [(LOW, {LOW}), (0, {HIGH})])
def test_another_language_is_heard_but_exported_only_in_place_of_silence(tmp_path, first, kept):
    tracks = ("mono", [tone(first)]), ("mono", [tone(HIGH)])
    path = write_tracks(tmp_path / "a.mkv", *tracks, languages=["eng", "fra"])
    assert heard(path)[-1] == {HIGH} and tones(exported(Span(path))) == kept


def test_a_long_clip_is_mixed_in_windows_without_a_seam(tmp_path, monkeypatch):
    monkeypatch.setattr(sound, "WINDOW", 0.3)
    samples = exported(Span(write_tracks(tmp_path / "a.mov", ("mono", [tone(307)]))))
    assert np.abs(samples[:RATE] - tone(307))[2000:-2000].max() < 0.05


@pytest.mark.parametrize("clocks", [(0, 0, 0), (0, 70, 30), (500, 0, 9000)])
@pytest.mark.parametrize(
    ("suffix", "video", "codec"),
    [(".ts", "libx264", "aac"), (".mpg", "mpeg2video", "mp2"), (".vob", "mpeg2video", "ac3")],
)
def test_joined_recordings_follow_each_other_with_their_sound(tmp_path, suffix, video, codec, clocks):
    path = tmp_path / f"joined{suffix}"
    # The first one's sound outlasts its picture, and the second one's ends early.
    for number, samples in enumerate([beep(LOW, 3), beep(HIGH, 2)[: 3 * RATE // 2], beep(LOW)]):
        frames, clock = range(50 * number, 50 * number + 50), clocks[number]
        part = write_tracks(
            tmp_path / f"part{suffix}",
            ("mono", [samples]),
            codec=codec,
            video=video,
            frames=frames,
            clock=clock,
        )
        with path.open("ab") as file:
            file.write(part.read_bytes())
    found = probe(Span(path))
    assert found.duration == pytest.approx(6, abs=0.1) and found.corrections == ("clock",)
    assert sampled_numbers(path, 3) == pytest.approx([25, 75, 125], abs=1)
    for start, hertz in ((0, LOW), (2, HIGH), (4, LOW)):
        span = Span(path, start, start + 2)
        for samples in (*sounds(span, RATE), exported(span)):
            loud = np.flatnonzero(np.abs(samples) > 0.2)
            assert loud[[0, -1]] / RATE == pytest.approx([0.5, 1], abs=0.1)
            assert tones(samples[loud[0] : loud[-1]]) == {hertz}
        numbers = frame_numbers(frames_of(tmp_path / "clip.mp4"))
        assert numbers[25] == pytest.approx(FPS * start + 25, abs=2)


@pytest.mark.parametrize("stream", [0, 1])
def test_one_stray_time_stamp_loses_no_sound(tmp_path, stream):
    source = write_tracks(tmp_path / "a.ts", ("mono", [tone(LOW, 4)]), codec="mp2", frames=range(100))
    with av.open(str(source)) as file:
        stray = [one.pos for one in file.demux(file.streams[stream]) if one.pos][5]
    data = bytearray(source.read_bytes())
    header = data.index(b"\0\0\1", stray + 4)
    for field in (9, 14)[: 2 - stream]:  # the PES header's PTS, and the picture's DTS
        data[header + field + 1] += 8  # six minutes
    source.write_bytes(data)
    assert probe(Span(source)).duration == pytest.approx(4, abs=0.1)
    (samples,) = sounds(Span(source), RATE)
    assert (np.abs(samples) > 0.2).sum() / RATE == pytest.approx(4 * 2 / 3, abs=0.1)


def test_another_programmes_sound_is_left_out(tmp_path):
    source = write_tracks(tmp_path / "a.ts", ("mono", [tone(LOW)]), ("mono", [tone(HIGH)]), codec="mp2")
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg command, since PyAV cannot write programmes")
    programmes = ["-program", "st=0:st=2", "-program", "st=1"]
    subprocess.run(
        ["ffmpeg", "-i", source, "-map", "0", "-c", "copy", *programmes, tmp_path / "b.ts"], check=True
    )
    assert heard(tmp_path / "b.ts") == [{HIGH}]


def test_a_recording_with_one_clock_keeps_its_key(tmp_path):
    assert probe(Span(write_tracks(tmp_path / "a.ts", ("mono", [tone(LOW)]), codec="aac"))).corrections == ()


def said(text, start):
    return [(start + 0.3 * number, f" {word}") for number, word in enumerate(text.split())]


def test_what_two_tracks_both_have_is_written_once_and_phrases_stay_whole():
    first = said("The weather is nice.", 0) + said("Yes.", 9)
    second = (
        said("the whether is nice", 0.1) + said("Open the window.", 8.5) + said("The weather is nice.", 20)
    )
    text = "".join(word for _, word in merged([first, second]))
    assert text == " The weather is nice. Open the window. Yes. The weather is nice."
