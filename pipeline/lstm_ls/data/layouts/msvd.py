"""MSVD, as the University of Texas, Hugging Face and the S2VT authors give it out."""

from pathlib import Path

from lstm_ls.config.datasets import Dataset
from lstm_ls.data.entries import CaptionEntry, Findings
from lstm_ls.data.layouts.roots import find, not_found, read_splits
from lstm_ls.data.mapping import USUAL_NAME, apply_mapping
from lstm_ls.data.names import stem

CLIPS = 1970
# vidN is a clip's rank by name, and the standard split is vid1-1200, vid1201-1300 and the rest. Held as the
# names of vid1201 and vid1301, it is also right for a part of the data set.
FIRST_VALIDATION, FIRST_TEST = "bQJQGoJF7_k_162_169", "eyhzdC936uk_15_27"
DESCRIPTIONS = "AllVideoDescriptions.txt"
_PARTS = ("train", "val", "test")


def files(dataset: Dataset) -> list[Path]:
    """Return the files of the first complete form of MSVD, or else of the first partial one."""
    forms = []
    for pattern in ("sents_{}_lc_nopunc.txt", "msvd_{}.json"):
        if found := find(dataset, *map(pattern.format, _PARTS)):
            forms.append([found.with_name(pattern.format(part)) for part in _PARTS])
            if pattern.startswith("sents"):
                forms[-1].append(find(dataset, USUAL_NAME) or found.with_name(USUAL_NAME))
            if all(path.is_file() for path in forms[-1]):
                return forms[-1]
    if found := find(dataset, DESCRIPTIONS):
        return [found, *split_lists(found)]
    return forms[0] if forms else []


def split_lists(descriptions: Path) -> list[Path]:
    return [path for part in _PARTS if (path := descriptions.with_name(f"{part}_list.txt")).is_file()]


def read(dataset: Dataset, findings: Findings) -> list[CaptionEntry]:
    paths = files(dataset)
    if not paths:
        raise not_found(
            dataset,
            f"{DESCRIPTIONS}, msvd_{{train,val,test}}.json, or sents_*_lc_nopunc.txt and {USUAL_NAME}",
        )
    mapping = paths.pop() if paths[-1].name == USUAL_NAME else None
    entries = read_splits(paths, dataset, findings)
    if mapping:
        return list(apply_mapping(entries, mapping, dataset.encoding, findings))
    names = sorted({stem(entry.name) for entry in entries if entry.caption is not None})
    aliases = {name: f"vid{rank}" for rank, name in enumerate(names, 1)} if len(names) == CLIPS else {}
    listed = {stem(entry.name) for entry in entries if entry.split}
    named = [entry._replace(name=stem(entry.name)) for entry in entries]
    return [
        entry._replace(
            split=entry.split if entry.name in listed else _standard_split(entry.name),
            alias=aliases.get(entry.name, ""),
        )
        for entry in named
    ]


def _standard_split(name: str) -> str:
    return "train" if name < FIRST_VALIDATION else "validation" if name < FIRST_TEST else "test"
