"""The paper's LSTM and its relatives, as a backend. It pools each clip's features, and owns its words."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from lstm_ls.captioning.backends.interface import Candidate, TrainableBackend, TrainingData
from lstm_ls.captioning.backends.lstm.beam import beam_search
from lstm_ls.captioning.backends.lstm.concepts import concepts_of
from lstm_ls.captioning.backends.lstm.decoder import Decoder
from lstm_ls.captioning.backends.lstm.decoders import build_decoder
from lstm_ls.captioning.backends.lstm.fine_tuning import inherit
from lstm_ls.captioning.backends.lstm.lstm import LstmDecoder
from lstm_ls.captioning.backends.lstm.prefix_tree import build_tree, energies, pad_sentences
from lstm_ls.captioning.backends.lstm.unpaired import TextClip, text_clips
from lstm_ls.captioning.backends.lstm.vocabulary import UNKNOWN, Vocabulary
from lstm_ls.captioning.card import WEIGHTS, Card, read_card
from lstm_ls.captioning.folder import checked
from lstm_ls.config.settings import Generate
from lstm_ls.data.tokens import join, tokenize
from lstm_ls.features.clips import Clip, Clips
from lstm_ls.features.pooling import pool_clip, pool_source
from lstm_ls.features.spec import backbones_among, text_backbone
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest


class LstmBackend(TrainableBackend):
    """Generates lower-case words with spaces between them, which `format_caption` makes readable."""

    network: Decoder
    batch_size = 128

    def __init__(self, card: Card, allow_import: Collection[str] = ()) -> None:
        """Build the network that the card describes, with random weights."""
        super().__init__(card)
        self.network = build_decoder(
            card.model, card.feature_size, card.flow_size, len(card.words), allow_import
        )
        self.vocabulary = vocabulary = Vocabulary(card.words)
        self._encode: Callable[[str], list[int]] = lambda text: vocabulary.encode(tokenize(text))
        self._longest = 0  # of the training sentences
        reads_frames = any(one.reads_frames for one in self.network.modules() if isinstance(one, LstmDecoder))
        self._frames = card.model.frames if reads_frames else None

    @classmethod
    def create(
        cls,
        card: Card,
        data: TrainingData,
        parent: Path | None,
        device: torch.device,
        allow_import: Collection[str],
    ) -> Self:
        vocabulary, casing = Vocabulary(tuple(data.vocabulary["words"])), data.vocabulary["casing"]
        widths = _widths(card, data.clips[0])
        if inherited := parent and read_card(parent):
            vocabulary, casing = Vocabulary(inherited.words).grown(vocabulary), inherited.casing | casing
            if inherited.feature_size != sum(widths):
                raise UserError(
                    f"train.init_from: {parent} was trained on other features. "
                    f"Its features have {inherited.feature_size:,} numbers per frame, "
                    f"and this experiment's have {sum(widths):,}."
                )
        learnt = {
            "feature_size": sum(widths),
            "flow_size": widths[-1] if any(one.flow for one in backbones_among(card.features)) else 0,
            "words": vocabulary.words,
            "casing": casing,
            "capitalise": data.vocabulary["capitalise"],
        }
        backend = cls(card.model_copy(update=learnt), allow_import)
        if parent and inherited:
            inherit(backend.network, cls.load(inherited, parent, torch.device("cpu"), allow_import).network)
        else:
            backend.network.standardise(*map(torch.from_numpy, backend._moments(data.clips)))
        if card.model.concepts:
            offset = _text_offset(card, data.clips[0])
            concepts_of(backend.network).set_meanings(torch.from_numpy(data.word_embeddings), offset)
        backend._encode = cache(backend._encode)  # training reads the same sentences in every epoch
        backend._longest = max(map(len, map(backend._encode, data.sentences)), default=0)
        return backend

    @classmethod
    def load(
        cls, card: Card, folder: Path | None, device: torch.device, allow_import: Collection[str]
    ) -> Self:
        assert folder
        path, backend = checked(folder / card.weights_file, card.weights_sha256), cls(card, allow_import)
        try:
            backend.network.load_state_dict(load_file(path))
        except RuntimeError as error:
            decoder = card.model.decoder
            remedy = (
                f"Use the source of {decoder} that trained it" if ":" in decoder else "Copy the folder again"
            )
            raise UserError(f"{path} does not fit the model that {folder} describes. {remedy}.") from error
        backend.network.to(device).eval()
        return backend

    def save(self, folder: Path) -> Card:
        tensors = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        (folder / WEIGHTS).write_bytes(save(tensors))
        return self.card.model_copy(update={"weights_sha256": file_digest(folder / WEIGHTS)})

    def generate(
        self, clips: Sequence[Clip], n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        settings = Generate(
            beam_size=n, max_words=max_words or self.card.word_limit, length_penalty=length_penalty
        )
        return [
            [Candidate(" ".join(self.vocabulary.decode(words)), score) for words, score in beam]
            for beam in beam_search(self.network, self._videos(clips), settings)
        ]

    def log_prob(
        self, clips: Sequence[Clip], sentences: Sequence[str], owners: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        padded = self._padded(sentences)
        tree = build_tree(np.arange(len(sentences)) if owners is None else owners, padded)
        return -energies(self.network, self._videos(clips), tree), self.tensor((padded >= 0).sum(1))

    def auxiliary_loss(
        self, clips: Sequence[Clip], sentences: Sequence[str], owners: np.ndarray
    ) -> Tensor | float:
        # One width for every batch, since the rounding of a sum depends on it.
        padded = self.tensor(self._padded(sentences, self._longest)).long()
        return self.network.auxiliary_loss(self._videos(clips), self.tensor(owners), padded)

    def clips_for_texts(self, embeddings: np.ndarray, clips: Clips, seed: int) -> list[Clip]:
        return [*text_clips(embeddings, *self._moments(clips), _text_offset(self.card, clips[0]), seed)]

    def concept_scores(self, clip: Clip, sentences: Sequence[str]) -> list[np.ndarray]:
        concepts = concepts_of(self.network)
        scores = concepts.scores(self._videos([clip])[..., : concepts.meanings.shape[1]])[0].cpu().numpy()
        return [scores[sorted(set(self._encode(sentence)))] for sentence in sentences]

    def can_write(self, sentence: str) -> bool:
        return UNKNOWN not in self._encode(sentence)

    def format_caption(self, sentence: str) -> str:
        plain = sentence.split(" ")
        words = [self.card.casing.get(word, word) for word in plain]
        if self.card.capitalise and words[0] == plain[0]:
            words[0] = words[0].capitalize()
        return join(words)

    def _padded(self, sentences: Sequence[str], longest: int = 0) -> np.ndarray:
        return pad_sentences(list(map(self._encode, sentences)), longest)

    def _videos(self, clips: Sequence[Clip]) -> Tensor:
        """Return pooled features: (clips, features), or (clips, frames, features) if it reads frames."""
        return self.tensor(np.stack(list(map(self._pooled, clips))))

    def _pooled(self, clip: Clip) -> np.ndarray:
        if isinstance(clip, TextClip):
            return np.tile(clip.vector, (self._frames, 1)) if self._frames else clip.vector
        return pool_clip(clip, self.card.features, self.card.pool, self._frames)

    def _moments(self, clips: Clips) -> tuple[np.ndarray, np.ndarray]:
        """Return each pooled feature's mean and variance, reading one clip at a time."""
        sums = np.zeros((2, self.card.feature_size))
        for clip in clips:
            rows = np.atleast_2d(self._pooled(clip)).astype(np.float64)
            sums += rows.mean(0), np.square(rows).mean(0)
        mean, mean_square = sums / len(clips)
        return mean, np.maximum(mean_square - mean**2, 0)


def _widths(card: Card, clip: Clip) -> list[int]:
    return [len(pool_source(clip, spec, card.pool)) for spec in card.features]


def _text_offset(card: Card, clip: Clip) -> int:
    """Return where, in a pooled vector, the features of the backbone with a text encoder start."""
    return sum(_widths(card, clip)[: card.features.index(text_backbone(card.features))])
