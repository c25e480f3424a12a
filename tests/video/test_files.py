from lstm_ls.video.files import find_videos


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
