"""Where `lstm-ls caption` and `Captioner` take their time limit from."""

from pathlib import Path

import pytest

from lstm_ls import Captioner, UserError
from lstm_ls.captioning import captioner
from lstm_ls.cli import main
from lstm_ls.runtime.errors import Failure

MODEL = Path(__file__).parents[1] / "released/1/model"


@pytest.fixture(autouse=True)
def limits(tmp_path, monkeypatch):
    """No backbone is loaded, and decoding only notes its limit."""

    class Extractor:
        def __init__(self, description, *_):
            self.description = description

    def decode_clips(*_, workers, timeout):
        found.append(timeout)
        yield Failure("it took too long")

    found = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(captioner, "pinned_weights", lambda *_: None)
    monkeypatch.setattr(captioner, "Extractor", Extractor)
    monkeypatch.setattr(captioner, "decode_clips", decode_clips)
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
def test_the_command_takes_the_flag_or_the_projects_setting(limits, capsys, config, flags, limit):
    if config:
        Path("config.yaml").write_bytes(config)
    assert main(["caption", "--model", str(MODEL), "a.mp4", *flags]) == 1
    assert limits == [limit]
    assert ("Warning" in capsys.readouterr().err) == (config == b"decode_timeout: 30s")


def test_python_takes_an_argument(limits):
    with pytest.raises(UserError, match="too long"):
        Captioner.load(MODEL, decode_timeout=3).caption("a.mp4")
    assert limits == [3]
    with pytest.raises(UserError, match=r"decode_timeout: .*greater than 0"):
        Captioner.load(MODEL, decode_timeout=0)
