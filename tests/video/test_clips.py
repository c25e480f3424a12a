"""The public functions, and the life of their child processes."""

import importlib
import subprocess
import sys
import textwrap
import threading
from contextlib import closing
from unittest.mock import Mock

import av
import numpy as np
import pytest
from PIL import Image

from lstm_ls.runtime.errors import Failure, UserError
from lstm_ls.video import workers
from lstm_ls.video.clips import Frames, Probe, decode_clips, probe_clips
from lstm_ls.video.requests import Geometry, Sampling, Span
from lstm_ls.video.workers import answers
from videofiles import frame_numbers, numbered_frames, uniform, write_video

SMALL = Geometry((32, 32), (32, 32), "bilinear")
# The real child, with the faults that FFmpeg shows on rare files brought on by a file's name.
FAULTY_CHILD = """
import os, signal, sys, threading
from lstm_ls.video import child, decoding

def probe(span, real=decoding.probe):
    if span.path.stem == "hang":
        os.write(2, b"hanging\\n")  # in one piece, since another child writes there too
        threading.Event().wait()
    if span.path.stem == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if span.path.stem == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if span.path.stem == "raise":
        raise IndexError("no such stream")
    os.write(1, b"a codec's chatter\\n")
    return real(span)

decoding.probe = probe
child.main()
"""


@pytest.fixture
def clip(tmp_path):
    return Span(write_video(tmp_path / "clip.mp4", numbered_frames(30)))


@pytest.fixture
def faulty(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "COMMAND", (sys.executable, "-c", FAULTY_CHILD))
    return lambda fault: Span(tmp_path / f"{fault}.mp4")


