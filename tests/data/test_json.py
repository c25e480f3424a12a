import json

import pytest

from lstm_ls.data.read import read_captions
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

BY_NAME = {"007": ["a man", "N/A"], "b": ["un café"]}
ROWS = [(clip, caption) for clip, captions in BY_NAME.items() for caption in captions]
RECORDS = [{"clip": clip, "caption": caption} for clip, caption in ROWS]
FORMS = {
    "records": RECORDS,
    "wrapped": {"version": 2, "info": {"by": "us"}, "data": RECORDS},
    "pairs": ROWS,
    "course": [{"caption": captions, "id": f"{clip}.avi"} for clip, captions in BY_NAME.items()],
    "hugging face": [{"video_id": c, "video": f"{c}.avi", "caption": texts} for c, texts in BY_NAME.items()],
    "by name": BY_NAME,
    "wrapped by name": {"captions": BY_NAME},
    "by name, to an object": {clip: {"captions": texts, "seconds": 3} for clip, texts in BY_NAME.items()},
    "by name, to records": {
        c: [{"image_id": c, "caption": t} for t in texts] for c, texts in BY_NAME.items()
    },
    "by name and number": {c: dict(enumerate(texts)) for c, texts in BY_NAME.items()},
    "by name and id": {"007": {"f3a9": "a man", "kq": "N/A"}, "b": {"77x": "un café"}},
    "by name and id, to records": {
        c: {f"{c}#{n}": {"text": t} for n, t in enumerate(texts)} for c, texts in BY_NAME.items()
    },
    "wrapped by name and id": {"data": {"007": {"c1": "a man", "c2": "N/A"}, "b": {"c1": "un café"}}},
    "records with ids": [
        {"clip": c, "captions": {f"c{n}": t for n, t in enumerate(texts)}} for c, texts in BY_NAME.items()
    ],
    "nested sentences": [
        {"id": c, "sentences": [{"text": t} for t in texts]} for c, texts in BY_NAME.items()
    ],
    "coco results": [{"image_id": clip, "caption": caption} for clip, caption in ROWS],
    "coco": {
        "images": [{"id": 0, "file_name": "007.mp4"}, {"id": 1, "file_name": "b.mp4"}],
        "annotations": [{"id": n, "image_id": int(c == "b"), "caption": t} for n, (c, t) in enumerate(ROWS)],
    },
    "videodatainfo": {
        "videos": [{"video_id": clip, "split": "validate", "start time": 4} for clip in BY_NAME],
        "sentences": [{"video_id": clip, "caption": caption} for clip, caption in ROWS],
    },
}


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(pairs, form, indent):
    assert pairs(json.dumps(FORMS[form], indent=indent)) == ROWS


@pytest.mark.parametrize("count", [1, 3])
def test_json_lines(pairs, count):
    text = "".join(json.dumps(record, ensure_ascii=False) + "\r\n\r\n" for record in RECORDS[:count])
    assert pairs(text.encode("utf-16")) == ROWS[:count]


@pytest.mark.parametrize(
    ("content", "clip"),
    [
        ({"rex.mp4": {"0": "a dog"}}, "rex"),
        ({"rex": {"rex#0": "a dog"}}, "rex"),
        ({"captions": {"0": "a dog"}}, "0"),
        ({"ours": {"0.mp4": "a dog"}}, "0"),
    ],
)
def test_a_lone_key_is_a_video_or_a_wrapper(pairs, content, clip):
    assert pairs(json.dumps(content)) == [(clip, "a dog")]


def test_no_caption_under_an_id_is_lost(pairs):
    texts = [f"a dog does trick {number}" for number in range(30)]
    found = pairs(json.dumps([{"clip": "rex", "captions": dict(enumerate(texts))}]))
    assert found == [("rex", text) for text in texts]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ({"rex": {"0": "a dog"}}, "'0' could be a clip, or the id of a caption of the video 'rex'"),
        ({"cats": {"1.mp4": "a cat"}, "dogs": {"2.mp4": "a dog"}}, "a caption, or a clip"),
        ({"en": {"vid1": "a cat"}, "de": {"vid1": "eine Katze"}}, "a caption, or a clip"),
        ({"a": {"0-5": "a cat"}, "b": {"0-7": "a dog"}}, "a caption, or its time"),
        ({"a": {"a_0_5": "a cat"}, "b": {"b_0_7": "a dog"}}, "a caption, or its time"),
        ({c: {"en": "a cat", "de": "eine Katze"} for c in "ab"}, "'en', 'de', which could be kinds"),
    ],
)
def test_keys_that_may_be_more_than_ids_are_asked_about(refusal, content, reason):
    assert reason in refusal(json.dumps(content))


