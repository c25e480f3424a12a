"""Which files hold a data set's captions. The Snakefile imports this, so it loads no pandas."""

from pathlib import Path

from lstm_ls.config.settings import Dataset


def caption_files(dataset: Dataset) -> list[Path]:
    if dataset.root is None:
        files = [dataset.captions, dataset.mapping]
    elif dataset.layout == "demo":
        files = [dataset.root / "captions.csv"]
    else:
        files = [dataset.root / f"sents_{split}_lc_nopunc.txt" for split in ("train", "val", "test")]
        files.append(dataset.root / "youtube_mapping.txt")
    return [file for file in files if file and file.is_file()]
