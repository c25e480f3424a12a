"""Score predicted captions against references: BLEU@1-4, METEOR, ROUGE-L and CIDEr."""

import argparse
import json
from pathlib import Path

from lstm_ls.cli.reading import add_scoring_flags, scoring_options
from lstm_ls.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        type=Path,
        metavar="PREDICTIONS",
        help="a file with the model's caption for each clip, as COCO results, TSV or any other caption "
        "format",
    )
    parser.add_argument(
        "--references",
        type=Path,
        required=True,
        metavar="CAPTIONS",
        help="the captions that people wrote, to score against",
    )
    parser.add_argument(
        "--per-clip",
        type=Path,
        metavar="FILE.csv",
        help="also write each clip's prediction, scores and references to this CSV file",
    )
    add_scoring_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.scoring.clip_table import write_clip_table
    from lstm_ls.scoring.matching import pair_files
    from lstm_ls.scoring.metrics import score

    files, table = (arguments.predictions, arguments.references), arguments.per_clip
    if table and table.suffix.lower() != ".csv":
        raise UserError(f"--per-clip {table}: name a file that ends in .csv.")
    if table and any(table.resolve().is_relative_to(file.resolve()) for file in files):
        raise UserError(
            f"--per-clip {table} would replace, or be written inside, the predictions or the references. "
            "Name another file."
        )
    paired = pair_files(
        *files, arguments.mapping, *scoring_options(arguments), check_language=arguments.check_language
    )
    scored = score([paired.predictions], paired.references, meteor=arguments.meteor)
    if table:
        write_clip_table(table, paired.predictions, scored.parts[0], paired.references)
    notes = [*scored.notes, *paired.notes]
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
