"""python -m benchmarks.quality WHAT --msvd FOLDER --scratch FOLDER. It resumes, and prints JSON."""

import argparse
import importlib
import json
from pathlib import Path

from lstm_ls.runtime.errors import plain_errors

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["scenes", "search", "review", "precision", "pixels", "planted"])
    parser.add_argument("--msvd", type=Path, required=True)
    parser.add_argument("--scratch", type=Path, required=True)
    arguments = parser.parse_args()
    with plain_errors():
        measure = importlib.import_module(f"benchmarks.quality.{arguments.what}").measure
        for figures in measure(arguments.msvd.absolute(), arguments.scratch.absolute()):
            print(json.dumps(figures), flush=True)
