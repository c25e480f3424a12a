"""Captioning through a stand-in server: what is sent, what is made of its replies, and what is kept."""

import json
import threading

import pytest

from fileserver import Drop, Reply, unreachable
from lstm_ls import Captioner
from lstm_ls.captioning.backends.interface import ServerAccess
from lstm_ls.captioning.backends.loading import load_backend
from lstm_ls.captioning.backends.server.answers import read_answer
from lstm_ls.captioning.choices import choose_model
from lstm_ls.captioning.default_model import chosen_model
from lstm_ls.cli import main
from lstm_ls.config.project import Requests
from lstm_ls.config.settings import SHORT_PROMPT
from lstm_ls.features.clips import Clip
from lstm_ls.runtime.errors import UserError
from lstm_ls.video.requests import Frames
from projects import COLOURS, write_colour
from standin_server import MODEL, SILENCE, as_json, chat_server, completion, error
from videofiles import plain_frames

KEY = "sk-0123456789/abcdef"
WALLS = [f"A {colour} wall in Paris." for colour in COLOURS]


@pytest.fixture(autouse=True)
def own_cache_and_no_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("LSTM_LS_API_KEY", raising=False)


@pytest.fixture
def server():
    with chat_server() as server:
        yield server


@pytest.fixture(scope="module")
def package():
    return chosen_model(choose_model(MODEL, "http://127.0.0.1:1/v1", None, None), frames=1)


@pytest.fixture
def connect(server, package, tmp_path):
    """Makes a captioner as a new process would, with only the cache in common."""

    def connect(url=server.url, name=MODEL, in_flight=1, timeout=60):
        card = package.cards[0]
        model = card.model.model_copy(update={"server": url, "name": name})
        member = package.members[0]._replace(card=card.model_copy(update={"model": model}))
        access = ServerAccess([url], Requests(in_flight=in_flight, timeout=timeout, retries=2), tmp_path)
        return Captioner([load_backend(member, "cpu", access=access)], package.generate)

    return connect


def clips_for(captioner, colours=COLOURS):
    (request,) = captioner.frame_requests
    frames = (Frames(plain_frames(COLOURS[colour], 1)[None], times=(0,)) for colour in colours)
    return [Clip(frames={request: one}) for one in frames]


def captions(captioner, colours=COLOURS):
    """Each clip's caption, or else its error."""
    return [one.error or one[0].caption for one in captioner.candidates(clips_for(captioner, colours))]


def failure(captioner):
    with pytest.raises(UserError) as caught:
        captions(captioner)
    assert caught.value.__cause__ is None  # a traceback would show the server's own words
    return str(caught.value)


def test_the_command_sends_timed_frames_and_the_prompt_and_never_asks_twice(server, tmp_path, capsys):
    red, green = (str(write_colour(tmp_path / f"{colour}.mp4", colour)) for colour in ("red", "green"))
    command = [
        "caption",
        "--server",
        f"{server.url}/",
        "--model",
        MODEL,
        "--frames",
        "2",
        "--frame-size",
        "32",
    ]
    server.script["green"] = [completion(None, refusal="Not this one.")]
    for _ in range(2):
        assert main([*command, red, green]) == 1
        said = capsys.readouterr()
        assert said.out == f"{red}\tA red wall in Paris.\n"
        assert f"Error: {green}: the server refused it: Not this one.\n" in said.err
    assert (server.asked, server.listings) == ({"red": 1, "green": 1}, 1)

    request = server.requests[0]
    texts = [part.get("text") for part in request.parts]
    assert texts == ["Frame at 0.2 s:", None, "Frame at 0.6 s:", None, SHORT_PROMPT]
    assert [(image.format, image.size) for image in request.images] == [("JPEG", (32, 24))] * 2
    assert request.body.keys() == {"model", "messages", "temperature", "max_tokens"}
    assert request.body["temperature"] == 0

    assert main([*command, "--style", "detailed", "--format", "json", red]) == 0
    (detailed,) = json.loads(capsys.readouterr().out)
    assert detailed["caption"] == "A red wall in Paris. It is plain. The camera is static."


def test_answers_are_cached_for_each_url(server, connect):
    with chat_server() as other:
        assert captions(connect()) == captions(connect(other.url)) == WALLS
    assert len(server.requests) == len(other.requests) == 4
    assert captions(connect(other.url)) == WALLS  # it has stopped


