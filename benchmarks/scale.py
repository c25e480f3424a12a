"""A generated data set of M-VAD's size, against a tenth of it. `make bench-scale` runs this."""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np
import yaml

from lstm_ls.workflow.planning.steps import STAGES

MOST_TIME, MOST_MEMORY = 1.3, 1.5  # a clip's time, and a job's peak memory, as multiples of the tenth's
VIDEO_STAGES = ("decode", "extract")
WORDS = 2000


def write_clip(path: Path) -> None:
    """Three frames of noise, so that no two clips share a key in the feature store."""
    pixels = np.random.default_rng(int(path.stem)).integers(0, 256, (3, 16, 16, 3), np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 10, width=16, height=16, thread_count=1)
        for frame in pixels:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def write_project(folder: Path, clips: int, weights: Path) -> None:
    (folder / "clips").mkdir(parents=True)
    with ProcessPoolExecutor() as pool:
        list(pool.map(write_clip, [folder / f"clips/{n:06}.avi" for n in range(clips)], chunksize=500))
    words = np.random.default_rng(0).zipf(1.3, (clips, 8)) % WORDS
    with (folder / "captions.csv").open("w", newline="") as file:
        rows = ((f"{n:06}", " ".join(f"w{word}" for word in row)) for n, row in enumerate(words))
        csv.writer(file).writerows([("clip", "caption"), *rows])
    experiment = {
        "features": [{"backbone": "dinov2", "weights": str(weights), "frames": 2}],
        "model": {"hidden_size": 16},
        "train": {"epochs": 1},
        "generate": {"max_words": 10},
    }
    settings = {
        "experiment": "tiny",
        "score": {"meteor": False},
        "datasets": {"custom": {"videos": "clips", "captions": "captions.csv", "shards": 2}},
        "experiments": {"tiny": experiment},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))


def write_backbone(folder: Path) -> None:
    """One layer of width 16 on 64 x 64 pixels, with random weights."""
    from transformers import Dinov2Config, Dinov2Model

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    Dinov2Model(Dinov2Config(**sizes, image_size=64, patch_size=32)).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"size": {"height": 64, "width": 64}, "resample": 2, '
        '"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}'
    )


def measure(folder: Path, clips: int) -> dict[str, float]:
    def seconds(*words: str) -> float:
        started = time.monotonic()
        command = [sys.executable, "-c", "import sys, lstm_ls.cli; sys.exit(lstm_ls.cli.main())", "run"]
        subprocess.run([*command, *words, "--quiet", "all"], cwd=folder, check=True)
        return time.monotonic() - started

    found = {"run, ms a clip": 1000 * seconds() / clips, "plan when finished, s": seconds("-n")}
    for stage in STAGES:
        logs = "".join(log.read_text() for log in folder.glob(f"work/custom/{stage}/*/*.log"))
        if jobs := re.findall(r"Done in ([\d.]+) s .* took (\d+) MB", logs):
            found[f"{stage}, ms a clip"] = 1000 * sum(float(spent) for spent, _ in jobs) / clips
            if stage in VIDEO_STAGES:
                found[f"{stage}, peak MB"] = max(int(peak) for _, peak in jobs)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=49_000)
    sizes = (clips := parser.parse_args().clips) // 10, clips
    found = []
    with tempfile.TemporaryDirectory() as name:
        write_backbone(weights := Path(name, "weights"))
        for size in sizes:
            write_project(folder := Path(name, str(size)), size, weights)
            found.append(measure(folder, size))
    small, large = found
    print(f"| | {sizes[0]:,} clips | {sizes[1]:,} clips | Ratio |\n|---|--:|--:|--:|")
    ratios = {name: large[name] / max(small[name], 1e-9) for name in small}
    for name, ratio in ratios.items():
        print(f"| {name} | {small[name]:.2f} | {large[name]:.2f} | {ratio:.2f} |")
    limits = {f"{part}, ms a clip": MOST_TIME for part in ("run", "probe", *VIDEO_STAGES)}
    limits |= {f"{stage}, peak MB": MOST_MEMORY for stage in VIDEO_STAGES}
    missed = [name for name, limit in limits.items() if ratios[name] > limit]
    print(f"Past the limit: {'; '.join(missed) or 'nothing'}.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
