import io
import random
import stat
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from fileserver import Behaviour, Drop, Reply, Stall, serve, unreachable
from lstm_ls.data.download import files
from lstm_ls.data.download.files import BadSource, download, unpack

FILES = {"clips/-a_1_2.avi": random.Random(0).randbytes(3000), "clips/deep/é.avi": b"two", "empty": b""}


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, content in members.items():
                zipped.writestr(name, content)
        return path
    with tarfile.open(path, "w") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o4777
            tar.addfile(member, io.BytesIO(content))
    return path


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_simultaneous_callers_share_one_download(write, tmp_path):
    behaviour, target = Behaviour(), tmp_path / "new folder/a"
    with serve(write("site/a", "whole").parent, behaviour) as url, ThreadPoolExecutor(3) as workers:
        list(workers.map(download, [f"{url}/a"] * 3, [target] * 3))
    assert (target.read_text(), behaviour.requests) == ("whole", ["a"])


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (404, "404"),
        (503, "503"),
        (204, "nothing in place of the file"),
        (Drop(), "closed connection"),
        (Drop(3), "broken"),
        (Stall(3), "timed out"),
        (Reply(200, {"Content-Type": "Text/HTML; charset=utf-8"}, b"<p>Sign in"), "web page"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(write, tmp_path, monkeypatch, fault, words):
    monkeypatch.setattr(files, "PAUSES", ())
    monkeypatch.setattr(files, "STALL_SECONDS", 1 if isinstance(fault, Stall) else 60)
    with serve(write("site/a", "whole").parent, Behaviour({"a": [fault]})) as url:
        with pytest.raises(BadSource, match=words):
            download(f"{url}/a", tmp_path / "to/a")
        assert contents(tmp_path / "to").keys() <= {".a.lock"}
        download(f"{url}/a", tmp_path / "to/a")
    assert (tmp_path / "to/a").read_text() == "whole"


def test_only_passing_faults_are_tried_again(write, tmp_path):
    behaviour = Behaviour({"a": [503, Drop(3), Drop()], "b": [404]})
    with serve(write("site/a", "whole").parent, behaviour) as url:
        download(f"{url}/a", tmp_path / "a")
        with pytest.raises(BadSource):
            download(f"{url}/b", tmp_path / "b")
        with pytest.raises(NotADirectoryError):  # and the disk's fault is not the source's
            download(f"{url}/a", tmp_path / "a/b/c")
    assert ((tmp_path / "a").read_text(), behaviour.requests) == ("whole", [*"aaaab"])


def test_clashing_names_and_links_are_the_archives_fault(tmp_path):
    with pytest.raises(BadSource, match="cannot be unpacked"):
        unpack(pack(tmp_path / "a.zip", {"x": b"x", "x/y": b"y"}), tmp_path / "out")
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, "x"
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(link)
    with pytest.raises(BadSource, match="is a link"):
        unpack(tmp_path / "a.tar", tmp_path / "out")


def test_an_address_that_leads_nowhere_is_named(tmp_path):
    with unreachable() as url, pytest.raises(BadSource, match=f"{url}/a: .*offline"):
        download(f"{url}/a", tmp_path / "a")
    with pytest.raises(BadSource, match="weights/a: "):
        download("weights/a", tmp_path / "a")


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
def test_files_come_out_whole_and_plain(tmp_path, name):
    unpack(pack(tmp_path / name, FILES), tmp_path / "out")
    assert contents(tmp_path / "out") == FILES
    assert not (tmp_path / "out/empty").stat().st_mode & stat.S_ISUID


def test_no_member_lands_outside(tmp_path):
    unpack(pack(tmp_path / "a.zip", {"../x": b"x"}), tmp_path / "out")
    with pytest.raises(BadSource, match="outside"):
        unpack(pack(tmp_path / "a.tar", {"../x": b"x"}), tmp_path / "out")
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
@pytest.mark.parametrize("length", [0, 10, 2000, 3072, 3584])  # at the last, a tar's first member ends
def test_a_cut_archive_is_refused(tmp_path, name, length):
    archive = pack(tmp_path / name, FILES | {"more": random.Random(1).randbytes(1000)})
    archive.write_bytes(archive.read_bytes()[:length])
    with pytest.raises(BadSource, match="cannot be unpacked"):
        unpack(archive, tmp_path / "out")


def test_a_changed_byte_never_gives_wrong_content_or_a_traceback(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    archive = pack(tmp_path / "a.zip", FILES)
    original, refusals = archive.read_bytes(), 0
    for place in [*range(0, 100, 3), 1500, *range(len(original) - 300, len(original), 3)]:
        archive.write_bytes(original[:place] + bytes([original[place] ^ 0x41]) + original[place + 1 :])
        try:
            unpack(archive, tmp_path / str(place))
        except BadSource:
            refusals += 1
        else:
            assert contents(tmp_path / str(place)) == FILES, place
    assert refusals > 20


def test_trouble_with_the_disk_is_not_blamed_on_the_archive(tmp_path):
    archive = pack(tmp_path / "a.zip", FILES)
    with pytest.raises(NotADirectoryError):
        unpack(archive, archive / "out")
