"""What a job needs, from the sizes of its inputs. The figures are generous, and a retry doubles them.

Snakemake asks again once a job's inputs are made. Until then, what is absent counts as empty.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from lstm_ls.collection.evaluation import FOLDS
from lstm_ls.config.settings import MOTION, PRETRAINED, TRANSFORMERS
from lstm_ls.features.spec import BackboneSpec
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import size_of
from lstm_ls.storage.documents import read_document
from lstm_ls.workflow.planning.steps import ModelPlan, Step

MB = 1e6
TRAINING = ("train", "finetune")
CORE_FLOPS, GPU_FLOPS = 2e10, 1e12  # a second, well below what either can do
IMAGE_FLOPS = 4e10  # SigLIP 2's and VGG19's, and half of C3D's for a run
TEXT_FLOPS = 1.2e10
ROW_FLOPS = 2e11  # a clip and its sentences in a language model of SmolVLM2-500M's size, there and back
FRAME_TOKENS = 400  # a frame of 512 pixels in a named model, with its vision encoder's work counted as tokens


class Need(NamedTuple):
    mem_mb: float
    seconds: float


# Of a job that reads little: the libraries, and a backbone or Java.
LEAST = Need(4000, 900)


def estimate(step: Step, inputs: Mapping[str, Any], threads: int, has_gpu: bool) -> Need:
    """Return the memory and time that a job of the step needs. `inputs` are the files that its rule names."""
    flops = GPU_FLOPS if has_gpu else CORE_FLOPS * threads
    clips = _read(_count_rows, inputs.get("clips"), 0)
    captions = _read(_count_rows, inputs.get("captions") or inputs.get("sentences"), 0)
    if step.stage == "probe":
        count, megabytes = _videos(inputs)
        return Need(1000 + 300 * threads, LEAST.seconds + count * 0.2 / threads + megabytes / 10)
    if step.stage in ("scenes", "transcribe"):
        # The rule `scenes` calls its probed input `videos`, since `probed` is its output.
        count, megabytes = _videos({"probed": inputs.get("probed") or inputs["videos"]})
        seconds = (count + megabytes * (4 if step.stage == "scenes" else 10)) / threads
        return Need(LEAST.mem_mb + 300 * threads, LEAST.seconds + seconds)
    model_mb, row_flops = _language_model(step, inputs, has_gpu)
    if step.stage in ("decode", "extract"):
        count, megabytes = _videos(inputs)
        images, clip_mb = _frames(inputs)
        # Extraction decodes whatever found no room in the scratch space.
        memory, seconds = threads * (300 + 4 * clip_mb), (count * 0.2 + megabytes * 2) / threads
        if step.stage == "decode":
            return Need(1000 + memory, LEAST.seconds + seconds)
        return Need(
            LEAST.mem_mb + 1000 + memory, LEAST.seconds + seconds + count * images * IMAGE_FLOPS / flops
        )
    if step.stage == "import_features":
        megabytes = size_of(step.settings["file"]) / MB
        return Need(1500 + 3 * megabytes, LEAST.seconds + megabytes / 10)
    if step.stage == "caption":
        clips = _videos(inputs)[0]

    memory = LEAST.mem_mb + captions * 0.02  # features are read a batch at a time
    rounds = FOLDS + 2 if step.stage == "finetune" else 1  # a training for each fold, judging, and the last
    if (rows := _language_rows(step, clips)) > 0:
        return Need(memory + model_mb, LEAST.seconds + rounds * rows * row_flops / flops)
    if step.stage in TRAINING:
        size = step.settings["model"].model.hidden_size
        words = len(_document(inputs["words"], "vocabulary").get("words", ()))
        parameters = 2 * size * words + 8 * size**2
        # Six operations a parameter for each word, and about 15 words that a caption's list does not share.
        work = rounds * 6 * parameters * 15 * captions * step.settings["settings"].epochs
        return Need(memory + 60 * parameters / MB, LEAST.seconds + work / flops)
    if step.stage in ("embed", "lists", "rank", "generate", "caption") and step.uses_gpu:
        texts = captions / 4 if step.stage == "embed" else 4 * clips
        return Need(memory + 2000, LEAST.seconds + texts * TEXT_FLOPS / flops)
    seeds = len(step.all("generate")) or 1
    return Need(memory, LEAST.seconds + captions * seeds * 0.01)


def _plans(step: Step) -> list[ModelPlan]:
    """Return the models that a step's jobs run."""
    if step.stage == "lists":
        return [plan for one in step.all("train") for plan in _plans(one)]
    captioner, own = step.settings.get("captioner"), step.settings.get("model")
    plans = [*(captioner.ensemble if captioner else ()), *chain(*step.settings.get("folds", ()))]
    return [*plans, own] if isinstance(own, ModelPlan) else plans


