"""What `Captioner` adds to any backend: batches, equal clips, failures, and the time limit for decoding."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lstm_ls import Captioner, LstmDecoder, UserError
from lstm_ls.captioning.backends.interface import Backend, Candidate
from lstm_ls.captioning.captioner import FILE_BATCH_SIZE
from lstm_ls.cli import main
from lstm_ls.config.settings import Generate
from lstm_ls.features import video_reader
from lstm_ls.runtime.errors import Failure
from tinymodels import FEATURES, MODEL, as_clips, as_model, tiny_card

pytestmark = pytest.mark.quick
RELEASED = Path(__file__).parents[1] / "released/1/model"
GREEDY = Generate(beam_size=1, max_words=None, length_penalty=0)


class Echo(Backend):
    """Its caption is a clip's one feature. It has none for a negative one."""

    def __init__(self, batch_size):
        super().__init__(tiny_card(MODEL))
        self.batch_size, self.batches = batch_size, []

    @classmethod
    def load(cls, *_):
        raise NotImplementedError

    def generate(self, clips, *_):
        self.batches.append([int(clip.features_of(FEATURES).item()) for clip in clips])
        return [[Candidate(str(number), 0.0)] * (number >= 0) for number in self.batches[-1]]


def numbered(number):
    return Failure("it is damaged") if number is None else as_clips([[number]])[0]


class NumberReader:
    """A file's name is its clip's feature. The backbone fails on the file `crash`."""

    workers, decode_timeout = 1, 1

    def read(self, spans, ahead):
        for name in (span.path.name for span in spans):
            if name == "crash":
                raise UserError("the backbone failed")
            yield numbered(None if name == "damaged" else int(name))


@given(st.lists(st.none() | st.integers(0, 3), max_size=30), st.integers(1, 6))
def test_each_clip_gets_its_own_captions_and_equal_neighbours_are_captioned_once(numbers, batch_size):
    backend = Echo(batch_size)
    found = Captioner([backend], GREEDY).candidates(map(numbered, numbers))
    assert list(found) == [[] if number is None else [(str(number), 0)] for number in numbers]
    assert all(0 < len(set(batch)) == len(batch) <= batch_size for batch in backend.batches)
    changes = [
        now for before, now in zip([None, *numbers], numbers, strict=False) if now not in (before, None)
    ]
    assert sum(map(len, backend.batches)) <= len(changes)


def test_the_first_caption_of_many_files_comes_at_once_and_the_others_in_small_batches():
    backend = Echo(batch_size=128)
    results = Captioner([backend], GREEDY, reader=NumberReader()).describe(map(str, range(100)))
    assert (next(results).caption, backend.batches) == ("0", [[0]])
    assert [result.caption for result in results] == list(map(str, range(1, 100)))
    assert max(map(len, backend.batches)) == FILE_BATCH_SIZE


def test_a_file_that_fails_has_an_error_and_the_others_go_on():
    results = Captioner([Echo(8)], GREEDY, reader=NumberReader()).describe(["1", "damaged", "-1", "2"])
    assert [(result.caption, result.error) for result in results] == [
        ("1", None),
        (None, "it is damaged"),
        (None, "the model gives no caption for it"),
        ("2", None),
    ]


def test_clips_that_were_read_before_a_backbone_failed_are_still_captioned():
    results = Captioner([Echo(8)], GREEDY, reader=NumberReader()).describe(["1", "2", "3", "crash"])
    assert [next(results).caption for _ in range(3)] == ["1", "2", "3"]
    with pytest.raises(UserError, match="the backbone failed"):
        next(results)


@pytest.mark.parametrize("length_penalty", [0, 1])
def test_certainty_is_the_log_probability_per_word_whatever_the_score(length_penalty):
    torch.manual_seed(0)
    backend, clips = as_model(LstmDecoder(MODEL, 2, 6).eval(), 6), as_clips(np.eye(2)[:1])
    captioner = Captioner([backend], Generate(beam_size=2, max_words=3, length_penalty=length_penalty))
    (found,) = captioner.candidates(clips)
    total, length = backend.log_prob(clips, [found[0].caption])
    assert math.isclose(captioner.certainty(clips[0], found), (total / length).item(), abs_tol=1e-5)


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """No backbone is loaded, and decoding only notes its time limit."""

    def decode_requests(spans, wanted, workers, timeout, ahead):
        found.append(timeout)
        yield [Failure("it took too long")] * len(wanted)

    found = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(video_reader.VideoReader, "extractors", [])
    monkeypatch.setattr(video_reader, "decode_requests", decode_requests)
    return found


@pytest.mark.parametrize(
    ("config", "flags", "limit"),
    [
        (None, [], 600),
        (b"decode_timeout: 7", [], 7),
        (b"decode_timeout: 7", ["--decode-timeout", "2.5"], 2.5),
        (b"decode_timeout: 7\nexperiment: absent", [], 7),
        (b"theme: dark", [], 600),
        (b"- a list", [], 600),
        (b"a: 1\n---\nb: {{ c }}", [], 600),
        (b"since: 2020-13-45", [], 600),
        (b"\xff\xfe\xfa", [], 600),
        (b"decode_timeout: 30s", [], 600),
    ],
)
def test_the_command_takes_its_time_limit_from_the_flag_or_the_project(limits, capsys, config, flags, limit):
    if config:
        Path("config.yaml").write_bytes(config)
    assert main(["caption", "--model", str(RELEASED), "a.mp4", *flags]) == 1
    assert limits == [limit]
    assert ("Warning" in capsys.readouterr().err) == (config == b"decode_timeout: 30s")


def test_python_takes_the_time_limit_as_an_argument(limits):
    with pytest.raises(UserError, match="too long"):
        Captioner.load(RELEASED, decode_timeout=3).caption("a.mp4")
    assert limits == [3]
    with pytest.raises(UserError, match=r"decode_timeout: .*greater than 0"):
        Captioner.load(RELEASED, decode_timeout=0)