def test_the_first_requests_are_in_flight_together_and_no_more_than_allowed(server, connect):
    together, running, counts = threading.Barrier(2, timeout=60), set(), []

    def wait(request):
        running.add(request.colour)
        together.wait()
        counts.append(len(running))
        together.wait()
        running.remove(request.colour)
        together.wait()

    server.before = wait
    assert captions(connect(in_flight=2)) == WALLS
    assert counts == [2] * 4


@pytest.mark.parametrize(
    ("reply", "tries", "words"),
    [
        (error(429, "Slow down"), 3, "answered 429: Slow down.\nYou have reached the server's rate limit"),
        (error(429, code="insufficient_quota"), None, "no credit left"),
        (
            error(500, "Out of memory"),
            3,
            "answered 500: Out of memory.\nThe request still failed after 2 retries",
        ),
        (Reply(200, body=b"<html>\x1b[2J\xff"), 1, "not a chat completion: <html>\\x1b"),
        (Reply(200), 1, "not a chat completion: it is empty"),
        (as_json(200, {"choices": []}), 1, "not a chat completion"),
        (
            as_json(200, {"error": {"message": "Upstream failed"}}),
            1,
            "not a chat completion: Upstream failed",
        ),
        (Drop(), 3, "was lost"),
        (SILENCE, 3, "gave no answer within 1 s"),
    ],
    ids=["429", "quota", "500", "html", "no body", "no choice", "error in a 200", "dropped", "silence"],
)
def test_a_failing_server_stops_the_run_and_no_caption_is_lost(server, connect, reply, tries, words):
    assert captions(connect(), ["red"]) == WALLS[:1]
    server.before = lambda request: reply if request.colour == "blue" else None
    if reply is SILENCE:  # only the silent request gets the short timeout
        captions(connect(), ["green"])
    message = failure(connect(timeout=1 if reply is SILENCE else 60))
    assert words in message and "Finished captions are kept" in message
    assert server.asked == {"red": 1, "green": 1, "blue": tries or server.asked["blue"]}
    server.before, server.requests = lambda request: None, []
    assert captions(connect()) == WALLS
    assert server.asked == {"blue": 1, "white": 1}


def test_a_passing_error_is_retried(server, connect):
    server.script["green"] = [error(429), error(503)]
    assert captions(connect()) == WALLS


def test_answers_that_are_in_flight_when_a_request_fails_are_kept(server, connect):
    sent, retried = threading.Barrier(4, timeout=60), threading.Event()

    def fail_first(request):
        if request.colour != "red" or server.asked["red"] == 1:
            sent.wait()
        if request.colour == "red":
            if server.asked["red"] == 3:
                threading.Timer(0.2, retried.set).start()
            return error(500)
        retried.wait(60)
        return None

    server.before = fail_first
    assert "answered 500" in failure(connect(in_flight=4))
    server.before, server.requests = lambda request: None, []
    assert captions(connect()) == WALLS and server.asked == {"red": 1}


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (error(401), "Put the server's key in the environment variable LSTM_LS_API_KEY"),
        (as_json(400, {"message": "At most 1 image(s) may be provided in one request."}), "Try --frames 1"),
        (error(500, "vision model only supports a single image per message"), "Try --frames 1"),
        (error(500, "image input is not supported - hint: provide the mmproj"), "seems to take no images"),
        (as_json(400, {"error": "this model does not support image input"}), "seems to take no images"),
        (error(400, "the request exceeds the available context size"), "fewer or smaller frames"),
        (as_json(422, {"detail": [{"msg": "Field required"}]}), "Field required"),
    ],
)
def test_a_wrong_setup_stops_at_the_first_request(server, connect, reply, remedy):
    server.before = lambda request: reply
    assert remedy in failure(connect())
    assert server.asked == {"red": 1}


