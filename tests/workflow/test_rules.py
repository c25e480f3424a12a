"""The rule files, against the steps and the jobs' functions."""

import re

import pytest

from lstm_ls.collection.decisions import Decision, record
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import STAGES
from projects import CHECKOUT

RULES = {
    name: body
    for file in (CHECKOUT / "workflow/rules").glob("*.smk")
    for name, body in re.findall(r"^rule (\w+):\n((?:    .*\n)+)", file.read_text(), re.MULTILINE)
    if "shell:" in body
}


@pytest.mark.quick
def test_the_stages_are_the_rules_that_write_to_work():
    assert {name for name, body in RULES.items() if f'"work/{{dataset}}/{name}/' in body} == STAGES.keys()


@pytest.mark.quick
def test_each_input_is_an_output_of_the_stage_that_it_names():
    """An input whose stage is misspelt would be absent, with no error."""
    inputs = re.findall(r'\b(?:steps?|shards)\("(.+?)"\)\.(\w+)', "".join(RULES.values()))
    assert len(inputs) > len(RULES)
    for path, output in ((path, output) for paths, output in inputs for path in paths.split('", "')):
        assert set(re.split("[/|]", path)) <= STAGES.keys(), path
        for stage in path.rpartition("/")[2].split("|"):
            assert f" {output}=" in RULES[stage].partition("    output:\n")[2], (path, output)


def test_a_job_reads_from_every_step_in_its_key(project, monkeypatch):
    """Or it would not run again when that step does."""
    tuned = {"subset": {"clips": 9}, "rank": {"folds": 2, "retrieved": 1}, "partners": ["best", "named"]}
    experiments = {"best": {"features": ["siglip2"], "train": {"listwise_weight": 0.1}}, "tuned": tuned}
    named = {"model": {"name": "someone/tiny"}}
    experiments |= {
        "pretrained": named,
        "named": named | {"extends": "tuned", "partners": [], "rank": {"retrieved": 0}},
    }
    datasets = {
        "custom": {"shards": 1},
        "archive": {"videos": "clips", "model": "parent", "scenes": True, "speech": True, "shards": 1},
        "new": {"videos": "clips", "scenes": True, "shards": 1},
        "taught": {"videos": "clips", "scenes": True, "self_taught": True, "shards": 1},
    }
    project.configure(experiment="tuned", experiments=experiments, datasets=datasets)
    for name in ("new", "archive", "taught"):
        record(project / f"reviews/{name}.sqlite", Decision(0, "a scene", "", "written", "A wall"))
    (project / "results/custom/model").rename(project / "parent")
    plan = project.run("-n", "--forceall")
    jobs = re.findall(r"rule (\w+):\n(?:    input: (.*)\n)?    output: work/(\w+)/\w+/(\w+)/", plan)
    assert {rule for rule, *_ in jobs} == STAGES.keys() - {"fetch", "import_features"}
    monkeypatch.chdir(project.folder)
    steps = Plan(load_config(read_yaml(project / "config.yaml")))
    for rule, inputs, dataset, key in jobs:
        assert [
            need.stage for need in steps.step(dataset, key).needs if f"{need.folder}/" not in inputs
        ] == [], rule
