"""Times, lists and sources are read as what they are, or refused with a remedy that works."""

import json

import pytest

from lstm_ls.data.layouts.selection import select
from lstm_ls.data.read import read_catalog
from lstm_ls.data.sources import source_of
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

CUT = [("a_2_9", "x y")]
EVENT = {"start": 2, "end": 9, "text": "x y"}


def label_studio(data, value):
    return [
        {"data": data, "annotations": [{"result": [{"type": "textarea", "from_name": "t", "value": value}]}]}
    ]


def text_of(content):
    return content if isinstance(content, str) else json.dumps(content)


@pytest.mark.parametrize(
    "content",
    [
        "video,time,caption\na,0:02 - 0:09,x y\n",
        "video,Time range,caption\na,2-9,x y\n",
        'video,span,caption\na,"(2, 9)",x y\n',
        "video,window,caption\na,[2. 9.],x y\n",
        "video,start,end,segment,caption\na,,,[2 9],x y\n",
        "video,start,end,caption\na,2000 ms,9s,x y\n",
        "video,start,end,fps,duration,caption\na,2,9,25,30,x y\n",
        "video,start,end,fps,duration,caption\na,50,225,25,30,x y\n",
        "video,start (s),end (s),fps,caption\na,2,9,25,x y\n",
        "video_id,start_timestamp,stop_timestamp,start_frame,narration\na,00:00:02.00,00:00:09.00,50,x y\n",
        "a.mp4\t2.000\t9.000\tx y\n",
        "a.mp4 0:02 0:09 x y\n",
        [{"video": "a", "span": {"start": 2, "end": 9}, "caption": "x y"}],
        [{"video": "a", "segments": [{"start": 2, "end": 9}], "caption": "x y"}],
        [{"video": "a", "meta": {"timestamp": [2, 9]}, "caption": "x y"}],
        [{"video": "a", "frames": [50, 225], "fps": 25, "caption": "x y"}],
        [{"video": "a", "start": 0, "end": 60, "events": [{"id": 7, "ts": "2-9", "text": "x y"}]}],
        [{"video": {"path": "a.mp4", "bytes": None}, "timestamps": [[2, 9]], "captions": [["x y"]]}],
        {"videos": [{"video_id": "a", "events": [EVENT]}]},
        {"a": {"events": [EVENT]}},
        {"a": [{"id": 0} | EVENT]},
        {"video": "a.mp4", "segments": [EVENT]},
        "video,from_s,to_s,caption\na,2,9,x y\n",
        "video,caption\na,[00:02 - 00:09] x y\n",
        "a\t2.0 9.0##x y\n",
        "a 2 9 ## x y\n",
        [{"video": "a", "timestamp_ms": [2000, 9000], "caption": "x y"}],
        {"a": {"timestamps": [[50.01, 225.01]], "sentences": ["x y"], "fps": 25, "num_frames": 750}},
        {"0": {"video": "a.mp4"} | EVENT},
        {"video": ["a"], "start": [2], "end": [9], "caption": ["x y"]},
    ],
    ids=text_of,
)
def test_times_are_used(pairs, content):
    assert pairs(text_of(content)) == CUT


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        ("video,start,end,fps,caption\na,50,225,25,x y\n", "'start' could count frames", {"times": "frames"}),
        ("video,start,end,fps,caption\na,2,9,25,x y\n", "`times: seconds`", {"times": "seconds"}),
        ("video,start,end,unit,caption\na,2000,9000,ms,x y\n", "'unit' is 'ms'", {"times": "milliseconds"}),
        *(
            (
                json.dumps(about | {"data": [{"video": "a"} | EVENT | {"start": 50, "end": 225}]}),
                said,
                {"times": 25},
            )
            for about, said in (({"fps": 25}, "'fps' is"), ({"info": {"time_unit": "frames"}}, "'time_unit'"))
        ),
        ("video,frames,caption\na,50-225,x y\n", "'frames' counts frames", {"times": 25}),
        ("video,start,duration,caption\na,2,7,x y\n", "'duration'", {"columns": {"end": "duration"}}),
        *(
            (f"video,{a},{b},caption\na,2,9,x y\n", f"'{a}'", {"columns": {"start": a, "end": b}})
            for a, b in (
                ("s_time", "e_time"),
                ("t1", "t2"),
                ("Mark In", "Mark Out"),
                ("début", "fin"),
                ("開始", "終了"),
            )
        ),
        (
            [{"video": "a", "frames": {"start": 50, "end": 225}, "text": "x y"}],
            "'frames.start' and 'frames.end' may hold times",
            {"columns": {"start": "frames.start", "end": "frames.end"}, "times": 25},
        ),
        (
            [{"video": "a", "meta": {"fps": 25}, "start": 50, "end": 225, "text": "x y"}],
            "could count frames",
            {"times": "frames"},
        ),
        (
            [{"video": "a", "start": 0, "end": 30, "timestamps": [[2, 9]], "sentences": ["x y"]}],
            "'timestamps' may hold times",
            {"columns": {"start": "timestamps"}},
        ),
        (
            label_studio({"video": "a.mp4"}, {"ranges": [{"start": 50, "end": 225}], "text": ["x y"]}),
            "'frames' counts frames",
            {"times": 25},
        ),
        ("video,period,caption\na,2-9,x y\n", "'period' may hold times", {"columns": {"start": "period"}}),
        ("video,start,finish,caption\na,2,9,x y\n", "'finish'", {"columns": {"end": "finish"}}),
        (
            "video,start_ms,end_ms,caption\na,2000,9000,x y\n",
            "'start_ms'",
            {"columns": {"start": "start_ms", "end": "end_ms"}},
        ),
        (
            "video,von,bis,caption\na,0:02,0:09,x y\n",
            "'von' and 'bis'",
            {"columns": {"start": "von", "end": "bis"}},
        ),
        (
            [{"video": "a", "loc": [2, 9], "text": "x y"}],
            "'loc' may hold times",
            {"columns": {"start": "loc"}},
        ),
        (
            [{"video": "a", "origin": {"start": 2, "end": 9}, "text": "x y"}],
            "'origin.start' and 'origin.end' may hold times",
            {"columns": {"start": "origin.start", "end": "origin.end"}},
        ),
        (
            [{"video": "a", "text": "all of it", "segments": [EVENT]}],
            "could be in 'text' or 'segments'",
            {"columns": {"caption": "segments"}},
        ),
    ],
)
def test_doubtful_times_are_refused_with_a_remedy(pairs, refusal, content, message, remedy):
    assert message in refusal(text_of(content))
    assert pairs(text_of(content), **remedy) == CUT


