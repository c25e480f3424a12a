"""Exporting what the review page lists."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lstm_ls.api.collection import Collection
from lstm_ls.api.exporting import export
from lstm_ls.collection.selection import Selection
from lstm_ls.collection.table import Scene
from lstm_ls.config.export import ExportSettings
from lstm_ls.runtime.errors import UserError, listing
from lstm_ls.workflow.planning.plan import Plan


def export_listed(collection: Collection, scenes: Sequence[Scene], options: Mapping[str, object]) -> str:
    """Export these scenes to the project's results, and return what to tell the reviewer.

    The folder is not the command's, since a few listed scenes would replace its whole export. The project's
    `export` settings do not apply: they would change the list unseen.
    """
    config = collection.plan.config.model_copy(update={"export": ExportSettings()})
    folder = collection.table.with_name("export") / f"listed-{options['format']}"
    only = {scene[:3] for scene in scenes}
    done = export(replace(collection, plan=Plan(config)), {**options, "to": folder}, only=only)
    count = len(done.export.written)
    lines = [f"Exported {count:,} scene{'s' * (count != 1)}, to {done.folder}"]
    if left_out := {one: rule for one, rule in done.selection.left_out.items() if one[:3] in only}:
        lines.append(f"Left out: {Selection({}, left_out).summary()}.")
    if videos := sorted({scene.video for scene in done.export.retained}):
        lines.append(
            f"The earlier export of these videos stays, since they cannot be read:\n{listing(videos)}"
        )
    try:
        done.raise_problems()
    except UserError as error:
        raise UserError("\n".join([*lines, str(error)])) from None
    return "\n".join(lines)