def test_a_wrong_model_or_address_is_told_with_its_remedy(server, connect):
    assert f"has a model named colors. It lists: {MODEL}." in failure(connect(name="colors"))
    assert failure(connect(server.url.removesuffix("/v1"))).endswith(f"try {server.url}.")
    assert len(server.requests) == 1
    with unreachable() as url:
        assert f"{url}/v1 cannot be reached" in failure(connect(f"{url}/v1"))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion("I’m sorry, but I can’t help with that."), "the server refused it: I’m sorry, but"),
        (completion("A", "content_filter"), "the server refused it: its content filter"),
        (error(400, "It was filtered", "content_filter"), "the server refused it: It was filtered"),
        (error(403, "This input requires moderation"), "the server refused it: This input"),
        (error(400, "It may be inappropriate", "data_inspection_failed"), "the server refused it: It may"),
        (completion("<think>It is green. But", "length"), "the model reached its token limit while thinking"),
        (completion("", "length", reasoning="It is green."), "the model reached its token limit while"),
    ],
)
def test_one_clips_error_is_its_own_and_is_not_paid_for_twice(server, connect, reply, cause):
    server.script["green"] = [reply]
    for _ in range(2):
        red, green, blue, _ = captions(connect())
        assert (red, blue) == (WALLS[0], WALLS[2]) and green.startswith(cause)
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    "reply",
    [
        completion("<think>\nA cat? No.\n</think>\n\nA dog runs."),
        completion("A cat? I'm sorry, I can't tell.\n</think>A dog runs."),
        completion("<thinking>Hm.</thinking><think>A cat?</think> A dog runs. <think>Or"),
        completion("◁think▷A cat?◁/think▷A dog runs."),
        completion("A dog runs.", reasoning_content="A cat?"),
        completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": "A dog runs."}]),
    ],
)
def test_thinking_is_left_out(reply):
    assert read_answer(reply.body.decode()) == ("A dog runs.", False, None)


def test_doubt_is_no_refusal():
    text = "I can't tell who it is, but a man says sorry."
    assert read_answer(completion(text).body.decode()).text == text


def test_an_answer_that_was_cut_off_ends_at_a_word_and_has_a_warning(server, connect):
    server.script["red"] = [completion("a red wall stands in Par", "length")]
    red, green = (captioner := connect()).candidates(clips_for(captioner, ["red", "green"]))
    assert red == [("A red wall stands in.", 0)] and "cut off" in red.warning and green.warning is None


def test_the_word_limit_ends_a_sentence_at_a_word_that_can_end_one(server, connect):
    place = "In a small and crowded shop at the far end of the old market,"
    start = f"{place} a man in a white shirt and tan pants is getting his hair cut"
    server.script["red"] = [completion(f"{start} by a woman in a blue dress.")]
    server.script["green"] = [completion(f"{start} short.")]
    assert captions(connect(), ["red", "green"]) == [f"{start}.", f"{start} short."]


@pytest.mark.parametrize(
    ("rejected", "accepted"),
    [
        (
            {
                "max_tokens": "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
                "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
            },
            {"max_completion_tokens"},
        ),
        ({"max_tokens": "This model's maximum context length is 4096 tokens."}, {"temperature"}),
        (
            dict.fromkeys(
                ("max_tokens", "max_completion_tokens"),
                "'max_tokens' or 'max_completion_tokens' is too large",
            ),
            {"temperature"},
        ),
    ],
    ids=["OpenAI", "older vLLM", "vLLM"],
)
def test_a_rejected_parameter_is_changed_for_all_later_requests(server, connect, rejected, accepted):
    server.before = lambda request: next(
        (error(400, message) for name, message in rejected.items() if name in request.body), None
    )
    assert captions(connect()) == captions(connect()) == WALLS
    assert server.requests[-1].body.keys() - {"model", "messages"} == accepted
    assert len(server.requests) == 4 + len(rejected)


def test_several_candidates_are_the_greedy_answer_and_then_samples_and_are_asked_for_once(server, connect):
    for _ in range(2):
        clips = clips_for(captioner := connect(), ["red", "green"])
        found = captioner.backends[0].generate(clips, 3)
        for candidates, colour, wall in zip(found, ["red", "green"], WALLS, strict=False):
            assert candidates[0].caption == wall and len(dict(candidates)) == 3
            assert all(colour in caption for caption, _ in candidates)
    assert [request.body["temperature"] for request in server.requests] == [0, 1, 1] * 2


def test_a_sample_that_fails_is_left_out(server, connect):
    server.script["red"] = [completion("A red wall."), completion(""), completion("Some paint.")]
    (found,) = (captioner := connect()).backends[0].generate(clips_for(captioner, ["red"]), 3)
    assert ([caption for caption, _ in found], found.error) == (["A red wall.", "Some paint."], None)