@pytest.mark.parametrize(
    "content",
    [
        "clip,timestamp,caption\na,2024-05-01 10:00:00,x y\n",
        "clip,timestamp,started_at,caption\na,1714557600,2024-05-01,x y\n",
        "clip,segment,age,fps,caption\na,3,20-30,25,x y\n",
        "clip,age range,year range,s,runtime,caption\na,20-30,1990-1995,3,1h 30m,x y\n",
        "clip;recording time;lead time;caption\na;20240501_101500;12,5;x y\n",
        "clip,start_year,end_year,restarts,caption\na,1990,1995,2,x y\n",
        [{"clip": "a", "resolution": [480, 640], "video_start": None, "caption": "x y"}],
        [{"clip": "a", "caption": "x y", "candidates": [{"caption": "z", "score": -1}]}],
    ],
    ids=text_of,
)
def test_what_is_no_time_cuts_nothing(pairs, content):
    assert pairs(text_of(content)) == [("a", "x y")]


def test_numbers_of_each_caption_are_times_only_if_they_follow_one_another(pairs, refusal):
    assert "'od' and 'do' may hold times" in refusal("clip,od,do,caption\na,2,9,x\na,12,20,y\n")
    counts = "clip,words,letters,caption\na,5,22,x\na,30,140,x\na,4,20,x\na,6,31,x\n"
    assert pairs(counts) == [("a", "x")] * 4


def test_a_caption_may_begin_with_numbers(pairs):
    assert pairs("clip,caption\na,2-3 people walk\n") == [("a", "2-3 people walk")]


def test_didemos_times_count_parts_of_five_seconds(pairs):
    record = {"video": "a", "times": [[1, 1], [3, 4], [3, 4]], "num_segments": 6, "annotation_id": 1}
    assert pairs(json.dumps([record | {"description": "x y"}])) == [("a_15_25", "x y")]


