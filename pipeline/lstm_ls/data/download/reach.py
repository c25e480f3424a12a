"""Check whether a download would work, and how large it is, without making it.

A source fails only by what would fail its download. A slow or busy one passes.
"""

from collections.abc import Callable, Mapping

from lstm_ls.data.download.files import CONNECT_SECONDS, OFFLINE, BadSource, is_unconnected

TIMEOUT = (CONNECT_SECONDS, 8)  # to connect, and for the answer
REFUSALS = (401, 403, 404, 410)


def first_size(sources: Mapping[str, Callable[[], int]]) -> tuple[str, int]:
    """Return the name of the first source that works, and the size that it reports.

    If none works, this raises `BadSource` with a message for each.
    """
    failures = []
    for name, ask in sources.items():
        try:
            return name, ask()
        except BadSource as error:
            failures.append(f"{name}: {error}")
    raise BadSource(*failures)


def size_at(url: str) -> int:
    """Return the size of a download in bytes, or 0 if the server does not say."""
    import requests

    try:
        answer = requests.head(url, allow_redirects=True, timeout=TIMEOUT)
        if answer.status_code in REFUSALS:  # a signed address may be good only for GET
            with requests.get(url, stream=True, timeout=TIMEOUT) as answer:
                if answer.status_code in REFUSALS:
                    raise BadSource(f"{answer.status_code} {answer.reason}")
    except requests.exceptions.SSLError as error:
        raise BadSource("its certificate is not trusted (see REQUESTS_CA_BUNDLE)") from error
    except requests.RequestException as error:
        if is_unconnected(error):
            raise BadSource(OFFLINE) from error
        if isinstance(error, ValueError):
            raise BadSource("it is not a web address") from error
        return 0
    length = answer.headers.get("Content-Length", "")
    return int(length) if answer.ok and length.isdigit() else 0
