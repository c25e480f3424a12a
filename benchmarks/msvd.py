"""The user's MSVD, as the rows read it."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from benchmarks.harness import Inputs
from lstm_ls.config.files import workflow_folder
from lstm_ls.config.load import load_config
from lstm_ls.data.read import read_catalog
from lstm_ls.data.tokens import tokenize


def sentences(inputs: Inputs, split: str) -> pd.DataFrame:
    """Return `clip`, `caption` and `words` for all the captions of a split, also of absent videos."""
    catalog = read_catalog(load_config({"datasets": {"msvd": {"root": inputs.msvd}}}).datasets["msvd"])
    captions = catalog.captions[catalog.captions["clip"].isin(catalog.clips.query("split == @split")["clip"])]
    return captions.assign(words=captions["caption"].map(tokenize)).reset_index(drop=True)


def project(inputs: Inputs, name: str, dataset: Mapping[str, Any], experiment: Mapping[str, Any]) -> Path:
    settings = {
        "experiment": "bench",
        "device": inputs.device,
        "score": {"meteor": False},
        "datasets": {"msvd": {"root": str(inputs.msvd), "missing_clips": "skip", **dataset}},
        "experiments": {"bench": {"extends": "siglip2", **experiment}},
    }
    (folder := inputs.scratch / name).mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    return folder


def snakemake(inputs: Inputs, folder: Path, *words: str, snakefile: Path | None = None) -> str:
    """Run Snakemake in a project, and return its output."""
    command = [
        *(sys.executable, "-m", "snakemake", *words, "--configfile", "config.yaml"),
        *("--cores", str(inputs.threads), "--snakefile", str(snakefile or workflow_folder() / "Snakefile")),
    ]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout[-4000:])
    return done.stdout
