"""Every way in which Java can fail gives an error with a name. A script plays the failing jar."""

import os

import pytest

from lstm_ls.scoring import jars
from lstm_ls.scoring.jars import JavaFailed
from lstm_ls.scoring.meteor import meteor_process, meteor_score
from lstm_ls.scoring.tokenizers import ptb_tokens

ANSWER_SCORE = "read line; echo" + " 1.0" * 23


def meteor_of(java, prediction="a dog"):
    with meteor_process(java) as jar:
        return meteor_score(jar, {"clip": prediction}, {"clip": ["a dog"]})


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("cat; echo Out of memory >&2; exit 1", "(?s)PTB tokenizer exited with status 1.*Out of memory"),
        ("head -n 1", "returned 1 lines for 2"),
        ("echo a warning; cat", "returned 3 lines for 2"),
        ("printf 'a dog\\na c'", "returned 2 lines for 2"),
    ],
)
def test_a_failing_tokenizer(program, script, message):
    with pytest.raises(JavaFailed, match=message):
        ptb_tokens(["a dog", "a cat"], program("java", script))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "echo OutOfMemoryError >&2; exit 1",
            "(?s)METEOR exited with status 1.*OutOfMemoryError.*--no-meteor",
        ),
        ("read line; echo Error: specify SCORE or EVAL", "unexpected answer 'Error"),
        (f"{ANSWER_SCORE}; read line; echo 0.5", "exited with status 0"),
        (f"{ANSWER_SCORE}; read line; printf '0.5\\n0.'; kill -9 $$", "killed by signal 9"),
        (f"{ANSWER_SCORE}; read line; echo 0,5; echo 0,5", "unexpected answer '0,5'"),
        (f"{ANSWER_SCORE}; read line; echo NaN; echo NaN", "impossible score"),
    ],
)
def test_a_failing_meteor(program, script, message):
    with pytest.raises(JavaFailed, match=message):
        meteor_of(program("java", script))


def test_a_flood_of_warnings_blocks_nothing(program):
    flood = "head -c 1000000 /dev/zero >&2"
    assert meteor_of(program("java", f"{flood}; {ANSWER_SCORE}; read line; echo 0.25; echo 0.5")) == 50


@pytest.mark.parametrize(
    "use",
    [
        meteor_of,
        lambda java: meteor_of(java, "fills the pipe " * 100_000),
        lambda java: ptb_tokens(["a"], java),
    ],
)
def test_a_java_that_hangs_is_stopped(program, monkeypatch, use):
    monkeypatch.setattr(jars, "TIME_LIMIT", 0.2)
    with pytest.raises(JavaFailed, match=r"no answer in 0\.2 seconds"):
        use(program("java", "exec sleep 60"))


def test_real_java_out_of_memory(java, monkeypatch):
    monkeypatch.setattr(jars, "_OPTIONS", ("-Xmx16m",))
    with pytest.raises(JavaFailed, match="OutOfMemoryError"):
        meteor_of(java)


def test_an_interruption_leaves_no_java_behind(java):
    with pytest.raises(KeyboardInterrupt), meteor_process(java) as jar:
        raise KeyboardInterrupt
    with pytest.raises(ProcessLookupError):
        os.kill(jar.process.pid, 0)
