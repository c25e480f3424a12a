"""Score predicted captions against references: BLEU@1-4, METEOR, ROUGE-L and CIDEr."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        type=Path,
        metavar="PREDICTIONS",
        help="one caption for each clip: COCO results, TSV or any other caption format",
    )
    parser.add_argument(
        "--references", type=Path, required=True, metavar="CAPTIONS", help="the captions that people wrote"
    )
    parser.add_argument(
        "--mapping", type=Path, metavar="FILE", help="`name vidN` lines, where either file numbers its clips"
    )
    parser.add_argument(
        "--no-meteor", dest="meteor", action="store_false", help="leave METEOR out; then nothing needs Java"
    )


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.scoring.matching import pair_files
    from lstm_ls.scoring.metrics import score

    paired = pair_files(arguments.predictions, arguments.references, arguments.mapping)
    scored = score([paired.predictions], paired.references, meteor=arguments.meteor)
    notes = list(scored.notes)
    if unscored := len(paired.references) - len(paired.predictions):
        notes.append(
            f"Clips with references but no prediction, which were left out: {unscored} of "
            f"{len(paired.references)}."
        )
    result = {
        "clips": len(paired.predictions),
        "scores": scored.scores[0],
        "tokenizer": scored.tokenizer,
        "notes": notes,
    }
    print(json.dumps(result, indent=1))
    return 0
