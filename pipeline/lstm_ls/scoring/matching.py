"""Pairing a file of predictions with a file of references, however each of them names the clips."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from lstm_ls.data.names import same_tail, stem
from lstm_ls.data.read import read_captions
from lstm_ls.runtime.errors import UserError, listing


@dataclass(frozen=True)
class Paired:
    """Both sides, keyed by the references' clip names."""

    predictions: dict[str, str]
    references: dict[str, list[str]]  # also of clips without a prediction


def pair_files(predictions: Path, references: Path, mapping: Path | None = None) -> Paired:
    predicted = _rows(predictions, mapping, keep_empty=True)
    wanted: defaultdict[str, list[str]] = defaultdict(list)
    by_alias, by_stem = {}, defaultdict(list)
    for clip, alias, caption in _rows(references, mapping, keep_empty=False):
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

    said: defaultdict[str, list[str]] = defaultdict(list)
    unknown, ambiguous = [], []
    for name, alias, caption in predicted:
        clips = [by_alias[name]] if name in by_alias and name not in wanted else candidates(name)
        # Never alias against alias: two COCO files can give the same id to different clips.
        if len(clips) != 1 and alias:
            clips = candidates(alias) or clips
        if not clips:
            unknown.append(name)
        elif len(clips) > 1:
            ambiguous.append(f"{name} could be {' or '.join(clips[:3])}")
        else:
            said[clips[0]].append(caption)

    problems = []
    if unknown:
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
    return Paired({clip: caption for clip, [caption] in said.items()}, dict(wanted))


def _rows(path: Path, mapping: Path | None, *, keep_empty: bool) -> list[tuple[str, str, str]]:
    table = read_captions(path, mapping, keep_empty=keep_empty)
    return list(zip(table["clip"], table["alias"], table["caption"], strict=True))
