import pytest

from lstm_ls.config.load import load_config
from lstm_ls.config.sections import merge
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.plan import Plan

pytestmark = pytest.mark.quick


def test_the_built_in_studies_vary_what_the_paper_does():
    studies = load_config({}).studies
    assert [row.lists.k for row in studies["table3"].rows.values()][1:] == [2, 3, 4, 5]
    assert [row.model.hidden_size for row in studies["table4"].rows.values()] == [128, 256, 512, 1024]
    rows = studies["table1"].rows
    assert [[one.backbone for one in rows[name].sources] for name in ("LSTM-LS (C3D)", "S2VT")] == [
        ["c3d"],
        ["vgg19", "c3d", "resnet18"],
    ]
    assert [name for name in rows if rows[name].train.listwise_weight] == [
        "LSTM-LS (VGG)",
        "LSTM-LS (C3D)",
        "LSTM-LS",
    ]
    assert all(study.published.keys() <= study.rows.keys() for study in studies.values())


@pytest.mark.parametrize("change", [{"features": ["siglip2"]}, {"base": "siglip2"}])
def test_one_setting_swaps_a_studys_features(change):
    rows = load_config({"studies": {"table1": change}}).studies["table1"].rows
    assert list(rows) == ["Control", "LSTM", "SA", "S2VT (RGB)", "S2VT", "LSTM-E", "LSTM-LS"]
    assert {one.backbone for row in rows.values() for one in row.features} == {"siglip2"}


def test_rows_share_every_step_that_they_can():
    plan = Plan(load_config({}))
    tables = [plan.result("tabulate", "msvd", study=study) for study in ("table3", "table4")]
    stages = [stage for stage, _ in {(step.stage, step.key) for table in tables for step in table.before}]
    assert [stages.count(stage) for stage in ("extract", "split", "lists", "train")] == [2, 1, 4, 8 * 3]


def test_the_ranking_studys_rows_share_a_warm_up_and_differ_only_in_their_lists():
    plan = Plan(load_config({}))
    control, own, faiss = (row.one("train") for row in plan.result("tabulate", "msvd", study="ranking").needs)
    assert len({step.one("train").key for step in (control, own, faiss)}) == 1
    assert control.one("lists").key == own.one("lists").key
    assert [step.one("lists").settings["settings"].source for step in (own, faiss)] == ["own", "captions"]
    assert own.key == plan.result("publish", "msvd", experiment="tuned").one("score/train").key
    terms = [step.settings["settings"] for step in (control, own, faiss)]
    assert [one.listwise_weight > 0 for one in terms] == [False, True, True]
    assert len({(one.epochs, one.learning_rate, one.clips_per_batch) for one in terms}) == 1


def test_the_learning_curves_rows_are_what_their_names_say():
    rows = dict(load_config({"study_defaults": {"features": ["siglip2"]}}).studies["learning_curve"].rows)
    assert not rows.pop("pretrained").is_trained
    assert len(rows) == 16
    for name, row in rows.items():
        captions = "one caption" if row.subset.captions == 1 else "all captions"
        assert (
            name
            == f"{'tuned' if row.is_pretrained else 'best'}, {captions}, {row.subset.clips or 'all'} clips"
        )


def test_a_study_follows_the_selected_experiment_and_rows_may_name_others():
    study = {"rows": {16: {"model": {"hidden_size": 16}}, "demo": {"extends": "demo"}}}
    user = merge({"studies": {"mine": study}}, {"studies": {"mine": {"rows": {"16": {"lists": {"k": 2}}}}}})
    config = load_config(user | {"experiment": "siglip2", "study_defaults": {"skip": ["S2VT"]}})
    small, demo = config.studies["mine"].rows.values()
    assert (small.model.hidden_size, small.lists.k, small.features[0].backbone) == (16, 2, "siglip2")
    assert demo.train == config.experiments["demo"].train
    assert "S2VT" not in config.studies["table1"].rows


def test_the_equation_as_printed_leaves_the_studies_valid():
    config = load_config({"experiments": {"paper": {"train": {"likelihood_weight": 0}}}})
    assert config.studies["table1"].rows["Control"].train.likelihood_weight == 1


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({}, "studies.mine.rows: name at least one row"),
        ({"base": "nope", "rows": {"a": {}}}, "studies.mine: There is no experiment 'nope'"),
        ({"rows": {"a": {}}, "control": "b"}, "studies.mine.control: There is no row 'b'"),
        ({"rows": {"a": {"model": {"size": 3}}}}, "studies.mine.rows.a.model.size: unknown setting"),
        ({"rows": {"a": {}, "b": {}}, "control": "b", "skip": ["b"]}, "studies.mine.control"),
        ({"rows": {"a": {"only": "vgg"}}}, "'vgg' is not among the features"),
        ({"rows": {"a": {"flow": "c3d"}}}, "need a 2-D backbone"),
        ({"rows": {"a": {}}, "folds": 1}, "studies.mine.folds"),
    ],
)
def test_mistakes_are_named(study, message):
    with pytest.raises(UserError, match=message):
        load_config({"studies": {"mine": study}})


def test_the_papers_studies_keep_their_listwise_term_when_best_is_selected():
    studies = load_config({"experiment": "best", "studies": {"mine": {"rows": {"a": {}}}}}).studies
    assert studies["table3"] == load_config({"experiment": "siglip2"}).studies["table3"]
    assert studies["mine"].rows["a"].model.concepts


@pytest.mark.parametrize("changes", [{}, {"features": ["dinov2"], "train": {"epochs": 3}}])
def test_they_keep_it_under_an_experiment_that_extends_best(changes):
    ours, plain = (
        load_config(
            {"experiment": "b", "experiments": {"a": {"extends": base, **changes}, "b": {"extends": "a"}}}
        )
        for base in ("best", "siglip2")
    )
    assert ours.studies == plain.studies
    assert len({step.key for step in Plan(ours).result("tabulate", "msvd", study="table3").needs}) == 5


def test_an_experiment_that_gives_best_a_listwise_term_is_studied_as_it_is():
    mine = {"extends": "best", "train": {"listwise_weight": 0.5}}
    row = load_config({"experiment": "mine", "experiments": {"mine": mine}}).studies["table3"].rows["K = 2"]
    assert (row.train.listwise_weight, row.model.concepts) == (0.5, True)


def test_best_accepts_any_objective_of_the_experiment_that_it_extends():
    printed = {"siglip2": {"train": {"likelihood_weight": 0, "listwise_weight": 1}}}
    assert load_config({"experiments": printed}).experiments["best"].train.likelihood_weight == 1


def test_a_row_clears_a_flow_that_is_given_as_a_mapping():
    mine = {"flow": {"backbone": "resnet18", "frames": 4}}
    rows = load_config({"experiment": "mine", "experiments": {"mine": mine}}).studies["table1"].rows
    assert [name for name, row in rows.items() if row.flow] == ["S2VT"]


def test_a_row_that_lacks_the_text_encoder_for_unpaired_captions_is_left_out():
    mine = {"features": ["vgg19", "siglip2"], "unpaired": "more.txt"}
    rows = load_config({"experiment": "mine", "experiments": {"mine": mine}}).studies["table1"].rows
    assert "LSTM-LS" in rows
    assert "LSTM-LS (VGG)" not in rows
