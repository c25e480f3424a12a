"""Video files to the pretrained model's sentences, against transformers' `generate` and llama.cpp's server.

Each sees the same middle frame of the same clips, once, at 512 pixels with no tiling, and is asked the same.
So ours has the effort `quick`. The peers stop at the first full stop, or after `TOKENS`. Loading and one
first clip are not timed.
transformers runs in float32, in batches, which is quicker than a clip at a time. Where the processor has
bfloat16, that is timed too.
llama.cpp is timed once, on `SERVED` clips, and scaled. `--gguf` takes the files of its
`convert_hf_to_gguf.py`. Set `clip.vision.preproc_image_size` to 0 in them, or build 9222 sees each frame
twice. conda-forge's CPU build has no AVX code, so a build for your own processor is the fairer peer.
"""

import base64
import io
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import requests
from PIL import Image

from benchmarks.harness import Contender, Inputs, Run, apart, race, require, summary
from benchmarks.quality.clips import clips_of
from benchmarks.runs.agreement import same_start
from lstm_ls.config.settings import SHORT_PROMPT
from lstm_ls.features.spec import BackboneSpec, backbones_among
from lstm_ls.runtime.arithmetic import has_bfloat16
from lstm_ls.runtime.cores import keep_freed_memory
from lstm_ls.video.decoding import decode
from lstm_ls.video.requests import Span

TOKENS, BATCH = 20, 8  # our 16 words take about 20 tokens
SERVED = 4


def measure(inputs: Inputs) -> dict[str, Any]:
    files = [clip.path for clip in clips_of(inputs.msvd, "train")[: inputs.captioned + 1]]
    model, operations, footage = apart(survey, files[1:])
    contenders: dict[str, Contender] = {
        "ours": partial(ours, "int8", files),
        "float32": partial(ours, "float32", files),
        "transformers": partial(generate, "float32", model, files),
    }
    if has_bfloat16():
        contenders["bfloat16"] = partial(generate, "bfloat16", model, files)
    runs = race(inputs, contenders)
    if inputs.gguf and shutil.which("llama-server"):
        runs |= race(inputs, {"llama.cpp": partial(serve, model, files)}, rounds=1)
    for name, run in runs.items():
        run.notes["same_start"] = same_start(run.result, runs["float32"].result[: len(run.result)])
        run.notes["footage_minutes_a_minute"] = footage / run.seconds
        # Rounding tips some close choices of a word.
        least = 0.9 if name in ("float32", "transformers") else 0.5
        require(run.notes["same_start"] >= least, f"{name} writes other captions: {run.result}")
    runs["ours"].operations = operations * len(files[1:])
    return summary(runs, "transformers") | {"work": f"{len(files[1:])} clips, {footage:.0f} s of footage"}


def survey(files: Sequence[Path]) -> tuple[BackboneSpec, float, float]:
    """Return the model's backbone, its operations for one clip in float32, and the seconds of footage."""
    from lstm_ls import Captioner
    from lstm_ls.video.clips import probe_clips

    captioner = Captioner.load(effort="quick", precision="float32")
    (model,) = backbones_among(captioner.backends[0].card.features)
    (run := Run()).count(lambda: captioner.caption(files[0]))
    probes: Any = probe_clips(list(map(Span, files)), workers=1, timeout=600)
    return model, run.operations, sum(probe.duration for probe in probes)


def ours(precision: str, files: Sequence[Path], inputs: Inputs, run: Run) -> list[str | None]:
    from lstm_ls import Captioner

    keep_freed_memory(32 << 20)  # as the command does
    captioner = Captioner.load(effort="quick", precision=precision, device=inputs.device)
    captioner.caption(files[0])
    with run.timed():
        return [result.caption for result in captioner.describe(files[1:])]


def generate(dtype: str, model: BackboneSpec, files: Sequence[Path], inputs: Inputs, run: Run) -> list[str]:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    keep_freed_memory()
    processor = AutoProcessor.from_pretrained(model.hub, revision=model.revision)
    network = AutoModelForImageTextToText.from_pretrained(model.hub, revision=model.revision, dtype=dtype)
    network.to(inputs.device)
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": SHORT_PROMPT}]}]
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    ends = [processor.tokenizer.convert_tokens_to_ids(token) for token in (".", "<end_of_utterance>")]

    def written(some: Sequence[Path]) -> Iterator[str]:
        for first in range(0, len(some), BATCH):
            images = [[_frame(file, model)] for file in some[first : first + BATCH]]
            asked = processor(
                text=[text] * len(images), images=images, return_tensors="pt", do_image_splitting=False
            ).to(inputs.device, network.dtype)
            found = network.generate(**asked, max_new_tokens=TOKENS, do_sample=False, eos_token_id=ends)
            yield from processor.batch_decode(
                found[:, asked["input_ids"].shape[1] :], skip_special_tokens=True
            )

    list(written(files[:1]))
    with run.timed():
        return list(written(files[1:]))


def serve(model: BackboneSpec, files: Sequence[Path], inputs: Inputs, run: Run) -> list[str]:
    """Caption with llama.cpp's server, which batches the requests that are open at once."""
    assert inputs.gguf
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    language, vision = inputs.gguf
    command = ["llama-server", "-m", language, "--mmproj", vision, "--host", host, "--port", port]
    command += ["--threads", inputs.threads, "--parallel", SERVED, "--ctx-size", 1024, "--cache-ram", 0]

    def written(file: Path) -> str:
        _frame(file, model).save(picture := io.BytesIO(), "BMP")
        url = f"data:image/bmp;base64,{base64.b64encode(picture.getvalue()).decode()}"
        content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": SHORT_PROMPT}]
        asked = {"messages": [{"role": "user", "content": content}], "max_tokens": TOKENS, "stop": ["."]}
        answer = requests.post(f"http://{host}:{port}/v1/chat/completions", json=asked | {"temperature": 0})
        answer.raise_for_status()
        run.notes["prompt_tokens"] = answer.json()["usage"]["prompt_tokens"]
        return str(answer.json()["choices"][0]["message"]["content"])

    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not run.notes:
                time.sleep(1)
                with suppress(requests.RequestException):  # it is still loading
                    written(files[0])
            with run.timed(len(files[1:]) / SERVED), ThreadPoolExecutor(SERVED) as pool:
                return list(pool.map(written, files[1 : 1 + SERVED]))
        finally:
            server.terminate()


def _frame(file: Path, model: BackboneSpec) -> Image.Image:
    return Image.fromarray(decode(Span(file), model.sampling, model.geometry).pixels[0, 0])
