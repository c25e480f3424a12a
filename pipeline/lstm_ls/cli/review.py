"""`lstm-ls review`: one page, on loopback."""

import argparse
import os
import secrets
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lstm_ls.cli.collection import add_collection_arguments, enter_collection
from lstm_ls.runtime.cores import wait_briefly
from lstm_ls.runtime.errors import UserError

LOOPBACK, USUAL_PORT = "127.0.0.1", 8731


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=int,
        help="the port on which to serve the page; 0 takes any free port "
        f"(default: {USUAL_PORT}, or any free port if that is in use)",
    )
    add_collection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    import uvicorn

    from lstm_ls.api.page_export import export_listed
    from lstm_ls.collection.candidates import ReviewCandidates, candidates_model
    from lstm_ls.collection.fingerprints import store_fingerprints
    from lstm_ls.collection.review.exporter import Exporter
    from lstm_ls.collection.review.media import Media
    from lstm_ls.collection.review.server import application
    from lstm_ls.collection.review.session import ReviewSession
    from lstm_ls.collection.table import Scene, fingerprint_spans
    from lstm_ls.runtime.progress import report_to

    collection = enter_collection(arguments)
    config, dataset = collection.plan.config, collection.dataset
    command = collection.command(collection.table, collection.index)
    learning = collection.command(collection.table, collection.evaluation)

    def candidates(facts: Mapping[str, Any]) -> ReviewCandidates:
        package = candidates_model(facts, collection.table.parent, dataset, config)
        return ReviewCandidates(package, collection.videos, config)

    def fingerprint(scene: Scene) -> None:
        footage = fingerprint_spans([scene], collection.videos)
        store_fingerprints(collection.reviews, footage, 1, config.decode_timeout)

    wait_briefly()
    report_to(Path(os.devnull))
    session = ReviewSession(
        collection.table,
        collection.reviews,
        collection.videos,
        config.device,
        candidates,
        command,
        learning,
        fingerprint,
    )
    if session.state()["total"]:
        collection.warn_if_stale(of_index=False)
    else:
        print(f"There are no captions yet. Make them with: {command}", file=sys.stderr)
    media = Media(collection.videos, config.cache_dir, config.decode_timeout)
    exporter = Exporter(partial(export_listed, collection))
    app = application(session, media, exporter, secret := secrets.token_hex(24))
    listener = _listen(arguments.port)
    # After a "#", a browser sends it nowhere, and can give it to an open page without loading that again.
    print(f"http://{LOOPBACK}:{listener.getsockname()[1]}/#token={secret}", flush=True)
    print(
        "Paste that address into your browser, and keep it to yourself: its token is the password.\n"
        f"Decisions are saved in {collection.reviews}. Ctrl-C stops.",
        file=sys.stderr,
    )
    settings = uvicorn.Config(
        app, log_level="warning", access_log=False, proxy_headers=False, timeout_graceful_shutdown=2
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(settings).run([listener])
    media.close()
    print(f"Stopped. To learn from your decisions: {learning}", file=sys.stderr, flush=True)
    os._exit(0)  # Python would abort where it ends a thread that is inside torch


def _listen(port: int | None) -> socket.socket:
    """Open the server's socket. The usual port comes first, so that an open page finds its server again."""
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(0)
        raise UserError(f"Port {port} cannot be used ({error}). Choose another with --port.") from error
