"""The two efforts, from video files to captions, with a tiny random model and a tiny judge."""

import json
import shutil

import numpy as np
import pytest
import torch

from chatmodels import write_chat_model
from defaults import CAREFUL, experiment
from films import tiny_pretrained, write_film
from lstm_ls import Captioner, UserError
from lstm_ls.captioning.default_model import untrained_model
from lstm_ls.cli import main
from lstm_ls.data.tokens import tokenize
from lstm_ls.video.requests import Span

FILMS = {"shots": ["red", "green", "blue"], "still": ["green"] * 3, "back": ["white", "red", "white"]}


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """Each has three shots of a second, and is lossless."""
    folder = tmp_path_factory.mktemp("films")
    return {
        name: write_film(folder / f"{name}.mkv", [(colour, 10) for colour in colours], codec="ffv1")
        for name, colours in FILMS.items()
    }


def write_model(folder, frames=1):
    settings = tiny_pretrained(folder)
    settings["features"][0] |= {"frames": frames, "precision": "float32"}
    untrained_model(experiment(extends="pretrained", **settings)).write(folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("careful"))


@pytest.fixture(scope="module")
def careful(model):
    return Captioner.load(model, device="cpu")


def clips_of(captioner, *files):
    return list(captioner.reader.read(list(map(Span, files))))


def vision_tokens(captioner, file):
    return clips_of(captioner, file)[0].features_of(captioner.backends[0].base)


def test_a_caption_is_the_same_alone_in_any_order_and_beside_any_neighbours(careful, films):
    def results(clips):
        return [(list(one), one.ranking, one.consensus) for one in careful.candidates(clips)]

    clips = clips_of(careful, *films.values())
    alone = [results([clip])[0] for clip in clips]
    assert all(len(ranking) > 1 for _, ranking, _ in alone) and alone[0] != alone[1]
    for seed, order in enumerate([(2, 1, 0), (1, 1, 2, 0, 2)]):
        torch.manual_seed(seed)
        assert results([clips[number] for number in order]) == [alone[number] for number in order]


def test_a_video_whose_shots_differ_gets_candidates_from_all_of_them(careful, model, films):
    shots = Captioner.load(model, effort="quick").describe(films["shots"], every=1)
    first, middle, last = (tuple(tokenize(one.caption)) for one in shots)
    of_shots, of_still = (
        {tuple(tokenize(sentence)) for sentence in found.ranking}
        for found in careful.candidates(clips_of(careful, films["shots"], films["still"]))
    )
    assert {first, middle, last} <= of_shots
    assert {first, middle, last} & of_still == {middle}


def test_only_views_that_differ_are_encoded(careful, films):
    assert [len(vision_tokens(careful, file)) for file in films.values()] == [3, 1, 2]


def test_each_view_may_have_several_frames_and_the_first_is_what_quick_reads(films, tmp_path):
    model = write_model(tmp_path, frames=2)
    careful, quick = (Captioner.load(model, effort=effort) for effort in ("careful", "quick"))
    views, single = (vision_tokens(one, films["shots"]) for one in (careful, quick))
    assert (len(views), len(single)) == (3 * 2, 2)
    np.testing.assert_allclose(views[:2], single, atol=1e-3)
    (found,) = careful.candidates(clips_of(careful, films["shots"]))
    assert tokenize(quick.caption(films["shots"])) in map(tokenize, found.ranking)


def test_quick_and_a_prompt_read_one_view_of_a_careful_folder_and_need_no_judge(films, tmp_path, capsys):
    model = write_model(tmp_path)
    shutil.rmtree(tmp_path / "siglip")
    with pytest.raises(UserError, match="siglip"):
        Captioner.load(model)
    for options, others in (
        ({"style": "detailed"}, [("motion", 1)]),  # for the sentence on the camera
        ({"prompt": "Why?", "effort": "careful"}, []),
        ({"effort": "quick"}, []),
    ):
        captioner = Captioner.load(model, **options)
        assert [(one.family, one.views) for one in captioner.reader.backbones] == [("vlm", 1), *others]
    assert main(["caption", "--model", str(model), "--effort", "quick", str(films["shots"])]) == 0
    assert capsys.readouterr().out == f"{films['shots']}\t{captioner.caption(films['shots'])}\n"


def test_only_careful_downloads_the_judge(films, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    named = write_chat_model(tmp_path / "named", "llava")
    assert Captioner.load(named, effort="quick").caption(films["still"])
    with pytest.raises(UserError, match=r"(?s)siglip2.*The first use needs a connection"):
        Captioner.load(named)


def with_edited_rank(model, copy, **changes):
    card = json.loads((shutil.copytree(model, copy) / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(card | {"rank": card["rank"] | changes}))
    return copy


def test_a_weight_of_zero_in_the_card_turns_its_feature_off(model, films, tmp_path):
    weights = {"energy": -1, "length": 0, "candidates": 0, "verb": 0, "text": 0}
    captioner = Captioner.load(with_edited_rank(model, tmp_path / "edited", weights=weights), device="cpu")
    assert [one.family for one in captioner.reader.backbones] == ["vlm"]
    (clip,) = clips_of(captioner, films["shots"])
    (found,) = captioner.candidates([clip])
    sampled = captioner.backends[0].sample(clip, CAREFUL["samples"], captioner.settings.max_words).log_probs
    assert found.ranking == sorted(found.ranking, key=lambda sentence: -sampled[sentence])


@pytest.mark.parametrize(
    "changes", [{"folds": 2, "weights": None}, {"evidence": ["similar"]}, {"evidence": ["partners"]}]
)
def test_a_card_whose_reranker_lacks_a_part_is_refused(model, tmp_path, changes):
    with pytest.raises(UserError, match=r"model\.json is damaged \(rank: "):
        Captioner.load(with_edited_rank(model, tmp_path / "edited", **changes))
