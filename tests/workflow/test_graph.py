"""The table of reruns in docs/configuration.md, without Snakemake.

A job runs when its step has a new key, or when the signature of the files that it reads has changed.
"""

import os
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import yaml

from lstm_ls.collection.decisions import Decision, record, reviews_file
from lstm_ls.config.load import load_config
from lstm_ls.config.registry import BACKENDS
from lstm_ls.config.sections import merge
from lstm_ls.workflow.planning.changes import PACKAGE
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import STAGES

pytestmark = pytest.mark.quick

SETTINGS = {
    "experiment": "siglip2",
    "datasets": {
        "custom": {"videos": "clips", "captions": "captions.csv", "shards": 2},
        "archive": {"videos": "clips", "scenes": True},
    },
}
GENERATE = {"generate", "score"}
TRAIN = {"train", *GENERATE}
LISTS = {"lists", "triplets", *TRAIN}
USABLE = {"usable", "split", "vocabulary", *LISTS}
CATALOG = {"catalog", "check", *USABLE}
VIEWS = load_config({}).experiments["pretrained"].rank.views


@pytest.fixture(autouse=True)
def in_an_empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def config(*changes):
    """The settings with changes, each written as for `--set`."""
    settings = SETTINGS
    for change in changes:
        name, _, text = change.partition("=")
        value = yaml.safe_load(text)
        for key in reversed(name.split(".")):
            value = {key: value}
        settings = merge(settings, value)
    return load_config(settings)


def steps(*changes, result=("publish", "custom")):
    return Plan(config(*changes)).result(*result).before


def new(before, after):
    """The number of steps, by stage, that only `after` has."""
    done = {step.key for step in before}
    return Counter(step.stage for step in after if step.key not in done)


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        (
            "device=cpu cache_dir=elsewhere decode_timeout=5 scratch_gb=1 checkpoint_minutes=9 "
            "cluster.account=lab datasets.custom.shards=3 experiments.best.seeds=[1]",
            set(),
        ),
        ("score.meteor=false", {"score"}),
        ("score.split=validation", GENERATE),
        ("experiments.siglip2.generate.beam_size=2", GENERATE),
        ("experiments.siglip2.model.hidden_size=16", TRAIN),
        ("experiments.siglip2.pool.normalise=false", TRAIN),
        ("experiments.siglip2.train.learning_rate=0.01", TRAIN),
        ("experiments.siglip2.train.graded=true", {"triplets", *TRAIN}),
        ("experiments.siglip2.lists.k=2", LISTS),
        ("experiments.siglip2.vocabulary.min_count=3", {"vocabulary", *LISTS}),
        ("experiments.siglip2.subset.clips=5", USABLE - {"usable"}),
        ("datasets.custom.missing_clips=skip", {"check", *USABLE}),
        ("datasets.custom.split.seed=1", CATALOG),
        ("datasets.custom.times=seconds", CATALOG),
        ("datasets.custom.text_files=whole", CATALOG),
        ("datasets.custom.source_pattern=(.+)_a", CATALOG),
        ("datasets.custom.columns.caption=Text", CATALOG),
        ("backbones.siglip2.precision=int8", {"weights", "decode", "extract", *USABLE}),
    ],
)
def test_a_setting_runs_its_stage_and_those_after(changes, stages):
    assert new(steps(), steps(*changes.split())) == dict.fromkeys(stages, 1)


def test_a_further_seed_or_backbone_leaves_the_first_alone():
    assert new(steps(), steps("experiments.siglip2.seeds=[0, 1]")) == dict.fromkeys(TRAIN, 1)
    both = steps("experiments.siglip2.features=[siglip2, dinov2]")
    assert new(steps(), both) == dict.fromkeys({"weights", "decode", "extract", *USABLE}, 1)


def test_an_experiments_name_is_in_no_key():
    assert not new(steps(), steps("experiment=mine", "experiments.mine.extends=siglip2"))


def test_the_ranking_term_is_in_no_key_where_it_has_no_weight():
    control = "experiments.siglip2.train.listwise_weight=0"
    assert not new(steps(control), steps(control, "experiments.siglip2.train.ranking=hinge"))


