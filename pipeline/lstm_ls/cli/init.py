"""`lstm-ls init`: make a project folder whose data set is called "custom"."""

import argparse
import json
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from lstm_ls.api.collection import PROJECT_CONFIG
from lstm_ls.cli import init_messages as messages
from lstm_ls.cli import init_templates as templates
from lstm_ls.cli.model_arguments import add_model_arguments, model_choice
from lstm_ls.runtime.errors import UserError, visible

if TYPE_CHECKING:
    from lstm_ls.captioning.choices import ModelChoice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the project folder, which is made if it does not exist"
    )
    parser.add_argument(
        "--videos", type=Path, help="the folder of your videos; its subfolders are searched too"
    )
    parser.add_argument(
        "--features",
        type=Path,
        help="train on features that you have already extracted, instead of on videos: an .npz or HDF5 "
        "file, or a folder of .npy files",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--captions",
        type=Path,
        help="the captions to train on: a file, or a folder of files (default: any caption files in the "
        "video folder, except subtitles)",
    )
    source.add_argument(
        "--scenes",
        action="store_true",
        help="split the videos into scenes and caption those, ignoring any caption files (the default if no "
        "captions are found)",
    )
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.config.settings import expand_home
    from lstm_ls.data.layouts.caption_detection import holds_captions
    from lstm_ls.data.layouts.selection import select
    from lstm_ls.video.files import find_videos, left_out_note

    if arguments.features and arguments.scenes:
        raise UserError("--features trains a model on captions, so it cannot be used with --scenes.")
    if not (arguments.videos or (arguments.features and arguments.captions)):
        raise UserError(
            "Give --videos FOLDER. To train on features that you have already extracted, give --features and "
            "--captions instead."
        )
    choice = model_choice(arguments)
    if arguments.features and any(choice):
        raise UserError(
            "--features always trains an LSTM, so it cannot be used with --model, --server, --style, "
            "--prompt or --effort."
        )
    folder, videos = expand_home(arguments.folder), arguments.videos and expand_home(arguments.videos)
    # `captions` stays unset unless it is given, so that it never names the subtitles among the videos.
    captions = arguments.captions and expand_home(arguments.captions)
    config = folder / PROJECT_CONFIG
    if config.exists():
        raise UserError(f"{config} exists already. Edit it, or choose another folder.")
    files = find_videos(videos) if videos else {}
    if videos and (left_out := left_out_note(videos)):
        _say(f"Note: {visible(left_out)}")
    if videos and not files:
        raise UserError(f"--videos: {videos} is not a folder with video files in it or in its subfolders.")
    if captions and not captions.exists():
        raise UserError(f"--captions: there is no {captions}.")
    if arguments.features:
        _with_features(config, expand_home(arguments.features), videos, captions)
    elif arguments.scenes:
        _with_scenes(config, videos, files, choice)
    elif captions or holds_captions(found := select(None, videos, None), list(files)):
        _with_captions(config, videos, files, captions, choice)
    else:
        _say(*messages.ignored_files(found, videos, config))
        _with_scenes(config, videos, files, choice)
    _say(f"Wrote {config}.", f"Next: cd {shlex.quote(str(folder))} && lstm-ls run")
    return 0


def _with_captions(
    config: Path,
    videos: Path,
    files: Mapping[str, tuple[int, int]],
    captions: Path | None,
    choice: "ModelChoice",
) -> None:
    from lstm_ls.config.load import dataset_settings
    from lstm_ls.data.layouts.selection import select
    from lstm_ls.data.read import read_catalog
    from lstm_ls.storage.atomic import write_text

    if choice.folder:
        raise UserError(
            f"These videos have captions, so the project would train a model, but {choice.folder} is trained "
            "already. To caption the videos with it, add --scenes. To fine-tune it on these captions, leave "
            f"out --model, and then set the experiment's `train.init_from` to that folder in {config}."
        )
    # Naming the videos' own folder says that its subtitles are captions.
    subtitles = bool(
        captions and captions.resolve() == videos.resolve() and select(None, videos, None).subtitles
    )
    experiment = "pretrained" if choice.server else "tuned"  # a server's model can only be scored
    text = templates.TRAINING.format(
        **_fields(config, videos=videos, captions=captions),
        experiment=experiment,
        model=_model_settings(experiment, choice) or templates.MODEL_HINT,
        subtitles="\n    subtitles: true" * subtitles,
    )
    try:
        catalog = read_catalog(dataset_settings(videos=videos, captions=captions, subtitles=subtitles))
    except UserError as error:
        write_text(config, text)  # since the remedy may be a setting
        hint = f" If you have no captions, delete {config}, and run this command again with --scenes."
        raise UserError(messages.unreadable_captions(error, config) + ("" if captions else hint)) from error
    write_text(config, text)
    _say(
        *messages.dataset(catalog, has_videos=True),
        *messages.missing_videos(catalog, files, config),
        *messages.training_plan(catalog, experiment, choice),
    )


