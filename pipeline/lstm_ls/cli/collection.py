"""The arguments by which `search`, `export`, `review` and `import` find a project's collection."""

import argparse

from lstm_ls.api.collection import Collection
from lstm_ls.cli.project import add_project_arguments, enter_project


def add_collection_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dataset", metavar="NAME", help="the data set to use, if the project has several")
    add_project_arguments(parser)


def enter_collection(arguments: argparse.Namespace) -> Collection:
    """Change to the project's folder, and return the data set that the arguments choose."""
    return Collection.open(enter_project(arguments), arguments.dataset)
