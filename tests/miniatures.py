"""Tiny invented data sets in the real layouts.

Each function writes the caption files under `root`, and returns the paths at which to write the videos:
8 of the training split, then 2 of validation, then 3 of test.
"""

import json
from pathlib import Path

SPLITS = {"train": range(8), "val": range(8, 10), "test": range(10, 13)}
SUBJECTS = ("man", "woman", "dog", "cat")
ACTIONS = ("running", "jumping", "eating")
# In the order of their names, as in MSVD, and with its awkward characters.
MSVD_NAMES = [
    *("-4aaaaaaaaa_20_31", "-4aaaaaaaaa_5_15", "0bb_bbbbbbb_0_10", "Ccccccc-ccc_3_9"),
    *("Ddddddddddd_1_4", "Eeeeeeeeee__7_12", "_ffffffffff_2_8", "agggggggggg_10_20"),
    *("chhhhhhhhhh_4_9", "diiiiiiiiii_0_6"),
    *("fjjjjjjjjjj_8_14", "mkkkkkkkkkk_30_41", "zllllllllll_5_20"),
]


def captions(number):
    subject, action = SUBJECTS[number % 4], ACTIONS[number % 3]
    return [f"a {subject} is {action}", f"the {subject} is {action} outside", f"a small {subject} {action}"]


def msvd_shared(root):
    mapping = "\r\n".join(f"{name} vid{number}" for number, name in enumerate(MSVD_NAMES, 1))
    _write(root, "youtube_mapping.txt", mapping)
    for split, numbers in SPLITS.items():
        lines = [f"vid{number + 1}\t{caption}\n" for number in numbers for caption in captions(number)]
        _write(root, f"sents_{split}_lc_nopunc.txt", "".join(lines))
    return _msvd_videos(root)


def msvd_utexas(root):
    _write(root, "AllVideoDescriptions.txt", _descriptions())
    return _msvd_videos(root)


def msvd_huggingface(root):
    _write(root, "raw_data/AllVideoDescriptions.txt", _descriptions())
    for split, numbers in SPLITS.items():
        _write(root, f"raw_data/{split}_list.txt", "".join(f"{MSVD_NAMES[number]}\n" for number in numbers))
        records = [
            {"video_id": MSVD_NAMES[n], "video": f"{MSVD_NAMES[n]}.avi", "caption": captions(n)}
            for n in numbers
        ]
        _write(root, f"msvd_{split}.json", json.dumps(records, indent=2))
    return _msvd_videos(root)


def mvad(root):
    videos = []
    for (split, numbers), title in zip(SPLITS.items(), ("Train", "Valid", "Test"), strict=True):
        film = f"THE_{split.upper()}_FILM"
        paths = [f"{film}/video/{film}_DVS{number}.avi" for number in numbers]
        sentences = [_narration(number) for number in numbers]
        folder = f"split/{title.lower()}_split"
        _write(root, f"{folder}/{title}List.txt", "".join(f"/data/lisatmp/dvs/{path}\n" for path in paths))
        _write(root, f"{folder}/{title}Corpus.txt", "".join(f"{sentence}\n" for sentence in sentences))
        blocks = [
            f"{film}_DVS{number}\n00:{number:02}:01,500 --> 00:{number:02}:06,000\n{sentence}\n\n"
            for number, sentence in zip(numbers, sentences, strict=True)
        ]
        _write(root, f"srt_files/all_srt/{film}.srt", "".join(blocks))
        videos += [Path(root, path) for path in paths]
    return videos


def lsmdc(root):
    videos = []
    for film_number, (numbers, part) in enumerate(
        zip(SPLITS.values(), ("training", "val", "test"), strict=True)
    ):
        film, lines = f"100{film_number}_A_Film_No._{film_number}", []
        for number in numbers:
            start, end = f"00.{number:02}.01.500", f"00.{number:02}.06.000"
            clip = f"{film}_{start}-{end}"
            # Ids are not unique: the first clip has two sentences.
            for sentence in [_narration(number), *(["SOMEONE looks up."] if number == 0 else [])]:
                lines.append("\t".join([clip, start, end, start, end, sentence]) + "\n")
            videos.append(Path(root, film, f"{clip}.avi"))
        _write(root, f"LSMDC16_annos_{part}.csv", "".join(lines))
    return videos


def msrvtt(root):
    videos = []
    for name, folder, splits in (
        ("train_val_videodatainfo.json", "TrainValVideo", {"train": "train", "val": "validate"}),
        ("test_videodatainfo.json", "TestVideo", {"test": "test"}),
    ):
        numbers = {number: spelling for split, spelling in splits.items() for number in SPLITS[split]}
        clips = [
            {
                **{"id": number, "video_id": f"video{number}", "category": number % 3, "split": split},
                **{
                    "url": f"https://example.invalid/watch?v={number}",
                    "start time": 137.7,
                    "end time": 149.4,
                },
            }
            for number, split in numbers.items()
        ]
        sentences = [
            {"sen_id": 3 * number + at, "video_id": f"video{number}", "caption": caption}
            for number in numbers
            for at, caption in enumerate(captions(number))
        ]
        _write(root, name, json.dumps({"info": {"year": "2016"}, "videos": clips, "sentences": sentences}))
        videos += [Path(root, folder, f"video{number}.mp4") for number in numbers]
    return videos


def _narration(number):
    return f"SOMEONE sees {captions(number)[0]}. Later, {captions(number)[1]}."


def _descriptions():
    lines = [f"{name} {caption}\n" for number, name in enumerate(MSVD_NAMES) for caption in captions(number)]
    return "# Descriptions of video clips\n#\n# Invented for tests\n\n# name description\n#\n\n" + "".join(
        lines
    )


def _msvd_videos(root):
    return [Path(root, "YouTubeClips", f"{name}.avi") for name in MSVD_NAMES]


def _write(root, name, text):
    path = Path(root, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