def _language_model(step: Step, inputs: Mapping[str, Any], has_gpu: bool) -> tuple[float, float]:
    """Return the megabytes that a job's pretrained language model takes, and its operations for a clip.

    A named model is taken to have 16-bit weights, which a CPU may double.
    """
    if not (models := [plan.model for plan in _plans(step) if plan.base_model]):
        return 3000, ROW_FLOPS
    specs = (_document(path, "base_model") for path in inputs.get("backbones", ()))
    size = sum(int(spec.get("bytes", 0)) for spec in specs)
    tokens = max(one.frames * FRAME_TOKENS * max(1, (one.frame_size or 0) / 512) ** 2 for one in models)
    passes = 3 if step.stage in TRAINING else 1  # with gradient checkpointing
    # A GPU multiplies 16-bit matrices at least ten times as fast as `GPU_FLOPS`.
    row_flops = max(ROW_FLOPS, passes * size * tokens / (10 if has_gpu else 1))
    return 3000 + (1 if has_gpu else 3) * size / MB, row_flops


def _language_rows(step: Step, clips: int) -> int:
    """Return how many times a job passes a clip through a pretrained language model."""
    if not any(plan.model.decoder in (PRETRAINED, TRANSFORMERS) for plan in _plans(step)):
        return 0
    if step.stage not in TRAINING:
        return 2 * clips * max(plan.views for plan in _plans(step))
    train = step.settings["settings"]
    return int(train.epochs * max(clips, train.min_batches * (train.clips_per_batch or train.batch_size)))


def frames_mb(inputs: Mapping[str, Any]) -> int:
    """Return the megabytes of scratch space that a shard's decoded frames take."""
    return math.ceil(_videos(inputs)[0] * _frames(inputs)[1])


def _videos(inputs: Mapping[str, Any]) -> tuple[int, float]:
    """Return the number of a shard's clips, and the megabytes of their files."""
    name, kind = ("probed", "probe") if "probed" in inputs else ("videos", "inventory")
    items = _document(inputs[name], kind).get("items", ())
    return len(items), sum({item["video"]: item["size"] for item in items}.values()) / MB


def _frames(inputs: Mapping[str, Any]) -> tuple[int, float]:
    """Return a clip's work in the backbone, in images of 224 pixels, and the megabytes of its frames."""
    if not (found := _document(inputs["backbone"], "backbone")):
        return 0, 0
    spec = BackboneSpec.model_validate(found)
    size = 0 if spec.family == MOTION else max(1, math.prod(spec.preprocessing.crop) // 224**2)
    return spec.views * spec.frames * min(spec.sampling.length, 2) * size, spec.clip_bytes / MB


def _count_rows(table: Path) -> int:
    from pyarrow.parquet import read_metadata

    return int(read_metadata(table).num_rows)


def _document(path: str | Path, kind: str) -> Any:
    return _read(read_document, path, {}, kind)


def _read(reader: Callable[..., Any], path: str | Path | None, otherwise: Any, *arguments: str) -> Any:
    """Read a file once for each state of it, or return `otherwise`. The job itself reports damage."""
    try:
        return (
            _cached_read(reader, Path(path), Path(path).stat().st_mtime_ns, *arguments) if path else otherwise
        )
    except (OSError, ValueError, KeyError, UserError):
        return otherwise


@lru_cache(maxsize=256)
def _cached_read(reader: Callable[..., Any], path: Path, _modified: int, *arguments: str) -> Any:
    return reader(path, *arguments)
