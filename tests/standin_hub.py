"""The Hugging Face hub on loopback: each folder OWNER/NAME below its root is a model at one commit."""

import hashlib
import json
from contextlib import contextmanager
from unittest.mock import patch

from fileserver import Behaviour, Handler, Reply, serve

COMMIT = "c0ffee" + "0" * 34


class HubHandler(Handler):
    def do_HEAD(self):
        self.do_GET()

    def file_reply(self, name):
        owner, model, _, revision, *file = name.removeprefix("api/models/").split("/")
        folder = self.server.folder / owner / model
        if not folder.is_dir():
            return Reply(401, {"X-Error-Code": "RepoNotFound"})
        if revision not in ("main", COMMIT):
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        if not file:
            files = [one for one in folder.rglob("*") if one.is_file()]
            listed = [
                {"rfilename": str(one.relative_to(folder)), "size": one.stat().st_size} for one in files
            ]
            return Reply(200, body=json.dumps({"id": f"{owner}/{model}", "siblings": listed}).encode())
        if (folder / "GATED").exists():
            return Reply(401, {"X-Error-Code": "GatedRepo"})
        if not folder.joinpath(*file).is_file():
            return Reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        body = folder.joinpath(*file).read_bytes()
        headers = {
            "X-Repo-Commit": COMMIT,
            "ETag": hashlib.sha256(body).hexdigest(),
            "Content-Length": len(body),
        }
        return Reply(200, headers, b"" if self.command == "HEAD" else body)


@contextmanager
def hub_at(url, cache):
    """Point this process's hub client at that address, with its own cache and no token."""
    constants = {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(cache),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    with patch.multiple("huggingface_hub.constants", **constants):
        yield


@contextmanager
def serve_hub(root, cache):
    """Yield the list of the paths that are asked for."""
    behaviour = Behaviour()
    with patch("fileserver.Handler", HubHandler), serve(root, behaviour) as url, hub_at(url, cache):
        yield behaviour.requests
