"""The scenes that earlier exports left in a folder, and which of them a new export must keep."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from lstm_ls.collection.export_manifest import CLIP_NAME, CSV, ExportManifest
from lstm_ls.collection.export_names import possible_stems
from lstm_ls.collection.scene_ids import content_of
from lstm_ls.collection.subtitles import read_cues
from lstm_ls.collection.table import Scene, printable
from lstm_ls.config.export import CLIP_FORMS
from lstm_ls.data.names import without_suffix
from lstm_ls.storage.spreadsheets import unescaped

METADATA = "metadata.jsonl"

Contents = dict[str, list[Scene]]  # by the name of the file that holds them


def exported_scenes(manifest: ExportManifest, table: Sequence[Scene]) -> Contents:
    """Return the scenes of each clip, subtitle file or table, under their videos' present names."""
    names = [name for name in manifest.names if manifest.form not in CLIP_FORMS or CLIP_NAME.fullmatch(name)]
    if manifest.form == "csv" and manifest.scenes(CSV):
        names = [CSV]  # also after the user has moved an edited one away
    recorded = {name: manifest.scenes(name) for name in names}
    read = dict(_read_back(manifest, [name for name, scenes in recorded.items() if scenes is None]))
    contents = {name: scenes or read.get(name, []) for name, scenes in recorded.items()}
    now = by_video(table)
    contents = _with_videos(contents, _by_other_names(now, manifest.form))
    then = by_video(scene for scenes in contents.values() for scene in scenes)
    return _with_videos(contents, _renamed(then, now))


def irreplaceable(contents: Contents, table: Sequence[Scene], failed: Collection[Scene]) -> Contents:
    """Return the exported scenes that cannot be made again, as their footage is absent or unreadable.

    `failed` are the table's scenes that this export could not write.
    """
    videos = {scene.video for scene in table}
    unread = by_video(scene for scene in table if scene.error or scene in failed)
    settled = {one for scene in table if not (scene.error or scene in failed) for one in _identities(scene)}

    def stays(scene: Scene) -> bool:
        return scene.video not in videos or (
            settled.isdisjoint(_identities(scene))
            and any(_overlap(scene, other) for other in unread.get(scene.video, ()))
        )

    return {name: own for name, scenes in contents.items() if (own := list(filter(stays, scenes)))}


def by_video(scenes: Iterable[Scene]) -> dict[str, list[Scene]]:
    found = defaultdict[str, list[Scene]](list)
    for scene in scenes:
        found[scene.video].append(scene)
    return dict(found)


def _identities(scene: Scene) -> list[tuple[object, ...]]:
    """Return the values that identify a scene. Two scenes are the same if they share any."""
    by_times = [(scene.video, *_times(scene))] if scene.end is not None or not scene.key else []
    return [*by_times, *([(scene.video, scene.key)] if scene.key else [])]


def _times(scene: Scene) -> tuple[float, float]:
    return round(scene.start or 0, 3), math.inf if scene.end is None else round(scene.end, 3)


def _overlap(first: Scene, second: Scene) -> bool:
    starts, ends = zip(_times(first), _times(second), strict=True)
    return bool(max(starts) < min(ends))


def _with_videos(contents: Contents, names: Mapping[str, str]) -> Contents:
    return {
        file: [scene._replace(video=names.get(scene.video, scene.video)) for scene in scenes]
        for file, scenes in contents.items()
    }


def _renamed(then: Mapping[str, list[Scene]], now: Mapping[str, list[Scene]]) -> dict[str, str]:
    """Return the new name of each exported video that has left the table, and whose footage is still there.

    A copy that was exported beside it is another video, and not its new name.
    """
    holders = defaultdict[object, list[str]](list)
    for video, scenes in now.items():
        if _footage(scenes).isdisjoint(_footage(then.get(video, []))):
            for one in _footage(scenes) | {_cues(scenes)}:
                holders[one].append(video)
    found, added = {}, defaultdict[str, list[str]](list)
    for video in now.keys() - then.keys():
        added[without_suffix(video)].append(video)
    for video in then.keys() - now.keys():
        names = [name for one in _footage(then[video]) for name in holders[one]]
        if not _footage(then[video]) and (cues := _cues(then[video])):
            # Subtitles and tables of earlier releases have no hash of the footage, but times and captions.
            names = [name for name in holders[cues] if name not in then]
        # A video that was converted in place has other bytes, and another suffix.
        if names := names or [
            name for name in added[without_suffix(video)] if _starts(then[video]) <= _starts(now[name])
        ]:
            found[video] = min(names)
    return found


def _footage(scenes: Iterable[Scene]) -> set[object]:
    return {
        one for scene in scenes for one in (scene.key, scene.scene_id and content_of(scene.scene_id)) if one
    }


def _starts(scenes: Iterable[Scene]) -> set[float]:
    return {round(scene.start or 0, 1) for scene in scenes}


def _cues(scenes: Iterable[Scene]) -> tuple[object, ...]:
    return tuple((*_times(one), one.caption) for one in scenes if one.caption and one.end is not None)


def _by_other_names(videos: Collection[str], form: str) -> dict[str, str]:
    """Return the videos by what `_read_back` calls them: a file's stem, or the name that a table shows."""
    return {
        name: video
        for video in videos
        for name in (
            printable(video),
            video.encode(errors="backslashreplace").decode(),
            *possible_stems(video, form),
        )
        if name not in videos
    }


def _read_back(manifest: ExportManifest, names: Sequence[str]) -> Iterator[tuple[str, list[Scene]]]:
    """Read the scenes from files of earlier releases, which did not list them."""
    ours = set(manifest.names)

    def text(name: str) -> str:
        return (manifest.folder / name).read_text(encoding="utf-8-sig") if name in ours else ""

    lines = text(METADATA).split("\n") if names else ()
    records = {one["file_name"]: one for one in map(json.loads, filter(None, lines))}
    for name in names:
        if clip := CLIP_NAME.fullmatch(name):
            record = records.get(name) or {"caption": text(f"{without_suffix(name)}.txt").removesuffix("\n")}
            caption, by, speech = (record.get(field) or None for field in ("caption", "by", "speech"))
            video, key = record.get("source") or clip["stem"], str(manifest.recipe(name)).split()[0]
            yield name, [Scene(video, None, None, key, caption=caption, by=by, speech=speech)]
        elif name == CSV:
            with (manifest.folder / name).open(encoding="utf-8-sig", newline="") as file:
                yield name, list(map(_scene_of_row, csv.DictReader(file)))
        else:
            stem = name.rpartition(".")[0]
            yield name, [Scene(stem, start, end, caption=cue) for start, end, cue in read_cues(text(name))]


def _scene_of_row(row: Mapping[str, str]) -> Scene:
    start, end = (float(row[column]) if row[column] else None for column in ("start", "end"))
    caption, by, speech = (unescaped(row.get(column, "")) or None for column in ("caption", "by", "speech"))
    return Scene(row["video"].removeprefix("./"), start, end, caption=caption, by=by, speech=speech)


def in_order(scenes: Iterable[Scene]) -> list[Scene]:
    return sorted(scenes, key=lambda scene: (scene.video, scene.start or 0))
