import pytest

from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.config.project import Config
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.plan import Plan

pytestmark = pytest.mark.quick


def test_an_experiment_names_only_what_differs():
    config = load_config(
        {
            "experiments": {
                "quick": {"features": ["resnet18"], "lists": {"k": 3}, "seeds": [0, 1, 2]},
                "imported": {"extends": "siglip2", "features": [{"file": "features.npz"}]},
            }
        }
    )
    paper, quick, siglip2, imported = (
        config.experiments[name] for name in ("paper", "quick", "siglip2", "imported")
    )
    assert (config.experiment, paper.model.hidden_size, paper.lists.k) == ("paper", 1024, 4)
    assert [source.family for source in paper.features + quick.features] == ["vgg19", "c3d", "timm"]
    assert (quick.lists.k, quick.train) == (3, paper.train)
    assert imported.train == siglip2.train != paper.train


def test_a_backbones_new_source_inherits_nothing_of_the_old():
    backbones = {"siglip2": {"hub": "google/another"}, "vgg19": {"url": "http://127.0.0.1/vgg19.pth"}}
    config = load_config({"backbones": backbones, "experiments": {"a": {"features": [*backbones, "dinov2"]}}})
    siglip2, vgg19, dinov2 = config.experiments["a"].features
    assert (siglip2.revision, vgg19.hub, vgg19.frames, len(dinov2.revision)) == (None, None, 28, 40)


def test_numbers_that_snakemake_hands_over_as_text():
    as_text = {"train": {"learning_rate": "1e-3", "epochs": "5", "patience": "null"}}
    as_numbers = {"train": {"learning_rate": 0.001, "epochs": 5, "patience": None}}
    first, second = (load_config({"experiments": {"paper": changes}}) for changes in (as_text, as_numbers))
    assert first == second


def test_a_frozen_config_gives_jobs_the_same_steps():
    config = load_config({"datasets": {"mine": {"videos": "vidéos", "captions": "~/a.csv"}}})
    thawed = Config.model_validate_json(config.model_dump_json())
    ours, theirs = (Plan(one).result("publish", "mine", experiment="paper") for one in (thawed, config))
    assert ours.one("score").key == theirs.one("score").key


@pytest.mark.parametrize(
    ("user", "message"),
    [
        (
            {"experiments": {"a": {"train": {"epoch": 5}}}},
            r"experiments.a.train.epoch: .*did you mean 'epochs'",
        ),
        ({"experimnt": "paper"}, "did you mean 'experiment'"),
        ({"experiment": "nope"}, "no experiment 'nope'. Choose from: .*paper"),
        ({"experiments": {"a": {"lists": {"k": 1}}}}, "experiments.a.lists.k"),
        ({"experiments": {"a": {"extends": "b"}, "b": {"extends": "a"}}}, "circle"),
        ({"experiments": {"a": {"seeds": [1, 1]}}}, "listed twice"),
        ({"datasets": {"../up": {"videos": "v"}}}, "may hold only"),
        ({"datasets": {"mine": {}}}, "set `videos` and `captions`"),
    ],
)
def test_mistakes_are_named(user, message):
    with pytest.raises(UserError, match=message):
        load_config(user)


def steps_of(user):
    def walk(step):
        return {(step.stage, step.key)}.union(*map(walk, step.needs))

    config = load_config({"experiment": "siglip2", **user})
    return walk(Plan(config).result("publish", "msvd").one("score"))


def siglip2(**changes):
    return {"experiments": {"siglip2": changes}}


TRAIN = {"train", "generate", "score"}
LISTS = {"lists", "triplets", *TRAIN}


@pytest.mark.parametrize(
    ("user", "stages"),
    [
        ({"device": "cpu", "cache_dir": "elsewhere", "datasets": {"msvd": {"shards": 3}}}, set()),
        ({"experiment": "same", "experiments": {"same": {"extends": "siglip2"}}}, set()),
        ({"score": {"meteor": False}}, {"score"}),
        (siglip2(generate={"beam_size": 2}), {"generate", "score"}),
        (siglip2(model={"hidden_size": 8}), TRAIN),
        (siglip2(seeds=[7]), TRAIN),
        (siglip2(lists={"k": 3}), LISTS),
        (siglip2(pool={"normalise": False}), TRAIN),
        (
            {"datasets": {"msvd": {"missing_clips": "skip"}}},
            {"check", "usable", "split", "vocabulary", *LISTS},
        ),
    ],
)
def test_a_setting_moves_only_the_steps_that_depend_on_it(user, stages):
    assert {stage for stage, _ in steps_of(user) - steps_of({})} == stages


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            b"datasets:\n  a: {}\ndevice: cpu\ndatasets:\n  b: {}\n",
            "`datasets` is set at line 1 and at line 4",
        ),
        (b"score: {meteor: true, meteor: false}", "`meteor` is set at line 1 and at line 1"),
        (b'device: cpu\ncache_dir: "C:\\Users\\me"', "line 2 is not valid YAML.*single quotes"),
        ("cache_dir: vidéos".encode("cp1252"), "Save it as UTF-8"),
        (b"- a list", "must hold `key: value` settings"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_yaml(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    "user",
    [
        {"backbones": {"smolvlm": {"precision": "fast"}}},
        {"backbone_defaults": {"precision": "fast"}},
        {"experiments": {"a": {"features": [{"backbone": "siglip2", "precision": "fast"}]}}},
        {"search": {"features": {"precision": "fast"}}},
    ],
    ids=lambda user: next(iter(user)),
)
def test_the_precision_fast_is_refused_with_its_replacement(user):
    with pytest.raises(UserError, match=r"\.precision: `fast` has been removed\. Write `int8`"):
        load_config(user)


def test_a_path_may_start_with_a_tilde_that_names_nobody():
    assert str(load_config({"cache_dir": "~no such user/cache"}).cache_dir) == "~no such user/cache"
