"""Settings that would send frames or the key to the wrong server, or that would fail only after training."""

import pytest

from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.preflight.checks import PlannedRun, preflight

pytestmark = pytest.mark.quick

LOCAL, OTHER = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
SERVED = {"extends": "pretrained", "model": {"name": "m", "server": LOCAL}}


def with_experiments(**experiments):
    datasets = {"custom": {"videos": ".", "captions": "captions.csv"}}
    return load_config(
        {"device": "cpu", "datasets": datasets, "experiments": {"served": SERVED, **experiments}}
    )


def planned(config, *names, **options):
    plan = Plan(config)
    steps = [plan.result("publish", "custom", experiment=name).one("score/generate") for name in names]
    return PlannedRun(plan, [], steps, **options)


def test_another_model_does_not_inherit_a_server_unawares():
    with pytest.raises(UserError, match="inherits the server"):
        with_experiments(mine={"extends": "served", "model": {"name": "Qwen/Qwen3-VL-2B-Instruct"}})
    config = with_experiments(
        local={"extends": "served", "model": {"name": "Qwen/Qwen3-VL-2B-Instruct", "server": None}},
        asked={"extends": "served", "model": {"prompt": "Why?"}},
    )
    assert [config.experiments[name].model.decoder for name in ("local", "asked")] == [
        "transformers",
        "server",
    ]


def test_a_cluster_gets_no_loopback_server_and_its_job_no_gpu():
    run = planned(with_experiments(), "served")
    preflight(run)
    assert not run.steps[0].uses_gpu
    with pytest.raises(UserError, match="the node that each job runs on"):
        preflight(run._replace(is_on_cluster=True))


def test_one_key_does_not_go_to_two_servers(monkeypatch):
    config = with_experiments(other={"extends": "served", "model": {"server": OTHER}})
    monkeypatch.delenv("LSTM_LS_API_KEY", raising=False)
    preflight(planned(config, "served", "other"))
    monkeypatch.setenv("LSTM_LS_API_KEY", "secret")
    preflight(planned(config, "other"))
    with pytest.raises(UserError, match="would be sent to each of these servers"):
        preflight(planned(config, "served", "other"))


@pytest.mark.parametrize(
    ("tuned", "cause"),
    [
        ({"partners": ["served"]}, "every model in `partners` must score sentences"),
        ({"partners": [], "model": {"name": "a/b"}, "rank": {"retrieved": 2}}, "compare clips' features"),
    ],
)
def test_a_reranker_that_could_not_work_is_refused_before_training(tuned, cause):
    with pytest.raises(UserError, match=cause):
        with_experiments(tuned=tuned)