@pytest.mark.parametrize(
    ("experiment", "change", "others"),
    [
        ("best", "generate.beam_size=2", {"rank": 1}),
        ("best", "rank.shortlist=2", {"rank": 1}),
        ("best", "rank.retrieved=2", {"retrieve": 1, "rank": 1}),
        ("best", "rank.folds=null", {}),
        ("best", "rank.folds=3", {"split": 3, "vocabulary": 3, "embed": 3, "train": 3, "rank": 1}),
        ("tuned", "rank.weights=null", {"motion_probe": 1}),  # which then lacks the judge's features
        ("tuned", "train.listwise_weight=0.5", {"train": 1}),
        ("tuned", "generate.beam_size=2", {}),
        ("tuned", "generate.max_words=9", {"lists": 1, "triplets": 1, "train": 1}),
        ("tuned", "generate.effort=quick", {}),
        ("tuned", "rank.samples=63", {}),
        ("tuned", "rank.weights.text=1.5", {}),
        (
            "tuned",
            "judge.frames=11",
            {"weights": 1, "decode": 1, "extract": 1, "text_encoder": 1, "motion_probe": 1},
        ),
        ("best", "generate.effort=quick", {}),
        ("pretrained", "rank.samples=63", {}),
        ("self_taught", "train.epochs=99", {"train": 1}),
    ],
)
def test_a_setting_trains_only_the_models_that_it_changes(experiment, change, others):
    selected = f"experiment={experiment}"
    changed = steps(selected, f"experiments.{experiment}.{change}")
    assert new(steps(selected), changed) == dict.fromkeys(GENERATE, 1) | others


def extractions(steps):
    """Each extraction's family of backbones, its number of views, and whether it is only of a sample."""
    found = ((step.one("weights").settings, step.all("sample")) for step in steps if step.stage == "extract")
    return {(one["backbone"].family, one["views"], bool(sample)) for one, sample in found}


def test_tuned_shares_the_pretrained_models_features_and_its_judges():
    assert extractions(steps("experiment=pretrained")) == {("vlm", VIEWS, False), ("siglip", 1, False)}
    features = {step.key for step in steps("experiment=pretrained") if step.stage == "extract"}
    assert features <= {step.key for step in steps("experiment=tuned")}


@pytest.mark.parametrize("change", ["generate.effort=quick", "model.prompt=What?"])
@pytest.mark.parametrize(
    ("result", "families"),
    [(("publish", "custom"), ["vlm"]), (("publish_captions", "archive"), ["vlm", "motion"])],
)
def test_one_pass_needs_one_view_and_no_judge(change, result, families):
    found = steps("experiment=pretrained", f"experiments.pretrained.{change}", result=result)
    assert extractions(found) == {(family, 1, False) for family in families}
    assert [step.stage for step in found if step.stage in ("weights", "text_encoder")] == ["weights"] * len(
        families
    )


def test_self_teaching_reads_several_views_and_the_judges_features_only_of_its_sample():
    expected = {("vlm", 1, False), ("vlm", VIEWS, True), ("siglip", 1, True)}
    assert extractions(steps("experiment=self_taught")) == expected
    taught, result = "datasets.archive.self_taught=true", ("publish_captions", "archive")
    assert extractions(steps(taught, result=result)) == {*expected, ("motion", 1, False)}
    careful = steps(taught, "datasets.archive.effort=careful", result=result)
    assert new(steps(taught, result=result), careful).keys() == {"decode", "extract", "caption"}


def test_self_teaching_needs_lists_and_triplets_only_for_a_ranking_loss():
    plain, ranking = (
        steps(
            "experiment=self_taught",
            f"experiments.self_taught.train={{listwise_weight: {weight}, neighbour_share: 0}}",
        )
        for weight in (0, 1)
    )
    assert new(plain, ranking) == dict.fromkeys(LISTS, 1)


@pytest.mark.parametrize(
    ("stage", "stages"),
    [("generate", GENERATE), ("catalog", CATALOG), ("decode", {"decode", "extract", *USABLE})],
)
def test_a_stages_raised_version_runs_it_and_those_after(monkeypatch, stage, stages):
    before = steps()
    monkeypatch.setitem(STAGES, stage, replace(STAGES[stage], version=99))
    assert new(before, steps()).keys() == stages


