"""The times that `init` estimates."""

import shutil

import pytest

from lstm_ls.cli import advice, main
from lstm_ls.cli.advice import Cost, Footage, collection_seconds, estimate_footage, rounded_time
from lstm_ls.video import clips
from lstm_ls.workflow.planning.inventory import SHARD_FILES
from videofiles import plain_frames, write_video

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def fixed_rates(monkeypatch):
    rates = {"START_UP_SECONDS": 20, "SCENES_PER_MINUTE": 10, "FINDING_SCENES": 6, "SELF_TEACHING": 600}
    rates |= {"QUICK_SCENE": 3, "CAREFUL_SCENE": 9, "TUNED": Cost(400, 5, 2.2, 1.4)}
    for name, value in rates.items():
        monkeypatch.setattr(advice, name, value)
    monkeypatch.setattr(advice, "usable_cores", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def write_seconds(file, seconds):
    write_video(file, plain_frames(200, 40), times=[seconds / 40 * number for number in range(40)])


def test_the_time_of_training_counts_each_split():
    assert advice.training_seconds({"train": 100, "validation": 10, "test": 50}, 2) == pytest.approx(745)
    assert advice.training_seconds({"train": 3}, 8) == 300


def test_a_collections_time_is_its_start_up_and_its_share_of_each_core():
    assert collection_seconds(Footage(3600, 600), 2) == (2900, 1100, 1700)
    assert collection_seconds(Footage(60, 10), 1) == (116, 56, 716)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(5, "1 minute"), (200, "3 minutes"), (2150, "35 minutes"), (7000, "2 hours"), (400_000, "5 days")],
)
def test_times_are_in_round_figures(seconds, text):
    assert rounded_time(seconds) == text


def test_a_short_file_is_one_scene_and_a_broken_one_is_none(tmp_path):
    write_seconds(tmp_path / "short.mp4", 2)
    write_seconds(tmp_path / "long.mp4", 600)
    (tmp_path / "broken.mp4").write_text("no video")
    (tmp_path / "empty.mp4").touch()
    sizes = {file.name: file.stat().st_size for file in tmp_path.iterdir()}
    assert estimate_footage(tmp_path, sizes) == pytest.approx((602, 101), rel=0.03)


def test_a_few_films_count_among_thousands_of_clips_of_which_few_are_opened(tmp_path, monkeypatch):
    write_seconds(tmp_path / "clip.mp4", 3)
    write_seconds(tmp_path / "film.mp4", 7200)
    sizes = {f"clip{n}.mp4": 6_000_000 + n for n in range(5000)}
    sizes |= {f"film{n}.mp4": 2_000_000_000 + n for n in range(5)}  # at a seventh of the clips' bit rate
    opened = []

    def probe_clips(spans, probe_clips=clips.probe_clips, **options):
        opened.extend(shutil.copy(tmp_path / f"{one.path.name[:4]}.mp4", one.path) for one in spans)
        return probe_clips(spans, **options)

    monkeypatch.setattr(clips, "probe_clips", probe_clips)
    assert estimate_footage(tmp_path, sizes) == pytest.approx((51_000, 11_000), rel=0.03)
    assert len(opened) <= 24


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """Return a function that makes a project of an hour's video, and returns what `init` said."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").mkdir()
    write_seconds(tmp_path / "videos/film.mp4", 3600)

    def run(*words):
        assert main(["init", ".", "--videos", "videos", *words]) == 0
        return capsys.readouterr().err

    return run


def test_init_gives_the_time_of_each_setting(init):
    said = init()
    assert "about 60 minutes of video" in said and "on 2 CPU cores" in said and "GPU" not in said
    assert [line for line in said.splitlines() if line.startswith("  ")] == [
        "  about 50 minutes with the present settings",
        "  about 20 minutes for less accurate captions: set `effort: quick` in config.yaml",
        "  about 30 minutes for captions between those two: set `self_taught: true` in config.yaml",
    ]


def test_init_gives_the_chosen_efforts_time_and_none_for_a_gpu(init, monkeypatch):
    monkeypatch.setattr("lstm_ls.runtime.gpus.is_offered", lambda: True)
    said = init("--effort", "quick")
    assert "about 20 minutes with the present settings" in said and "no estimate for a GPU" in said


@pytest.mark.parametrize(("videos", "cores"), [(1, 8), (SHARD_FILES + 1, 16)])
def test_a_large_machines_cores_count_as_far_as_the_shards_can_use_them(
    init, tmp_path, monkeypatch, videos, cores
):
    monkeypatch.setattr(advice, "usable_cores", lambda: 64)
    for number in range(1, videos):
        (tmp_path / f"videos/{number}.mp4").touch()
    assert f"on {cores} CPU cores" in init()


@pytest.mark.parametrize(("words", "downloads"), [([], True), (["--server", "http://127.0.0.1:1/v1"], False)])
def test_init_mentions_a_named_models_download_unless_a_server_has_it(init, words, downloads):
    assert ("weights for captioning" in init("--model", "some/model", *words)) == downloads


@pytest.mark.parametrize("source", [["--scenes"], ["--captions", "labels.csv"]])
@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--server", "http://127.0.0.1:1/v1", "--model", "llava"], "the server's speed"),
        (["--model", "Qwen/Qwen3-VL-2B-Instruct"], "only the default model"),
        (["--style", "detailed"], "how long the model's answers are"),
    ],
)
def test_init_says_what_it_cannot_estimate(init, tmp_path, source, words, reason):
    (tmp_path / "labels.csv").write_text("clip,caption\nfilm,a wall\n")
    said = init(*source, *words)
    assert "cannot be estimated" in said and reason in said and "minute" not in said


def test_videos_that_cannot_be_read_get_no_estimate(init, tmp_path):
    (tmp_path / "videos/film.mp4").write_text("no video")
    assert "none of the videos that were tried could be read" in init()