def test_one_span_may_have_two_captions(pairs):
    record = {"vid_name": "a", "ts": [2, 9], "descs": [{"desc": "x"}, {"desc": "y"}]}
    assert pairs(json.dumps([record])) == [("a_2_9", "x"), ("a_2_9", "y")]


def test_a_blank_time_does_not_change_the_unit(pairs):
    text = "video,start,end,fps,num_frames,caption\na,n/a,225,25,750,x\n"
    assert pairs(text) == [("a_0_9", "x")]


def test_two_starts_are_no_span(pairs):
    record = {"starts": [2, 12], "ends": [9, 20], "texts": ["x", "y"]}
    assert pairs(json.dumps({"a": record})) == [("a_12_20", "y"), ("a_2_9", "x")]


def test_ignored_times_leave_files_whole(pairs):
    assert pairs("video,clip_id,start,end,caption\nv,a,2,9,x y\n", times="ignore") == [("a", "x y")]


def test_milliseconds_may_pass_an_hour(pairs):
    text = "video,start,end,caption\na,7200000,7200500,x y\n"
    assert pairs(text, times="milliseconds") == [("a_7200_7200.5", "x y")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"a": {"timestamps": [[2, 9]], "sentences": ["x", "y"]}}, "a [start, end] for each"),
        ({"a": {"timestamps": [2, 9], "sentences": ["x", "y"]}}, "one start and end, or the starts of two"),
        ({"a": {"timestamps": [2, 9, 11], "sentences": ["x", "y", "z"]}}, "gives moments"),
        ({"a": {"start": [2, 9], "end": [4], "text": ["x", "y"]}}, "as many starts as ends"),
        *(
            (f'clip,caption\na,"{cell}"\n', "is not a valid list")
            for cell in ("['x y', 'z", "{'x y', 'z'}", "c('x y', 'z')", "[‘x y’, ‘z’]", "['x y', nan]")
        ),
        *(
            (f"clip,time,caption\na,{time},x y\n", "'time' may hold times")
            for time in ("from 2 to 9 seconds", "1m2s-1m9s", "2_9", "2-9;12-20")
        ),
        ("clip,when,caption\na,0:02,x\na,0:12,y\n", "'when' gives moments"),
        ("clip,frame,caption\na,20,x\na,120,y\n", "'frame' gives moments"),
        ("a1 2.0 9.5##x\nb1 3 4##y\nc1 z\n", "line 3: 'z' lacks the two times"),
        ([{"video": "a", "text": "Describe it.", "response": "x y"}], "could be in 'text' or 'response'"),
        ([{"video": "a", "messages": [{"role": "user", "text": "Describe it."}]}], "no captions"),
        (
            "Notes\n" * 60 + "clip,caption\na,x y\n",
            "line 61: the header has 60 rows above it, and the limit is 50",
        ),
    ],
)
def test_refusals(refusal, content, message):
    assert message in refusal(text_of(content))


@pytest.mark.parametrize(
    ("cell", "captions"),
    [
        ('["x y", "z"]', ["x y", "z"]),
        ("('x y', 'z')", ["x y", "z"]),
        ("['x y',\xa0'z']", ["x y", "z"]),
        ("['x y'\n \"it's 2 z\"]", ["x y", "it's 2 z"]),
        ('{"text": ["x y", "z"]}', ["x y", "z"]),
        ('[{"caption": "x y"}, {"caption": "z"}]', ["x y", "z"]),
        ("['a', 'man', 'runs']", ["a man runs"]),
        ("['ferry', 'pier', 'gull']", ["ferry", "pier", "gull"]),
        *(
            (text, [text])
            for text in ('{"who": "x", "where": "y"}', "[music] plays", "[1]", "(2, 3)", "x; y", "('x') y")
        ),
    ],
)
def test_a_list_in_a_cell(pairs, cell, captions):
    assert pairs('clip,caption\na,"{}"\n'.format(cell.replace('"', '""'))) == [("a", one) for one in captions]