def _with_scenes(
    config: Path, videos: Path, files: Mapping[str, tuple[int, int]], choice: "ModelChoice"
) -> None:
    from lstm_ls.config.settings import SHORT_PROMPT
    from lstm_ls.storage.atomic import write_text

    choice = _with_the_folders_server(choice, choice.folder) if choice.folder else choice
    settings = f"\n    model: {_quoted(choice.folder, config.parent)}" if choice.folder else ""
    can_teach = not (choice.folder or choice.server) and choice.prompt in (None, SHORT_PROMPT)
    settings += f"\n    effort: {choice.effort}" if choice.effort else templates.EFFORT_HINT * can_teach
    settings += templates.SELF_TAUGHT_HINT * can_teach
    text = templates.COLLECTION.format(videos=_quoted(videos, config.parent), settings=settings)
    model = _model_settings("pretrained", choice._replace(effort=None))
    write_text(config, "\n".join(filter(None, [text, model])))
    _say(*messages.collection_plan(len(files), choice))
    _say(*messages.collection_time(videos, {name: size for name, (size, _) in files.items()}, choice, config))


def _with_the_folders_server(choice: "ModelChoice", folder: Path) -> "ModelChoice":
    """Check a model folder. If it uses a server, add the model's name, which the config needs too."""
    from lstm_ls.captioning.card import read_card
    from lstm_ls.config.servers import require_named_servers

    model = read_card(folder).model
    require_named_servers([model.server], [choice.server] if choice.server else [], f"The model in {folder}")
    if choice.prompt or choice.server != model.server:
        raise UserError(
            f"The model in {folder} has its own settings. Leave out --server, --style and --prompt."
        )
    return choice._replace(name=model.name) if model.server else choice


def _model_settings(experiment: str, choice: "ModelChoice") -> str:
    """Return the YAML that gives an experiment the chosen model, prompt and effort, or "" for the defaults.

    `pretrained` gets them too, so that `tuned` is compared with its own base, and reviews start from that.
    """
    import yaml

    effort: dict[str, str] = {"effort": choice.effort} if choice.effort else {}
    entry = {"model": choice.settings, "generate": effort}
    experiments: dict[str, dict[str, object]] = {
        name: {part: dict(settings) for part, settings in entry.items() if settings}
        for name in ("pretrained", experiment)
    }
    if frames := choice.backbone_settings:
        experiments["pretrained"]["features"] = [{"backbone": "smolvlm", **frames}]
    text = yaml.safe_dump({"experiments": experiments}, sort_keys=False, allow_unicode=True, width=1000)
    return text if any(entry.values()) else ""


def _with_features(config: Path, features: Path, videos: Path | None, captions: Path | None) -> None:
    from lstm_ls.config.load import dataset_settings
    from lstm_ls.data.read import read_catalog
    from lstm_ls.features.imported import read_features
    from lstm_ls.storage.atomic import write_text

    first = next(read_features(features))  # the run reads the rest
    fields = _fields(config, videos=videos, captions=captions, features=features)
    write_text(config, templates.FEATURES.format(**fields))
    try:
        catalog = read_catalog(dataset_settings(videos=videos, captions=captions))
    except UserError as error:
        raise UserError(messages.unreadable_captions(error, config)) from error
    _say(
        *messages.dataset(catalog, has_videos=bool(videos)), messages.features(first.key, first.rows.shape[1])
    )


def _fields(config: Path, **paths: Path | None) -> dict[str, str]:
    """Return a template's fields: these paths as YAML, and whether to score METEOR."""
    from lstm_ls.scoring.java import find_java

    fields = {name: _quoted(path, config.parent) if path else "null" for name, path in paths.items()}
    try:
        find_java()
    except UserError:
        _say(messages.no_java(config))
        return fields | {"meteor": "false"}
    return fields | {"meteor": "true"}


def _say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def _quoted(path: Path, folder: Path) -> str:
    """Return a path as YAML. One inside the project is relative to it, so that the project can move."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return json.dumps(
        str(path.relative_to(folder) if path.is_relative_to(folder) else path), ensure_ascii=False
    )
