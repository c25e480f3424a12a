"""Install lstm-ls for the Python that runs this, with the tested versions and the torch that suits."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "pipeline"))

from lstm_ls.runtime import gpus  # noqa: E402

PINNED = ("--constraint", "envs/constraints.txt")  # relative, because uv divides this option at spaces
TORCH = ("torch", "torchvision")
PYPI = "pypi"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--torch",
        choices=["cpu", PYPI, *gpus.BUILDS],
        help="install this build of torch, and stop if that fails (default: the build that is installed, or "
        "else the one that suits this machine, or PyPI's if PyTorch's own index cannot be reached)",
    )
    parser.add_argument(
        "--gpu",
        action="store_true",
        help="install a CUDA build even if this machine has no GPU, and on x86 Linux also faiss-gpu, which "
        "finds nearest neighbours on a GPU with compute capability 7.0 or higher",
    )
    parser.add_argument(
        "--extras",
        default="",
        help="the optional features to add, separated by commas: slurm (Snakemake's Slurm plugin), speech "
        "(speech recognition) and tensorboard (training curves)",
    )
    parser.add_argument("--editable", action="store_true", help="run the code in this clone, and not a copy")
    arguments = parser.parse_args()

    build = arguments.torch or suitable_build(arguments.gpu)
    if not take_torch(build):
        if arguments.torch:
            sys.exit(f"Torch's {build} build cannot be had, so nothing was changed.")
        print(f"Torch's {build} build cannot be had, so PyPI's is used.", file=sys.stderr)
    project = f".[{arguments.extras}]" if arguments.extras else "."
    if not install(*["--editable"] * arguments.editable, project):
        sys.exit(1)
    if arguments.gpu:
        take_faiss_gpu()
    if gpus.is_offered():
        code = "from lstm_ls.runtime.devices import choose_device; choose_device('auto')"
        subprocess.run([sys.executable, "-c", code])  # it warns of a GPU that torch cannot use


def suitable_build(wants_gpu: bool) -> str:
    """The one that is installed was somebody's choice, and stays."""
    if (installed := installed_build()) and not (wants_gpu and installed == "cpu"):
        return installed
    if sys.platform != "linux":
        return PYPI
    if found := gpus.described_gpus():
        return gpus.build_for(found) or PYPI
    # A cluster's login node has no GPU, and its jobs may.
    is_cluster = any(map(shutil.which, ("sbatch", "qsub", "bsub")))
    return PYPI if wants_gpu or is_cluster or gpus.has_card() else "cpu"


def installed_build() -> str | None:
    try:
        return metadata.version("torch").partition("+")[2] or PYPI
    except metadata.PackageNotFoundError:
        return None


def take_torch(build: str) -> bool:
    """PyPI's comes later, with the other libraries. Any build satisfies the requirement, and would stay."""
    if build == PYPI or (build == gpus.DEFAULT_BUILD and sys.platform == "linux"):
        if installed_build() not in (None, PYPI):
            uninstall(*TORCH)
        return True
    # uv knows where each build is published. One that is fetched for this stays out of the environment.
    with tempfile.TemporaryDirectory() as folder:
        if not shutil.which("uv"):
            install("--quiet", "--target", folder, "uv")
        if not (uv := shutil.which("uv") or shutil.which("uv", path=Path(folder, "bin"))):
            return False
        words = ["--no-deps", f"--torch-backend={build}", *["--reinstall"] * (installed_build() != build)]
        return _run(uv, "pip", "install", "--python", sys.executable, *PINNED, *words, *TORCH)


def take_faiss_gpu() -> None:
    """The two have the same files, so one must go before the other comes."""
    if not install("--dry-run", "--quiet", "faiss-gpu"):
        print(
            "There is no faiss-gpu for this machine, so faiss-cpu stays. Its lists are the same.",
            file=sys.stderr,
        )
        return
    uninstall("faiss-cpu", "faiss-gpu")
    if not install("faiss-gpu"):
        install("faiss-cpu")
        sys.exit(1)


def install(*words: str) -> bool:
    return _pip("install", *PINNED, *words)


def uninstall(*names: str) -> None:
    _pip("uninstall", *(() if shutil.which("uv") else ("--yes",)), *names)


def _pip(action: str, *words: str) -> bool:
    if shutil.which("uv"):
        return _run("uv", "pip", action, "--python", sys.executable, *words)
    return _run(sys.executable, "-m", "pip", "--disable-pip-version-check", action, *words)


def _run(*command: str) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


if __name__ == "__main__":
    main()
