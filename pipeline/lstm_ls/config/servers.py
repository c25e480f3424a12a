"""The address of a captioning server. Footage is sent only to one that the user has named."""

import ipaddress
from collections.abc import Collection, Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from lstm_ls.runtime.errors import UserError

API_KEY = "LSTM_LS_API_KEY"  # the environment variable with the server's key


def checked_url(url: str) -> str:
    """Return a server's base URL without a last slash. Raises ValueError, which never repeats the URL."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # of the host or the port
        is_valid = False
    if not is_valid or " " in url or not url.isprintable():
        raise ValueError("should be a URL, such as http://127.0.0.1:11434/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError(
            f"should hold no password, key or query, since the URL is saved in files. Put a key in {API_KEY}"
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def is_loopback(url: str) -> bool:
    """Return whether a URL means whichever machine it is used on."""
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def require_named_servers(urls: Iterable[str | None], named: Collection[str], named_by: object) -> None:
    """Refuse a server that a file names, unless the person who opens the file has named it too."""
    for url in sorted(set(filter(None, urls)) - set(named)):
        raise UserError(
            f"{named_by} sends frames to the server {url}, which is used only if you name it.\n"
            "If you trust this server, give its URL as --server to `lstm-ls caption` or `lstm-ls init`, "
            "or as `server` to `Captioner.load`. "
            "In a project, set experiments.pretrained.model.server and the model's `name`."
        )
