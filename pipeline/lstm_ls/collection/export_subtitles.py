"""The formats `vtt` and `srt`: a file of subtitles for each video."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING

from lstm_ls.collection.export_names import OWN_LANGUAGE
from lstm_ls.collection.exported import by_video, in_order
from lstm_ls.collection.subtitles import VTT_HEADER, srt_cue, vtt_cue
from lstm_ls.collection.table import Scene
from lstm_ls.runtime.errors import Failure
from lstm_ls.video.clips import probe_clips
from lstm_ls.video.requests import Span

if TYPE_CHECKING:
    from lstm_ls.collection.exports import Export


def write_subtitles(export: "Export", form: str) -> list[str]:
    usual = {video: f"{stem}.{form}" for video, stem in export.stems(form).items()}
    names = _free_subtitle_names(export, usual)
    export.manifest.claim({names[scene.video] for scene in export.written})
    timed = by_video(_timed(export))
    export.displaced = [names[video] for video in timed if names[video] != usual[video]]
    export.files = {scene: names[scene.video] for scene in export.written}
    files = {names[video]: scenes for video, scenes in timed.items()}
    staying, spared = export.staying_files(), export.spared_files()
    export.retained = [scene for scenes in staying.values() for scene in scenes]
    for name, scenes in [*staying.items(), *spared.items()]:
        target = names[scenes[0].video] if scenes[0].video in timed else name
        if target in files or spared.get(name) != export.before[name]:  # or else the file stays untouched
            files[target] = in_order({*files.get(target, ()), *scenes})
    for name, scenes in files.items():
        cues = [(scene.start or 0, scene.end or 0, str(scene.caption)) for scene in scenes]
        text = (
            VTT_HEADER + "".join(vtt_cue(*cue) for cue in cues)
            if form == "vtt"
            else "".join(srt_cue(number, *cue) for number, cue in enumerate(cues, 1))
        )
        export.write_text(name, text, scenes)
    return list(files)


def _free_subtitle_names(export: "Export", usual: Mapping[str, str]) -> dict[str, str]:
    """Return each video's usual file name or, if a file of the user's has that, one with a language."""
    names, reserved = dict(usual), {name.casefold() for name in usual.values()}
    for video, name in usual.items():
        if export.manifest.is_taken(name) and name not in export.manifest.others_names:
            stem, _, form = name.rpartition(".")
            if (own := f"{stem}.{OWN_LANGUAGE}.{form}").casefold() not in reserved:
                names[video] = own
    return names


def _timed(export: "Export") -> Iterator[Scene]:
    """Yield the scenes for subtitles. One that lasts to the end of its file is given that time."""
    scenes = export.written
    spans = {scene: scene.span(export.videos) for scene in scenes if scene.end is None}
    whole = [Span(span.path) for span in spans.values() if isinstance(span, Span)]
    with closing(probe_clips(whole, workers=export.workers, timeout=export.timeout)) as probes:
        for scene in scenes:
            if span := spans.get(scene):
                if isinstance(probe := next(probes) if isinstance(span, Span) else span, Failure):
                    export.fail(scene, f"{scene.video}: {probe.reason}")
                else:
                    yield scene._replace(end=probe.duration)
            elif export.is_beside_videos and not (export.videos / scene.video).exists():
                # Its subtitles have gone with it, and must not be written where its disk is mounted.
                export.fail(scene, f"{scene.video}: it does not exist")
            else:
                yield scene
