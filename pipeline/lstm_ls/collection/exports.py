"""An export to a folder: which scenes are written, which earlier ones stay, and which files are removed."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from lstm_ls.collection.cutting import Cut, longest_shot
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.export_clips import keep_in_metadata, text_name, write_clips
from lstm_ls.collection.export_manifest import CSV, ExportManifest
from lstm_ls.collection.export_names import distinct_stems
from lstm_ls.collection.export_subtitles import write_subtitles
from lstm_ls.collection.exported import METADATA, Contents, by_video, exported_scenes, in_order, irreplaceable
from lstm_ls.collection.table import REJECTED, Scene, as_rows
from lstm_ls.runtime.errors import Failure, UserError, listing
from lstm_ls.storage.digests import digest
from lstm_ls.storage.spreadsheets import write_csv
from lstm_ls.video.clips import ask_of_clips
from lstm_ls.video.requests import ClipFormat, Span


@dataclass
class Export:
    """One export to the manifest's folder.

    A scene that was exported before, and whose video is now absent or unreadable, stays unless it has been
    rejected or `prune` is set. So does what `spared_files` returns.
    """

    videos: Path
    scenes: Sequence[Scene]  # by video and time, the rejected ones too, so that the others keep their numbers
    extras: Sequence[str]  # fields beside the caption
    manifest: ExportManifest
    workers: int
    timeout: float
    decisions: Mapping[str, Decision] = field(default_factory=dict)  # for the scenes that are retained
    prune: bool = False
    chosen: Mapping[Scene, Cut] | None = None  # the scenes to write, in a timeline's order; None is all
    clip_format: ClipFormat = field(default_factory=ClipFormat)
    prefix: str | None = None  # of each clip's caption
    only_videos: Container[str] | None = None  # what was exported of other videos is left alone
    files: dict[Scene, str] = field(default_factory=dict, init=False)  # the file of each written scene
    problems: list[str] = field(default_factory=list, init=False)
    retained: list[Scene] = field(default_factory=list, init=False)  # from earlier exports
    spared: list[Scene] = field(default_factory=list, init=False)  # likewise, though they are not chosen
    displaced: list[str] = field(default_factory=list, init=False)  # subtitles whose usual name was taken
    removed: list[str] = field(default_factory=list, init=False)  # files of earlier exports
    failed: set[Scene] = field(default_factory=set, init=False)
    before: Contents = field(default_factory=dict, init=False)

    def write(self, form: str) -> list[str]:
        """Write the files, remove those of ours that are no longer wanted, and return the files' names."""
        self.before = exported_scenes(self.manifest, self.scenes)
        for name, scenes in self.before.items():
            self.manifest.describe(name, scenes)
        self.manifest.save()
        self.spared = [scene for scenes in self.spared_files().values() for scene in scenes]
        if form == "csv":
            names = self._table()
        elif form in ("otio", "edl"):
            names = self._timelines(form)
        else:
            names = write_subtitles(self, form) if form in ("vtt", "srt") else write_clips(self, form)
        # The other format of clips may have captions here too. In this order, a clip goes before its caption.
        kept = [*names, *self.spared_files()]
        wanted = {*kept, *map(text_name, kept), METADATA}
        self.removed = sorted(set(self.manifest.names) - wanted)
        if form == "txt" and self.removed and METADATA in self.manifest.names:
            keep_in_metadata(self, wanted)
        for name in self.removed:
            self.manifest.remove(name)
        self.manifest.save()
        return names

    @property
    def written(self) -> list[Scene]:
        """The table's scenes that are exported."""
        return [scene for scene in self.scenes if scene in self.cuts and scene not in self.failed]

    @cached_property
    def cuts(self) -> Mapping[Scene, Cut]:
        if self.chosen is None:
            return {scene: longest_shot(scene) for scene in self.scenes if _is_wanted(scene)}
        return self.chosen

    @cached_property
    def _unchosen_and_absent(self) -> set[Scene]:
        """The scenes that were left out, and that no later export could write, as their footage is gone."""
        others = by_video(one for one in self.scenes if _is_wanted(one) and one not in self.cuts)
        return {
            scene
            for scenes in others.values()
            if isinstance(span := scenes[0].span(self.videos), Failure) or not span.path.exists()
            for scene in scenes
        }

    @cached_property
    def is_beside_videos(self) -> bool:
        return (
            self.manifest.form in ("vtt", "srt") and self.manifest.folder.resolve() == self.videos.resolve()
        )

    def spared_files(self) -> Contents:
        """Return the scenes of earlier exports that are not chosen now, and yet stay exactly as they are.

        These are the scenes of videos outside `only_videos`, and those in subtitles beside the videos.
        """
        known, found = {scene.video for scene in self.scenes}, set[Scene]()
        if self.is_beside_videos:
            unchosen = {one for one in self.scenes if _is_wanted(one) and one not in self.cuts}
            videos = {scene.video for scene in unchosen}
            earlier = irreplaceable(self.before, self.scenes, unchosen).values()
            found = {scene for scenes in earlier for scene in scenes if scene.video in videos}

        def is_spared(scene: Scene) -> bool:
            is_other = self.only_videos is not None and scene.video not in self.only_videos
            return scene in found or (is_other and (scene.video in known or not self.prune))

        return {name: own for name, scenes in self.before.items() if (own := list(filter(is_spared, scenes)))}

    def staying_files(self) -> Contents:
        """Return the scenes of earlier exports that stay, with the captions that decisions now give them."""
        unread = self.failed | self._unchosen_and_absent
        found, spared = (
            {} if self.prune else irreplaceable(self.before, self.scenes, unread),
            set(self.spared),
        )
        decided = {
            name: [one.decided(self.decisions) for one in scenes if one not in spared]
            for name, scenes in found.items()
        }
        return {
            name: own
            for name, scenes in decided.items()
            if (own := [scene for scene in scenes if scene.by != REJECTED])
        }

    def stems(self, form: str) -> dict[str, str]:
        """Return each video's file stem. An absent video still counts, so that no other takes its names."""
        staying = (scene for scenes in self.staying_files().values() for scene in scenes)
        return distinct_stems((scene.video for scene in (*self.scenes, *staying, *self.spared)), form)

    def _table(self) -> list[str]:
        self.manifest.claim([CSV])
        self.retained = self.staying_files().get(CSV, [])
        scenes = in_order([*self.written, *self.retained, *self.spared])
        with self.manifest.writing(CSV, "", scenes) as draft:
            write_csv(draft, as_rows(scenes, ["video", "start", "end", "caption", *self.extras]))
        self.files = dict.fromkeys(self.written, CSV)
        return [CSV]

    def _timelines(self, form: str) -> list[str]:
        from lstm_ls.collection.timelines import timeline_files

        spans = {scene.video: scene.span(self.videos) for scene in self.cuts}
        readable = {video: span for video, span in spans.items() if isinstance(span, Span)}
        found = ask_of_clips("timing", list(readable.values()), workers=self.workers, timeout=self.timeout)
        timings: dict[str, Any] = spans | dict(zip(readable, found, strict=True))
        for scene in self.cuts:
            if isinstance(timing := timings[scene.video], Failure):
                self.fail(scene, f"{scene.video}: {timing.reason}")
        if self.problems and not self.prune:  # an earlier timeline may have those scenes
            raise UserError(
                f"Nothing was written, since a timeline needs each video's frame rate:\n"
                f"{listing(self.problems)}\nTo leave those videos out, repeat the command with --prune."
            )
        scenes = [scene for scene in self.cuts if scene not in self.failed]
        files = timeline_files(form, scenes, self.videos, timings)
        self.manifest.claim(files)
        for name, (text, own) in files.items():
            self.write_text(name, text)
            self.files |= dict.fromkeys(own, name)
        self.problems.clear()
        return list(files)

    def write_text(self, name: str, text: str, scenes: Sequence[Scene] = ()) -> None:
        if self.manifest.recipe(name) == digest(text):
            self.manifest.describe(name, scenes)
        else:
            with self.manifest.writing(name, digest(text), scenes) as draft:
                draft.write_text(text, encoding="utf-8", newline="")

    def fail(self, scene: Scene, problem: str) -> None:
        self.failed.add(scene)
        if self.problems[-1:] != [problem]:
            self.problems.append(problem)


def _is_wanted(scene: Scene) -> bool:
    return bool(scene.caption) and scene.by != REJECTED and not scene.error
