"""Which captioned clips a run can use, and when those that it cannot use stop it."""

from pathlib import Path

import pandas as pd
import pytest

from lstm_ls.config.load import load_config
from lstm_ls.data.inventory import Probed
from lstm_ls.data.usable import FeatureSource, Policy, UnusableClips, match_videos, usable_clips
from lstm_ls.runtime.errors import UserError

pytestmark = pytest.mark.quick

STRICT = Policy("mine", "error", True, Path("check.log"))
SKIPPING = STRICT._replace(missing_clips="skip")
NAN = float("nan")
PROBED = [
    Probed("a.mp4", None, None, 1, 1, "key a", None),
    Probed("b.mp4", None, None, 1, 1, "key b", None),
    Probed("broken.mp4", None, None, 1, 1, None, "it is not a video"),
]


def clips_of(*names, **columns):
    plain = {"clip": names, "alias": "", "video": names, "start": NAN, "end": NAN, "split": "train"}
    return pd.DataFrame(plain | columns)


def matched(clips, policy, probed=PROBED):
    dataset = load_config({"datasets": {"mine": {"videos": "clips", "captions": "c.csv"}}}).datasets["mine"]
    return match_videos(clips, probed, dataset, policy)


def test_a_missing_or_broken_video_stops_the_run_unless_it_is_skipped():
    clips = clips_of("a", "absent", "broken")
    with pytest.raises(UnusableClips, match=r"(?s)2 of 3 .*absent: no video.*datasets\.mine\.missing_clips"):
        matched(clips, STRICT)
    found = usable_clips(clips, matched(clips, SKIPPING), [], {"late": "it ends before it starts"}, SKIPPING)
    assert found.clips[["clip", "key", "file"]].to_numpy().tolist() == [["a", "key a", b"a.mp4"]]
    assert found.left_out == {
        "absent": "no video file",
        "broken": "broken.mp4 cannot be decoded: it is not a video",
        "late": "it ends before it starts",
    }


def test_a_long_list_of_problems_names_the_log():
    with pytest.raises(UnusableClips, match=r"All are listed in check\.log"):
        matched(clips_of(*map(str, range(21))), STRICT)


def test_only_a_run_that_trains_needs_a_training_clip():
    clips = clips_of("absent", "a", split=["train", "test"])
    with pytest.raises(UnusableClips, match="No training clip is left of 2"):
        matched(clips, SKIPPING)
    assert list(matched(clips, SKIPPING._replace(trains=False))["key"]) == ["", "key a"]
    with pytest.raises(UserError, match="no video files in clips"):
        matched(clips, SKIPPING, probed=[])


def test_a_clip_that_fails_in_extraction_is_left_out_and_one_with_a_warning_stays():
    clips = clips_of("a", "b")
    sources = [FeatureSource("key", {"key a": "it does not exist"}, {"key b": "it ends early"})]
    found = usable_clips(clips, matched(clips, STRICT), sources, {}, SKIPPING)
    assert (list(found.clips["clip"]), found.warnings) == (["b"], {"b": "it ends early"})
    assert found.left_out == {"a": "its video cannot be decoded: it does not exist"}
    with pytest.raises(UnusableClips, match="1 of 2 captioned clips"):
        usable_clips(clips, matched(clips, STRICT), sources, {}, STRICT)


def test_imported_features_are_found_by_name_alias_or_file_but_a_cut_needs_its_own():
    clips = clips_of("a", "b", "c", "c_1_2", alias=["", "vid2", "", ""], video=list("abcc"))
    clips.loc[3, ["start", "end"]] = 1, 2
    source = FeatureSource("key_0", {}, {}, Path("f.npz"), ["a", "vid2", "c.avi"])
    found = usable_clips(clips, None, [source], {}, SKIPPING)
    assert list(found.clips["key"]) == list(found.clips["key_0"]) == ["a", "vid2", "c.avi"]
    assert found.left_out == {"c_1_2": "no features in f.npz"}
