"""Pairing a file of predictions with a file of references, however each of them names the clips."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lstm_ls.data.flags import with_flags
from lstm_ls.data.formats.document import Options
from lstm_ls.data.names import same_tail, stem
from lstm_ls.data.read import read_captions
from lstm_ls.data.sources import is_generic
from lstm_ls.data.splits import split_named
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.scoring.trust import language_mismatch

_PART = re.compile(r"(.+)_([\d.]+)_[\d.]+")  # a video, a start and an end

Rows = list[tuple[str, str, str]]  # clip, alias and caption


@dataclass(frozen=True)
class Paired:
    """Predictions and references, both keyed by the references' clip names."""

    predictions: dict[str, str]
    references: dict[str, list[str]]  # also of clips without a prediction
    notes: tuple[str, ...] = ()


def pair_files(
    predictions: Path,
    references: Path,
    mapping: Path | None = None,
    of_predictions: Options | None = None,
    of_references: Options | None = None,
    *,
    check_language: bool = True,
) -> Paired:
    """Read and pair two files. With `check_language`, they must be in the same language."""
    predicted, header = _rows(predictions, mapping, of_predictions or Options(side="predictions"))
    captions = tuple(caption for _, _, caption in predicted) if check_language else ()
    options = replace(of_references or Options(side="references"), predicted_by=header, predictions=captions)
    written, _ = _rows(references, mapping, options)
    paired = _pair(predictions, predicted, references, written, mapping)
    if check_language:
        remedy = "If that file has a column in their language, name it: --reference-column caption=HEADER."
        _require_one_language(paired, predictions, str(references), remedy)
    return paired


def pair_with(
    predictions: Path,
    references: Mapping[str, Sequence[str]],
    mapping: Path | None,
    options: Options,
    *,
    check_language: bool = True,
) -> Paired:
    """Pair a file of predictions with a run's references, which may cover only some of the file's clips."""
    written = [(clip, "", caption) for clip, captions in references.items() for caption in captions]
    paired = _pair(predictions, _rows(predictions, mapping, options)[0], None, written, mapping)
    if check_language:
        _require_one_language(paired, predictions, "the run", "Give others with --references CAPTIONS.")
    return paired


def _require_one_language(paired: Paired, predictions: Path, references: str, remedy: str) -> None:
    if mismatch := language_mismatch(paired.predictions, paired.references):
        raise UserError(
            f"{predictions}: the predictions seem to be in another language than the references of "
            f"{references}: {mismatch}.\n{remedy} To score them as they are, add --no-language-check."
        )


def _pair(
    predictions: Path, predicted: Rows, file: Path | None, written: Rows, mapping: Path | None
) -> Paired:
    references = file or "the run"
    wanted: defaultdict[str, list[str]] = defaultdict(list)
    by_alias, by_stem = {}, defaultdict(list)
    for clip, alias, caption in written:
        if clip not in wanted:
            by_stem[stem(clip)].append(clip)
        if alias:
            by_alias[alias] = clip
        wanted[clip].append(caption)

    def candidates(name: str) -> list[str]:
        if name in wanted:
            return [name]
        # `lstm-ls caption` names a clip by its path, and references seldom do.
        return [clip for clip in by_stem.get(stem(name), ()) if same_tail(clip, name)]

    # With files called 1.mp4 and 2.mp4, a number may be a file's name or a COCO id, but is so throughout.
    bare = {name for name, alias, _ in predicted if not alias}
    are_ids, are_names = bare <= by_alias.keys(), bare <= wanted.keys()
    folders, own_folders = _folders(written), _folders(predicted)
    known_folders = set(folders.values())
    has_folders = max(len(known_folders), len(set(own_folders.values()))) > 1
    said: defaultdict[str, list[str]] = defaultdict(list)
    parts = Counter(match[1] for name, alias, _ in predicted if (match := _PART.fullmatch(alias or name)))
    unknown, ambiguous, wholes = [], [], 0
    for name, alias, caption in predicted:
        clips = candidates(name)
        if name in by_alias and (name not in wanted or (name in bare and are_ids and not are_names)):
            clips = [by_alias[name]]
        elif name in by_alias and name in bare and are_ids == are_names:
            clips = [f"the file {name}", f"the id of {by_alias[name]}"]
        # Never alias against alias: two COCO files can give the same id to different clips.
        if len(clips) != 1 and alias:
            clips = candidates(alias) or clips
        part = _PART.fullmatch(alias or name)
        if not clips and part and part[2] == "0" and parts[part[1]] == 1:
            clips = candidates(part[1])  # subtitles give a whole file its times
            wholes += len(clips) == 1
        ours, theirs = own_folders.get(name), folders.get(clips[0]) if len(clips) == 1 else None
        if ours and theirs and ours != theirs:  # test/1 is not train/1, nor cats/rex dogs/rex
            is_divided = has_folders or (split_named(ours) and split_named(theirs))
            clips = [] if ours in known_folders or (is_divided and is_generic(stem(name))) else clips
        if not clips:
            unknown.append(alias if ours else name)
        elif len(clips) > 1:
            ambiguous.append(f"{name} could be {' or '.join(clips[:3])}")
        else:
            said[clips[0]].append(caption)

    problems = []
    if unknown and (file or not said):
        hint = "" if mapping else " If one file numbers its clips (vid1, vid2, ...), add --mapping FILE."
        problems.append(
            f"{predictions}: {len(unknown)} of {len(predicted)} predictions have no references in "
            f"{references}:\n{listing(unknown, most=5)}\n"
            f"The references name clips like '{next(iter(wanted))}'. Use those names, or remove these "
            f"predictions.{hint}"
        )
    if ambiguous:
        problems.append(
            f"{predictions}: these names fit several clips of {references}:\n{listing(ambiguous, most=5)}\n"
            "Name the clips as the references do."
        )
    if repeated := [f"{clip} has {len(captions)}" for clip, captions in said.items() if len(captions) > 1]:
        problems.append(
            f"{predictions}: a clip can have only one prediction, but\n{listing(repeated, most=5)}\n"
            "Keep one for each clip. If these are the references, swap the two files."
        )
    if problems:
        raise UserError("\n".join(problems))
    notes = []
    if unknown:
        notes.append(f"Predictions for clips that the run did not score, left out: {len(unknown):,}.")
    if wholes:
        notes.append(
            f"Predictions that start at 0 s, and were taken to describe their whole video: {wholes}."
        )
    if all(caption in wanted[clip] for clip, [caption] in said.items()):
        notes.append(
            "Every prediction is one of its own references. Are these the files and columns you meant?"
        )
    return Paired({clip: caption for clip, [caption] in said.items()}, dict(wanted), tuple(notes))


def _rows(path: Path, mapping: Path | None, options: Options) -> tuple[Rows, str]:
    """Return a file's rows, and the header of the column that names the clips."""
    is_predicted = options.side == "predictions"
    try:
        table = read_captions(path, mapping, keep_empty=is_predicted, options=options)
    except UserError as error:
        raise UserError(with_flags(str(error), "" if is_predicted else "reference-")) from None
    return list(zip(table["clip"], table["alias"], table["caption"], strict=True)), table.attrs["named_by"]


def _folders(rows: Rows) -> dict[str, str]:
    """Return the folder in each clip's path, where its name or alias has one."""
    return {clip: path.split("/")[-2] for clip, alias, _ in rows if "/" in (path := alias or clip)}
