"""Scenes as subtitles, as a table, as clips for a video trainer, or as a timeline."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lstm_ls.collection.cutting import Cut, longest_seconds, longest_shot, with_ends
from lstm_ls.collection.decisions import Decision
from lstm_ls.collection.export_manifest import CSV, ExportManifest
from lstm_ls.collection.export_names import OWN_LANGUAGE, distinct_stems, loadable_name
from lstm_ls.collection.exported import METADATA, Contents, by_video, exported_scenes, irreplaceable
from lstm_ls.collection.subtitles import VTT_HEADER, srt_cue, vtt_cue
from lstm_ls.collection.table import REJECTED, Scene, as_rows, printable
from lstm_ls.data.names import without_suffix
from lstm_ls.runtime.errors import Failure, UserError, listing
from lstm_ls.runtime.progress import progress_bar
from lstm_ls.storage.digests import digest
from lstm_ls.storage.spreadsheets import write_csv
from lstm_ls.video.clips import ask_of_clips, probe_clips
from lstm_ls.video.requests import EXCERPT_VERSION, ClipFormat, Span
from lstm_ls.video.workers import answers

# `decode_timeout` is allowed again for each so many seconds of a clip. By default, that suffices to tone-map
# and encode 8K at 60 frames a second. It is multiplied for a clip that has more pixels a second than 4K has.
TIMED_SECONDS, TIMED_PIXELS = 4, 3840 * 2160 * 60


@dataclass
class Export:
    """One export to the manifest's folder.

    A scene that was exported before, and whose video is now absent or unreadable, stays unless it has been
    rejected or `prune` is set. So does what `_spared` returns.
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
    _failed: set[Scene] = field(default_factory=set, init=False)
    _before: Contents = field(default_factory=dict, init=False)

    def write(self, form: str) -> list[str]:
        """Write the files, remove those of ours that are no longer wanted, and return the files' names."""
        self._before = exported_scenes(self.manifest, self.scenes)
        for name, scenes in self._before.items():
            self.manifest.describe(name, scenes)
        self.manifest.save()
        self.spared = [scene for scenes in self._spared().values() for scene in scenes]
        if form == "csv":
            names = self._table()
        elif form in ("otio", "edl"):
            names = self._timelines(form)
        else:
            names = self._subtitles(form) if form in ("vtt", "srt") else self._clips(form)
        # The other format of clips may have captions here too. In this order, a clip goes before its caption.
        kept = [*names, *self._spared()]
        wanted = {*kept, *map(_text_name, kept), METADATA}
        self.removed = sorted(set(self.manifest.names) - wanted)
        if form == "txt" and self.removed and METADATA in self.manifest.names:
            self._keep_in_metadata(wanted)
        for name in self.removed:
            self.manifest.remove(name)
        self.manifest.save()
        return names

    @property
    def written(self) -> list[Scene]:
        """The table's scenes that are exported."""
        return [scene for scene in self.scenes if scene in self._cuts and scene not in self._failed]

    @cached_property
    def _cuts(self) -> Mapping[Scene, Cut]:
        if self.chosen is None:
            return {scene: longest_shot(scene) for scene in self.scenes if _is_wanted(scene)}
        return self.chosen

    @cached_property
    def _unchosen_and_absent(self) -> set[Scene]:
        """The scenes that were left out, and that no later export could write, as their footage is gone."""
        others = by_video(one for one in self.scenes if _is_wanted(one) and one not in self._cuts)
        return {
            scene
            for scenes in others.values()
            if isinstance(span := scenes[0].span(self.videos), Failure) or not span.path.exists()
            for scene in scenes
        }

    @cached_property
    def _is_beside_videos(self) -> bool:
        return (
            self.manifest.form in ("vtt", "srt") and self.manifest.folder.resolve() == self.videos.resolve()
        )

    def _spared(self) -> Contents:
        """Return the scenes of earlier exports that are not chosen now, and yet stay exactly as they are.

        These are the scenes of videos outside `only_videos`, and those in subtitles beside the videos.
        """
        known, found = {scene.video for scene in self.scenes}, set[Scene]()
        if self._is_beside_videos:
            unchosen = {one for one in self.scenes if _is_wanted(one) and one not in self._cuts}
            videos = {scene.video for scene in unchosen}
            earlier = irreplaceable(self._before, self.scenes, unchosen).values()
            found = {scene for scenes in earlier for scene in scenes if scene.video in videos}

        def is_spared(scene: Scene) -> bool:
            is_other = self.only_videos is not None and scene.video not in self.only_videos
            return scene in found or (is_other and (scene.video in known or not self.prune))

        return {
            name: own for name, scenes in self._before.items() if (own := list(filter(is_spared, scenes)))
        }

    def _staying(self) -> Contents:
        """Return the scenes of earlier exports that stay, with the captions that decisions now give them."""
        unread = self._failed | self._unchosen_and_absent
        found, spared = (
            {} if self.prune else irreplaceable(self._before, self.scenes, unread),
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

    def _stems(self, form: str) -> dict[str, str]:
        """Return each video's file stem. An absent video still counts, so that no other takes its names."""
        staying = (scene for scenes in self._staying().values() for scene in scenes)
        return distinct_stems((scene.video for scene in (*self.scenes, *staying, *self.spared)), form)

    def _table(self) -> list[str]:
        self.manifest.claim([CSV])
        self.retained = self._staying().get(CSV, [])
        scenes = _in_order([*self.written, *self.retained, *self.spared])
        with self.manifest.writing(CSV, "", scenes) as draft:
            write_csv(draft, as_rows(scenes, ["video", "start", "end", "caption", *self.extras]))
        self.files = dict.fromkeys(self.written, CSV)
        return [CSV]

    def _timelines(self, form: str) -> list[str]:
        from lstm_ls.collection.timelines import timeline_files

        spans = {scene.video: scene.span(self.videos) for scene in self._cuts}
        readable = {video: span for video, span in spans.items() if isinstance(span, Span)}
        found = ask_of_clips("timing", list(readable.values()), workers=self.workers, timeout=self.timeout)
        timings: dict[str, Any] = spans | dict(zip(readable, found, strict=True))
        for scene in self._cuts:
            if isinstance(timing := timings[scene.video], Failure):
                self._fail(scene, f"{scene.video}: {timing.reason}")
        if self.problems and not self.prune:  # an earlier timeline may have those scenes
            raise UserError(
                f"Nothing was written, since a timeline needs each video's frame rate:\n"
                f"{listing(self.problems)}\nTo leave those videos out, repeat the command with --prune."
            )
        scenes = [scene for scene in self._cuts if scene not in self._failed]
        files = timeline_files(form, scenes, self.videos, timings)
        self.manifest.claim(files)
        for name, (text, own) in files.items():
            self._write_text(name, text)
            self.files |= dict.fromkeys(own, name)
        self.problems.clear()
        return list(files)

    def _subtitles(self, form: str) -> list[str]:
        usual = {video: f"{stem}.{form}" for video, stem in self._stems(form).items()}
        names = self._free_subtitle_names(usual)
        self.manifest.claim({names[scene.video] for scene in self.written})
        timed = by_video(self._timed())
        self.displaced = [names[video] for video in timed if names[video] != usual[video]]
        self.files = {scene: names[scene.video] for scene in self.written}
        files = {names[video]: scenes for video, scenes in timed.items()}
        staying, spared = self._staying(), self._spared()
        self.retained = [scene for scenes in staying.values() for scene in scenes]
        for name, scenes in [*staying.items(), *spared.items()]:
            target = names[scenes[0].video] if scenes[0].video in timed else name
            if target in files or spared.get(name) != self._before[name]:  # or else the file stays untouched
                files[target] = _in_order({*files.get(target, ()), *scenes})
        for name, scenes in files.items():
            cues = [(scene.start or 0, scene.end or 0, str(scene.caption)) for scene in scenes]
            text = (
                VTT_HEADER + "".join(vtt_cue(*cue) for cue in cues)
                if form == "vtt"
                else "".join(srt_cue(number, *cue) for number, cue in enumerate(cues, 1))
            )
            self._write_text(name, text, scenes)
        return list(files)

    def _free_subtitle_names(self, usual: Mapping[str, str]) -> dict[str, str]:
        """Return each video's usual file name or, if a file of the user's has that, one with a language."""
        names, reserved = dict(usual), {name.casefold() for name in usual.values()}
        for video, name in usual.items():
            if self.manifest.is_taken(name) and name not in self.manifest.others_names:
                stem, _, form = name.rpartition(".")
                if (own := f"{stem}.{OWN_LANGUAGE}.{form}").casefold() not in reserved:
                    names[video] = own
        return names

    def _timed(self) -> Iterator[Scene]:
        """Yield the scenes for subtitles. One that lasts to the end of its file is given that time."""
        scenes = self.written
        spans = {scene: scene.span(self.videos) for scene in scenes if scene.end is None}
        whole = [Span(span.path) for span in spans.values() if isinstance(span, Span)]
        with closing(probe_clips(whole, workers=self.workers, timeout=self.timeout)) as probes:
            for scene in scenes:
                if span := spans.get(scene):
                    if isinstance(probe := next(probes) if isinstance(span, Span) else span, Failure):
                        self._fail(scene, f"{scene.video}: {probe.reason}")
                    else:
                        yield scene._replace(end=probe.duration)
                elif self._is_beside_videos and not (self.videos / scene.video).exists():
                    # Its subtitles have gone with it, and must not be written where its disk is mounted.
                    self._fail(scene, f"{scene.video}: it does not exist")
                else:
                    yield scene

    def _clips(self, form: str) -> list[str]:
        """Write a clip for each scene, named as PySceneDetect names its own."""
        # In one folder, `txt` takes the names that `jsonl` has given the clips, so that its table stays true.
        names = self.manifest.names
        is_loadable = METADATA in names and all(loadable_name(name) == name for name in names)
        stems = self._stems("jsonl" if is_loadable else form)
        clips = {
            f"{stems[video]}-Scene-{number:03}.mp4": scene
            for video, own in by_video(self.scenes).items()
            for number, scene in enumerate(own, 1)
            if scene in self._cuts
        }
        self.manifest.claim([*clips, *(map(_text_name, clips) if form == "txt" else [METADATA])])
        if form == "jsonl":
            self._rename_unloadable()
        lacking = {
            name: scene for name, scene in clips.items() if self.manifest.recipe(name) != self._recipe(scene)
        }
        if form == "jsonl" and lacking.keys() & self._before.keys():
            # Or a kill would leave a new clip under the caption of the one that it replaced.
            self._write_metadata({n: one for n, (one,) in self._before.items() if n not in lacking})
        self._encode(lacking, form)

        clips = {name: scene for name, scene in clips.items() if scene not in self._failed}
        self.files = {scene: name for name, scene in clips.items()}
        staying = {name: scene for name, (scene,) in self._staying().items() if name not in clips}
        self.retained = list(staying.values())
        clips |= staying
        for name, scene in clips.items():
            self.manifest.describe(name, [scene])
        return [*clips, *self._write_captions(clips, form)]

    def _rename_unloadable(self) -> None:
        """Rename the clips and captions, of `txt` or an earlier release, that `datasets` would misread."""
        files = self.manifest.folder.glob("[!.]*-Scene-[0-9]*")
        names = sorted(file.name for file in files if loadable_name(file.name) != file.name)
        self.manifest.claim(names)  # one of the user's would hide our clips just as well
        for name in names:
            if not (self.manifest.folder / (new_name := loadable_name(name))).exists():
                self.manifest.rename(name, new_name)
                if name in self._before:
                    self._before[new_name] = self._before.pop(name)

    def _encode(self, clips: Mapping[str, Scene], form: str) -> None:
        spans = {name: scene.span(self.videos) for name, scene in clips.items()}
        timeout = self._clip_timeout({scene: self._cuts[scene] for scene in clips.values()})
        has_texts = form == "txt" or any(name.endswith(".txt") for name in self.manifest.names)
        with self.manifest.scratch() as scratch, progress_bar("export", len(clips), "clip") as progress:
            # Until a clip is whole, it has no suffix that a trainer would look for.
            drafts = {name: scratch / f"{number}.part" for number, name in enumerate(clips)}
            requests = (
                (
                    "excerpt",
                    Span(span.path, start, end),
                    drafts[name],
                    None,
                    replace(self.clip_format, frames=n),
                )
                for name, span in spans.items()
                if isinstance(span, Span)
                for start, end, n in [self._cuts[clips[name]]]
            )
            with closing(answers(requests, self.workers, timeout)) as outcomes:
                for name, span in spans.items():
                    scene = clips[name]
                    if isinstance(outcome := next(outcomes) if isinstance(span, Span) else span, Failure):
                        self._fail(scene, f"{name}, of {scene.video}: {outcome.reason}")
                    else:
                        # In this order, no clip is ever without its caption, or beside another's.
                        self.manifest.remove(name)
                        if has_texts and not self.manifest.is_taken(_text_name(name)):
                            self._write_text(_text_name(name), f"{self._prefixed(scene)}\n")
                        with self.manifest.writing(name, self._recipe(scene), [scene]) as draft:
                            drafts[name].replace(draft)
                    progress.update()

    def _clip_timeout(self, cuts: dict[Scene, Cut]) -> float:
        """Return the time limit for encoding any one of these."""
        size, rate = self.clip_format.size or (0, 0), self.clip_format.rate
        seconds = longest_seconds(with_ends(cuts, self.videos, self.workers, self.timeout).values(), rate)
        pixels = size[0] * size[1] * float(rate or 60)
        return self.timeout * (1 + seconds / TIMED_SECONDS * max(1, pixels / TIMED_PIXELS))

    def _recipe(self, scene: Scene) -> str:
        """Return what a clip is made from: its scene's key, and after a space all else."""
        cut, wanted = self._cuts[scene], self.clip_format
        options = [list(cut), wanted.size, str(wanted.rate), wanted.remove_bars]
        return f"{scene.key} {EXCERPT_VERSION} {digest(options)}"

    def _prefixed(self, scene: Scene) -> str:
        return " ".join(filter(None, [self.prefix, scene.caption]))

    def _write_captions(self, clips: Mapping[str, Scene], form: str) -> list[str]:
        if form == "jsonl":
            self._write_metadata({name: scene for name, (scene,) in self._spared().items()} | dict(clips))
            return [METADATA]
        # The user may have edited a retained clip's caption, whose name was not claimed.
        texts = {
            name: f"{self._prefixed(scene)}\n"
            for clip, scene in clips.items()
            if scene.caption and not self.manifest.is_taken(name := _text_name(clip))
        }
        for name, text in texts.items():
            self._write_text(name, text)
        return list(texts)

    def _write_metadata(self, clips: Mapping[str, Scene]) -> None:
        earlier, spared = self._metadata_lines() if self.spared else {}, set(self.spared)
        lines = []
        for name, scene in sorted(clips.items(), key=lambda item: (item[1].video, item[1].start or 0)):
            record = {"file_name": name, "caption": self._prefixed(scene), "source": printable(scene.video)}
            record |= {extra: getattr(scene, extra) or "" for extra in self.extras}
            is_unchanged = scene in spared and name in earlier
            lines.append(earlier[name] if is_unchanged else f"{json.dumps(record, ensure_ascii=False)}\n")
        self._write_text(METADATA, "".join(lines))

    def _keep_in_metadata(self, clips: Container[str]) -> None:
        """Take all other clips out of the table of a `jsonl` export, which cannot load if one is missing."""
        self._write_text(
            METADATA, "".join(line for name, line in self._metadata_lines().items() if name in clips)
        )

    def _metadata_lines(self) -> dict[str, str]:
        """Return the lines of our table of clips, if there is one, by the clip's name."""
        is_ours = METADATA in self.manifest.names
        text = (self.manifest.folder / METADATA).read_text(encoding="utf-8") if is_ours else ""
        return {json.loads(line)["file_name"]: f"{line}\n" for line in text.split("\n") if line}

    def _write_text(self, name: str, text: str, scenes: Sequence[Scene] = ()) -> None:
        if self.manifest.recipe(name) == digest(text):
            self.manifest.describe(name, scenes)
        else:
            with self.manifest.writing(name, digest(text), scenes) as draft:
                draft.write_text(text, encoding="utf-8", newline="")

    def _fail(self, scene: Scene, problem: str) -> None:
        self._failed.add(scene)
        if self.problems[-1:] != [problem]:
            self.problems.append(problem)


def _is_wanted(scene: Scene) -> bool:
    return bool(scene.caption) and scene.by != REJECTED and not scene.error


def _in_order(scenes: Iterable[Scene]) -> list[Scene]:
    return sorted(scenes, key=lambda scene: (scene.video, scene.start or 0))


def _text_name(clip: str) -> str:
    return f"{without_suffix(clip)}.txt"
