"""From a failed request to a message with its cause and remedy. None of them repeats the key."""

import json
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import openai

from lstm_ls.config.project import Requests
from lstm_ls.config.servers import API_KEY
from lstm_ls.runtime.errors import UserError, visible

QUOTED_CHARACTERS, MODELS_SHOWN = 300, 10
# A shorter key may be a placeholder such as "anything", which a caption can hold by chance.
SHORTEST_SECRET = 12
RESUME = "Finished captions are kept: the same command continues from them."
ONE_IMAGE = re.compile(r"at most [1-9]\d* image|(single|one) image|too many images", re.IGNORECASE)
REFUSES_IMAGES = re.compile(
    rf"{ONE_IMAGE.pattern}|at most 0 image|image input|image_url is only supported|not a multi-?modal"
    r"|not support (image|vision|multi-?modal)",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"content[_ ](filter|policy|management policy)|safety system|moderation|inappropriate|data_inspection",
    re.IGNORECASE,
)


def server_message(body: object) -> str:
    """Return the message in an error's body, which servers nest in different ways."""
    while isinstance(body, dict) and (
        inner := body.get("error") or body.get("message") or body.get("detail")
    ):
        body = body["message"] if isinstance(body.get("message"), str) else inner
    return str(body or "")


def is_filtered(error: openai.APIStatusError) -> bool:
    """Return whether a content filter rejected this one request."""
    return error.status_code in (400, 403) and bool(
        _FILTER.search(f"{error.code} {server_message(error.body)}")
    )


@dataclass
class Explainer:
    """Writes the errors of one server."""

    url: str
    requests: Requests
    key: str = field(repr=False)
    models: list[str] = field(default_factory=list)  # those that the server lists

    def without_key(self, answer: str) -> str:
        return answer.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else answer

    def quoted(self, text: str) -> str:
        """Return a server's words on one short line, without the key or a masked form of it."""
        text = self.without_key(text)
        if self.key:
            text = re.sub(rf"(?<!\w){re.escape(self.key)}(?!\w)|[\w-]+\*{{4,}}\w*", "[key]", text)
        return visible(textwrap.shorten(text, QUOTED_CHARACTERS, placeholder=" ...")).rstrip(".")

    def status(self, error: openai.APIStatusError, model: str) -> UserError:
        """Explain an HTTP error that the client has given up on."""
        message = self.quoted(server_message(error.body))
        said = f"The server {self.url} answered {error.status_code}" + (f": {message}." if message else ".")
        return UserError(f"{said}\n{self._remedy(error, model)}")

    def unreachable(self, error: openai.APIConnectionError) -> UserError:
        return UserError(
            f"The server {self.url} cannot be reached: {self.quoted(str(error.__cause__ or error))}.\n"
            "Check that it is running, and the URL's host, port, and http or https."
        )

    def lost(self, error: openai.APIConnectionError) -> UserError:
        """Explain a request that got no response from a server that had been reached."""
        if isinstance(error, openai.APITimeoutError):
            return UserError(
                f"The server {self.url} gave no answer within {self.requests.timeout:g} s.\n"
                "Send fewer requests at once (--requests, or requests.in_flight) or fewer frames, or raise "
                f"a project's requests.timeout. {RESUME}"
            )
        cause = self.quoted(str(error.__cause__ or error))
        return UserError(f"The connection to the server {self.url} was lost: {cause}.\n{RESUME}")

    def garbage(self, body: str) -> UserError:
        """Explain a successful response that is not a chat completion."""
        with suppress(ValueError):
            body = server_message(json.loads(body))
        said = self.quoted(body) or "it is empty"
        return UserError(
            f"The answer of the server {self.url} is not a chat completion: {said}.\n"
            f"{self._check_the_url()} {RESUME}"
        )

    def _remedy(self, error: openai.APIStatusError, model: str) -> str:
        status, message = error.status_code, server_message(error.body)
        if 300 <= status < 400:
            target = self.quoted(error.response.headers.get("location", "").partition("?")[0])
            return (
                f"The server redirects to {target}, and lstm-ls does not follow redirects. "
                "If you trust that address, give it as the server's URL."
            )
        if status in (401, 403):
            if self.key:
                return f"Check that {API_KEY} holds this server's key, and that the key may use {model}."
            return f"Put the server's key in the environment variable {API_KEY}. No other variable is read."
        if ONE_IMAGE.search(message):
            return f"{model} takes fewer images at once. Try --frames 1, or model.frames: 1 in a project."
        if REFUSES_IMAGES.search(message):
            return f"{model} seems to take no images. Name a vision model; llama.cpp also needs --mmproj."
        if status == 402 or error.code == "insufficient_quota":
            return f"The account has no credit left. {RESUME}"
        if status == 429:
            return (
                "You have reached the server's rate limit. "
                f"Wait, or send fewer requests at once (--requests, or requests.in_flight). {RESUME}"
            )
        if status >= 500 or status in (408, 409):
            return (
                f"The request still failed after {self.requests.retries} retries. "
                f"The server's log may say why. {RESUME}"
            )
        if status == 413 or "context" in message:
            return "Send fewer or smaller frames: --frames and --frame-size, or model.frames and frame_size."
        if status in (404, 405) and "model" not in message.lower():
            return self._check_the_url()
        if status == 404 or (self.models and model not in self.models):
            listed = (
                f" It lists: {self.quoted(', '.join(self.models[:MODELS_SHOWN]))}." if self.models else ""
            )
            return f"Check that the server has a model named {model}.{listed}"
        return f"Check that {model} is a vision model for chat. {RESUME}"

    def _check_the_url(self) -> str:
        if not re.search(r"/v\d", urlsplit(self.url).path):
            return f"Most servers' URLs end in /v1: try {self.url}/v1."
        return "Check that the URL is that of an OpenAI-compatible API."