def test_one_kind_of_caption_can_be_named(pairs):
    content = json.dumps({"a": {"en": "a cat", "de": "eine Katze"}})
    assert pairs(content, columns={"caption": "de"}) == [("a", "eine Katze")]


def test_a_repeated_key_loses_nothing(pairs):
    assert pairs('{"a": ["one"], "a": "two"}') == [("a", "one"), ("a", "two")]


def test_numbers_are_ids_as_written(pairs):
    assert pairs('[{"id": 1.10, "text": "a"}, {"id": 12345678901234567890, "text": "b"}]') == [
        ("1.10", "a"),
        ("12345678901234567890", "b"),
    ]


def test_keys_may_be_splits(read):
    catalog = read(json.dumps({"train": RECORDS[:2], "val": {"b": ["a dog"]}, "test": []}))
    assert catalog.clips["split"].tolist() == ["train", "validation"]


def test_activitynets_timestamps_cut_clips(pairs):
    video = {"duration": 60, "timestamps": [[0, 9.5], [12, 30]], "sentences": ["One.", " Two."]}
    assert pairs(json.dumps({"v_a": video})) == [("v_a_0_9.5", "One."), ("v_a_12_30", "Two.")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('[\n{"clip": "a", "caption": "b"},\n{"clip" "c"}]', ["line 3, column 9"]),
        ('{"clip": "a", "caption": "b"\n{"clip": "a", "caption": "b"}\n7\n', ["line 1,", "line 3: expected"]),
        (
            '[{"clip": ["a", "z"], "caption": "b"}, {"caption": "c"}]',
            ["entry 1: 'clip' must", "entry 2: the clip"],
        ),
        ('{"a": [["a", "man"]]}', ["'a': a caption must be a string"]),
        ('[{"reel": "a", "story": "b"}]', ["no clip and no caption column among 'reel', 'story'"]),
        ('{"images": [{"id": 1}], "annotations": [{"image_id": 2, "caption": "a"}]}', ["not among `images`"]),
        ('{"a": "\\ud83d"}', ["half of a Unicode character"]),
        pytest.param("[" * 100_000, ["nested too deeply"], id="deep"),
    ],
)
def test_faults_are_placed(refusal, content, expected):
    message = refusal(content)
    assert all(part in message for part in expected), message


@pytest.mark.parametrize(
    "content",
    [
        '[{"image_id": "a", "caption": ""}, {"image_id": "b", "caption": "x y"}]',
        "a\t\nb\tx y\n",
        '{"a": "", "b": "x y"}',
    ],
)
def test_an_empty_prediction_can_be_kept(write, content):
    path = write("predictions", content)
    assert read_captions(path, keep_empty=True).to_numpy().tolist() == [["a", "", ""], ["b", "", "x y"]]
    assert read_captions(path)["clip"].tolist() == ["b"]


@pytest.mark.parametrize("key", ["vid2", "video1", "1", "-b_c_3_9", "-b_c_3_9.avi"])
@pytest.mark.parametrize("mapping", ["a_1_2 vid1\r\n-b_c_3_9 vid2", "video0,a_1_2\nvideo1,-b_c_3_9\n"])
def test_a_mapping_serves_every_way_of_counting(write, key, mapping):
    table = read_captions(write("c.json", json.dumps({key: ["a man"]})), write("map.txt", mapping))
    assert table.to_numpy().tolist() == [["-b_c_3_9", "vid2" if "vid2" in mapping else "video1", "a man"]]


def test_a_faulty_mapping(write):
    with pytest.raises(UserError) as raised:
        read_captions(write("c.txt", "vid9\ta man\n"), write("map.txt", "a vid1\nb vid1\nnonsense\n"))
    for expected in (
        "line 2: vid1 is already 'a'",
        "line 3: expected",
        "line 1: 'vid9' is not in the mapping",
    ):
        assert expected in str(raised.value)


@pytest.mark.parametrize("frame", ["```json\n{}\n```\n", "// exported in May\n{}"])
def test_comments_around_json(pairs, frame):
    assert pairs(frame.format(json.dumps(BY_NAME, indent=1))) == ROWS
    assert pairs(frame.format("\n".join(map(json.dumps, RECORDS)))) == ROWS


def test_what_pandas_writes_for_a_column_with_gaps(pairs):
    assert pairs('[{"id": 12.0, "text": "a"}, {"id": 12.0, "text": NaN}]') == [("12", "a")]
