"""A step-wise decoder and its words, as a model of sentences."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from lstm_ls.config.settings import Generate, Model
from lstm_ls.data.tokens import join, tokenize
from lstm_ls.model.folder import WEIGHTS, Card, Features, checked, read_card
from lstm_ls.model.interface import Candidate, CaptionModel
from lstm_ls.model.lstm.beam import beam_search
from lstm_ls.model.lstm.concepts import concepts_of
from lstm_ls.model.lstm.decoder import Decoder
from lstm_ls.model.lstm.decoders import build_decoder
from lstm_ls.model.lstm.fine_tuning import inherit
from lstm_ls.model.lstm.lstm import LstmDecoder
from lstm_ls.model.lstm.prefixes import build_tree, energies, pad_sentences
from lstm_ls.model.lstm.vocabulary import UNKNOWN, Vocabulary
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.digests import file_digest


class LstmModel(CaptionModel):
    """It writes lower-case words with spaces between them, which `tokenize` gives back in any script."""

    network: Decoder

    def __init__(
        self, network: Decoder, vocabulary: Vocabulary, casing: Mapping[str, str], capitalise: bool
    ) -> None:
        self.network, self.vocabulary = network, vocabulary
        self.casing, self.capitalise = casing, capitalise
        self._encode: Callable[[str], list[int]] = lambda text: vocabulary.encode(tokenize(text))
        self._longest = 0  # of the training sentences
        self._reads_frames = any(
            one.reads_frames for one in network.modules() if isinstance(one, LstmDecoder)
        )

    @classmethod
    def new(
        cls,
        settings: Model,
        features: Features,
        text: Mapping[str, Any],
        videos: np.ndarray,
        sentences: Sequence[str],
        meanings: np.ndarray | None = None,
        parent: Path | None = None,
        allow_import: Collection[str] = (),
    ) -> Self:
        """Ready to be trained on these videos and sentences, from the start or from a `parent` folder.

        `text` holds their `words`, `casing` and `capitalise`. `meanings` are the text tower's vectors of the
        words, for concept scores.
        """
        vocabulary, casing = Vocabulary(tuple(text["words"])), text["casing"]
        if card := parent and read_card(parent):
            vocabulary, casing = Vocabulary(card.words).grown(vocabulary), card.casing | casing
        network = build_decoder(
            settings, features.size, features.flow_size, len(vocabulary.words), allow_import
        )
        model = cls(network, vocabulary, casing, text["capitalise"])
        if parent and card:
            inherit(network, cls.load(parent, card, allow_import).network)
        else:
            network.standardise(model._seen(torch.from_numpy(videos)))
        if settings.concepts:
            concepts_of(network).set_meanings(torch.from_numpy(meanings), features.tower_offset or 0)
        model._encode = cache(model._encode)  # training reads the same sentences in every epoch
        model._longest = max(map(len, map(model._encode, sentences)), default=0)
        return model

    def log_prob(
        self, videos: Tensor, sentences: Sequence[str], clips: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        padded = self._padded(sentences)
        tree = build_tree(np.arange(len(sentences)) if clips is None else clips, padded)
        return -energies(self.network, self._seen(videos), tree), self.tensor((padded >= 0).sum(1))

    def generate(
        self, videos: Tensor, n: int, max_words: int | None = None, length_penalty: float = 0.0
    ) -> list[list[Candidate]]:
        settings = Generate(
            beam_size=n, max_words=max_words or self.word_limit, length_penalty=length_penalty
        )
        return [
            [Candidate(" ".join(self.vocabulary.decode(words)), score) for words, score in beam]
            for beam in beam_search(self.network, self._seen(videos), settings)
        ]

    def save(self, folder: Path) -> dict[str, Any]:
        folder.mkdir(parents=True, exist_ok=True)
        tensors = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        (folder / WEIGHTS).write_bytes(save(tensors))
        return {
            "weights_sha256": file_digest(folder / WEIGHTS),
            "capitalise": self.capitalise,
            "casing": self.casing,
            "words": self.vocabulary.words,
            "word_limit": self.word_limit,
        }

    @classmethod
    def load(cls, folder: Path, card: Card, allow_import: Collection[str]) -> Self:
        path = checked(folder / card.weights_file, card.weights_sha256)
        network = build_decoder(card.model, card.feature_size, card.flow_size, len(card.words), allow_import)
        try:
            network.load_state_dict(load_file(path))
        except RuntimeError as error:
            decoder = card.model.decoder
            remedy = (
                f"Use the source of {decoder} that trained it" if ":" in decoder else "Copy the folder again"
            )
            raise UserError(f"{path} does not fit the model that {folder} describes. {remedy}.") from error
        return cls(network, Vocabulary(card.words), card.casing, card.capitalise)

    def own_loss(self, videos: Tensor, sentences: Sequence[str], clips: np.ndarray) -> Tensor | float:
        # One width for every batch, since the rounding of a sum depends on it.
        padded = self.tensor(self._padded(sentences, self._longest)).long()
        return self.network.own_loss(self._seen(videos), self.tensor(clips), padded)

    def concept_scores(self, video: Tensor, sentences: Sequence[str]) -> list[np.ndarray]:
        concepts = concepts_of(self.network)
        scores = concepts.scores(video[..., : concepts.meanings.shape[1]])[0].cpu().numpy()
        return [scores[sorted(set(self._encode(sentence)))] for sentence in sentences]

    def can_write(self, sentence: str) -> bool:
        return UNKNOWN not in self._encode(sentence)

    def for_people(self, sentence: str) -> str:
        plain = sentence.split(" ")
        words = [self.casing.get(word, word) for word in plain]
        if self.capitalise and words[0] == plain[0]:
            words[0] = words[0].capitalize()
        return join(words)

    def reading(self, sentences: Sequence[str]) -> tuple[np.ndarray, Sequence[str]]:
        return self._padded(sentences), self.vocabulary.words

    def _padded(self, sentences: Sequence[str], longest: int = 0) -> np.ndarray:
        return pad_sentences(list(map(self._encode, sentences)), longest)

    def _seen(self, videos: Tensor) -> Tensor:
        """Planning cannot ask a decoder from outside what it reads, so it pools frames for every one."""
        return videos.mean(1) if videos.ndim == 3 and not self._reads_frames else videos
