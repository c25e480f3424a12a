"""The model folder: a model with its ensemble, reranker, motion probe and settings. It needs no torch."""

import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from lstm_ls.captioning.card import WEIGHTS, Card, read_card, write_card
from lstm_ls.config.outside import code_key, require_allowed
from lstm_ls.config.settings import Effort, Generate, Rank
from lstm_ls.features.spec import MOTION_SPEC, BackboneSpec, backbones_among, text_backbone
from lstm_ls.runtime.errors import UserError
from lstm_ls.storage.atomic import atomic
from lstm_ls.storage.digests import digest, file_digest

RERANKER = "ranker.safetensors"
PROBE = "motion.safetensors"
BACKBONES = "backbones"  # the folder of the user's own copies of backbones' weights


class Member(NamedTuple):
    """One model of an ensemble, and the folder with its weights. One that is not trained needs none."""

    card: Card
    folder: Path | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(read_card(folder), folder)


@dataclass(frozen=True)
class ModelPackage:
    """All that a `Captioner` is made from: a model folder's contents, or a run's files that will be one."""

    members: Sequence[Member]  # the model, and then the others whose candidates its reranker weighs
    generate: Generate
    reranker: Path | None = None  # the file of one that has learnt its weights, or that holds captions
    folder: Path | None = None  # the model folder that it was read from
    rank: Rank | None = None  # the reranker's settings; an older folder has them only in that file
    judge: BackboneSpec | None = None  # where that is none of the members' own backbones
    probe: Path | None = None  # the file of its motion probe

    @classmethod
    def read(cls, folder: Path, effort: Effort | None = None) -> Self:
        """Open a model folder, with this effort or its own."""
        return cls.of_card(read_card(folder).with_effort(effort), folder)

    @classmethod
    def of_card(cls, card: Card, folder: Path | None = None) -> Self:
        """Return the package that a whole `card` describes. Only an untrained one needs no folder."""
        if card.generate is None:
            raise UserError(f"{folder} is a working file of a run. Use the model folder under results/.")
        reranker = checked(folder / RERANKER, card.ranker_sha256) if folder and card.ranker_sha256 else None
        probe = checked(folder / PROBE, card.probe_sha256) if folder and card.probe_sha256 else None
        members = [Member(one, folder) for one in (card, *card.partners)]
        return cls(members, card.generate, reranker, folder, card.rank, card.judge, probe)

    @property
    def is_reranked(self) -> bool:
        """Whether a reranker chooses the captions. Otherwise the first model writes them in one pass."""
        return self.generate.effort == "careful" and bool(self.rank or self.reranker)

    def in_use(self) -> Self:
        """Return it without the parts that its effort leaves idle."""
        if self.is_reranked:
            return self
        probe = self.probe if self.generate.effort == "careful" else None
        return replace(self, members=self.members[:1], reranker=None, rank=None, judge=None, probe=probe)

    @property
    def cards(self) -> list[Card]:
        return [member.card for member in self.members]

    @property
    def card(self) -> Card:
        """The card of the whole ensemble, with its reranker and decoding settings, as `write` saves it."""
        own, *others = self.cards
        partners = tuple(
            one.model_copy(update={"weights_file": f"partner-{number}.safetensors"})
            for number, one in enumerate(others, 1)
        )
        whole = {"generate": self.generate, "ranker_sha256": self.reranker and file_digest(self.reranker)}
        reranking = {"partners": partners, "rank": self.rank, "judge": self.judge}
        whole["probe_sha256"] = self.probe and file_digest(self.probe)
        return own.model_copy(update={**whole, **reranking, "weights_file": WEIGHTS})

    @property
    def key(self) -> str:
        """A hash of all that determines the captions, except the arithmetic of the device."""
        code = [[code_key(name) for name in card.code_names] for card in self.cards]
        versions = [card.model.backend.version for card in self.cards]
        camera = [MOTION_SPEC.identity] if self.cards[0].model.states_camera else []
        return digest([self.card.model_dump(mode="json"), code, versions, *camera])

    def portable(self) -> Self:
        """Return it with local weights named in full, so that its folder can be used from anywhere."""
        members = [Member(_portable(card), folder) for card, folder in self.members]
        return replace(self, members=members, judge=self.judge and _with_absolute_weights(self.judge))

    def write(self, folder: Path) -> None:
        card = self.card
        with atomic(folder) as draft:
            write_card(draft, card)
            for member, packaged in zip(self.members, (card, *card.partners), strict=True):
                if member.folder and member.card.weights_sha256:
                    shutil.copyfile(member.folder / member.card.weights_file, draft / packaged.weights_file)
            if self.reranker:
                shutil.copyfile(self.reranker, draft / RERANKER)
            if self.probe:
                shutil.copyfile(self.probe, draft / PROBE)
            if self.folder and (self.folder / BACKBONES).exists():
                shutil.copytree(self.folder / BACKBONES, draft / BACKBONES, copy_function=shutil.copyfile)


def retrieval_member(cards: Sequence[Card]) -> int:
    """Return the index of the member by whose features a reranker finds similar clips and matches texts."""
    return next((index for index, card in enumerate(cards) if text_backbone(card.features)), 0)


def checked(path: Path, sha256: str) -> Path:
    """Return the path of a model folder's file, if it has that checksum."""
    if not path.is_file() or file_digest(path) != sha256:
        raise UserError(
            f"{path} is missing, is damaged, or belongs to another model. Copy the whole model folder again."
        )
    return path


def is_damaged(folder: Path, sha256: Callable[[Path], str] = file_digest) -> bool:
    """Return whether a model folder that exists lacks a file, or has one that fails its checksum."""
    if not folder.exists():
        return False
    try:
        card = read_card(folder)
        expected = {one.weights_file: one.weights_sha256 for one in (card, *card.partners)}
        expected |= {RERANKER: card.ranker_sha256 or "", PROBE: card.probe_sha256 or ""}
        return any(sha256(folder / name) != value for name, value in expected.items() if value)
    except (UserError, FileNotFoundError):
        return True


def require_allowed_code(card: Card, folder: Path | None, allow_import: Collection[str]) -> None:
    """Refuse a model that names code from outside lstm-ls which the user has not named too."""
    names = [name for one in (card, *card.partners) for name in one.code_names]
    require_allowed(names, allow_import, f"The model in {folder}")


def require_backbones(
    card: Card, folder: Path | None, allow_import: Collection[str] = ()
) -> list[BackboneSpec]:
    """Return the backbones with which a model reads videos. An outside one is given its present source."""
    require_allowed_code(card, folder, allow_import)
    if len(backbones_among(card.features)) < len(card.features):
        raise UserError(
            f"The model in {folder} was trained on imported features, so it cannot read videos. "
            "Train one whose `features` name backbones only."
        )
    return backbones_among(card.with_present_code().features)


def _portable(card: Card) -> Card:
    """Return the card with absolute paths to local weights, since a folder is used from anywhere."""
    features = tuple(
        _with_absolute_weights(one) if isinstance(one, BackboneSpec) else one for one in card.features
    )
    folder = card.model.local_folder
    model = card.model.model_copy(update={"name": str(folder.absolute())}) if folder else card.model
    return card.model_copy(update={"features": features, "model": model})


def _with_absolute_weights(spec: BackboneSpec) -> BackboneSpec:
    return spec.model_copy(update={"weights": spec.weights and spec.weights.absolute()})
