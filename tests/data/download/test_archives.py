import io
import random
import stat
import tarfile
import zipfile

import pytest

from lstm_ls.data.download.archives import ArchiveError, unpack
from lstm_ls.runtime.errors import UserError

FILES = {"clips/-a_1_2.avi": random.Random(0).randbytes(3000), "clips/deep/é.avi": b"two", "empty": b""}
FORMATS = ["a.zip", "a.tar", "a.tar.gz"]


def pack(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            zipped.mkdir("clips")
            for name, content in files.items():
                zipped.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        top = tarfile.TarInfo(".")
        top.type = tarfile.DIRTYPE
        tar.addfile(top)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o4777
            tar.addfile(member, io.BytesIO(content))
    return path


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def assert_refused(archive, words):
    with pytest.raises(ArchiveError, match=words):
        unpack(archive, archive.parent / "out")
    assert list(archive.parent.iterdir()) == [archive]


@pytest.mark.parametrize("name", FORMATS)
def test_files_come_out_whole_and_plain(tmp_path, name):
    unpack(pack(tmp_path / name, FILES), tmp_path / "out")
    assert contents(tmp_path / "out") == FILES
    assert not (tmp_path / "out/empty").stat().st_mode & (stat.S_ISUID | stat.S_IXUSR)


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
@pytest.mark.parametrize("member", ["../x", "clips/../../x", "..\\x", "C:/x", "{folder}/x"])
def test_no_member_lands_outside(tmp_path, name, member):
    assert_refused(pack(tmp_path / name, {**FILES, member.format(folder=tmp_path): b"x"}), "outside")


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE])
def test_tar_links_and_devices_are_refused(tmp_path, kind):
    member = tarfile.TarInfo("odd")
    member.type, member.linkname = kind, "a.tar"
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(member)
    assert_refused(tmp_path / "a.tar", "'odd' is a link or a device")


def test_zip_links_are_refused(tmp_path):
    member = zipfile.ZipInfo("odd")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        zipped.writestr(member, "..")
    assert_refused(tmp_path / "a.zip", "'odd' is a link or a device")


@pytest.mark.parametrize("files", [{"a": b"", "a/b": b""}, {"a/b": b"", "a": b""}, {"a" * 300: b""}])
def test_impossible_names_are_refused(tmp_path, files):
    assert_refused(pack(tmp_path / "a.tar", files), "cannot be a file of that name")


def test_a_tar_cut_between_members_is_noticed(tmp_path):
    archive = pack(tmp_path / "a.tar", FILES)
    with tarfile.open(archive) as tar:
        last = tar.getmember("empty").offset
    archive.write_bytes(archive.read_bytes()[:last])
    assert_refused(archive, "end marker")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("length", [0, 10, 2000])
def test_a_cut_archive_is_refused(tmp_path, name, length):
    archive = pack(tmp_path / name, FILES)
    archive.write_bytes(archive.read_bytes()[:length])
    assert_refused(archive, "damaged")


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_a_changed_byte_never_gives_wrong_content_or_a_traceback(tmp_path, name):
    archive = pack(tmp_path / name, FILES)
    original, refusals = archive.read_bytes(), 0
    for place in [*range(0, 100, 3), 1500, *range(len(original) - 300, len(original), 3)]:
        archive.write_bytes(original[:place] + bytes([original[place] ^ 0x41]) + original[place + 1 :])
        try:
            unpack(archive, tmp_path / "out")
        except ArchiveError:
            refusals += 1
        else:
            assert contents(tmp_path / "out") == FILES, place
    assert refusals > 20


def test_a_failure_leaves_the_target_as_it_was(tmp_path):
    unpack(pack(tmp_path / "good.zip", FILES), tmp_path / "out")
    with pytest.raises(ArchiveError):
        unpack(pack(tmp_path / "bad.zip", {"new": b"", "../x": b""}), tmp_path / "out")
    assert contents(tmp_path / "out") == FILES


def test_trouble_with_the_disk_is_not_blamed_on_the_archive(tmp_path):
    archive = pack(tmp_path / "a.zip", FILES)
    with pytest.raises(UserError, match="free space") as caught:
        unpack(archive, archive / "out")
    assert not isinstance(caught.value, ArchiveError)
