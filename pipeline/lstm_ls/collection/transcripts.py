"""Transcripts: the words that are said in each video, with their times, and the scene that each is in."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from lstm_ls.collection.speech import RATE, Word
from lstm_ls.collection.table import Scene
from lstm_ls.collection.video_folder import VideoFolder
from lstm_ls.data.inventory import Probed
from lstm_ls.runtime.errors import Failure
from lstm_ls.storage.cache import Cache
from lstm_ls.video.requests import Span

WINDOW, MARGIN = 300, 5  # seconds at once, and more on either side for the words at its ends
PAUSE = 1.0  # seconds between two words that end a phrase
SAME_TIME = 0.7  # seconds by which two tracks' times for one word may differ

Transcript = dict[str, Any]  # `video`, `start`, `end` and `words`, and a `problem` if the sound is unreadable


def transcribe_videos(
    videos: VideoFolder,
    items: Sequence[Probed],
    transcriber: Callable[[np.ndarray], list[Word]],
    cache: Cache,
) -> list[Transcript]:
    """Return a transcript for each video or clip in which something is said, or whose sound is unreadable."""

    def transcribe(spans: Sequence[Span]) -> Iterator[list[Word] | Failure]:
        wider = [Span(one.path, max(0, (one.start or 0) - MARGIN), (one.end or 0) + MARGIN) for one in spans]
        sounds = replace(videos, workers=1).ask("sounds", wider, RATE)  # the cores are Whisper's
        for span, wide, tracks in zip(spans, wider, sounds, strict=True):
            if isinstance(tracks, Failure):
                yield tracks
            else:
                said = merged(map(transcriber, tracks))
                words = ((round(time + (wide.start or 0), 3), text) for time, text in said)
                yield [word for word in words if (span.start or 0) <= word[0] < (span.end or 0)]

    found = videos.read_windows(items, WINDOW, transcribe, cache, "transcribe")
    return [
        {"video": one.video, "start": one.start, "end": one.end}
        | ({"problem": own.reason, "words": []} if isinstance(own, Failure) else {"words": own})
        for one in items
        if (own := found.get(one.key or ""))
    ]


def merged(tracks: Iterable[Sequence[Word]]) -> list[Word]:
    """Return the words of several tracks, with the phrases whole and in the order in which they start.

    Two microphones hear the same speaker, so a phrase is left out if earlier tracks have most of its words.
    """
    phrases: list[list[Word]] = []
    heard = defaultdict[str, list[float]](list)
    for words in tracks:
        for phrase in _phrases(words):
            known = sum(
                any(abs(time - one) <= SAME_TIME for one in heard[_bare(text)]) for time, text in phrase
            )
            if 2 * known <= len(phrase):
                phrases.append(phrase)
        for time, text in words:
            heard[_bare(text)].append(time)
    return [word for phrase in sorted(phrases, key=lambda one: one[0][0]) for word in phrase]


def _phrases(words: Iterable[Word]) -> list[list[Word]]:
    phrases: list[list[Word]] = []
    for time, text in words:
        if not phrases or time - phrases[-1][-1][0] > PAUSE or phrases[-1][-1][1].endswith((*".?!。",)):
            phrases.append([])
        phrases[-1].append((time, text))
    return phrases


def _bare(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def with_speech(scenes: Sequence[Scene], transcripts: Iterable[Transcript]) -> Iterator[Scene]:
    """Yield the scenes, which are in the order of video and time, each with what is said in it."""
    by_video = defaultdict(list)
    for transcript in transcripts:
        by_video[transcript["video"]].append(transcript)
    for video, group in groupby(scenes, lambda scene: scene.video):
        own = list(group)
        for transcript in by_video[video]:
            # A clip has its own words. A whole file's are shared among its scenes.
            times = transcript["start"], transcript["end"]
            indices = [n for n, scene in enumerate(own) if scene[1:3] == times] or range(len(own))
            problem = transcript.get("problem") and f"its sound was not read: {transcript['problem']}"
            texts = _split_words(transcript["words"], [own[n].start or 0 for n in indices])
            for n, text in zip(indices, texts, strict=True):
                own[n] = own[n]._replace(speech=text, warning=own[n].warning or problem)
        yield from own


def _split_words(words: Sequence[Word], starts: Sequence[float]) -> list[str | None]:
    """Return the text of each scene that has one of these starts. Words over black go to the scene before."""
    texts = [""] * len(starts)
    for time, text in words:
        texts[max(0, bisect_right(starts, time) - 1)] += text
    return [" ".join(text.split()) or None for text in texts]