@pytest.mark.parametrize(
    ("header", "cell", "captions", "note"),
    [
        ("captions", "x y ||| z", ["x y", "z"], "are split into several captions there"),
        ("caption", "x y | z", ["x y | z"], "is read as one caption"),
        ("captions", "x y; z", ["x y; z"], "is read as one caption"),
    ],
)
def test_joined_captions_are_noted(read, header, cell, captions, note):
    catalog = read(f"clip,{header}\na,{cell}\n")
    assert catalog.captions["caption"].tolist() == captions and note in catalog.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "a.mp4 ['x y']\n",
        {"video": {"0": "a"}, "caption": {"0": "x y"}},
        [["video", "caption"], ["a", "x y"]],
        {"videos": ["a.mp4"], "messages": [{"role": "assistant", "content": "x y"}]},
        [{"video": "a", "turns": [{"speaker": "User", "text": "Well?"}, {"speaker": "GPT", "text": "x y"}]}],
        [
            {
                "id": 1,
                "messages": [
                    {"role": "user", "content": [{"type": "video_url", "video_url": {"url": "a.mp4"}}]},
                    {"role": "assistant", "content": "x y"},
                ],
            }
        ],
        label_studio(
            {"video_url": "/data/local-files/?d=my%20clips/%61.mp4", "text": "old"}, {"text": ["x y"]}
        ),
    ],
    ids=text_of,
)
def test_what_stands_around_a_caption_is_none(pairs, content):
    assert pairs(text_of(content)) == [("a", "x y")]


def test_a_conversation_of_parts(pairs):
    asked = {
        "role": "user",
        "content": [{"type": "video", "path": "a.mp4"}, {"type": "text", "text": "Well?"}],
    }
    answer = {"role": "assistant", "content": [{"type": "text", "text": "x y"}]}
    assert pairs(json.dumps([{"id": 1, "messages": [asked, answer]}])) == [("a", "x y")]


@pytest.mark.parametrize(
    ("text", "kind", "count"),
    [
        ("A small ferry leaves a stone pier at dawn, while two\ndeckhands coil a rope.", None, 1),
        ("**Scene:**\n\n- a ferry\n- a pier", None, 1),
        ("a ferry leaves\n\na boat sails", None, 2),
        ("The video shows:\n- a ferry\n- a pier", None, 1),
        ("['a ferry leaves', 'a boat sails']", None, 2),
        ("10 20 dollar bills", None, 1),
        ("A ferry leaves.\n\nAll is calm.", "whole", 1),
        ("A ferry leaves.\n\nAll is calm.", "lines", 2),
    ],
)
def test_paragraphs(write, dataset, text, kind, count):
    write("a.mp4")
    assert len(read_catalog(dataset(videos=write("a.txt", text).parent, text_files=kind)).captions) == count


def test_paragraphs_that_could_be_captions_are_asked_about(write, dataset):
    write("a.mp4")
    with pytest.raises(UserError, match=r"a\.txt: its paragraphs could be one caption or 2. Set `text_files"):
        read_catalog(dataset(videos=write("a.txt", "A ferry leaves.\n\nAll is calm.").parent))


def test_times_in_a_videos_text_file_are_asked_about(write, dataset, tmp_path):
    write("a.mp4")
    write("a.txt", "2.0\t9.0\tx y\n")
    with pytest.raises(UserError, match=r"a\.txt: its lines begin with times.*`times: seconds`"):
        read_catalog(dataset(videos=tmp_path))
    for times, clip in (("seconds", "a_2_9"), ("ignore", "a")):
        assert read_catalog(dataset(videos=tmp_path, times=times)).captions.to_numpy().tolist() == [
            [clip, "x y"]
        ]
    write("a.txt", "1\n00:00:02,000 --> 00:00:09,000\nx y\n")
    with pytest.raises(UserError, match=r"holds subtitles\. End its name in \.srt"):
        read_catalog(dataset(videos=tmp_path))


def test_subtitles_count_only_where_they_are_named_and_nothing_else_does(write, dataset, tmp_path):
    cue = "1\n00:00:02,000 --> 00:00:09,000\nx y\n"
    for name in ("a.mp4", "other.srt", "features.parquet", "videos.txt"):
        write(name, cue)
    assert not select(None, tmp_path, None).tables and not select(None, tmp_path, None).sidecars
    for name in ("a.srt", "a.eng.srt"):
        write(name, cue)
    with pytest.raises(UserError, match=r"holds subtitles, such as .*a\.eng\.srt, and no captions"):
        read_catalog(dataset(videos=tmp_path))
    named = dataset(videos=tmp_path, subtitles=True)
    assert read_catalog(named).captions.to_numpy().tolist() == [["a_2_9", "x y"]]
    write("a.de.srt", cue.replace("x y", "z"))
    with pytest.raises(UserError, match="other captions for the same video"):
        read_catalog(named)
    write("captions.csv", "clip,caption\na,w\n")
    assert (catalog := read_catalog(named)).captions.to_numpy().tolist() == [["a", "w"]]
    assert "Ignored subtitles, since there are other caption files: 3" in "".join(catalog.notes)


