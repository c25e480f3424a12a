import pytest

from lstm_ls.cli import main
from lstm_ls.data.names import without_suffix
from lstm_ls.video.files import find_videos, left_out_note
from videofiles import numbered_frames, sampled_numbers, uniform, write_video


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"123")


def test_videos_are_found_at_any_depth_and_clutter_is_not(tmp_path):
    touch(tmp_path, "b/c/-x.MP4", "a.avi", "a.txt", "._a.avi", ".trash/d.mp4", "__MACOSX/a.avi")
    found = find_videos(tmp_path)
    assert list(found) == ["a.avi", "b/c/-x.MP4"]
    assert found["a.avi"] == (3, (tmp_path / "a.avi").stat().st_mtime_ns)


def test_links_are_followed_once(tmp_path):
    touch(tmp_path, "videos/real/a.mp4", "elsewhere/b.mp4")
    for name, target in {"alias": "real", "loop": ".", "more": "../elsewhere", "dead.mp4": "none"}.items():
        (tmp_path / "videos" / name).symlink_to(target)
    assert list(find_videos(tmp_path / "videos")) == ["dead.mp4", "more/b.mp4", "real/a.mp4"]


@pytest.mark.parametrize(
    ("name", "muxer", "codec"),
    [
        ("a.MOD", "vob", "mpeg2video"),
        ("a.m2t", "mpegts", "mpeg2video"),
        ("a.insv", "mp4", "libx264"),
        ("a.h264", "h264", "libx264"),
        ("a.265", "hevc", "libx265"),
        ("a.m2v", "mpeg2video", "mpeg2video"),
        ("a.wtv", "wtv", "mpeg2video"),
        ("a.rm", "rm", "rv20"),
        ("a.nut", "nut", "libx264"),
    ],
)
def test_the_files_of_cameras_and_recorders_are_found_and_read(tmp_path, name, muxer, codec):
    path = write_video(tmp_path / name, numbered_frames(50), rate=25, muxer=muxer, codec=codec)
    assert list(find_videos(tmp_path)) == [name] and left_out_note(tmp_path) is None
    assert sampled_numbers(path) == uniform(50)
    assert sampled_numbers(path, 5, start=1.4, end=1.6) == list(range(35, 40))


def test_a_time_in_a_name_is_no_suffix():
    assert without_suffix("talk_1_3.264") == "talk_1_3.264"


def test_bins_snapshots_and_previews_are_skipped(tmp_path):
    kept = ["#holiday/a.mp4", "@friend/a.mp4", "Recycled/a.mp4", "SUB/a.mp4", "walk.mp4"]
    folders = ["@eaDir/walk.mp4", "#recycle", "b/#snapshot/monday", "@Recycle", "$Recycle.Bin", "M4ROOT/SUB"]
    touch(tmp_path, *kept, *(f"{one}/a.mp4" for one in folders), "a.LRV", "LRV_20240101_120000_01_001.insv")
    assert list(find_videos(tmp_path)) == kept
    assert list(find_videos(tmp_path / "#recycle")) == ["a.mp4"]  # unless the user names one


def test_init_counts_what_is_left_out(tmp_path, capsys):
    write_video(tmp_path / "videos/a.mp4", numbered_frames(2))
    touch(tmp_path / "videos", "a.LRV", "b.lrv", "c.braw", "#recycle/d.mp4", "a.srt", ".DS_Store")
    assert main(["init", str(tmp_path / "project"), "--videos", str(tmp_path / "videos"), "--scenes"]) == 0
    said = capsys.readouterr().err
    assert ": .lrv (2), #recycle/ (1), .braw (1).\n" in said and "Found 1 video.\n" in said
