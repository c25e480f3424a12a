"""The options by which `caption` and `init` are told which model to use, and what to ask it."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lstm_ls.captioning.choices import ModelChoice


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        help="the model to use: a folder that lstm-ls trained, such as results/custom/model; a transformers "
        "folder or Hugging Face id; or, with --server, the server's name for a model (default: "
        "SmolVLM2-256M)",
    )
    parser.add_argument(
        "--server",
        metavar="URL",
        help="send frames to this OpenAI-compatible server, such as http://127.0.0.1:11434/v1; put any API "
        "key in the environment variable LSTM_LS_API_KEY",
    )
    asking = parser.add_mutually_exclusive_group()
    asking.add_argument(
        "--style",
        choices=["short", "detailed"],
        help="ask the model for one sentence (short, the default) or for a paragraph (detailed)",
    )
    asking.add_argument(
        "--prompt",
        metavar="TEXT",
        help="give the model your own question or instruction, instead of asking for a caption",
    )
    parser.add_argument(
        "--effort",
        choices=["quick", "careful"],
        help="careful (the default) writes several candidate captions and chooses the best; quick writes "
        "only one, in about a quarter of the time",
    )


def model_choice(arguments: argparse.Namespace) -> "ModelChoice":
    from lstm_ls.captioning.choices import choose_model

    return choose_model(
        arguments.model, arguments.server, arguments.style, arguments.prompt, arguments.effort
    )
