"""Scenes as an editor's timeline, through OpenTimelineIO: its own format, or CMX 3600 EDLs."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from lstm_ls.collection.table import Scene, printable
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.requests import Timing

try:
    import opentimelineio as otio
    from opentimelineio.opentime import RationalTime, TimeRange
except ImportError as error:
    raise UserError(
        "Timelines need OpenTimelineIO, which is installed with lstm-ls only up to Python 3.13. "
        "Build it with: pip install opentimelineio otio-cmx3600-adapter"
    ) from error

MOST_EVENTS = 999  # an EDL numbers them with three digits
TIMECODE_RATES = (24, 25, 30, 48, 50, 60)
DROP_FRAME_RATES = (Fraction(30000, 1001), Fraction(60000, 1001))
TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})")

File = tuple[str, Sequence[Scene]]  # its text, and the scenes in it


class Event(NamedTuple):
    """A scene on a timeline. Its frames are counted from the timecode 00:00:00:00."""

    scene: Scene
    file: Path
    timing: Timing
    origin: int  # the file's first frame
    start: int
    end: int


def timeline_files(
    form: str, scenes: Sequence[Scene], videos: Path, timings: Mapping[str, Timing]
) -> dict[str, File]:
    """Return, by name, the files of a timeline that has these scenes end to end. `timings` are by video."""
    events = [_event(scene, videos.absolute() / scene.video, timings[scene.video]) for scene in scenes]
    if not events:
        return {}
    return {"timeline.otio": (_otio(events), scenes)} if form == "otio" else _edls(events)


def _event(scene: Scene, file: Path, timing: Timing) -> Event:
    def frame(time: float) -> int:
        return min(max(0, round((time - timing.first) * timing.rate)), timing.frames)

    start = min(frame(scene.start or 0), timing.frames - 1)
    end, origin = timing.frames if scene.end is None else frame(scene.end), _first_frame(timing)
    return Event(scene, file, timing, origin, origin + start, origin + max(end, start + 1))


def _first_frame(timing: Timing) -> int:
    """Return the number of the frame that has the file's start timecode, or 0 if it states none."""
    if not (match := TIMECODE.fullmatch(timing.timecode or "")):
        return 0
    hours, minutes, seconds, _, frames = match.groups()
    if _is_drop_frame(timing):
        with suppress(ValueError):
            timecode = f"{hours}:{minutes}:{seconds};{frames}"
            return round(otio.opentime.from_timecode(timecode, float(timing.rate)).value)
    return (3600 * int(hours) + 60 * int(minutes) + int(seconds)) * round(timing.rate) + int(frames)


def _is_drop_frame(timing: Timing) -> bool:
    return timing.rate in DROP_FRAME_RATES and bool(re.search("[;.]", timing.timecode or ""))


def _otio(events: Sequence[Event]) -> str:
    """Return a timeline at the commonest rate, in which each clip keeps its own, with a track of sound."""
    ((rate, _),) = Counter(event.timing.rate for event in events).most_common(1)
    timeline = _timeline([_clip(event, float(event.timing.rate)) for event in events], float(rate))
    if any(event.timing.has_sound for event in events):
        timeline.tracks.append(track := otio.schema.Track("Sound", kind=otio.schema.TrackKind.Audio))
        for event in events:
            (clip := _clip(event, float(event.timing.rate))).markers.clear()
            track.append(clip if event.timing.has_sound else otio.schema.Gap(duration=clip.duration()))
    return str(otio.adapters.write_to_string(timeline, "otio_json"))


def _edls(events: Sequence[Event]) -> dict[str, File]:
    """Return an EDL for each kind of timecode, since one has a single rate, which only its name can give."""
    groups = defaultdict[tuple[Fraction, bool], list[Event]](list)
    for event in events:
        groups[_timecode_rate(event.timing.rate), _is_drop_frame(event.timing)].append(event)
    files: dict[str, File] = {}
    for (rate, drops), own in groups.items():
        # The adapter drops frames at every rate that can. Other timecodes equal those of the whole rate.
        counted = float(rate if drops else round(rate))
        for first in range(0, len(own), MOST_EVENTS):
            some = own[first : first + MOST_EVENTS]
            clips = [_clip(one, counted, rate / one.timing.rate) for one in some]
            for clip in clips:
                clip.metadata["cmx_3600"] = {"reel": "AX"}  # a file, which editors find by the clip's name
            text = otio.adapters.write_to_string(_timeline(clips, counted), "cmx_3600", rate=counted)
            part = f"-{first // MOST_EVENTS + 1}" if first else ""
            name = f"timeline-{float(rate):.5g}fps{'-drop-frame' * drops}{part}.edl"
            text = text.replace("\n", f"\nFCM: {'DROP' if drops else 'NON-DROP'} FRAME\n", 1)
            files[name] = text, [one.scene for one in some]
    return files


def _timecode_rate(rate: Fraction) -> Fraction:
    """Return a rate that has timecodes: this one, a multiple of it, or failing those the highest."""
    if round(rate) in TIMECODE_RATES:
        return rate
    return Fraction(next((one for one in TIMECODE_RATES if one % rate == 0), TIMECODE_RATES[-1]))


def _timeline(clips: Sequence["otio.schema.Clip"], rate: float) -> "otio.schema.Timeline":
    timeline = otio.schema.Timeline("Scenes", global_start_time=RationalTime(0, rate))
    timeline.tracks.append(otio.schema.Track("Scenes", list(clips)))
    return timeline


def _clip(event: Event, rate: float, scale: Fraction = Fraction(1)) -> "otio.schema.Clip":
    """Return an event's clip, with its caption as a marker. A frame of the file is `scale` of the clip's."""

    def frames(start: int, end: int) -> TimeRange:
        first, last = round(start * scale), round(end * scale)
        return TimeRange(RationalTime(first, rate), RationalTime(max(1, last - first), rate))

    whole = frames(event.origin, event.origin + event.timing.frames)
    media = otio.schema.ExternalReference(event.file.as_uri(), whole)
    clip = otio.schema.Clip(_one_line(printable(event.file.name)), media, frames(event.start, event.end))
    place = TimeRange(clip.source_range.start_time, RationalTime(0, rate))
    clip.markers.append(otio.schema.Marker(_one_line(event.scene.caption or ""), place))
    return clip


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
