"""The formats `txt` and `jsonl`: a clip for each scene, with its caption, for a video trainer."""

import json
from collections.abc import Container, Mapping
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from lstm_ls.collection.cutting import Cut, longest_seconds, with_ends
from lstm_ls.collection.export_names import loadable_name
from lstm_ls.collection.exported import METADATA, by_video
from lstm_ls.collection.table import Scene, printable
from lstm_ls.data.names import without_suffix
from lstm_ls.runtime.errors import Failure
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest
from lstm_ls.video.requests import EXCERPT_VERSION, Span
from lstm_ls.video.workers import answers

if TYPE_CHECKING:
    from lstm_ls.collection.exports import Export

# `decode_timeout` is allowed again for each so many seconds of a clip. By default, that suffices to tone-map
# and encode 8K at 60 frames a second. It is multiplied for a clip that has more pixels a second than 4K has.
TIMED_SECONDS, TIMED_PIXELS = 4, 3840 * 2160 * 60


def write_clips(export: "Export", form: str) -> list[str]:
    """Write a clip for each scene, named as PySceneDetect names its own."""
    # In one folder, `txt` takes the names that `jsonl` has given the clips, so that its table stays true.
    names = export.manifest.names
    is_loadable = METADATA in names and all(loadable_name(name) == name for name in names)
    stems = export.stems("jsonl" if is_loadable else form)
    clips = {
        f"{stems[video]}-Scene-{number:03}.mp4": scene
        for video, own in by_video(export.scenes).items()
        for number, scene in enumerate(own, 1)
        if scene in export.cuts
    }
    export.manifest.claim([*clips, *(map(text_name, clips) if form == "txt" else [METADATA])])
    if form == "jsonl":
        _rename_unloadable(export)
    lacking = {
        name: scene for name, scene in clips.items() if export.manifest.recipe(name) != _recipe(export, scene)
    }
    if form == "jsonl" and lacking.keys() & export.before.keys():
        # Or a kill would leave a new clip under the caption of the one that it replaced.
        _write_metadata(export, {n: one for n, (one,) in export.before.items() if n not in lacking})
    _encode(export, lacking, form)

    clips = {name: scene for name, scene in clips.items() if scene not in export.failed}
    export.files = {scene: name for name, scene in clips.items()}
    staying = {name: scene for name, (scene,) in export.staying_files().items() if name not in clips}
    export.retained = list(staying.values())
    clips |= staying
    for name, scene in clips.items():
        export.manifest.describe(name, [scene])
    return [*clips, *_write_captions(export, clips, form)]


def _rename_unloadable(export: "Export") -> None:
    """Rename the clips and captions, of `txt` or an earlier release, that `datasets` would misread."""
    files = export.manifest.folder.glob("[!.]*-Scene-[0-9]*")
    names = sorted(file.name for file in files if loadable_name(file.name) != file.name)
    export.manifest.claim(names)  # one of the user's would hide our clips just as well
    for name in names:
        if not (export.manifest.folder / (new_name := loadable_name(name))).exists():
            export.manifest.rename(name, new_name)
            if name in export.before:
                export.before[new_name] = export.before.pop(name)


