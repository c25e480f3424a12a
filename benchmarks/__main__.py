"""`make bench`: each row times lstm-ls and its baselines on the same input, and checks that they agree."""

import argparse
import importlib
import sys
import tempfile
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from benchmarks.harness import Disagreement, Inputs, Sizes, apart, product_rate
from benchmarks.results import begin_row, end_row
from lstm_ls.config.files import read_yaml
from lstm_ls.config.load import load_config
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError, plain_errors

PARTS = (
    "caption",
    "tune",
    "scenes",
    "train",
    "neighbours",
    "decode",
    "extract",
    "generate",
    "validate",
    "plan",
)
COMMANDS = ("quick", "quick_long", "careful", "added", "server")  # they need the models that PARTS download
ROWS, ON_REQUEST = (*PARTS, *COMMANDS), ("tuned", "train_quality", "waiting")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (the default), {', '.join(ON_REQUEST)}"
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
    parser.add_argument(
        "--before", type=Path, help="a checkout of an earlier commit, for `tuned` and `waiting`"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scratch", type=Path, help="keep working files here, for the next run")
    parser.add_argument("--configfile", type=Path, help="your settings, of which MSVD's `root` is read")
    _add_sizes(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - {*ROWS, *ON_REQUEST}:
        parser.error(f"there is no row {min(unknown)}")
    if "tuned" in arguments.rows and not arguments.before:
        parser.error("the row tuned needs --before")
    if len(arguments.models) == 1:
        parser.error("--models needs two seeds or more, to tell their noise")
    settings = read_yaml(arguments.configfile) if arguments.configfile else {}
    msvd = arguments.msvd or load_config(settings).datasets["msvd"].root
    if not (msvd and msvd.is_dir()):
        raise UserError(f"There is no MSVD in {msvd}. Name yours: make bench MSVD=FOLDER")

    arguments.script_rounds = arguments.script_rounds or arguments.rounds
    arguments.search = tuple(arguments.search)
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
            sizes=Sizes(*(getattr(arguments, one.name) for one in fields(Sizes))),
        )
        passed = [_measure(replace(inputs, row=row)) for row in arguments.rows or ROWS]
    return not all(passed)


def _add_sizes(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        f"the rows that time whole commands: {', '.join(COMMANDS)}, tuned"
    ).add_argument
    add("--minutes", type=float, default=3, help="of footage; quick_long has ten times as much")
    add("--shot", type=float, default=60, help="the most seconds of footage between two joins")
    add("--scenes", type=int, default=480, help="how many shots the server captions")
    add("--search", nargs="+", choices=["on", "off"], default=["on", "off"], help="in the server's projects")
    add("--added-effort", choices=["quick", "careful"], default="careful", help="the effort for `added`")
    add("--every", type=int, default=1, metavar="N", help="`tuned` uses every N-th clip of each split")
    add("--script-rounds", type=int, help="the rounds of the plain script (default: --rounds)")
    add("--long-rounds", type=int, default=1, help="the rounds of quick_long and tuned")
    add("--extrapolate", action="store_true", help="in quick_long, scale the script's time from `quick`")


def _measure(inputs: Inputs) -> bool:
    """Run a row, record and print its figures, and return whether its checks passed."""
    print(row := inputs.row, file=sys.stderr)
    begin_row(row)
    try:
        found = importlib.import_module(f"benchmarks.rows.{row}").measure(inputs)
    except Disagreement as error:
        end_row(row, {"failed": str(error)})
        print(f"{row} failed a check: {error}.", file=sys.stderr)
        return False
    if counted := [figures for figures in found["contenders"].values() if "gflops" in figures]:
        found["limit_gflops"] = apart(product_rate, inputs.device) / 1e9
        for figures in counted:
            figures["share_of_limit"] = figures["gflops"] / found["limit_gflops"]
    end_row(row, found | {"device": inputs.device, "cores": inputs.threads})
    print(_lines(row, found), flush=True)
    return True


def _lines(row: str, found: dict[str, Any]) -> str:
    lines = [f"{row}: {found['ratio']:.2f}x against {found['baseline']}, on {found['work']}"]
    for name, figures in found["contenders"].items():
        lines.append(f"  {name:12}" + "".join(f"  {key} {value:.4g}" for key, value in figures.items()))
    return "\n".join(lines)


if __name__ == "__main__":
    with plain_errors():
        sys.exit(main())
