import argparse
import subprocess
import sys

import pytest

import miniatures
from lstm_ls.cli import check
from lstm_ls.runtime.errors import UserError
from videofiles import plain_frames, write_video


@pytest.fixture
def run(capsys):
    def command(*words):
        parser = argparse.ArgumentParser()
        check.add_arguments(parser)
        status = check.run(parser.parse_args([str(word) for word in words]))
        return status, *capsys.readouterr()

    return command


def test_print_writes_only_a_table_that_reads_back(run, write):
    path = write("a.csv", 'Reel;Text;Set\nb;"Ein\tMann ""läuft""";val\na;x y;train\n'.encode("cp1250"))
    status, out, err = run(path, "--print", "--column", "clip=reel", "--encoding", "cp1250")
    assert (status, out) == (0, 'clip\tsplit\tcaption\na\ttrain\tx y\nb\tvalidation\tEin Mann "läuft"\n')
    assert "2 clips, 2 captions" in err and "There are no test clips" in err
    assert run(write("again.tsv", out), "--print")[1] == out


def test_problems_of_captions_and_of_videos_come_together(run, write, tmp_path):
    for name in ("good", "spare"):
        write_video(tmp_path / f"videos/{name}.mp4", plain_frames(90))
    write("videos/broken.mp4", "not a video")
    path = write("a.csv", "clip,start,caption\ngood,,x\nbroken,,x\nabsent,,x\ngood,500,x\n,,x\n")
    status, out, err = run(path, "--videos", tmp_path / "videos")
    assert status == 1 and "Video files: 3. Clips with a file: 3. Opened: 1." in out
    for expected in (
        "line 6: the clip is not named",
        "no video for the clip 'absent'",
        "'broken' cannot be used",
        "'good_500_end' cannot be used",
        "Videos without a caption: 1 (spare.mp4)",
        "Found 4 problems.",
    ):
        assert expected in err


def test_no_table_is_printed_from_a_faulty_file(run, write):
    assert run(write("a.csv", "clip,caption\na,x\n,y\n"), "--print")[:2] == (1, "")


def test_wrong_paths(run, write, tmp_path):
    status, _, err = run(tmp_path / "absent.csv")
    assert status == 1 and "absent.csv cannot be read" in err
    with pytest.raises(UserError, match="is not a folder"):
        run(write("a.csv", "clip,caption\na,x\n"), "--videos", tmp_path / "absent")


@pytest.mark.parametrize(
    "name", ["msvd_shared", "msvd_utexas", "msvd_huggingface", "mvad", "lsmdc", "msrvtt"]
)
def test_a_known_root_is_recognised(run, tmp_path, name):
    getattr(miniatures, name)(tmp_path)
    status, out, _ = run(tmp_path)
    assert status == 0
    assert all(part in out for part in ("13 clips", "train: 8 clips", "validation: 2 clips", "test: 3 clips"))


def test_torch_is_not_loaded(write, tmp_path):
    write_video(tmp_path / "a.mp4", plain_frames(90))
    write("a.txt", "猫が走る")
    code = (
        "import argparse, sys; from lstm_ls.cli import check; assert 'pandas' not in sys.modules;"
        "sys.stdout.reconfigure(encoding='ascii');"
        "parser = argparse.ArgumentParser(); check.add_arguments(parser);"
        "assert check.run(parser.parse_args()) == 0; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path, "--videos", tmp_path], check=True)
