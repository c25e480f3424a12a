"""Speech recognition by Whisper, in faster-whisper."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from lstm_ls.config.project import Speech
from lstm_ls.config.settings import VLM, expand_home
from lstm_ls.features.spec import Source, label_of
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.documents import write_json

RATE = 16_000
COMPANIONS = TOKENIZER, PREPROCESSOR = ("tokenizer.json", "preprocessor_config.json")

Word = tuple[float, str]  # its middle, in seconds, and its text with the space before it


def require_extra() -> None:
    if not find_spec("faster_whisper"):
        raise UserError(
            "`speech: true` needs the package faster-whisper. In your clone of lstm-ls, run: "
            "pip install '.[speech]'"
        )


def prepare(settings: Speech, folder: Path) -> Path:
    """Convert Whisper's weights to 8 bits, once, and return their folder, whose name identifies them."""
    from lstm_ls.features.weights import MissingWeights, find_weights, preprocessor_settings, weights_digest

    local = expand_home(Path(settings.model))
    location = {"weights": local, "hub": None} if local.is_dir() else {"weights": None, "hub": settings.model}
    source = Source.model_validate(
        {"backbone": "Whisper", "family": VLM, "revision": None, "url": None} | location
    )
    try:
        weights = find_weights(source, COMPANIONS)
    except MissingWeights as error:
        raise UserError(f"{error}\nSet speech.model to the folder with your copy.") from error
    converted = folder / f"{label_of(local.name)}-{weights_digest(weights)[:12]}"
    if not converted.exists():
        from ctranslate2.converters import TransformersConverter

        with atomic(converted) as draft:
            try:
                TransformersConverter(str(weights.parent), copy_files=[TOKENIZER]).convert(
                    draft, None, "int8"
                )
                write_json(draft / PREPROCESSOR, preprocessor_settings(weights.parent, "feature_extractor"))
                Transcriber(draft, None, 1)
            except (ValueError, RuntimeError, KeyError) as error:
                raise UserError(
                    f"speech.model: {settings.model} is not a Whisper model ({error})."
                ) from error
    return converted


class Transcriber:
    def __init__(self, converted: Path, language: str | None, threads: int) -> None:
        from faster_whisper import WhisperModel

        self.model: Any = WhisperModel(str(converted), "cpu", compute_type="int8", cpu_threads=threads)
        self.language = language and language.lower()
        if self.language and self.language not in self.model.supported_languages:
            raise UserError(f"speech.language must be one of {', '.join(self.model.supported_languages)}.")

    def __call__(self, samples: np.ndarray) -> list[Word]:
        """Return the words in mono samples at `RATE`.

        Whisper makes words up for silence and music, so it is given only the parts that have a voice in them.
        """
        from faster_whisper.vad import get_speech_timestamps

        if not len(samples) or not get_speech_timestamps(samples):
            return []
        segments, _ = self.model.transcribe(
            samples,
            self.language,
            temperature=0,
            vad_filter=True,
            word_timestamps=True,
            condition_on_previous_text=False,  # or one mistake is repeated for minutes
        )
        return [(float(word.start + word.end) / 2, word.word) for one in segments for word in one.words]
