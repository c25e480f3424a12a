"""Looking for training captions in the files of a folder."""

import re


def trigrams(text):
    words = re.findall(r"[a-z]+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def quoted_captions(folder, captions):
    """By file, the captions' runs of three words that it holds, as text or as a list of words."""
    wanted = set().union(*map(trigrams, captions))
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert wanted and files
    found = {file.name: trigrams(file.read_text("latin-1")) & wanted for file in files}
    return {name: runs for name, runs in found.items() if runs}
