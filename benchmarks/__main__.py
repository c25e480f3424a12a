"""`make bench`: each row times lstm-ls and its baselines on the same input, and checks that they agree."""

import argparse
import importlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.harness import Disagreement, Inputs, apart, product_rate
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError, plain_errors
from lstm_ls.storage.documents import write_json

TARGETS = {
    "caption": 2.5,
    "footage": None,
    "tune": 5,
    "scenes": 1.5,
    "train": 6,
    "neighbours": 100,
    "decode": 1.2,
    "extract": 0.9,
    "generate": 4,
    "validate": 20,
    "plan": 0.5,
}
ON_REQUEST = ("train_quality", "waiting")
RESULTS = Path("results/benchmarks.json")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"{', '.join(TARGETS)} (the default), {', '.join(ON_REQUEST)}"
    )
    parser.add_argument("--msvd", type=Path, help="MSVD's folder (default: the configured one)")
    parser.add_argument("--clips", type=Path, help="videos for `decode` and `scenes` (default: MSVD's)")
    parser.add_argument(
        "--extract", type=int, default=246, help="how many clips to extract (default: a shard's)"
    )
    parser.add_argument("--caption", type=int, default=32, help="how many clips to caption")
    parser.add_argument("--gguf", type=Path, nargs=2, metavar=("MODEL", "MMPROJ"), help="for llama.cpp")
    parser.add_argument(
        "--models",
        type=Path,
        nargs="+",
        default=[],
        help="SigLIP 2 model folders of two seeds or more: `extract` compares their CIDEr on 8-bit features",
    )
    parser.add_argument("--features", type=Path, help="imported features of MSVD's clips, for train_quality")
    parser.add_argument("--before", type=Path, help="a checkout of an earlier commit, for `waiting`")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scratch", type=Path, help="keep working files here, for the next run")
    parser.add_argument("--configfile", type=Path, help="your settings, of which MSVD's `root` is read")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - {*TARGETS, *ON_REQUEST}:
        parser.error(f"there is no row {min(unknown)}")
    if len(arguments.models) == 1:
        parser.error("--models needs two seeds or more, to tell their noise")
    settings = read_yaml(arguments.configfile) if arguments.configfile else {}
    msvd = arguments.msvd or load_config(settings).datasets["msvd"].root
    if not (msvd and msvd.is_dir()):
        raise UserError(f"There is no MSVD in {msvd}. Name yours: make bench MSVD=FOLDER")

    results = json.loads(RESULTS.read_bytes()) if arguments.rows and RESULTS.exists() else {}
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := (arguments.scratch or Path(temporary)).absolute()).mkdir(parents=True, exist_ok=True)
        inputs = Inputs(
            msvd=msvd.absolute(),
            originals=(arguments.clips or msvd).absolute(),
            extracted=arguments.extract,
            captioned=arguments.caption,
            gguf=arguments.gguf,
            models=tuple(arguments.models),
            features=arguments.features and arguments.features.absolute(),
            before=arguments.before and arguments.before.absolute(),
            device=arguments.device,
            threads=usable_cores(),
            rounds=arguments.rounds,
            scratch=scratch,
        )
        for row in arguments.rows or TARGETS:
            print(row, file=sys.stderr)
            limit = apart(product_rate, inputs.device) / 1e9
            try:
                found = importlib.import_module(f"benchmarks.rows.{row}").measure(inputs)
            except Disagreement as error:
                raise UserError(f"{row}: the results do not agree: {error}.") from None
            for figures in (one for one in found["contenders"].values() if "gflops" in one):
                figures["share_of_limit"] = figures["gflops"] / limit
            results[row] = found | {
                "limit_gflops": limit,
                "target": TARGETS.get(row),
                "device": inputs.device,
                "cores": inputs.threads,
            }
            write_json(RESULTS, results)
            print(_lines(row, results[row]), flush=True)
    return 0


def _lines(row: str, found: dict[str, Any]) -> str:
    target = f" (target {found['target']}x)" if found["target"] else ""
    lines = [f"{row}: {found['ratio']:.2f}x against {found['baseline']}{target}, on {found['work']}"]
    for name, figures in found["contenders"].items():
        lines.append(f"  {name:12}" + "".join(f"  {key} {value:.4g}" for key, value in figures.items()))
    return "\n".join(lines)


if __name__ == "__main__":
    with plain_errors():
        sys.exit(main())
