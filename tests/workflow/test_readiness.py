"""The check with which a run starts, and `lstm-ls doctor`."""

import shlex
import shutil
import sys
from types import SimpleNamespace

import pytest
import torch

from fileserver import Handler, serve, unreachable
from lstm_ls.cli import main
from lstm_ls.config.load import load_config
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.plan import Plan
from lstm_ls.workflow.preflight import checks as readiness
from lstm_ls.workflow.preflight import hints as remedies
from projects import Project

TARGET = "results/msvd/metrics.json"


def test_the_default_command_with_no_network_says_all_at_once(tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("bash", "which"):  # Snakemake's Slurm plugin needs the second
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    with unreachable() as closed:
        # Every address is the default one, and every request goes to this proxy.
        environment = dict.fromkeys(("https_proxy", "HTTPS_PROXY"), closed) | {"no_proxy": "", "NO_PROXY": ""}
        environment |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        environment |= {"PATH": str(tmp_path / "bin"), "JAVA_HOME": "", "CUDA_VISIBLE_DEVICES": ""}
        project = Project(tmp_path, environment=environment).cold()
        said = project.run(TARGET, "--set", "device=cuda", fails=True)
    assert said.count("Error: ") == 1 and "for 5 reasons" in said
    for words in (
        *("vgg19.tv_in1k", "vgg19-dcbb9e9d.pth", "{vgg19: {weights: PATH}}"),
        *("dcc47ddc.pth", "c8182401.pth", "{c3d: {weights: PATH}}"),
        *("MSVD_Videos.zip", "YouTubeClips.tar", "default-jre-headless", "hides every GPU"),
    ):
        assert words in said
    assert not project.find("work/*/*/*/*.log") and not project.find("data")
    _, _, *words = shlex.split(said.strip().splitlines()[-1])
    assert words[0] == "results/demo/metrics.json"
    assert words[4::2] == ["experiment=demo", "score.meteor=false", "device=cpu"]


def test_the_way_round_joins_snakemakes_own_config(monkeypatch):
    from snakemake.cli import parse_args, parse_config

    monkeypatch.delenv(remedies.COMMAND, raising=False)
    targets = [TARGET, "results/msvd/runs/paper/metrics.json"]
    monkeypatch.setattr(sys, "argv", ["snakemake", *targets, "--config", "scratch_gb=3", "--cores", "8"])
    problems = [
        remedies.Problem("", "C3D", {"experiment": "siglip2"}),
        remedies.Problem("", "METEOR", {"score.meteor": "false"}),
    ]
    options = parse_args(shlex.split(remedies.message(problems).splitlines()[-1])[1:])[1]
    config = load_config(parse_config(options.config))
    assert (config.experiment, config.score.meteor, config.scratch_gb) == ("siglip2", False, 3)
    assert (options.targets, int(options.cores)) == ([TARGET, "results/msvd/runs/siglip2/metrics.json"], 8)


def test_all_that_lies_on_one_disk_is_added_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "downloads"))
    monkeypatch.setattr(Handler, "do_HEAD", Handler.do_GET, raising=False)
    (tmp_path / "MSVD_Videos.zip").write_bytes(bytes(1_000_000))
    (tmp_path / "vgg19.pth").write_bytes(bytes(500_000))
    with serve(tmp_path) as url:
        plan = Plan(
            load_config(
                {
                    "datasets": {"msvd": {"sources": {"huggingface": url, "utexas": None}}},
                    "backbones": {"vgg19": {"hub": None, "url": f"{url}/vgg19.pth"}},
                    "experiments": {"paper": {"features": ["vgg19"]}},
                }
            )
        )
        result = plan.result("publish", "msvd")
        steps = [*result.before, plan.pending_fetch(result.one("**/inventory"))]
        # The clips, the weights, all clips' features, and a shard's frames. The archive is gone by then.
        needed = 1_000_000 + 500_000 + 1970 * 28 * 4096 * 4 + 1970 * 28 * 3 * 224**2 // 8

        def check(free, steps=steps, total=10**12):
            monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free, total=total))
            readiness.require_readiness(plan, steps, own_java=False, own_torch=False)

        check(needed)
        check(0, total=0)
        with pytest.raises(UserError, match=r"(?s)at least 1\.9 GB.*1\.0 MB in data/msvd.*lower scratch_gb"):
            check(needed - 1)
        check(2_000_000, steps[-1:])
        with pytest.raises(UserError, match="for the download of MSVD's videos"):
            check(2_000_000 - 1, steps[-1:])


def test_the_doctor_reports_and_writes_nothing(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(readiness, "gpu_fault", lambda: "")  # the first test has waited for torch
    monkeypatch.setenv(remedies.COMMAND, "")
    project.plan()  # any command reads a copied project's files once, and keeps their digests
    before = project.find("**/*")
    assert main(["doctor"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["torch", torch.__version__.partition("+")[0]] in [
        [one.partition("+")[0] for one in line] for line in lines
    ]
    assert lines[-2:] == [["Checking", "custom/siglip2."], ["Nothing", "is", "missing."]]
    assert project.find("**/*") == before

    (project / "tiny.safetensors").unlink()
    assert main(["doctor", "--set", "datasets.custom.speech=true", "--set", "speech.model=clips"]) == 1
    said = capsys.readouterr().out
    assert "there is no file tiny.safetensors" in said and "Set speech.model" in said
    assert said.endswith("--set datasets.custom.speech=false\n")
