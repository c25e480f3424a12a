"""`lstm-ls revert`: go back from the model that was last fine-tuned on reviews to the one before it."""

import argparse
import sys

from lstm_ls.cli.collection import add_collection_arguments, enter_collection
from lstm_ls.runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_collection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from lstm_ls.collection.versions import read_versions
    from lstm_ls.storage.documents import read_document

    collection = enter_collection(arguments)
    file = collection.evaluation
    number = read_document(file, "verdict").get("model") if file.exists() else 0
    found = [one for one in read_versions(collection.reviews) if one.number == number]
    if not found:
        raise UserError(
            "There is nothing to revert: "
            f"'{collection.name}' is not captioned by a model that was trained on your reviews."
        )
    found[0].revert()
    print(
        f"Model {number} is set aside, in {found[0].folder}. Your review decisions are kept. "
        f"To caption with the previous model: {collection.command(collection.table, collection.evaluation)}",
        file=sys.stderr,
    )
    return 0
