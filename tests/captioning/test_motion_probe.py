import numpy as np
import pytest

from lstm_ls.captioning.motion.camera_claims import with_camera
from lstm_ls.captioning.motion.probe import MotionProbe, read_probe, write_probe
from lstm_ls.captioning.motion.revision import edited_sentences
from lstm_ls.data.tokens import tokenize
from lstm_ls.runtime.errors import UserError
from lstm_ls.training.motion import Example, fit_probe

THINGS = ("A man", "A woman", "The dog", "A child")


def examples(phrases, clips=60, signal=1.0, in_change=False):
    """Clips whose first input, of their movement or of their change, tells their phrase."""
    rng, made = np.random.default_rng(0), []
    for number in range(clips):
        inputs = [rng.normal(0, 0.2, 20), rng.normal(0, 0.2, 30)]
        inputs[in_change][0] += signal * (1 if number % 2 else -1)
        made.append(Example(*inputs, [f"{rng.choice(THINGS)} {phrases[number % 2]}."], f"film{number // 2}"))
    return made


def preferred(probe, example, phrases):
    log_odds = np.concatenate([example.movement, example.change, [1]]) @ probe.weights
    return max(phrases, key=lambda phrase: probe.score(tokenize(phrase), log_odds))


@pytest.mark.parametrize("in_change", [False, True])
@pytest.mark.parametrize(
    "phrases",
    [
        ("sits down", "stands up"),
        ("from left to right", "from right to left"),
        ("坐下", "站起来"),
        ("nach Links", "weg"),
    ],
)
def test_the_probe_finds_the_phrases_that_motion_predicts_and_no_other_word(phrases, in_change):
    made = examples(phrases, 80, in_change=in_change)
    probe = fit_probe(made[:60])
    assert sorted(probe.phrases) == sorted(phrases)
    assert [preferred(probe, one, phrases) for one in made[60:]] == list(phrases) * 10


@pytest.mark.parametrize("clips", [0, 1, 4, 30, 200])
def test_captions_that_do_not_depend_on_motion_give_an_empty_probe(clips):
    probe = fit_probe(examples(("sits down", "stands up"), clips, signal=0))
    assert (probe.terms, probe.phrases) == ([], [])


def test_clips_without_any_movement_give_an_empty_probe():
    made = [one._replace(movement=np.zeros(20), change=np.zeros(0)) for one in examples(("sits", "stands"))]
    assert fit_probe(made).terms == []


def test_what_one_source_shows_is_not_learnt():
    made = [one._replace(source=one.captions[0][-4:]) for one in examples(("sits down", "stands up"))]
    assert fit_probe(made).terms == []


def test_a_probe_is_read_as_it_was_written_and_damage_is_reported(tmp_path):
    probe, file = fit_probe(examples(("sits down", "stands up"))), tmp_path / "probe"
    write_probe(file, probe)
    read = read_probe(file, None)
    assert (read.terms, read.phrases) == (probe.terms, probe.phrases)
    assert read.weights == pytest.approx(probe.weights, rel=1e-5)
    file.write_bytes(file.read_bytes()[:40])
    with pytest.raises(UserError, match="damaged"):
        read_probe(file, None)


@pytest.mark.parametrize(
    ("sentence", "edited"),
    [
        ("Anna, in red, sits down (slowly).", ["Anna, in red, stands up (slowly)."]),
        ("Sits right down!", ["Stands up!"]),
        ("A man walks.", []),
    ],
)
def test_an_edit_changes_only_the_phrase(sentence, edited):
    probe = MotionProbe([("sits",), ("down",)], [], np.zeros((1, 2)))
    assert list(edited_sentences(sentence, probe, ["stands up"])) == edited


@pytest.mark.parametrize(
    ("caption", "always", "expected"),
    [
        ("The camera pans left.", False, "The camera pans right."),
        (
            "A dog runs. The camera is slowly zooming in! It barks",
            False,
            "A dog runs. It barks. The camera pans right.",
        ),
        (
            "Yes, she looks at the camera and moves away.",
            False,
            "Yes, she looks at the camera and moves away.",
        ),
        ("A man holds a camera.", True, "A man holds a camera. The camera pans right."),
    ],
)
def test_the_measured_movement_replaces_a_models_guess(caption, always, expected):
    assert with_camera(caption, "pans right", always=always) == expected