@pytest.mark.parametrize(("experiment", "stages"), [("siglip2", TRAIN), ("pretrained", GENERATE)])
def test_a_backends_raised_version_runs_the_stages_that_use_it(monkeypatch, experiment, stages):
    before, decoder = steps(f"experiment={experiment}"), config().experiments[experiment].model.decoder
    monkeypatch.setitem(BACKENDS, decoder, BACKENDS[decoder]._replace(version=99))
    assert new(before, steps(f"experiment={experiment}")).keys() == stages


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ("experiments.siglip2.model.decoder=my_code:Mine", TRAIN),
        (
            "experiments.siglip2.features=[{backbone: mine, family: 'my_code:load'}]",
            {"weights", "decode", "extract", *USABLE},
        ),
    ],
)
def test_an_edit_to_a_users_own_code_runs_its_stage_and_those_after(change, stages):
    Path("my_code.py").write_text("width = 1")
    before = steps(change)
    assert not new(before, steps(change))
    Path("my_code.py").write_text("width = 22")
    assert new(before, steps(change)).keys() == stages


def test_the_source_files_that_a_stage_names_exist():
    assert [one for stage in STAGES.values() for one in stage.code if not any(PACKAGE.glob(one))] == []


def test_a_collections_prompt_scenes_and_reviews_run_only_what_depends_on_them():
    def captions(*changes):
        return steps(*changes, result=("publish_captions", "archive"))

    before = captions()
    assert new(before, captions("experiments.pretrained.rank.samples=63")).keys() == {"caption"}
    quick = captions("datasets.archive.effort=quick")
    assert new(quick, captions("experiments.pretrained.model.prompt=What?")).keys() == {"caption"}
    assert new(before, captions("scenes.longest=5")).keys() == {"scenes", "decode", "extract", "caption"}
    assert not new(before, captions("review.train.epochs=3"))
    record(reviews_file("archive"), Decision(0, "a scene", "", "written", "A wall"))
    reviewed = captions()
    assert new(captions("review.learn=false"), reviewed).keys() == {
        *("reviews", "split", "vocabulary", "lists", "triplets", "finetune", "caption")
    }
    assert new(reviewed, captions("review.train.epochs=3")).keys() == {"finetune", "caption"}


def signatures(*changes):
    plan = Plan(config(*changes))
    result = plan.result("publish", "custom")
    found = {
        (step.stage, shard): plan.signature(step, shard)
        for step in result.before
        for shard in plan.shards(step)
    }
    return found | {("publish", None): plan.signature(result, None)}


def stale(before, after):
    """The stage of each job whose signature has changed."""
    return sorted(
        stage for stage, shard in before.keys() & after if before[stage, shard] != after[stage, shard]
    )


@pytest.fixture
def signed():
    """The signatures of a project's jobs. Planning decodes nothing, so any bytes serve as a video."""
    Path("clips").mkdir()
    for name in "abcdef":
        Path(f"clips/{name}.mp4").write_text(name)
    Path("captions.csv").write_text("clip,caption,split\n" + "".join(f"{n},A wall,train\n" for n in "abcdef"))
    return signatures()


@pytest.mark.parametrize(
    ("old", "text", "stages"),
    [("wall", "wall", []), ("wall", "door", ["catalog"]), ("train", "test", ["catalog"])],
)
def test_a_captions_text_or_split_runs_no_video_work(signed, old, text, stages):
    file = Path("captions.csv")
    file.write_text(file.read_text().replace(old, text, 1))
    assert stale(signed, signatures()) == stages


@pytest.mark.parametrize(
    ("name", "content", "stages"),
    [
        ("a", "other bytes", ["catalog", "check", "inventory"]),  # it may now be a twin
        ("new", "other bytes", ["catalog", "check", "inventory"]),
        ("a", "b", ["catalog", "check", "inventory"]),
    ],
    ids=["replaced", "added", "now a copy"],
)
def test_a_changed_video_runs_only_its_own_shard(signed, name, content, stages):
    Path(f"clips/{name}.mp4").write_text(content)
    os.utime(f"clips/{name}.mp4", (1e9, 1e9))
    assert stale(signed, signatures()) == stages


def test_another_experiment_is_published_but_another_number_of_shards_is_not(signed):
    assert stale(signed, signatures("experiment=mine", "experiments.mine.extends=siglip2")) == ["publish"]
    assert stale(signed, signatures("datasets.custom.shards=3", "device=cpu")) == []
