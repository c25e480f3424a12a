"""`lstm-ls init`: make a project folder whose data set is called "custom"."""

import argparse
import json
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from lstm_ls.api.collection import PROJECT_CONFIG
from lstm_ls.cli.advice import duration, self_teaching_advice
from lstm_ls.cli.model_arguments import add_model_arguments, model_choice
from lstm_ls.runtime.cores import usable_cores
from lstm_ls.runtime.errors import UserError, listing, visible

if TYPE_CHECKING:
    from lstm_ls.captioning.choices import ModelChoice
    from lstm_ls.data.catalog import Catalog
    from lstm_ls.data.layouts.selection import Selection

FIX_AND_RUN = "has been written. Fix this, and then use `lstm-ls run` there."
TEMPLATE = """\
# This project's settings: only what differs from the defaults. Train and score with `lstm-ls run`.
# Every setting is listed by `lstm-ls run --defaults`.

# tuned adapts a pretrained model, which knows English; best is a quicker LSTM, for any language.
experiment: {experiment}

datasets:
  custom:
    videos: {videos}
    captions: {captions}{subtitles}
    missing_clips: error      # skip: leave out clips with bad times or no usable video, and list them
    search: true              # also make the index for `lstm-ls search`
    # columns: {{clip: File, caption: Description}}    # where the headers are not recognised
    # encoding: cp1252        # where the captions are not UTF-8

score:
  meteor: {meteor}                # needs Java

{model}"""
MODEL_HINT = """\
# To change a setting of the model:
# experiments:
#   tuned:
#     generate: {max_words: 60}
"""
FEATURES_TEMPLATE = """\
# This project's settings: only what differs from the defaults. Train and score with `lstm-ls run`.
# Every setting is listed by `lstm-ls run --defaults`.

experiment: imported

datasets:
  custom:
    videos: {videos}    # only for the report's pictures
    captions: {captions}
    missing_clips: error      # skip: leave out clips with bad times or no features, and list them
    # columns: {{clip: File, caption: Description}}    # where the headers are not recognised
    # encoding: cp1252        # where the captions are not UTF-8

score:
  meteor: {meteor}                # needs Java

experiments:
  imported:                   # the paper's method, sized for a CPU
    extends: siglip2
    features: [{{file: {features}}}]
"""
SCENES_TEMPLATE = """\
# This project's settings: only what differs from the defaults. Caption and index with `lstm-ls run`.
# Every setting is listed by `lstm-ls run --defaults`.

datasets:
  custom:
    videos: {videos}{settings}
    scenes: true              # divide each video into scenes, and caption those
    search: true              # make the index for `lstm-ls search`
    speech: false             # true also writes down what is said; it needs the extra `speech`

scenes:
  detector: adaptive          # null finds no cuts, for clips that are cut already
  longest: 30                 # seconds; a longer take is divided
"""
SELF_TAUGHT_HINT = """
    self_taught: false        # true is careful on 100 scenes, learns from those, and is quick on the rest"""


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
    from lstm_ls.config.load import dataset_settings
    from lstm_ls.config.settings import expand_home
    from lstm_ls.data.layouts.caption_detection import holds_captions
    from lstm_ls.data.layouts.selection import select
    from lstm_ls.data.read import read_catalog
    from lstm_ls.storage.atomic import write_text
    from lstm_ls.video.files import find_videos, left_out_note

    if arguments.features and arguments.scenes:
        raise UserError("--features is for training on captions, so it does not go with --scenes.")
    if not (arguments.videos or (arguments.features and arguments.captions)):
        raise UserError("Give --videos, or else --features and --captions.")
    choice = model_choice(arguments)
    if arguments.features and any(choice):
        raise UserError(
            "--features trains an LSTM, and takes no --model, --server, --style, --prompt or --effort."
        )
    folder, videos = expand_home(arguments.folder), arguments.videos and expand_home(arguments.videos)
    # `captions` stays unset unless it is given, so that it never names the subtitles among the videos.
    captions = arguments.captions and expand_home(arguments.captions)
    config = folder / PROJECT_CONFIG
    if config.exists():
        raise UserError(f"{config} exists already. Edit it, or choose another folder.")
    files = find_videos(videos) if videos else {}
    if videos and (left_out := left_out_note(videos)):
        print(f"Note: {visible(left_out)}", file=sys.stderr)
    if videos and not files:
        raise UserError(f"--videos: {videos} is not a folder with video files in it or below it.")
    if captions and not captions.exists():
        raise UserError(f"--captions: there is no {captions}.")
    if arguments.features:
        return _with_features(config, expand_home(arguments.features), videos, captions)
    found = None if arguments.scenes or arguments.captions else select(None, videos, None)
    if arguments.scenes or (found and not holds_captions(found, list(files))):
        for note in _passed_over(found, videos, config) if found else ():
            print(f"Note: {visible(note)}", file=sys.stderr)
        return _with_scenes(config, videos, files, choice)
    fields = _fields(config, videos=videos, captions=captions)
    # Naming the videos' own folder says that its subtitles are captions.
    subtitles = bool(
        captions and captions.resolve() == videos.resolve() and select(None, videos, None).subtitles
    )
    if choice.folder:
        raise UserError(
            f"These videos have captions to train on. To caption them with {choice.folder} instead, add "
            "--scenes. To fine-tune that model, leave out --model, and set train.init_from."
        )
    experiment = "pretrained" if choice.server else "tuned"  # a server's model can only be scored
    fields |= {"experiment": experiment, "model": _model_settings(experiment, choice) or MODEL_HINT}
    fields["subtitles"] = "\n    subtitles: true" * subtitles
    try:
        catalog = read_catalog(dataset_settings(videos=videos, captions=captions, subtitles=subtitles))
    except UserError as error:
        # The remedy may be a setting, so the config is written all the same.
        write_text(config, TEMPLATE.format(**fields))
        raise UserError(
            f"{error}\n{config} {FIX_AND_RUN}"
            + ("" if arguments.captions else " If you have no captions, delete it, and add --scenes.")
        ) from error
    counts = {str(split): count for split, count in catalog.clips["split"].value_counts().items()}
    write_text(config, TEMPLATE.format(**fields))
    lines = _written(config, catalog, has_videos=True)
    if missing := list(catalog.clips.loc[~catalog.clips["video"].isin(list(files)), "clip"]):
        lines.append(
            f"Warning: these clips have no video, and will stop the run:\n{listing(missing, 5)}\n"
            f"Add their files, or set `missing_clips: skip` in {config}."
        )
    if choice.name:
        lines.append(f"The experiment is `{experiment}`, with {_described(choice)}.")
    else:
        lines.append(
            "The experiment is `tuned`. With short clips, it takes about "
            f"{duration(counts, usable_cores())} on this machine's CPU, after its downloads."
        )
    print(*lines, f"Next: cd {shlex.quote(str(folder))} && lstm-ls run", sep="\n", file=sys.stderr)
    return 0


