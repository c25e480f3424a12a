"""Naming a model or a server: in `init`, on the command line, and in the settings."""

import pytest

from lstm_ls.captioning.card import Card
from lstm_ls.captioning.choices import STYLES, choose_model
from lstm_ls.captioning.folder import Member, ModelPackage
from lstm_ls.cli import main
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.graph.collection import caption_step
from videofiles import plain_frames, write_video

pytestmark = pytest.mark.quick

URL, HUB_ID = "http://127.0.0.1:1/v1", "Qwen/Qwen3-VL-2B-Instruct"


@pytest.fixture(autouse=True)
def among_videos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/ferry.mp4").touch()
    (tmp_path / "labels.csv").write_text("clip,caption\nferry,a ferry\n")


def init(tmp_path, *words):
    """Return the settings that `init` wrote, or None if it refused."""
    status, file = main(["init", ".", "--videos", "videos", *words]), tmp_path / "config.yaml"
    assert file.exists() == (status == 0)
    return None if status else load_config(read_yaml(file))


def with_model(experiment="pretrained", **model):
    return load_config({"experiments": {experiment: {"model": model}}}).experiments[experiment]


def write_folder(folder, **model):
    settings = with_model(**model)
    card = Card.new(settings.usable_model, [], settings.pool)
    ModelPackage([Member(card)], settings.generate).write(folder)


def test_a_collection_with_a_server_downloads_no_captioning_model(tmp_path, capsys):
    config = init(
        tmp_path, "--server", f"{URL}/chat/completions", "--model", "1.5", "--prompt", "Who: {x} é?"
    )
    model = config.experiments["pretrained"].model
    assert (model.decoder, model.server, model.name, model.prompt) == ("server", URL, "1.5", "Who: {x} é?")
    assert f"by sending frames to {URL}" in capsys.readouterr().err
    assert [step.stage for step in caption_step(config, "custom", []).needs] == ["scenes"]


def test_a_style_alone_is_the_default_models_prompt(tmp_path):
    model = init(tmp_path, "--style", "detailed").experiments["pretrained"].model
    assert (model.decoder, model.prompt) == ("pretrained", STYLES["detailed"])


@pytest.mark.parametrize(
    ("words", "selected"), [(["--scenes"], "pretrained"), (["--captions", "labels.csv"], "tuned")]
)
def test_a_hub_id_captions_scenes_or_is_tuned_on_captions(tmp_path, words, selected):
    model = init(tmp_path, "--model", HUB_ID, *words).experiments[selected].model
    assert (model.decoder, model.name) == ("transformers", HUB_ID)


@pytest.mark.parametrize("effort", [None, "quick", "careful"])
def test_an_effort_is_the_collections_own(tmp_path, effort):
    config = init(tmp_path, *["--effort", effort] * bool(effort))
    assert (config.datasets["custom"].effort, config.datasets["custom"].self_taught) == (effort, False)
    assert caption_step(config, "custom", []).settings["captioner"].generate.effort == (effort or "careful")


def test_with_captions_an_effort_is_that_of_the_tuned_model_and_of_its_base(tmp_path):
    experiments = init(tmp_path, "--captions", "labels.csv", "--effort", "quick").experiments
    assert [experiments[name].generate.effort for name in ("tuned", "pretrained")] == ["quick"] * 2


@pytest.mark.parametrize(
    ("minutes", "words", "is_suggested"),
    [
        (60, [], True),
        (10, [], False),
        (60, ["--effort", "quick"], False),
        (60, ["--effort", "careful"], False),
        (60, ["--style", "detailed"], False),
        (60, ["--server", URL, "--model", "llava"], False),
    ],
)
def test_self_teaching_is_suggested_where_it_works_and_saves_time(
    tmp_path, capsys, minutes, words, is_suggested
):
    write_video("videos/ferry.mp4", plain_frames(200, 40), times=[1.5 * minutes * n for n in range(40)])
    init(tmp_path, *words)
    assert ("set `self_taught: true` in config.yaml" in capsys.readouterr().err) == is_suggested
    if is_suggested:
        (file := tmp_path / "config.yaml").write_text(
            file.read_text().replace("taught: false", "taught: true")
        )
        assert caption_step(load_config(read_yaml(file)), "custom", []).all("train")


def test_a_folder_of_ours_captions_scenes_with_its_own_settings(tmp_path, capsys):
    write_folder(tmp_path / "model", name=HUB_ID)
    for words in (["--style", "short"], ["--server", URL], ["--captions", "labels.csv"]):
        assert init(tmp_path, "--model", "model", *words) is None
    assert capsys.readouterr().err.count("has its own settings") == 2
    config = init(tmp_path, "--model", "model")
    assert str(config.datasets["custom"].model) == "model" and not config.servers


def test_a_folders_server_enters_a_project_only_if_the_user_names_it(tmp_path, capsys):
    write_folder(tmp_path / "model", name="llava", server=URL)
    assert init(tmp_path, "--model", "model") is None
    assert "which is used only if you name it" in capsys.readouterr().err
    assert init(tmp_path, "--model", "model", "--server", URL).servers == {URL}


@pytest.mark.parametrize(
    ("model", "server", "words"),
    [
        (None, URL, "give --model NAME"),
        (" ", URL, "give --model NAME"),
        ("llava", "127.0.0.1:1", "should be a URL"),
        ("llava", "http://127.0.0.1:port/v1", "should be a URL"),
        ("llava", "http://[secret/v1", "should be a URL"),
        ("llava", "http://me:secret@127.0.0.1:1/v1", "Put a key in LSTM_LS_API_KEY"),
        ("llava", f"{URL}?key=secret", "Put a key in LSTM_LS_API_KEY"),
        ("llava:7b", None, "add --server URL"),
        ("videos/model", None, "is not a model folder"),
    ],
)
def test_a_wrong_choice_is_explained_without_its_password(model, server, words):
    with pytest.raises(UserError, match=words) as caught:
        choose_model(model, server, None, None)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("experiment", "model", "words"),
    [
        ("pretrained", {"server": URL}, "set model.name"),
        ("pretrained", {"server": f"{URL}?key=secret", "name": "a"}, "model.server: should hold no password"),
        ("pretrained", {"server": URL, "name": "a", "revision": "b"}, "model.name that is a hub id"),
        ("pretrained", {"server": URL, "name": "a", "frame_size": 8}, "model.frame_size"),
        ("pretrained", {"frame_size": 256}, "a backbone sets the size"),
        ("tuned", {"server": URL, "name": "a"}, "cannot be trained here"),
        ("siglip2", {"server": URL, "name": "a"}, "extends `pretrained`"),
    ],
)
def test_settings_that_do_not_go_together(experiment, model, words):
    with pytest.raises(UserError, match=words) as caught:
        with_model(experiment, **model)
    assert "secret" not in str(caught.value)
