"""One request to a server, through the `openai` client, which does the retries and the timeouts."""

import json
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import openai

from lstm_ls.captioning.backends.server.answers import Answer, read_answer
from lstm_ls.captioning.backends.server.errors import REFUSES_IMAGES, Explainer, is_filtered, server_message
from lstm_ls.config.project import Requests
from lstm_ls.config.servers import API_KEY, is_loopback
from lstm_ls.runtime.errors import UserError

if TYPE_CHECKING:
    from httpx2 import Request, Response

CONNECT_TIMEOUT = 10  # seconds
_REJECTS = {
    "temperature": re.compile("temperature"),
    "max_tokens": re.compile("max_tokens|maximum context length"),
    "max_completion_tokens": re.compile("max_completion_tokens|maximum context length"),
}


class ChatClient:
    """Asks one server. Any failure but one clip's refusal raises a `UserError` with the remedy."""

    def __init__(self, url: str, requests: Requests) -> None:
        self._key = _api_key()
        self._explainer = Explainer(url, requests, self._key)
        self._client = openai.OpenAI(
            base_url=url,
            api_key="unused",  # see `_replace_headers`
            max_retries=requests.retries,
            timeout=openai.Timeout(requests.timeout, connect=min(requests.timeout, CONNECT_TIMEOUT)),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,  # they would send the frames to an address that the user never named
                trust_env=not is_loopback(url),  # likewise a proxy, for a server on this machine
                event_hooks={"request": [self._replace_headers], "response": [_mark_lasting_error]},
            ),
        )
        self._renamed: dict[str, str | None] = {}  # the parameters that the server rejects; None leaves out
        self._is_reached = False

    def reach(self) -> None:
        """List the server's models, once and with no retries, so that a wrong address fails at once."""
        if self._is_reached:
            return
        try:
            listed = self._client.get("/models", cast_to=str, options={"max_retries": 0})
            self._explainer.models = [str(model["id"]) for model in json.loads(listed)["data"]]
        except openai.APIConnectionError as error:
            raise self._explainer.unreachable(error) from None
        except (openai.APIStatusError, ValueError, LookupError, TypeError):
            pass  # not every server lists its models
        self._is_reached = True

    def ask(self, request: Mapping[str, Any]) -> Answer:
        """Send a chat completion request, again without any parameter that the server rejects."""
        # No exception is chained, since the server's words in it may repeat the key.
        try:
            body = self._post(request)
        except openai.APIStatusError as error:
            if is_filtered(error):
                return Answer(refusal=self._explainer.quoted(server_message(error.body)))
            raise self._explainer.status(error, request["model"]) from None
        except openai.APIConnectionError as error:
            raise self._explainer.lost(error) from None
        try:
            text, is_cut, refusal = read_answer(body)
        except ValueError:
            raise self._explainer.garbage(body) from None
        return Answer(self._explainer.without_key(text), is_cut, refusal and self._explainer.quoted(refusal))

    def _post(self, request: Mapping[str, Any]) -> str:
        while True:
            renamed = dict(self._renamed)
            body = {sent: value for name, value in request.items() if (sent := renamed.get(name, name))}
            try:
                return self._client.post("/chat/completions", body=body, cast_to=str)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if is_filtered(error) or not (change := _adaptation(body, server_message(error.body))):
                    raise
                self._renamed = renamed | change

    def _replace_headers(self, request: "Request") -> None:
        """Send only these headers: the client adds others from OPENAI_* variables, meant for OpenAI."""
        request.headers.clear()
        request.headers.update({"Host": request.url.netloc.decode(), "User-Agent": "lstm-ls"})
        request.headers["Accept"] = "application/json"
        if body := request.read():
            request.headers.update({"Content-Type": "application/json", "Content-Length": str(len(body))})
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"


def _adaptation(body: Mapping[str, Any], message: str) -> dict[str, str | None]:
    """Return how to change the parameter that an error message rejects, or nothing if it rejects none.

    OpenAI's reasoning models take no `temperature`, and only `max_completion_tokens`, which Ollama lacks.
    vLLM rejects a limit that does not fit in the model's context, and without one uses what is left of it.
    """
    match next((name for name, words in _REJECTS.items() if name in body and words.search(message)), None):
        case None:
            return {}
        case "temperature":
            return {"temperature": None}
        case "max_tokens" if "max_completion_tokens" in message:
            return {"max_tokens": "max_completion_tokens"}
        case _:
            return {"max_tokens": None}


def _mark_lasting_error(response: "Response") -> None:
    """Keep the client from retrying the 500 with which llama.cpp says that its model takes no images."""
    if response.status_code == 500 and REFUSES_IMAGES.search(response.read().decode(errors="replace")):
        response.headers["x-should-retry"] = "false"


def _api_key() -> str:
    key = os.environ.get(API_KEY, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{API_KEY} holds a line break, or a character that is not ASCII. Set it again.")
    return key