@pytest.fixture
def children(monkeypatch):
    """Every child that is started."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, command, **options):
            super().__init__(command, **options)
            if command == workers.COMMAND:
                started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return started


def test_results_come_in_order_from_a_few_children(tmp_path, clip, children):
    (tmp_path / "empty.mp4").touch()
    spans = [Span(clip.path, number / 10, 3) for number in range(20)]
    spans[7] = Span(tmp_path / "empty.mp4")
    results = list(decode_clips(spans, Sampling(2, 1), SMALL, workers=2, timeout=60))
    assert results.pop(7) == Failure("it is empty")
    assert [frame_numbers(result.pixels[:, 0]) for result in results] == [
        uniform(30 - first, 2, first) for first in range(20) if first != 7
    ]
    assert results[0].pixels.shape == (2, 1, 32, 32, 3)
    assert results[0].pixels.flags.writeable
    assert len(children) <= 2
    assert all(child.returncode is not None for child in children)


def test_no_clips_start_no_children(children):
    assert list(probe_clips([], workers=4, timeout=60)) == []
    assert children == []


def test_work_stays_a_little_ahead_of_the_reader(clip):
    asked = []

    class Watched(list):
        def __iter__(self):
            for number, span in enumerate(super().__iter__()):
                asked.append(number)
                yield span

    results = probe_clips(Watched([clip] * 1000), workers=1, timeout=60)
    assert asked == []
    assert next(results) == Probe(3)
    results.close()
    assert max(asked) < 10


def test_a_whole_batch_can_be_decoded_ahead(clip):
    asked = []
    requests = (asked.append(number) or ("probe", clip) for number in range(1000))
    with closing(answers(requests, workers=1, timeout=60, ahead=32)) as results:
        assert next(results) == Probe(3)
    assert len(asked) == 1 + 32


def test_a_clip_that_hangs_or_kills_its_child_costs_only_itself(clip, faulty, children):
    spans = [clip, faulty("hang"), clip, faulty("die"), faulty("raise"), clip]
    assert list(probe_clips(spans, workers=1, timeout=2)) == [
        Probe(3),
        Failure("it took more than 2 s to decode (see decode_timeout)", is_transient=True),
        Probe(3),
        Failure("the decoder died on it (SIGKILL)", is_transient=True),
        Failure("it cannot be decoded (IndexError: no such stream)"),
        Probe(3),
    ]
    assert len(children) == 3
    assert all(child.returncode is not None for child in children)


def test_an_absent_file_is_a_transient_failure_and_a_crash_is_not(faulty):
    assert list(probe_clips([faulty("absent"), faulty("crash")], workers=1, timeout=60)) == [
        Failure("it does not exist", is_transient=True),
        Failure("the decoder died on it (SIGSEGV)", is_transient=False),
    ]


def test_a_child_that_dies_between_clips_is_replaced(clip, children):
    with closing(workers.DecoderProcess(60)) as decoder:
        assert decoder.ask("probe", clip) == Probe(3)
        children[0].kill()
        children[0].wait()
        assert decoder.ask("probe", clip) == Probe(3)


def test_an_answer_that_cannot_be_taken_in_is_not_given_for_the_next_clip(clip, monkeypatch):
    with closing(workers.DecoderProcess(60)) as decoder:
        decoder.ask("probe", clip)
        with monkeypatch.context() as patch, pytest.raises(MemoryError):
            patch.setattr(workers.pickle, "load", Mock(side_effect=MemoryError))
            decoder.ask("probe", clip)
        assert decoder.ask("probe", Span(clip.path, 1, 2)) == Probe(1)


def test_closing_early_ends_busy_children(clip, faulty, children):
    results = probe_clips([clip] * 4 + [faulty("hang")] + [clip] * 20, workers=2, timeout=3600)
    threads = set(threading.enumerate())
    assert next(results) == Probe(3)
    results.close()
    assert set(threading.enumerate()) <= threads
    assert children and all(child.returncode is not None for child in children)


def test_a_broken_installation_is_not_blamed_on_the_clips(clip, monkeypatch):
    monkeypatch.setattr(workers, "COMMAND", (sys.executable, "-c", "raise SystemExit(3)"))
    with pytest.raises(UserError, match=r"did not start \(exit status 3\)"):
        list(probe_clips([clip], workers=1, timeout=60))


HANGING_PARENT = f"""
import pathlib, sys
from lstm_ls.video import clips, requests, workers
workers.COMMAND = (sys.executable, "-c", {FAULTY_CHILD!r})
spans = [requests.Span(pathlib.Path(name)) for name in ("a", "b", "c", "d", "hang.mp4")]
results = clips.probe_clips(spans, workers=2, timeout=3600)
next(results)
sys.stdin.read()
"""


@pytest.mark.parametrize("killed", [True, False], ids=["killed", "exits without closing"])
def test_a_busy_child_ends_with_its_parent(killed):
    command = [sys.executable, "-c", HANGING_PARENT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        try:
            assert b"hanging\n" in iter(parent.stderr.readline, b"")
            if killed:
                parent.kill()
            # This closes the parent's input, and reads a pipe that the child holds open while it lives.
            assert set(parent.communicate(timeout=60)[1].splitlines()) <= {b"a codec's chatter"}
            assert killed or parent.returncode == 0
        finally:
            parent.kill()


def test_children_import_neither_torch_nor_the_users_files(tmp_path, clip):
    (tmp_path / "av.py").write_text("raise SystemExit('the wrong av')")
    script = """
        import pathlib, os, sys
        from lstm_ls.video import clips, requests
        os.environ["PYTHONPROFILEIMPORTTIME"] = "1"
        print(*clips.probe_clips([requests.Span(pathlib.Path("clip.mp4"))], workers=1, timeout=60))
    """
    (tmp_path / "unguarded.py").write_text(textwrap.dedent(script))
    run = subprocess.run([sys.executable, "-P", "unguarded.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == f"{Probe(3.0, 0.0)}\n"
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "av" in imported
    assert not imported & {"torch", "dask", "faiss", "pandas"}


def test_beside_torchvision(clip):
    importlib.import_module("torchvision")
    results = decode_clips([clip] * 9, Sampling(1, 16), SMALL, workers=2, timeout=60)
    assert isinstance(next(results), Frames)
    results.close()


def test_real_clips_give_the_reference_frames(shared):
    reference = np.load(shared / "msvd/siglip2_reference.npz")
    counts = dict(zip(reference["ids"].tolist(), reference["frame_counts"].tolist(), strict=True))
    # The headers of the last two count frames that are not there.
    names = ["-AwoiGR6c8M_10_14", "-_aaMGK6GGw_57_61", "cSDkshD2ME0_11_14", "IhwPQL9dFYc_171_175"]
    spans = [Span(shared / f"msvd/YouTubeClips/{name}.avi") for name in names]
    geometry = Geometry((224, 224), (224, 224), "bilinear")
    results = decode_clips(spans, Sampling(6, 1), geometry, workers=1, timeout=60)
    for name, span, result in zip(names, spans, results, strict=True):
        with av.open(str(span.path)) as container:
            frames = list(container.decode(video=0))
        expected = [
            frames[number].to_image().resize((224, 224), Image.Resampling.BILINEAR)
            for number in uniform(counts[name])
        ]
        assert result.warning is None
        assert np.array_equal(result.pixels[:, 0], expected)
