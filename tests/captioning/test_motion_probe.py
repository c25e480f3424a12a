import numpy as np
import pytest

from lstm_ls.captioning.motion.camera_claims import with_camera
from lstm_ls.captioning.motion.probe import read_probe, write_probe
from lstm_ls.captioning.motion.revision import edited_sentences
from lstm_ls.config.load import load_config
from lstm_ls.config.settings import DETAILED_PROMPT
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
        made.append(
            Example(
                *inputs,
                rng.normal(size=8),
                [f"{rng.choice(THINGS)} {phrases[number % 2]}."],
                f"film{number // 2}",
            )
        )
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


def test_a_noun_that_only_goes_with_a_movement_is_left_to_the_picture():
    rng, made = np.random.default_rng(0), []
    for number in range(200):
        runs = number % 2
        is_dog = runs != (rng.random() < 0.1)
        movement, looks = rng.normal(0, 0.2, (2, 10)) + np.outer([runs, is_dog], np.eye(10)[0]) * 2
        caption = f"A {'dog' if is_dog else 'cat'} {'runs' if runs else 'sleeps'}."
        made.append(Example(movement, np.zeros(0), looks, [caption], str(number)))
    assert sorted(fit_probe(made).phrases) == ["runs", "sleeps"]


def test_the_rare_words_of_a_few_unusual_clips_are_not_learnt():
    made = examples(("sits", "sits"), 200, signal=0)
    for number in (0, 10, 20):
        made[number] = made[number]._replace(movement=np.full(20, 3.0), captions=["A chimpanzee sits."])
    assert fit_probe(made).terms == []


def test_a_phrase_is_completed_by_a_word_that_is_too_rare_to_be_learnt():
    made = examples(("zooms out", "stays"), 40)
    for number in (0, 6, 12):
        made[number] = made[number]._replace(captions=["The dog zooms in."])
    probe = fit_probe(made)
    assert ("in",) not in probe.terms
    assert "zooms in" in probe.phrases


def test_synonyms_are_learnt_from_enough_clips():
    verbs = ["opens", "shuts", "unlocks", "closes", "unbolts", "slams", "unbars", "locks", "frees", "bolts"]
    made = [one._replace(captions=[f"She {verbs[n % 10]} it."]) for n, one in enumerate(examples(verbs, 300))]
    assert {*fit_probe(made).phrases} == {*verbs, *(f"{verb} it" for verb in verbs)}


@pytest.mark.parametrize(
    ("sentence", "edited"),
    [
        ("Anna, in red, picks up (slowly).", ["Anna, in red, puts down (slowly)."]),
        ("Picks the cup up!", ["Puts the cup up!", "Picks the cup down!", "Puts the cup down!"]),
        ("A man walks.", []),
    ],
)
def test_an_edit_changes_only_one_phrase_or_two(sentence, edited):
    opposites = {"picks up": ["puts down"], "Picks": ["puts"], "up": ["down"]}
    assert list(edited_sentences(sentence, [("picks",), ("up",)], opposites.__getitem__)) == edited


ASKED, DETAILED = {"prompt": "How does the camera move?"}, {"prompt": DETAILED_PROMPT}
TUNED, MEASURED = DETAILED | {"adapter_rank": 4}, "The camera pans right."


@pytest.mark.parametrize(
    ("settings", "caption", "expected"),
    [
        (ASKED, "The camera pans left.", MEASURED),
        (ASKED, "A dog runs. The camera is slowly zooming in! It barks", f"A dog runs. It barks. {MEASURED}"),
        (ASKED, "A man rides as the camera pans to follow him.", f"A man rides. {MEASURED}"),
        (ASKED, "The camera tilts up to reveal a tower.", f"The video shows a tower. {MEASURED}"),
        (ASKED, "Yes, she looks at the camera and moves away.", None),
        (ASKED, "The man nearest the camera moves a chair.", None),
        (DETAILED, "A man holds a camera.", f"A man holds a camera. {MEASURED}"),
        (TUNED, "A dog runs. The camera is static.", f"A dog runs. {MEASURED}"),
        (TUNED, "The camera follows a dog.", None),
    ],
)
def test_the_measured_movement_replaces_only_a_models_guess(settings, caption, expected):
    model = load_config({}).experiments["pretrained"].model.model_copy(update=settings)
    assert model.states_camera
    assert with_camera(caption, "pans right", model) == (expected or caption)
    assert with_camera(caption, None, model) == caption
