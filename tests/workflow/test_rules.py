"""The rule files, against the steps and the jobs' functions."""

import ast
import re

import pytest

from lstm_ls.collection.decisions import Decision, record
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.planning.steps import STAGES
from projects import CHECKOUT
from weightfiles import write_tiny_siglip, write_tiny_vlm

RULES = {
    name: (file.stem, body)
    for file in (CHECKOUT / "workflow/rules").glob("*.smk")
    for name, body in re.findall(r"^rule (\w+):\n((?:    .*\n)+)", file.read_text(), re.MULTILINE)
    if "shell:" in body
}


def test_each_stage_has_a_rule():
    assert RULES.keys() - STAGES.keys() == {
        "publish",
        "publish_captions",
        "publish_review",
        "index",
        "report",
        "tabulate",
    }
    assert STAGES.keys() <= RULES.keys()


@pytest.mark.parametrize("name", RULES)
def test_a_rules_function_takes_the_files_that_it_names(name):
    module, body = RULES[name]
    assert f'call("{module}.{name}")' in body

    def parameters(module, name):
        source = ast.parse((CHECKOUT / f"pipeline/lstm_ls/workflow/jobs/{module}.py").read_text())
        (function,) = (node for node in source.body if getattr(node, "name", None) == name)
        return {one.arg for one in (*function.args.args, *function.args.kwonlyargs)}

    handed_on = parameters("comparisons", "read_comparison") if module in ("report", "study") else set()
    handed_on |= parameters("report", name) if module == "study" else set()
    handed_on |= parameters("train", "train") if module == "learn" else set()
    named = re.findall(r"^        (\w+)=", body, re.MULTILINE)
    assert named and set(named) <= parameters(module, name) | handed_on


def test_a_job_reads_from_every_step_in_its_key(project, monkeypatch):
    """Or it would not run again when that step does."""
    tower = write_tiny_siglip(project / "siglip")
    best = {"features": [tower], "train": {"listwise_weight": 0.1}}
    tuned = {"features": [write_tiny_vlm(project / "vlm", "llava")], "subset": {"clips": 9}}
    experiments = {"best": best, "tuned": tuned | {"rank": {"folds": 2, "retrieved": 1}}}
    project.configure(experiment="tuned", experiments=experiments, datasets={"custom": {"shards": 1}})
    project.configure(
        datasets={"archive": {"videos": "clips", "model": "parent", "scenes": True, "speech": True}}
    )
    project.configure(datasets={"new": {"videos": "clips", "scenes": True, "shards": 1}})
    record(project / "reviews/new.sqlite", Decision(0, "a place", "", "written", "A wall"))
    record(project / "reviews/archive.sqlite", Decision(0, "a place", "", "written", "A wall"))
    (project / "results/custom/model").rename(project / "parent")
    plan = project.run("-n", "--forceall")
    jobs = re.findall(r"rule (\w+):\n(?:    input: (.*)\n)?    output: work/(\w+)/\w+/(\w+)/", plan)
    assert {rule for rule, *_ in jobs} == STAGES.keys() - {"fetch", "import_features", "adopt"}
    monkeypatch.chdir(project.folder)
    steps = Plan(load_config(read_yaml(project / "config.yaml")))
    for _, inputs, dataset, key in jobs:
        assert all(f"{need.folder}/" in inputs for need in steps.step(dataset, key).needs)
