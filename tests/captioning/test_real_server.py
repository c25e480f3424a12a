"""A real model behind a real server: `transformers serve` on loopback."""

import json
import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from PIL import Image, ImageDraw

from lstm_ls import Captioner
from lstm_ls.runtime.errors import UserError
from projects import BIN
from servers import two_free_ports, wait_for
from videofiles import write_video

pytestmark = pytest.mark.server

HUB_ID, MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", "smolvlm"


def link_model(folder):
    """The hub's model, but it sees a frame whole. As it comes, it makes 13 tiles, at 13 times the cost."""
    folder.mkdir()
    for file in Path(snapshot_download(HUB_ID, ignore_patterns=["onnx/*"])).iterdir():
        if file.name == "preprocessor_config.json":
            (folder / file.name).write_text(
                json.dumps(json.loads(file.read_text()) | {"do_image_splitting": False})
            )
        else:
            (folder / file.name).symlink_to(file)


@pytest.fixture
def url(tmp_path, monkeypatch):
    link_model(tmp_path / MODEL)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("LSTM_LS_API_KEY", raising=False)
    port, log = two_free_ports()[0], tmp_path / "server.log"
    command = [
        BIN / "transformers",
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--device",
        "cpu",
    ]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    with log.open("w") as file:
        server = subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=file, stderr=file, start_new_session=True
        )

    def is_listening():
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(is_listening)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # with the process that holds its model
        server.wait()


def rolling_ball(colour):
    for left in range(20, 180, 20):
        picture = Image.new("RGB", (320, 240), "white")
        ImageDraw.Draw(picture).ellipse((left, 60, left + 120, 180), colour)
        yield np.asarray(picture)


def test_it_captions_clips_and_explains_a_wrong_model_or_url(url, tmp_path):
    colours = "red", "blue"
    videos = [
        write_video(tmp_path / f"{n}.mp4", np.stack([*rolling_ball(one)])) for n, one in enumerate(colours)
    ]
    results = list(Captioner.load(MODEL, server=url, frames=2).describe(videos))
    assert [(one.error, one.warning) for one in results] == [(None, None)] * 2
    assert [[name for name in colours if name in one.caption.lower()] for one in results] == [
        ["red"],
        ["blue"],
    ]

    with pytest.raises(UserError, match=f"has a model named other. It lists: {MODEL}"):
        Captioner.load("other", server=url).caption(videos[0])
    with pytest.raises(UserError, match=f"try {url}"):
        Captioner.load(MODEL, server=url.removesuffix("/v1")).caption(videos[0])