def test_the_key_is_in_no_message_caption_or_cache(server, connect, monkeypatch, tmp_path):
    monkeypatch.setenv("LSTM_LS_API_KEY", f"{KEY}\n")
    server.key = "another"
    said = [failure(connect())]
    assert "Bearer [key].\nCheck that LSTM_LS_API_KEY holds" in said[0]
    server.key = KEY
    escaped = json.dumps({"error": KEY}).replace("/", "\\/").encode()
    for reply in (
        error(401, "Bad key: sk-01234****cdef"),
        Reply(200, body=escaped),
        Reply(400, body=escaped),
    ):
        server.script["red"] = [reply]
        said.append(failure(connect()))
    server.script = {
        "red": [completion(f"Your key is {KEY}.")],
        "green": [completion(None, refusal=KEY)],
        "blue": [error(400, KEY, "content_filter")],
    }
    said += [*captions(connect()), *(log.read_text() for log in tmp_path.glob("answers/*/*.log"))]
    assert len(said) == 9 and all("[key]" in text for text in said if text != WALLS[3])
    assert not any("sk-0" in text for text in said)

    monkeypatch.setenv("LSTM_LS_API_KEY", f"{KEY}\nmore")
    with pytest.raises(UserError, match=r"^LSTM_LS_API_KEY holds a line break"):
        connect()


def test_a_placeholder_key_changes_no_caption(connect, monkeypatch):
    monkeypatch.setenv("LSTM_LS_API_KEY", "wall")
    assert captions(connect()) == WALLS


def test_variables_for_other_servers_are_not_used_nor_a_proxy_for_this_machine(server, connect, monkeypatch):
    with chat_server() as other:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: private\nX-Own: private\nAccept: private")
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert captions(connect()) == WALLS
    headers = server.requests[0].headers
    assert "private" not in str(headers) and "authorization" not in headers and not other.listings


def test_a_redirect_is_not_followed(server, connect):
    with chat_server() as other:
        server.script["red"] = [Reply(307, {"Location": f"{other.url}/chat/completions"})]
        assert f"The server redirects to {other.url}" in failure(connect())
    assert not other.requests


def test_a_folders_server_is_contacted_only_if_the_user_names_it(server, tmp_path):
    chosen_model(choose_model(MODEL, server.url, None, None)).write(folder := tmp_path / "model")
    for named in (None, f"{server.url}/other"):
        with pytest.raises(UserError, match="which is used only if you name it"):
            Captioner.load(folder, server=named)
    assert not server.listings and not server.requests
    video = write_colour(tmp_path / "red.mp4", "red")
    assert Captioner.load(folder, server=server.url).caption(video) == WALLS[0]


@pytest.mark.parametrize(
    ("answer", "caption"),
    [
        ("Sure! A man plays a guitar.", "A man plays a guitar."),
        ("Okay, here's a very short caption for the video:\n\n**A man plays.**\n\nMore?", "A man plays."),
        ('Caption: "A man plays."', "A man plays."),
        ('"Stop" is written on a sign.', '"Stop" is written on a sign.'),
        ("Here is a man who plays.", "Here is a man who plays."),
    ],
)
def test_a_preamble_is_not_the_caption(server, connect, answer, caption):
    server.script["red"] = [completion(answer)]
    assert captions(connect(), ["red"]) == [caption]


@pytest.mark.parametrize("nothing", [" \n", None])
def test_an_empty_answer_is_its_rows_error_and_is_asked_for_again(server, connect, nothing):
    server.script["red"] = [completion(nothing), completion("A red wall.")]
    assert captions(connect(), ["red", "green"]) == ["the server's answer is empty", WALLS[1]]
    assert captions(connect(), ["red"]) == ["A red wall."]


def test_a_long_answer_that_the_word_limit_cuts_gets_a_warning(server, connect):
    server.script["red"] = [completion("A red wall stands there. " * 40)]
    backend = (captioner := connect()).backends[0]
    backend.card = backend.card.model_copy(
        update={"model": backend.card.model.model_copy(update={"prompt": "Why?"})}
    )
    (found,) = captioner.candidates(clips_for(captioner, ["red"]))
    assert len(found[0].caption.split()) == 30 and "limit of 30 words" in found.warning
