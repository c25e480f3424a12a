"""Build the catalog's clip and caption tables from caption entries, with every clip in one split."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from operator import itemgetter

import pandas as pd

from lstm_ls.config.datasets import Split
from lstm_ls.data.entries import CaptionEntry, Findings, quoted
from lstm_ls.data.identity import identify
from lstm_ls.data.names import clean_name
from lstm_ls.data.sources import source_of
from lstm_ls.data.splits import draw_splits, rank
from lstm_ls.data.tokens import has_words
from lstm_ls.data.video_index import VideoIndex

SPLITS = ("train", "validation", "test")
_CLIP_COLUMNS = {
    **dict.fromkeys(("clip", "alias", "video"), "str"),
    **dict.fromkeys(("start", "end"), "float64"),
    **dict.fromkeys(("source", "split"), "str"),
}

Grouping = Callable[[Collection[str]], list[list[str]]]  # returns the groups of files among some videos


@dataclass(frozen=True)
class Catalog:
    """A data set's captioned clips, whether or not their videos exist.

    `clips` has a row a clip, sorted by `clip`:
        clip        its unique name, which is `image_id` in predictions
        alias       another name that imported features or predictions may use (MSVD's vidN), or ""
        video       the name by which `VideoIndex.find` looks for its file
        start, end  seconds within that file; NaN for the file's own start and end
        source      the video that it was cut from, which copies and twins share; drawn splits keep it whole
        split       one of SPLITS
        twins       only if some files are twins: the first file of its group, or ""
    `captions` has a row a caption, repeats kept, sorted by `clip` and then in the order read:
        clip, caption
    `notes` tell the user of everything that was ignored or assumed.
    `left_out` says, by clip, why its times could not be used.
    """

    clips: pd.DataFrame
    captions: pd.DataFrame
    notes: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)


def build_catalog(
    entries: list[CaptionEntry],
    index: VideoIndex,
    copies_among: Grouping,
    twins_among: Grouping,
    shares: Split,
    findings: Findings,
    pattern: str | None = None,
) -> Catalog:
    """Build the catalog. Copies have the same bytes, and twins are reversed or mirrored."""
    mentions: dict[str, list[CaptionEntry]] = defaultdict(list)
    videos = {}
    captions = []
    for clip, video, entry in identify(entries, index, findings, pattern):
        mentions[clip].append(entry)
        videos[clip] = video
        if entry.caption:
            captions.append((clip, entry.caption))
        elif entry.caption is not None:
            findings.tally("Ignored empty captions", entry.where)
    # A clip whose captions are only signs, such as "-" or "?", can be neither learnt nor scored.
    worded = {clip for clip, caption in captions if has_words(caption)}
    clips, captions = sorted(worded), [pair for pair in captions if pair[0] in worded]
    given = {clip: _given_split(clip, found, findings) for clip, found in mentions.items()}
    # A split's list names whole videos, and holds for the clips that are cut from them.
    listed = {
        videos[clip]: given[clip] for clip, found in mentions.items() if any(e.caption is None for e in found)
    }
    used = {videos[clip] for clip in clips}
    for clip in sorted(mentions.keys() - set(clips)):
        if videos[clip] not in used or any(entry.caption is not None for entry in mentions[clip]):
            findings.tally("Clips without any caption left out", clip)
    sources = {
        clip: next((entry.source for entry in mentions[clip] if entry.source), None)
        or source_of(clean_name(videos[clip]), pattern)
        for clip in clips
    }
    given = {clip: given[clip] or listed.get(videos[clip], "") for clip in clips}
    by_video = defaultdict(list)
    for clip in clips:
        by_video[videos[clip]].append(clip)
    twins = twins_among(used)
    copies = []  # the clips of each group of files that show the same footage
    for kind, groups in (("identical", copies_among(used)), ("reversed or mirrored", twins)):
        for files in groups:
            findings.tally(f"Groups of {kind} videos, each kept in one split", " = ".join(files))
            copies.append(group := [clip for file in files for clip in by_video[file]])
            firsts = {(videos[one], given[one]): mentions[one][0] for one in reversed(group) if given[one]}
            given |= dict.fromkeys(group, _split_of_copies(kind, firsts, findings))
    sources = _joined(sources, copies, shares)
    splits = _splits(given, sources, shares, findings)
    rows = []
    for clip in clips:
        first, alias = mentions[clip][0], next((entry.alias for entry in mentions[clip] if entry.alias), "")
        rows.append((clip, alias, videos[clip], first.start, first.end, sources[clip], splits[clip]))
    table = pd.DataFrame(rows, columns=list(_CLIP_COLUMNS)).astype(_CLIP_COLUMNS)
    if twins:
        table["twins"] = table["video"].map({file: files[0] for files in twins for file in files}).fillna("")
    return Catalog(
        table,
        pd.DataFrame(sorted(captions, key=itemgetter(0)), columns=["clip", "caption"], dtype="str"),
        findings.notes,
        findings.left_out,
    )


def _given_split(clip: str, entries: list[CaptionEntry], findings: Findings) -> str:
    firsts: dict[str, CaptionEntry] = {}
    for entry in entries:
        if entry.split:
            firsts.setdefault(entry.split, entry)
    if not firsts:
        return ""
    first, *others = firsts.values()
    for other in others:
        findings.problem(
            other.where,
            f"{quoted(clip)} is in two splits: {other.split} here, and {first.split} at {first.where}. "
            "Keep it in one.",
        )
    return first.split


def _split_of_copies(kind: str, firsts: dict[tuple[str, str], CaptionEntry], findings: Findings) -> str:
    """Return the split that is given to copies of a file, or "". `firsts` has an entry by file and split."""
    places = sorted(firsts)
    if len({split for _, split in places}) > 1:
        files = ", ".join(f"{quoted(file)} ({split})" for file, split in places)
        findings.problem(
            firsts[places[-1]].where,
            f"{kind} videos are in different splits: {files}. "
            "Give all copies one split, or caption only one of them.",
        )
    return places[0][1] if places else ""


def _joined(sources: dict[str, str], groups: list[list[str]], shares: Split) -> dict[str, str]:
    """Return each clip's source, after merging the sources of the clips in each group.

    A merged source takes the name that is drawn last, so a new copy never pulls a training clip into test.
    """
    merged_into: dict[str, str] = {}

    def root(source: str) -> str:
        while source in merged_into:
            source = merged_into[source]
        return source

    for group in groups:
        *others, last = sorted(
            {root(sources[clip]) for clip in group}, key=lambda one: (rank(one, shares), one)
        )
        merged_into |= dict.fromkeys(others, last)
    return {clip: root(source) for clip, source in sources.items()}


def _splits(
    given: dict[str, str], sources: dict[str, str], shares: Split, findings: Findings
) -> dict[str, str]:
    """Return each clip's split: the given one, or that of its source's other clips, or else a drawn one."""
    # Of a source's several splits, the first of SPLITS wins.
    of_source = {sources[clip]: split for split in reversed(SPLITS) for clip in given if given[clip] == split}
    splits = {clip: split or of_source.get(sources[clip], "") for clip, split in given.items()}
    wanted = {split for split in SPLITS if getattr(shares, split, 1)}

    def draw(clips: list[str], parts: Split, required: set[str]) -> Counter[str]:
        drawn = draw_splits(Counter(sources[clip] for clip in clips), parts, required)
        splits.update({clip: drawn[sources[clip]] for clip in clips})
        return Counter(splits[clip] for clip in clips)

    unsplit = [clip for clip, split in splits.items() if not split]
    if set(given.values()) - {""} == {"train", "test"} and shares.validation:
        training = [clip for clip, split in splits.items() if split == "train"]
        if moved := draw(training, shares.model_copy(update={"test": 0}), set())["validation"]:
            findings.note(
                f"No validation split is given, so {moved:,} of the {len(training):,} training clips are "
                "used for validation. To prevent this, set `split.validation: 0`."
            )
    if unsplit:
        counts = draw(unsplit, shares, wanted - set(splits.values()))
        findings.note(
            f"No split is given for {len(unsplit):,} of {len(given):,} clips. {counts['validation']:,} go to "
            f"validation and {counts['test']:,} to test, chosen at random (seed {shares.seed}). "
            "Clips from the same source video stay together."
        )
    if splits and (empty := [split for split in SPLITS if split in wanted - set(splits.values())]):
        remedy = "Add videos, or assign" if unsplit else "Assign"
        findings.note(
            f"There are no {' and no '.join(empty)} clips. "
            f"{remedy} some clips to {' and to '.join(empty)} in a `split` column."
        )
    if 0 < len(wholes := {sources[clip] for clip in unsplit}) < min(10, len(unsplit) / 3):
        findings.note(
            f"Only {len(wholes)} source videos were found, such as {quoted(min(wholes))}. If the files are "
            "separate videos, and not cut from longer ones, set `source_pattern: (.*)`."
        )
    by_source = defaultdict(set)
    for clip, split in splits.items():
        by_source[sources[clip]].add(split)
    for source, found in by_source.items():
        if len(found) > 1:
            findings.tally("Source videos whose clips the data set puts in different splits", source)
    return splits
