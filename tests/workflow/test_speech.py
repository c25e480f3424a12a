"""The `speech` column, with the real Whisper, on speech that eSpeak NG makes."""

import shutil
import subprocess

import numpy as np
import pytest
from scipy.io import wavfile

from films import rows_of, scenes_project, write_film, write_sounding
from lstm_ls.collection.search import ScoreWeights, word_scores
from lstm_ls.collection.table import open_table
from projects import COLOURS
from videofiles import plain_frames

RATE = 22_050  # eSpeak's


def spoken(text, seconds, folder):
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", folder / "said.wav", text], check=True)
    samples = np.append(np.zeros(RATE // 2), wavfile.read(folder / "said.wav")[1] / 2**15)
    return np.pad(samples, (0, seconds * RATE - len(samples)))


def music(seconds):
    times = np.arange(seconds * RATE) / RATE
    root = 220 * 2 ** (np.array([0, 5, 7, 3])[(2 * times).astype(int) % 4] / 12)
    return (
        0.2
        * np.exp(-4 * (times % 0.5))
        * sum(np.sin(2 * np.pi * root * k * times) for k in (1, 1.25, 1.5, 2))
    )


def test_each_scene_has_its_own_words_and_silence_and_music_have_none(tmp_path):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs eSpeak NG")
    sounds = [
        spoken("The weather is very nice today.", 4, tmp_path),
        np.zeros(4 * RATE),
        spoken("Please open the window in the morning.", 4, tmp_path),
    ]
    frames = np.concatenate([plain_frames(COLOURS[colour], 40) for colour in ("red", "green", "blue")])
    write_sounding(tmp_path / "videos/a talk.mp4", frames, np.concatenate(sounds), RATE)
    write_sounding(tmp_path / "videos/music.mp4", frames[:40], music(4), RATE)
    write_film(tmp_path / "videos/mute.mp4", [("white", 10)])
    project = scenes_project(tmp_path)
    project.configure(datasets={"custom": {"speech": True}}, speech={"language": "en"})
    project.run("results/custom/captions.csv")

    rows = rows_of(project)
    first, silent, last, *others = (row["speech"].lower() for row in rows)
    assert "weather" in first and "today" in first and "window" in last and "morning" in last
    assert [silent, *others] == ["", "", ""] and not any(row["error"] or row["warning"] for row in rows)
    with open_table(project / "results/custom/scenes.sqlite") as table:
        assert list(word_scores(table, [], "windows", ScoreWeights())) == [table.all()[2].vector_id]
