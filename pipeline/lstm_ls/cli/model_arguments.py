"""The options by which `caption` and `init` are told which model to use, and what to ask it."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lstm_ls.captioning.choices import ModelChoice


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        help="a folder of ours, such as results/custom/model; a transformers folder or hub id; or one of the "
        "server's models (default: SmolVLM2-256M)",
    )
    parser.add_argument(
        "--server",
        metavar="URL",
        help="send frames to this OpenAI-compatible endpoint, such as http://127.0.0.1:11434/v1; a key is "
        "read from LSTM_LS_API_KEY",
    )
    asking = parser.add_mutually_exclusive_group()
    asking.add_argument(
        "--style", choices=["short", "detailed"], help="one sentence (default), or a paragraph"
    )
    asking.add_argument("--prompt", metavar="TEXT", help="ask the model anything else")
    parser.add_argument(
        "--effort",
        choices=["quick", "careful"],
        help="careful (default) chooses a short caption among candidates from several frames; quick writes "
        "one, in about a quarter of the time",
    )


def model_choice(arguments: argparse.Namespace) -> "ModelChoice":
    from lstm_ls.captioning.choices import choose_model

    return choose_model(
        arguments.model, arguments.server, arguments.style, arguments.prompt, arguments.effort
    )