def _encode(export: "Export", clips: Mapping[str, Scene], form: str) -> None:
    spans = {name: scene.span(export.videos) for name, scene in clips.items()}
    timeout = _clip_timeout(export, {scene: export.cuts[scene] for scene in clips.values()})
    has_texts = form == "txt" or any(name.endswith(".txt") for name in export.manifest.names)
    with export.manifest.scratch() as scratch, progress_bar("export", len(clips), "clip") as progress:
        # Until a clip is whole, it has no suffix that a trainer would look for.
        drafts = {name: scratch / f"{number}.part" for number, name in enumerate(clips)}
        requests = (
            (
                "excerpt",
                Span(span.path, start, end),
                drafts[name],
                None,
                replace(export.clip_format, frames=n),
            )
            for name, span in spans.items()
            if isinstance(span, Span)
            for start, end, n in [export.cuts[clips[name]]]
        )
        with closing(answers(requests, export.workers, timeout)) as outcomes:
            for name, span in spans.items():
                scene = clips[name]
                if isinstance(outcome := next(outcomes) if isinstance(span, Span) else span, Failure):
                    export.fail(scene, f"{name}, of {scene.video}: {outcome.reason}")
                else:
                    # In this order, no clip is ever without its caption, or beside another's.
                    export.manifest.remove(name)
                    if has_texts and not export.manifest.is_taken(text_name(name)):
                        export.write_text(text_name(name), f"{_prefixed(export, scene)}\n")
                    with export.manifest.writing(name, _recipe(export, scene), [scene]) as draft:
                        drafts[name].replace(draft)
                progress.update()


def _clip_timeout(export: "Export", cuts: dict[Scene, Cut]) -> float:
    """Return the time limit for encoding any one of these."""
    size, rate = export.clip_format.size or (0, 0), export.clip_format.rate
    seconds = longest_seconds(with_ends(cuts, export.videos, export.workers, export.timeout).values(), rate)
    pixels = size[0] * size[1] * float(rate or 60)
    return export.timeout * (1 + seconds / TIMED_SECONDS * max(1, pixels / TIMED_PIXELS))


def _recipe(export: "Export", scene: Scene) -> str:
    """Return what a clip is made from: its scene's key, and after a space all else."""
    cut, wanted = export.cuts[scene], export.clip_format
    options = [list(cut), wanted.size, str(wanted.rate), wanted.remove_bars]
    return f"{scene.key} {EXCERPT_VERSION} {digest(options)}"


def _prefixed(export: "Export", scene: Scene) -> str:
    return " ".join(filter(None, [export.prefix, scene.caption]))


def _write_captions(export: "Export", clips: Mapping[str, Scene], form: str) -> list[str]:
    if form == "jsonl":
        _write_metadata(
            export, {name: scene for name, (scene,) in export.spared_files().items()} | dict(clips)
        )
        return [METADATA]
    # The user may have edited a retained clip's caption, whose name was not claimed.
    texts = {
        name: f"{_prefixed(export, scene)}\n"
        for clip, scene in clips.items()
        if scene.caption and not export.manifest.is_taken(name := text_name(clip))
    }
    for name, text in texts.items():
        export.write_text(name, text)
    return list(texts)


def _write_metadata(export: "Export", clips: Mapping[str, Scene]) -> None:
    earlier, spared = _metadata_lines(export) if export.spared else {}, set(export.spared)
    lines = []
    for name, scene in sorted(clips.items(), key=lambda item: (item[1].video, item[1].start or 0)):
        record = {"file_name": name, "caption": _prefixed(export, scene), "source": printable(scene.video)}
        record |= {extra: getattr(scene, extra) or "" for extra in export.extras}
        is_unchanged = scene in spared and name in earlier
        lines.append(earlier[name] if is_unchanged else f"{json.dumps(record, ensure_ascii=False)}\n")
    export.write_text(METADATA, "".join(lines))


def keep_in_metadata(export: "Export", clips: Container[str]) -> None:
    """Take all other clips out of the table of a `jsonl` export, which cannot load if one is missing."""
    export.write_text(
        METADATA, "".join(line for name, line in _metadata_lines(export).items() if name in clips)
    )


def _metadata_lines(export: "Export") -> dict[str, str]:
    """Return the lines of our table of clips, if there is one, by the clip's name."""
    is_ours = METADATA in export.manifest.names
    text = (export.manifest.folder / METADATA).read_text(encoding="utf-8") if is_ours else ""
    return {json.loads(line)["file_name"]: f"{line}\n" for line in text.split("\n") if line}


def text_name(clip: str) -> str:
    return f"{without_suffix(clip)}.txt"
