"""VGG19 and C3D at the paper's sizes, with random weights, and what all of MSVD would take.

    python -m benchmarks.paper CLIP...

It counts the processor seconds of one thread, which other programs change little. On a GPU, the networks'
seconds are the clock's. With no clips, it times only the networks, on noise.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import apart
from lstm_ls.config.load import load_config
from lstm_ls.config.settings import Backbone
from lstm_ls.data.layouts.msvd import CLIPS
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.cores import keep_freed_memory, peak_megabytes
from lstm_ls.runtime.errors import plain_errors

# A clip's frames for VGG19, and its runs for C3D, of which short clips have fewer: the mean over MSVD-571.
SAMPLES = {"vgg19": 28, "c3d": 15.6}
FEATURES = 4096


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clips", nargs="*", type=Path, metavar="CLIP")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    for family, samples in SAMPLES.items():
        with tempfile.TemporaryDirectory() as folder:
            spec = apart(random_backbone, family, Path(folder, "weights"))
            clips, decoding = apart(decode_all, spec, arguments.clips)
            seconds, peak = apart(extract_all, spec, clips, arguments.device)
        each, decoded = seconds / sum(map(len, clips)), spec.clip_bytes / spec.frames
        print(
            f"{family}: {each:.3g} s a sample on {arguments.device}, of {sum(map(len, clips))}; "
            f"{decoding:.2f} s to decode a clip; peak {peak / 1000:.1f} GB\n"
            f"  MSVD: {CLIPS * samples * each / 3600:.2f} h in the network, "
            f"{CLIPS * decoding / 3600:.2f} h of decoding, "
            f"{CLIPS * samples * decoded / 1e9:.1f} GB of frames, "
            f"{CLIPS * samples * 4 * FEATURES / 1e9:.1f} GB of features",
            flush=True,
        )


def random_backbone(family: str, file: Path) -> BackboneSpec:
    import torch
    from safetensors.torch import save_file

    from lstm_ls.features.backbones import c3d, vgg19
    from lstm_ls.features.pinning import describe

    with torch.device("meta"):
        shapes = (vgg19.build() if family == "vgg19" else c3d.build()).state_dict()
    torch.manual_seed(0)
    # Scaled so that the activations keep their size, as trained ones do.
    save_file(
        {key: torch.randn(one.shape) * (2 / one[0].numel()) ** 0.5 for key, one in shapes.items()}, file
    )
    config = load_config({"backbones": {family: {"weights": file}}})
    sources = config.experiments["paper"].model_dump()["features"]
    return describe(next(Backbone(**one) for one in sources if one["family"] == family))


def decode_all(spec: BackboneSpec, files: list[Path]) -> tuple[list[np.ndarray], float]:
    """Return the clips' frames, and the seconds for one."""
    from lstm_ls.video.decoding import decode
    from lstm_ls.video.requests import Span

    if not files:
        shape = (spec.frames, spec.sampling.length, *spec.preprocessing.crop, 3)
        return [np.random.default_rng(0).integers(0, 256, shape, np.uint8)], 0.0
    started = time.process_time()
    clips = [decode(Span(file), spec.sampling, spec.geometry).pixels for file in files]
    return clips, (time.process_time() - started) / len(files)


def extract_all(spec: BackboneSpec, clips: list[np.ndarray], device: str) -> tuple[float, float]:
    """Extract the clips' features, and return the seconds and the peak memory in megabytes."""
    import torch

    from lstm_ls.features.extraction import Extractor
    from lstm_ls.features.pinning import pinned_weights
    from lstm_ls.features.store import SEGMENT_BYTES
    from lstm_ls.runtime.devices import choose_device

    torch.set_num_threads(1)
    keep_freed_memory(SEGMENT_BYTES // 2)  # as the job does
    extractor = Extractor(spec, pinned_weights(spec), choose_device(device))
    extractor(clips[0][:1] if device == "cpu" else clips[0])
    clock = time.process_time if device == "cpu" else time.perf_counter
    started = clock()
    for frames in clips:
        assert extractor(frames).shape == (len(frames), FEATURES)
    return clock() - started, peak_megabytes()


if __name__ == "__main__":
    with plain_errors():
        main()
