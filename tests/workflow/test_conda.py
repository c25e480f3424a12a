"""The rules' conda environments."""

import tomllib

import pytest
import yaml

from projects import CHECKOUT


@pytest.mark.parametrize(
    ("name", "otherwise"), [("cpu", {"torch>": "pytorch-cpu>"}), ("gpu", {"faiss-cpu": "faiss-gpu"})]
)
def test_an_environment_lists_all_that_jobs_need(installed, name, otherwise):
    *packages, pip = yaml.safe_load((installed / f"lstm_ls/bundled/envs/{name}.yaml").read_text())[
        "dependencies"
    ]
    ((old, new),) = otherwise.items()
    needed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {one.replace(old, new) for one in needed if "snakemake" not in one} <= {*packages, *pip["pip"]}


@pytest.mark.conda
def test_the_cpu_environment_trains_and_scores(project):
    project.forget().cold().run(
        "--software-deployment-method", "conda", "--set", "device=cpu", "--set", "score.meteor=true"
    )
    metrics = project.read("results/custom/metrics.json")
    assert metrics["scores"]["bleu4"] > 80
    assert "lstm-ls" in metrics["versions"]
    assert "snakemake" not in metrics["versions"]
