import pytest

from lstm_ls.collection.camera_query import split_camera
from lstm_ls.features.camera import LABELS


@pytest.mark.parametrize("label", LABELS)
def test_each_label_is_a_query(label):
    assert split_camera(label) == split_camera(f"The camera {label}") == (label, "")


@pytest.mark.parametrize(
    ("query", "camera", "rest"),
    [
        ("a beach, the camera is slowly PANNING to the left", "pans left", "a beach,"),
        ("zoom in on a dog", "zooms in", "a dog"),
        ("static shot of a kitchen", "static", "of a kitchen"),
        ("camera pans left to right", "pans right", ""),
        ("camera pans from the right to the left over a lake", "pans left", "over a lake"),
        ("the camera is static over a beach", "static", "over a beach"),
        ("a car zooms out of the garage", None, "a car zooms out of the garage"),
        ("a man holding a handheld camera", None, "a man holding a handheld camera"),
        ("shaky footage", "handheld", ""),
        ("a frying pan left on a stove", None, "a frying pan left on a stove"),
        ("a man tilts up his head", None, "a man tilts up his head"),
        ("a handheld game", None, "a handheld game"),
    ],
)
def test_a_movement_is_taken_out_of_a_query_and_other_words_stay(query, camera, rest):
    assert split_camera(query) == (camera, rest)
