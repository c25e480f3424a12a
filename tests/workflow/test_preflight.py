"""The checks before a run, in a dry run and in `lstm-ls doctor`."""

import re
import shlex
import shutil
import sys
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from fileserver import Handler, serve
from lstm_ls.cli import main
from lstm_ls.config.load import load_config
from lstm_ls.config.registry import BACKENDS, BackendEntry
from lstm_ls.runtime.errors import UserError
from lstm_ls.workflow.planning.plan import COMMAND, Plan
from lstm_ls.workflow.preflight import checks
from lstm_ls.workflow.preflight.checks import PlannedRun, preflight
from lstm_ls.workflow.preflight.problems import Problem, message
from projects import Project

TARGET = "results/msvd/metrics.json"
OFFLINE = """
    import socket
    def getaddrinfo(*_, **__):
        pathlib.Path("asked the network").touch()
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
    socket.getaddrinfo = getaddrinfo
"""
EMPTY_HUB_CACHE = """
    import huggingface_hub.constants
    huggingface_hub.constants.HF_HUB_CACHE = "hub"
"""
LIST_MODULES = """
    import atexit
    atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def problems_of(*fields, **options):
    with pytest.raises(UserError, match="The run cannot start") as error:
        preflight(PlannedRun(*fields, **options))
    return re.split(r"\n\n\d+\. ", str(error.value))[1:]


def test_the_default_command_with_no_network_lists_every_problem(tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("bash", "which"):  # Snakemake's Slurm plugin needs the second
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    environment = {"PATH": str(tmp_path / "bin"), "JAVA_HOME": "", "CUDA_VISIBLE_DEVICES": ""}
    project = Project(tmp_path, environment=environment | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    project.customise(OFFLINE + EMPTY_HUB_CACHE)
    project.configure(experiments={"paper": {"train": {"init_from": "results/msvd/model"}}})
    said = project.run(TARGET, "--set", "device=cuda", fails=True)
    assert said.count("Error: ") == 1 and "for 6 reasons" in said
    for words in (
        "this run would replace results/msvd/model",
        *("vgg19.tv_in1k", "vgg19-dcbb9e9d.pth", "{vgg19: {weights: PATH}}"),
        *("dcc47ddc.pth", "c8182401.pth", "{c3d: {weights: PATH}}"),
        *("MSVD_Videos.zip", "YouTubeClips.tar", "default-jre-headless", "hides every GPU"),
    ):
        assert words in said
    assert (project / "asked the network").exists()
    assert not project.find("work/*/*/*/*.log") and not project.find("data")
    _, _, *words = shlex.split(said.strip().splitlines()[-1])
    assert words[0] == "results/demo/metrics.json"
    assert words[4::2] == ["experiment=demo", "score.meteor=false", "device=cpu"]


def test_a_dry_run_checks_only_settings_and_loads_no_large_library(tmp_path):
    project = Project(tmp_path).cold()
    project.customise(OFFLINE + LIST_MODULES)
    targets = [TARGET, "results/mvad/metrics.json", "results/mine/captions.csv"]
    project.configure(device="cuda", datasets={"mine": {"videos": "gone", "scenes": True}})
    said = project.run(*targets, "-n", fails=True)
    assert "for 2 reasons" in said
    assert "there is no folder data/mvad" in said and "no video files in gone" in said
    assert not {"torch", "faiss", "huggingface_hub"} & set((project / "modules").read_text().split())
    assert {path.name for path in project.find("[!.]*")} == {"config.yaml", "custom", "modules"}


@pytest.mark.quick
def test_each_mistake_in_settings_is_listed_once(monkeypatch):
    for module in ("tensorboard", "faster_whisper"):
        monkeypatch.setitem(sys.modules, module, None)
    datasets = {
        "clips": {"captions": "captions.csv", "videos": "gone"},
        "films": {"videos": "unmounted", "scenes": True, "speech": True},
    }
    experiments = {"siglip2": {"unpaired": "texts.csv", "train": {"init_from": "results/clips/model"}}}
    settings = {"experiment": "siglip2", "experiments": experiments, "tensorboard": True}
    plan = Plan(load_config(settings | {"datasets": datasets}))
    results = [plan.result(stage, "clips") for stage in ("publish", "report")]
    results += [plan.result(stage, "films") for stage in ("publish_captions", "index")]
    expected = [
        "`tensorboard: true` needs an optional package",
        "`speech: true` needs the package faster-whisper",
        "datasets.clips.videos: there is no folder gone",
        "unpaired: texts.csv does not exist",
        "There are no video files in unmounted",
        "train.init_from: this run would replace results/clips/model",
    ]
    for problem, start in zip(problems_of(plan, results), expected, strict=True):
        assert problem.startswith(start)


def test_a_model_folder_must_fit_and_must_outlive_the_run(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    settings = {"datasets": {"custom": {"captions": "captions.csv", "videos": "clips"}}}

    def initialised_from(folder):
        plan = Plan(load_config(settings | {"experiments": {"paper": {"train": {"init_from": folder}}}}))
        return plan, [plan.result("publish", "custom", experiment="paper")]

    (problem,) = problems_of(*initialised_from("results/custom/model"))
    assert "does not fit" in problem and "model.hidden_size: the model has 32" in problem
    assert "features (backbone, frames, precision): the model has [('test_resnet', 2, 'mixed')]" in problem
    (problem,) = problems_of(*initialised_from("no model"))
    assert "no model" in problem

    plan = Plan(load_config({"datasets": {"custom": {"videos": "clips", "model": "results/custom/model"}}}))
    results = [plan.result("publish_captions", "custom")]
    preflight(PlannedRun(plan, results))
    (problem,) = problems_of(plan, results, publishes_model=True)
    assert "could replace the model that it captions with" in problem
    reviewed = {"custom": {"videos": "clips", "model": "results/custom/reviewed/model"}}
    (problem,) = problems_of(Plan(load_config({"datasets": reviewed})), results)
    assert "a run would replace results/custom/reviewed/model" in problem


@pytest.mark.parametrize(("stage", "dataset"), [("publish", "clips"), ("publish_captions", "films")])
def test_a_backend_without_a_backbone_needs_videos_but_no_weights(tmp_path, monkeypatch, stage, dataset):
    monkeypatch.setitem(BACKENDS, "toy", BackendEntry("toy:Backend", "none", reads_features=False))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0, total=10**12))
    (tmp_path / "captions.csv").write_text("video,caption\na.mp4,A red wall.\n")
    settings = {
        "datasets": {
            "clips": {"captions": "captions.csv", "videos": "videos"},
            "films": {"videos": "videos", "scenes": True},
        },
        "experiment": "pretrained",
        "experiments": {"pretrained": {"model": {"decoder": "toy"}}},
        "device": "cpu",
    }

    def planned():
        result = (plan := Plan(load_config(settings))).result(stage, dataset)
        backbones = [step.settings["backbone"].family for step in result.before if step.stage == "weights"]
        assert backbones == (["motion"] if dataset == "films" else [])  # for `camera`; it has no weights
        return plan, [result], result.before

    (problem,) = problems_of(*planned(), own_java=False)
    assert re.search("no (folder|video files in) videos", problem)
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/a.mp4").write_bytes(b"video")
    preflight(PlannedRun(*planned(), own_java=False))


def test_the_workaround_joins_snakemakes_own_config(monkeypatch):
    from snakemake.cli import parse_args, parse_config

    monkeypatch.delenv(COMMAND, raising=False)
    targets = [TARGET, "results/msvd/runs/paper/metrics.json"]
    monkeypatch.setattr(sys, "argv", ["snakemake", *targets, "--config", "scratch_gb=3", "--cores", "8"])
    problems = [
        Problem("", "C3D", {"experiment": "siglip2"}),
        Problem("", "METEOR", {"score.meteor": "false"}),
    ]
    options = parse_args(shlex.split(message(problems).splitlines()[-1])[1:])[1]
    config = load_config(parse_config(options.config))
    assert (config.experiment, config.score.meteor, config.scratch_gb) == ("siglip2", False, 3)
    assert (options.targets, int(options.cores)) == ([TARGET, "results/msvd/runs/siglip2/metrics.json"], 8)


def test_all_that_lies_on_one_disk_is_added_up(tmp_path, monkeypatch):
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
        steps = [*result.before, plan.pending_fetch(result.upstream("inventory"))]
        # The clips, the weights, all clips' features, and a shard's frames. The archive is gone by then.
        needed = 1_000_000 + 500_000 + 1970 * 28 * 4096 * 4 + 1970 * 28 * 3 * 224**2 // 8

        def check(free, steps=steps, total=10**12):
            monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free, total=total))
            preflight(PlannedRun(plan, [result], steps, own_java=False, own_torch=False))

        check(needed)
        check(0, total=0)
        with pytest.raises(UserError, match=r"(?s)at least 1\.9 GB.*1\.0 MB in data/msvd.*lower scratch_gb"):
            check(needed - 1)
        check(2_000_000, steps[-1:])
        with pytest.raises(UserError, match="for the download of MSVD's videos"):
            check(2_000_000 - 1, steps[-1:])


def test_the_doctor_reports_and_writes_nothing(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(checks, "gpu_fault", lambda: "")  # the first test has waited for torch
    monkeypatch.setenv(COMMAND, "")
    assert main(["doctor"]) == 0  # any command reads a copied project's files once, and keeps their digests
    before = project.find("**/*")
    assert main(["doctor"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["torch", version("torch")] in lines
    assert lines[-2:] == [["Checking", "custom/siglip2."], ["Nothing", "is", "missing."]]

    (project / "tiny.safetensors").rename(project / "moved")
    settings = [
        "datasets.custom.speech=true",
        "speech.model=clips",
        "experiments.siglip2.train.init_from=gone",
    ]
    assert main(["doctor", *(f"--set={one}" for one in settings)]) == 1
    said = capsys.readouterr().out
    assert "there is no file tiny.safetensors" in said and "Set speech.model" in said
    assert "for 3 reasons" in said and "1. gone" in said
    assert said.endswith("--set datasets.custom.speech=false\n")
    (project / "moved").rename(project / "tiny.safetensors")
    assert project.find("**/*") == before