def test_a_transcript_of_the_subtitles_is_no_caption_file(write, dataset, tmp_path):
    write("a.mp4")
    write("a.vtt", "WEBVTT\n\n00:02.000 --> 00:04.000\nWho?\n\n00:04.000 --> 00:09.000\nMe.\n")
    write("a.txt", "Who?\nMe.\n")
    with pytest.raises(UserError, match=r"holds subtitles, such as .*a\.txt"):
        read_catalog(dataset(videos=tmp_path))
    write("a.txt", "Two people talk.\n")
    assert read_catalog(dataset(videos=tmp_path)).captions["caption"].tolist() == ["Two people talk."]


@pytest.mark.parametrize(
    "name",
    [
        *("lecture_000120_000480", "lecture_12.5_20", "lecture_0to8", "lecture_30-45", "lecture_part3"),
        *("lecture - Clip 07", "lecture_scene_2_1", "lecture-00.01.02.500-00.01.09.000-seg2"),
        *("lecture_0_5", "lecture_010_020", "lecture_f0_f150", "lecture_start_10_end_20"),
        *("lecture/part1", "lecture/segment_001", "lecture/150_300"),
    ],
)
def test_a_piece_is_traced_to_its_source(name):
    assert source_of(f"clips/{name}.mp4") == "lecture"


@pytest.mark.parametrize(
    "name",
    [
        *("cam_1_2", "dog_03_12", "dog_12", "IMG_20240101_120000", "20240101_1200", "trip_2024-01-15"),
        *("video_clip_001", "clip_3_12", "Basketball1_3", "rec 2024-01-15 10-20-30", "counterpart_2"),
    ],
)
def test_other_numbers_make_no_pieces(name):
    assert source_of(name) == name


@pytest.mark.parametrize("rest", ["_s10_e20", "_10-8-rgb_front", ".3", "_E_000100_000200"])
def test_any_numbers_may_follow_a_youtube_id(rest):
    assert source_of(f"Kq3vT0aaB1c{rest}.mp4") == "Kq3vT0aaB1c"


def test_a_video_id_that_clips_share_is_their_source(read):
    text = "clip_id,video_id,caption\np,film,x\nq,film,x\nr,talk,x\n"
    assert read(text).clips["source"].tolist() == ["film", "film", "talk"]
    assert read(text.replace("q,film", "q,show")).clips["source"].tolist() == ["p", "q", "r"]


@pytest.mark.parametrize(
    ("values", "changes", "sources"),
    [
        (("f.mp4", "f.mp4"), {}, ["f.mp4", "f.mp4"]),
        (("youtube", "pexels"), {}, ["dog_1", "dog_2"]),
        (("webvid10m", "panda70m"), {}, ["dog_1", "dog_2"]),
        (("summer", "winter"), {"columns": {"source": "source"}}, ["summer", "winter"]),
        (("", ""), {"source_pattern": r"(.+)_\d+"}, ["dog", "dog"]),
    ],
)
def test_a_column_or_a_pattern_gives_the_source(read, values, changes, sources):
    text = "clip,source,caption\ndog_1,{},x\ndog_2,{},x\n".format(*values)
    assert read(text, **changes).clips["source"].tolist() == sources


def test_a_project_in_its_video_folder_does_not_read_its_own_results(write, tmp_path):
    ours = ["results/custom/captions.csv", "work/custom/selected/captions.txt", "work/custom/inventory/a/log"]
    theirs = ["captions.csv", "work/2020/captions.csv"]
    for name in ("a.mp4", "cache/captions/b/c.zarr/zarr.json", *ours, *theirs):
        write(name)
    found = select(None, tmp_path, None)
    assert (list(found.tables), found.passed_over) == ([tmp_path / name for name in theirs], ())
