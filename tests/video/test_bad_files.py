"""What cannot be used gets a reason, and what can be used in part gets a warning."""

import os
import socket
from contextlib import suppress

import av
import numpy as np
import pytest
from PIL import Image

from lstm_ls.video import streams
from lstm_ls.video.container import Undecodable
from lstm_ls.video.decoding import probe
from lstm_ls.video.requests import Span
from videofiles import frame_numbers, numbered_frames, plain_frames, sample, uniform, write_video


def assert_refused(path, reason, **span):
    with pytest.raises(Undecodable, match=reason):
        probe(Span(path, **span))
    with pytest.raises(Undecodable, match=reason) as refusal:
        sample(path, **span)
    assert path.name not in str(refusal.value)


def count_frames(path):
    count = 0
    with av.open(str(path)) as container:
        for packet in container.demux(video=0):
            try:
                count += len(packet.decode())
            except av.FFmpegError:
                continue
    return count


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "it does not exist"),
        (lambda path: path.touch(), "it is empty"),
        (lambda path: path.mkdir(), "it is a folder"),
        (os.mkfifo, "it is not a regular file"),
        (lambda path: path.write_text("<html>Not found</html>\n" * 50), "it is not a video"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(9000)), "it is not a video"),
        (lambda path: Image.new("RGB", (64, 64)).save(path, "PNG"), "it is not a video"),
    ],
)
def test_not_a_video(tmp_path, make, reason):
    make(tmp_path / "clip.mp4")
    assert_refused(tmp_path / "clip.mp4", reason)


def test_audio_only(tmp_path):
    with av.open(str(tmp_path / "clip.mp4"), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*stream.encode(silence), *stream.encode()])
    assert_refused(tmp_path / "clip.mp4", "it has no video stream")


def test_unknown_codec(tmp_path):
    path = write_video(tmp_path / "clip.mkv", numbered_frames(4))
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_OTHER/ISO/XYZ"))
    assert_refused(path, "its video codec is not supported")


@pytest.mark.parametrize(
    ("start", "end", "reason"),
    [
        (3, None, "its start, 3 s, is past the end of the video, 3.00 s"),
        (500, 510, "past the end"),
        (1e30, None, "past the end"),
        (-1, 2, "is not a time"),
        (float("nan"), 2, "is not a time"),
        (2, 2, "is not after its start"),
    ],
)
def test_span_outside_the_video(tmp_path, start, end, reason):
    assert_refused(write_video(tmp_path / "clip.mp4", numbered_frames(30)), reason, start=start, end=end)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.webm", "a.avi", "a.flv", "a.ts", "a.gif"])
def test_truncated_file_is_used_as_far_as_it_decodes(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 90, (60, 64, 64, 1), np.uint8)
    path = write_video(
        tmp_path / name,
        numbered_frames(60) ^ noise,
        options={"bf": "0"},
        muxer_options={"movflags": "faststart"} if name == "a.mp4" else None,
    )
    # At an odd byte: a transport stream that is cut between two frames is a sound, shorter one.
    os.truncate(path, path.stat().st_size // 2 | 1)
    n = count_frames(path)
    assert 10 < n < 50
    frames = sample(path)
    assert frame_numbers(frames.pixels[:, 0]) == uniform(n)
    assert "cut short" in frames.warning
    assert probe(Span(path)).duration == pytest.approx(n / 10, abs=0.11)
    assert sample(path, start=0, end=0.5).warning is None
    assert_refused(path, "past the end", start=5.5)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_read_error_midway_is_not_taken_for_a_truncated_file(tmp_path, monkeypatch, name):
    path = write_video(tmp_path / name, np.random.default_rng(0).integers(0, 256, (300, 64, 64, 3), np.uint8))

    def failing(*arguments, demux=streams.demux):
        """After the first packet, the file's descriptors are those of a folder, so reading them fails."""
        for packet in demux(*arguments):
            yield packet
            for number in range(3, 256):
                with suppress(OSError):
                    if os.path.samestat(os.fstat(number), path.stat()):
                        os.dup2(folder, number)

    folder = os.open(tmp_path, os.O_RDONLY)
    monkeypatch.setattr(streams, "demux", failing)
    with pytest.raises(Undecodable, match="it cannot be read"):
        sample(path)
    os.close(folder)


def test_mp4_that_has_lost_its_index(tmp_path):
    path = write_video(tmp_path / "clip.mp4", numbered_frames(60))
    os.truncate(path, path.read_bytes().index(b"moov") - 20)
    assert_refused(path, "its header is damaged")


def spoil(path, numbers):
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        packets = list(container.demux())
        for number in numbers:
            packet = packets[number]
            data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)


def test_only_frames_that_decode_are_counted(tmp_path):
    path = write_video(tmp_path / "clip.mp4", numbered_frames(40), options={"g": "1"})
    spoil(path, range(24, 40))
    frames = sample(path)
    assert frame_numbers(frames.pixels[:, 0]) == uniform(24)
    assert "damaged" in frames.warning


def test_decoding_goes_on_after_damage(tmp_path):
    path = write_video(tmp_path / "clip.mp4", numbered_frames(40), options={"g": "1"})
    spoil(path, [5, 6])
    frames = sample(path, 4)
    assert frame_numbers(frames.pixels[:, 0]) == [4, 15, 25, 35]
    assert "damaged" in frames.warning


def test_no_frame_decodes(tmp_path):
    path = write_video(tmp_path / "clip.mp4", numbered_frames(5))
    spoil(path, range(5))
    assert_refused(path, "none of its frames decodes")


PLAYLISTS = {
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
    "concat": "ffconcat version 1.0\nfile '{}'\n",
}


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize("kind", PLAYLISTS)
def test_playlist_leads_to_no_other_file(tmp_path, kind, name):
    write_video(tmp_path / "other.ts", numbered_frames(10))
    (tmp_path / name).write_text(PLAYLISTS[kind].format("other.ts"))
    assert_refused(tmp_path / name, "it is not a video")


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_playlist_leads_to_no_server(tmp_path, kind):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        (tmp_path / "list.m3u8").write_text(PLAYLISTS[kind].format(url))
        assert_refused(tmp_path / "list.m3u8", "it is not a video")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_header_past_the_size_limit(tmp_path):
    (tmp_path / "clip.y4m").write_bytes(b"YUV4MPEG2 W12000 H9000 F25:1 C420\nFRAME\n" + bytes(1000))
    assert_refused(tmp_path / "clip.y4m", "past the limit of 8192 x 8192")


@pytest.mark.parametrize("name", ["clip.mp4", "clip.webm", "clip.ts", "clip.avi", "clip.gif"])
def test_frames_past_the_size_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr("lstm_ls.video.container.MAX_SIDE", 128)
    assert sample(write_video(tmp_path / f"small-{name}", plain_frames(9, 3, 128, 128))).warning is None
    assert_refused(write_video(tmp_path / name, plain_frames(9, 3, 256, 256)), "past the limit of 128 x 128")
