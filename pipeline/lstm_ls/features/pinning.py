"""From a backbone's settings to its spec, and from a spec to its weights. Importing it loads no torch."""

from pathlib import Path

from lstm_ls.config.files import read_yaml, workflow_folder
from lstm_ls.config.outside import code_key
from lstm_ls.config.settings import Backbone
from lstm_ls.features.preprocessing import read_preprocessing
from lstm_ls.features.sources import COMPANIONS, own_copy_advice, sources_of
from lstm_ls.features.spec import BackboneSpec, Preprocessing, Source
from lstm_ls.features.weights import (
    MissingWeights,
    find_weights,
    first_weights,
    hub_commit,
    local_weights,
    weights_digest,
)
from lstm_ls.runtime.errors import UserError


def describe(backbone: Backbone) -> BackboneSpec:
    """Return the spec of a backbone in the user's settings: fetch its weights, check them, and pin them."""
    code = code_key(backbone.family).get("code")
    try:
        source, file = first_weights(sources_of(backbone), COMPANIONS.get(backbone.family, ()))
    except MissingWeights as error:
        raise MissingWeights(
            f"{error}\n{own_copy_advice(backbone.backbone)}"
            + (
                "\nOr use a backbone that needs neither VGG19 nor C3D: --config experiment=siglip2"
                if backbone.family in ("vgg19", "c3d")
                else ""
            )
        ) from error
    sha256 = weights_digest(file)
    if is_built_in(backbone):
        preprocessing = read_preprocessing(backbone.backbone, file.parent, backbone.family)
    else:
        preprocessing = _trial_load(backbone, source, file)
    overrides = backbone.model_dump(include={"channel_order", "mean"}, exclude_none=True)
    return BackboneSpec(
        **source.model_dump(exclude={"revision"}),
        revision=hub_commit(file) if source.hub else None,
        sha256=sha256,
        frames=backbone.frames,
        precision=backbone.precision,
        preprocessing=preprocessing.model_copy(update=overrides),
        code=code,
    )


def is_built_in(backbone: Backbone | BackboneSpec) -> bool:
    """Return whether a backbone is a transformers model that config.yaml pins to a commit.

    Those are known to load, so they are spared a trial, which takes seconds.
    """
    source = {"family": backbone.family, "hub": backbone.hub, "revision": backbone.revision}
    listed = read_yaml(workflow_folder() / "config.yaml")["backbones"].values()
    is_listed = any(source.items() <= one.items() for one in listed)
    return is_listed and backbone.family in COMPANIONS and not backbone.weights


def pinned_weights(spec: BackboneSpec, model_folder: Path | None = None, also: tuple[str, ...] = ()) -> Path:
    """Return the weight file that the spec pins by its SHA-256.

    A copy in the model folder, if there is one, comes first. The files named in `also` lie beside it.
    """
    companions = (*COMPANIONS.get(spec.family, ()), *also)
    copy = model_folder / "backbones" / spec.label if model_folder else None
    try:
        file = local_weights(copy, companions) if copy and copy.exists() else find_weights(spec, companions)
    except MissingWeights as error:
        remedy = f"\nPut your copy at {copy} ({'a folder' if companions else 'a file'})." if copy else ""
        raise MissingWeights(f"{error}{remedy}") from error
    if weights_digest(file) != spec.sha256:
        raise UserError(
            f"{file} is not the weight file of '{spec.backbone}' that was used before: its SHA-256 "
            f"should be {spec.sha256}. Restore that file, or delete this one if it was downloaded."
        )
    return file


def _trial_load(backbone: Backbone, source: Source, file: Path) -> Preprocessing:
    """Load the network, so that wrong weights stop a run before any long work. Return its preprocessing."""
    from lstm_ls.features.backbones import load_backbone

    network, preprocessing = load_backbone(source, file, [backbone.family])
    if backbone.precision == "int8" and backbone.family not in COMPANIONS:
        from lstm_ls.features.int8 import heavy_layers

        if not heavy_layers(network, preprocessing):
            raise UserError("`precision: int8` is for transformers, and this backbone is none. Use `mixed`.")
    return preprocessing
