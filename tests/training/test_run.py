"""One training, from its data to its model folder: what it writes, resumes from, and starts from."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from defaults import experiment
from lstm_ls.captioning.backends.loading import load_backend
from lstm_ls.captioning.card import read_card
from lstm_ls.captioning.folder import Member
from lstm_ls.features.backbones.c3d import FINE_TUNED, MMACTION
from lstm_ls.features.clips import Clip
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.documents import read_document
from lstm_ls.training.checkpoints import Checkpoints
from lstm_ls.training.dataset import TrainingSet
from lstm_ls.training.run import TrainingRun
from lstm_ls.training.validation import Validation
from rankedlists import captions_table, training_set
from tinymodels import as_clips, best_captions, texts, tiny_card, vocabulary

SETTINGS = experiment(
    model={"hidden_size": 16, "dropout": 0}, train={"epochs": 1, "min_batches": 1, "learning_rate": 0.05}
)
CLIPS, SENTENCES, CPU = as_clips(np.eye(2)), texts([[3, 4], [3, 5]]), torch.device("cpu")
MEMBERS, DISTANCES = [[0, 1], [1, 0]], [[0, 2], [0, 2]]
RUN = TrainingRun(
    tiny_card(SETTINGS.model),
    SETTINGS.train,
    0,
    training_set(CLIPS, range(2), SENTENCES, MEMBERS, DISTANCES),
    Validation(CLIPS, [[one] for one in SENTENCES]),
    vocabulary(8),
    CPU,
)


def train(folder, run=RUN, **changes):
    replace(run, settings=run.settings.model_copy(update=changes)).train(folder / "model", folder / "history")
    return folder / "model"


def with_backbone(family, preprocessing):
    """The run, with features that are said to be of that backbone."""
    spec = BackboneSpec(
        **dict.fromkeys(("weights", "hub", "revision", "url")),
        **{"backbone": family, "family": family, "sha256": "0", "frames": 1, "precision": "mixed"},
        preprocessing=preprocessing,
    )
    clips = [Clip({spec.identity: row[None]}) for row in np.eye(2, dtype=np.float32)]
    card = RUN.card.model_copy(update={"features": (spec,)})
    return replace(RUN, card=card, data=replace(RUN.data, clips=clips), validation=None)


def test_it_writes_a_model_that_captions_and_a_history_and_leaves_no_checkpoint(tmp_path):
    folder = train(tmp_path, epochs=20)
    assert best_captions(load_backend(Member.read(folder), CPU), CLIPS) == SENTENCES
    history = read_document(tmp_path / "history", "training")
    assert (history["tied_pairs"], history["ordered_pairs"]) == (0, 1)
    assert history["epochs"][history["best_epoch"] - 1]["validation_cider"] > 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["history", "model"]


EDITS = {
    "nothing": {},
    "features": {"data": replace(RUN.data, clips=CLIPS[::-1])},
    "captions": {"data": replace(RUN.data, captions=SENTENCES[::-1])},
    "owners": {"data": replace(RUN.data, owners=np.array([1, 0]))},
    "scores": {"data": training_set(CLIPS, range(2), SENTENCES, MEMBERS, [[2, 0], [0, 2]])},
    "words": {"vocabulary": vocabulary(9)},
    "references": {"validation": Validation(CLIPS, [["w3"], ["w4"]])},
}


@pytest.mark.parametrize("edit", EDITS)
def test_it_resumes_only_from_a_checkpoint_of_the_same_data(tmp_path, monkeypatch, caplog, edit):
    monkeypatch.setattr(Checkpoints, "retire", lambda _: None)
    train(tmp_path)
    with caplog.at_level("INFO", "lstm_ls"):
        train(tmp_path, replace(RUN, **EDITS[edit]))
    assert ("Training resumes" in caplog.text) == (edit == "nothing")


def test_the_word_limit_covers_the_longest_caption_and_the_parents_limit(tmp_path):
    long = replace(RUN.data, captions=texts([[3] * 45, [4]]))
    parent = train(tmp_path / "parent", replace(RUN, data=long))
    child = train(tmp_path / "child", init_from=parent)
    assert read_card(parent).word_limit == read_card(child).word_limit == 45


def test_a_parent_must_read_the_same_features_except_for_c3ds_channel_order(tmp_path):
    c3d, timm = (train(tmp_path / name, with_backbone(name, FINE_TUNED)) for name in ("c3d", "timm"))
    assert read_card(train(tmp_path / "child", with_backbone("c3d", MMACTION), init_from=c3d)).weights_sha256
    with pytest.raises(UserError, match="trained on other features"):
        train(tmp_path / "refused", with_backbone("timm", MMACTION), init_from=timm)


def test_captions_without_a_video_are_learnt_from_their_embeddings(tmp_path):
    run, unpaired = with_backbone("siglip", MMACTION), texts([[6, 7], [7, 6]])
    captions = captions_table(zip(["x", "y", "?", "?"], SENTENCES + unpaired, strict=True))
    data, embeddings = TrainingSet.of(run.data.clips, ["x", "y"], captions), np.eye(2, dtype=np.float32)
    run = replace(run, data=data, embeddings={"unpaired": embeddings})
    backend = load_backend(Member.read(train(tmp_path, run, epochs=40, listwise_weight=0)), CPU)
    assert best_captions(backend, backend.clips_for_texts(embeddings, data.clips, run.seed)) == unpaired
