"""The real default model, which is downloaded if it is absent."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lstm_ls.cli import main
from lstm_ls.data.tokens import tokenize
from videofiles import write_video

COLOURS = {"pizza": "blue", "guitar": "red"}


def write_sign(path, word):
    """A video of a word. The model can read one, but takes a drawn shape for a person."""
    picture, font = Image.new("RGB", (256, 256), "white"), ImageFont.load_default(56)
    ImageDraw.Draw(picture).text((128, 128), word.upper(), COLOURS[word], font, "mm")
    return str(write_video(path, [np.asarray(picture)] * 4))


def test_the_command_with_no_options_names_what_each_video_shows(tmp_path, capsys):
    words = {write_sign(tmp_path / f"{number}.mp4", word): word for number, word in enumerate(COLOURS)}
    assert main(["caption", *words]) == 0
    captions = dict(line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert captions.keys() == words.keys()
    for path, caption in captions.items():
        assert COLOURS.keys() & set(tokenize(caption)) == {words[path]}, caption
        assert caption[0].isupper() and caption.endswith(".") and caption.count(".") == 1