def _with_scenes(
    config: Path, videos: Path, files: Mapping[str, tuple[int, int]], choice: "ModelChoice"
) -> int:
    from lstm_ls.config.settings import SHORT_PROMPT
    from lstm_ls.storage.atomic import write_text

    choice = _with_the_folders_server(choice, choice.folder) if choice.folder else choice
    settings = f"\n    model: {_quoted(choice.folder, config.parent)}" if choice.folder else ""
    can_teach = not (choice.folder or choice.server) and choice.prompt in (None, SHORT_PROMPT)
    settings += f"\n    effort: {choice.effort}" if choice.effort else ""
    settings += SELF_TAUGHT_HINT if can_teach else ""
    text = SCENES_TEMPLATE.format(videos=_quoted(videos, config.parent), settings=settings)
    model = _model_settings("pretrained", choice._replace(effort=None))
    write_text(config, "\n".join(filter(None, [text, model])))
    advice = self_teaching_advice(videos, files, config) if can_teach and choice.effort != "quick" else None
    work = "captions and indexes those with pretrained models (2.5 GB, downloaded once)"
    if choice.name or choice.folder:
        work = f"captions those with {_described(choice)}. It indexes them here (1.5 GB, downloaded once)"
    print(
        f"Wrote {config}. Videos: {len(files):,}, with no captions. "
        f"A run divides them into scenes, and {work}.",
        *filter(None, [advice]),
        f"Next: cd {shlex.quote(str(config.parent))} && lstm-ls run",
        sep="\n",
        file=sys.stderr,
    )
    return 0


def _with_the_folders_server(choice: "ModelChoice", folder: Path) -> "ModelChoice":
    """Check a model folder. If it uses a server, add the model's name, which the config needs too."""
    from lstm_ls.captioning.card import read_card
    from lstm_ls.config.servers import require_named_servers

    model = read_card(folder).model
    require_named_servers([model.server], [choice.server] if choice.server else [], f"The model in {folder}")
    if choice.prompt or choice.server != model.server:
        raise UserError(f"{folder} has its own settings. Leave out --server, --style and --prompt.")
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


def _described(choice: "ModelChoice") -> str:
    name = visible(choice.name or choice.folder)
    return f"{name}, by sending frames to {choice.server}" if choice.server else name


def _passed_over(found: "Selection", videos: Path, config: Path) -> Iterator[str]:
    """Say which files among the videos were not taken for captions, and how to have them taken."""
    if other := next(iter(found.tables or found.sidecars), None):
        yield f"files such as {other} are passed over. For captions, give --captions."
    if subtitles := next(iter(found.subtitles), None):
        first = "move those other files away, " if other else ""
        yield (
            f"subtitles such as {subtitles} are passed over, since they usually hold speech. "
            f"If they describe what is seen, {first}delete {config}, "
            f"and add --captions {shlex.quote(str(videos))} to this command."
        )


def _with_features(config: Path, features: Path, videos: Path | None, captions: Path | None) -> int:
    from lstm_ls.config.load import dataset_settings
    from lstm_ls.data.read import read_catalog
    from lstm_ls.features.imported import read_features
    from lstm_ls.storage.atomic import write_text

    first = next(read_features(features))  # the run reads the rest
    fields = _fields(config, videos=videos, captions=captions, features=features)
    write_text(config, FEATURES_TEMPLATE.format(**fields))
    try:
        catalog = read_catalog(dataset_settings(videos=videos, captions=captions))
    except UserError as error:
        raise UserError(f"{error}\n{config} {FIX_AND_RUN}") from error
    print(
        *_written(config, catalog, has_videos=bool(videos)),
        f"The features have {first.rows.shape[1]:,} numbers a frame, and names like '{visible(first.key)}'. "
        "A model that is trained on them cannot caption video files.",
        f"Next: cd {shlex.quote(str(config.parent))} && lstm-ls run",
        sep="\n",
        file=sys.stderr,
    )
    return 0


def _fields(config: Path, **paths: Path | None) -> dict[str, str]:
    """Return a template's fields: these paths as YAML, and whether to score METEOR."""
    from lstm_ls.scoring.java import find_java

    fields = {name: _quoted(path, config.parent) if path else "null" for name, path in paths.items()}
    try:
        find_java()
    except UserError:
        print(
            f"There is no Java, so METEOR is left out. With Java, set `meteor: true` in {config}.",
            file=sys.stderr,
        )
        return fields | {"meteor": "false"}
    return fields | {"meteor": "true"}


def _written(config: Path, catalog: "Catalog", *, has_videos: bool) -> list[str]:
    splits = ", ".join(f"{count} {split}" for split, count in catalog.clips["split"].value_counts().items())
    counts = f"Wrote {config}. Clips: {len(catalog.clips)} ({splits}). Captions: {len(catalog.captions)}."
    twins = ["The run keeps reversed or mirrored twins together, which may change the split."] * has_videos
    return [counts, *twins, *(f"Note: {note}" for note in catalog.notes)]


def _quoted(path: Path, folder: Path) -> str:
    """Return a path as YAML. One inside the project is relative to it, so that the project can move."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return json.dumps(
        str(path.relative_to(folder) if path.is_relative_to(folder) else path), ensure_ascii=False
    )
